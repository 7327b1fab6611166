#include "daemon/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/systemd.h"
#include "daemon/worker.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/record/record_json.h"

#define STRAY_KILL_MESSAGE_ID "b3a8e15d7c2f4690a41e8d5f0c6b9273"
#define KILL_MESSAGE_ID "6f1d3b0c8a5e4f27b9c4d2e7a1805c36"
#define WARNING_MESSAGE_ID "b7e2c4915d3a48f0a6c18e0f72d94b53"

/* The backlog has room for a kill of each of the ranks of a large job. */
enum { MAX_BACKLOG = 8192, FIELD_SIZE = 1024, PATIENCE_MS = 5000 };

struct entry {
    struct task task;
    char *lines; /* NAME=value, with the message first */
};

static struct worker writer;
static bool started;

static void free_entry(struct entry *entry)
{
    free(entry->lines);
    free(entry);
}

static void write_entry(struct task *task)
{
    struct entry *entry = (struct entry *)task;
    const char *message = entry->lines ? text_after(entry->lines, "MESSAGE=") : NULL;
    if (message && (!systemd_stderr_is_journal() || systemd_journal_send(entry->lines) < 0))
        fprintf(stderr, "jobmemd: %.*s\n", (int)strcspn(message, "\n"), message);
    free_entry(entry);
}

/* Clean text has no newline, so a job cannot forge a field. */
static void add_text(struct entry *entry, const char *name, const char *value)
{
    char clean[FIELD_SIZE], *lines;
    TEXT_SET(clean, value ? value : "");
    if (!entry || !*clean ||
        asprintf(&lines, "%s%s=%s\n", entry->lines ? entry->lines : "", name, clean) < 0)
        return;
    free(entry->lines);
    entry->lines = lines;
}

static void add_number(struct entry *entry, const char *name, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    add_text(entry, name, known(number) ? text : NULL);
}

/* NULL when memory is short, which the other functions accept. */
__attribute__((format(printf, 2, 0))) static struct entry *
new_entry(int priority, const char *format, va_list arguments)
{
    char message[FIELD_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    struct entry *entry = calloc(1, sizeof *entry);
    if (entry)
        entry->task.run = write_entry;
    add_text(entry, "MESSAGE", message);
    add_number(entry, "PRIORITY", priority);
    add_text(entry, "SYSLOG_IDENTIFIER", "jobmemd");
    return entry;
}

static void send_entry(struct entry *entry)
{
    if (!entry)
        return;
    if (!started)
        write_entry(&entry->task);
    else if (worker_backlog(&writer) < MAX_BACKLOG)
        worker_submit(&writer, &entry->task);
    else
        free_entry(entry);
}

int log_start(void)
{
    int result = worker_start(&writer, NULL);
    started = result == 0;
    return result;
}

void log_stop(void)
{
    /* While the log hangs, messages must still go to the thread and not be written at once. */
    if (started && worker_stop(&writer, PATIENCE_MS))
        started = false;
}

void log_print(int priority, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_entry(new_entry(priority, format, arguments));
    va_end(arguments);
}

__attribute__((format(printf, 2, 3))) static struct entry *new_notice(const char *message_id,
                                                                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct entry *entry = new_entry(LOG_NOTICE, format, arguments);
    va_end(arguments);
    add_text(entry, "MESSAGE_ID", message_id);
    return entry;
}

static void add_job(struct entry *entry, const struct record *record)
{
    add_text(entry, "JOBMEM_SCHEDULER", record->scheduler);
    add_text(entry, "JOBMEM_JOB_ID", record->job_id);
    add_text(entry, "JOBMEM_JOB_NAME", record->name);
    add_number(entry, "JOBMEM_UID", record->uid);
}

void log_warning(const struct record *record, const struct warning *warning)
{
    struct entry *entry = new_notice(WARNING_MESSAGE_ID, "%s job %s %s", record->scheduler,
                                     record->job_id, warning_describe(warning).text);
    add_job(entry, record);
    add_text(entry, "JOBMEM_EVENT", warning_event_name(warning->event));
    add_text(entry, "JOBMEM_BOUND", warning_bound_name(warning->bound));
    add_text(entry, "JOBMEM_STEP", warning->step);
    add_number(entry, "JOBMEM_LIMIT_BYTES", warning->limit_bytes);
    add_number(entry, "JOBMEM_USED_BYTES", warning->used_bytes);
    add_number(entry, "JOBMEM_TIME_TO_LIMIT_MS", warning->time_to_limit_ms);
    send_entry(entry);
}

static const char *const causes[] = {
    [CAUSE_UNKNOWN] = "for want of memory",
    [CAUSE_NODE] = "because the node ran out of memory",
    [CAUSE_NUMA] = "because the memory that it was bound to ran out",
    [CAUSE_LIMIT] = "at a cgroup's memory limit",
};

static const char *cause_in_job(enum kill_scope scope)
{
    const char *const by_scope[] = {
        [SCOPE_UNKNOWN] = causes[CAUSE_UNKNOWN],
        [SCOPE_STEP] = "at its step's memory limit",
        [SCOPE_JOB] = "at the job's memory limit",
        [SCOPE_NODE] = causes[CAUSE_NODE],
        [SCOPE_NUMA] = causes[CAUSE_NUMA],
        [SCOPE_INNER] = "at a memory limit that the job set itself",
    };
    return by_scope[scope];
}

static void add_victim(struct entry *entry, int64_t time_ms, int64_t pid, const char *command,
                       int64_t rss_bytes)
{
    add_number(entry, "JOBMEM_TIME_MS", time_ms);
    add_number(entry, "JOBMEM_PID", pid);
    add_text(entry, "JOBMEM_COMMAND", command);
    add_number(entry, "JOBMEM_RSS_BYTES", rss_bytes);
}

void log_kill(const struct record *record, const struct oom_kill *kill, int64_t count)
{
    char victim[NAME_SIZE] = "a process";
    if (known(kill->pid))
        snprintf(victim, sizeof victim, "%s (pid %" PRId64 ", %s)", kill->command, kill->pid,
                 size_text(kill->rss_bytes).text);
    else if (count > 1)
        snprintf(victim, sizeof victim, "%" PRId64 " processes", count);
    struct entry *entry =
        new_notice(KILL_MESSAGE_ID, "%s job %s: %s %s killed %s", record->scheduler, record->job_id,
                   victim, count > 1 ? "were" : "was", cause_in_job(kill->scope));
    add_job(entry, record);
    add_victim(entry, kill->time_ms, kill->pid, kill->command, kill->rss_bytes);
    add_text(entry, "JOBMEM_SCOPE", kill_scope_name(kill->scope));
    add_text(entry, "JOBMEM_STEP", kill->step);
    add_number(entry, "JOBMEM_LIMIT_BYTES", kill->limit_bytes);
    add_number(entry, "JOBMEM_NEEDED_BYTES", kill->needed_bytes);
    send_entry(entry);
}

void log_stray_kill(const struct node_kill *kill)
{
    static const char *const places[] = {
        [VICTIM_UNPLACED] = "whose place is not known",
        [VICTIM_IN_JOB] = "in a job whose record lacks it",
        [VICTIM_OUTSIDE] = "outside any job",
    };
    struct entry *entry =
        new_notice(STRAY_KILL_MESSAGE_ID, "%s (pid %" PRId64 ", %s), %s, was killed %s%s%s",
                   kill->command, kill->pid, size_text(kill->rss_bytes).text, places[kill->place],
                   causes[kill->cause], *kill->cgroup ? "; it was in " : "", kill->cgroup);
    add_victim(entry, kill->time_ms, kill->pid, kill->command, kill->rss_bytes);
    add_text(entry, "JOBMEM_PLACE", victim_place_names[kill->place]);
    add_text(entry, "JOBMEM_CAUSE", kill_cause_names[kill->cause]);
    add_text(entry, "JOBMEM_CGROUP", kill->cgroup);
    add_text(entry, "JOBMEM_JOB_ID", kill->job_id);
    add_number(entry, "JOBMEM_UID", kill->uid);
    send_entry(entry);
}
