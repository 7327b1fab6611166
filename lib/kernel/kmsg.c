#include "lib/kernel/kmsg.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

/* The facility is the priority without its low three bits, and only the kernel can log as 0. */
enum { LAST_KERNEL_PRIORITY = 7, RECORD_SIZE = 4096 };

/* The log writes backslashes and all but printable ASCII as \xNN. */
static void unescape(char *out, size_t out_size, const char *text)
{
    size_t used = 0;
    for (; *text && *text != '\n' && used + 1 < out_size; text++) {
        char byte = *text;
        if (text_after(text, "\\x") && isxdigit((unsigned char)text[2]) &&
            isxdigit((unsigned char)text[3])) {
            byte = (char)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
            text += 3;
        }
        out[used++] = byte;
    }
    out[used] = '\0';
}

/* A process's name or a delegated cgroup's can imitate any marker. So markers that precede those
 * names are searched from the start, and markers that follow them from the end. */
static const char *last_of(const char *text, const char *marker)
{
    const char *last = NULL;
    for (const char *at = strstr(text, marker); at; at = strstr(at + 1, marker))
        last = at;
    return last;
}

static int64_t number_after(const char *text, const char *marker)
{
    const char *at = last_of(text, marker);
    if (!at)
        return UNKNOWN;
    at += strlen(marker);
    return text_take_number(&at);
}

static void copy_path(char path[KMSG_PATH_SIZE], const char *start, const char *end)
{
    snprintf(path, KMSG_PATH_SIZE, "%.*s", end > start ? (int)(end - start) : 0, start);
}

static void parse_context(struct kmsg_parser *parser, const char *text)
{
    static const char limit_marker[] = ",oom_memcg=/", victim_marker[] = ",task_memcg=/";
    *parser =
        (struct kmsg_parser){.context.pid = number_after(text, ",pid="), .context_is_fresh = true};
    struct logged_kill *context = &parser->context;
    context->numa = text_after(text, "oom-kill:constraint=CONSTRAINT_MEMORY_POLICY,") ||
                    text_after(text, "oom-kill:constraint=CONSTRAINT_CPUSET,");
    const char *victim = strstr(text, victim_marker), *limit = strstr(text, limit_marker);
    const char *victim_end = victim ? strstr(victim, ",task=") : NULL;
    if (!victim_end)
        return;
    copy_path(context->victim_path, victim + strlen(victim_marker), victim_end);
    context->path_is_whole = true;
    if (!limit || limit > victim)
        return;
    copy_path(context->limit_path, limit + strlen(limit_marker), victim);

    /* A victim lives below the limit that it was killed for. If not, or if the marker is there
     * twice, a name has imitated the marker, and only the start of the first path is sure. */
    if (last_of(text, victim_marker) != victim ||
        !text_after(context->victim_path, context->limit_path)) {
        memcpy(context->victim_path, context->limit_path, KMSG_PATH_SIZE);
        context->path_is_whole = false;
    }
}

static void parse_old_context(struct kmsg_parser *parser, const char *text)
{
    static const char marker[] = " killed as a result of limit of /";
    *parser = (struct kmsg_parser){.context_is_fresh = true, .awaits_any_pid = true};
    struct logged_kill *context = &parser->context;
    const char *victim = text_after(text, "Task in /"), *limit = strstr(text, marker);
    /* If the marker is there twice, a name has imitated it, and neither path is sure. */
    if (!limit || limit != last_of(text, marker))
        return;
    copy_path(context->victim_path, victim, limit);
    copy_path(context->limit_path, limit + strlen(marker), strchr(limit, '\0'));
    context->path_is_whole = true;
}

/* Unlike the record with the paths, this one is never dropped. */
static void parse_old_cause(struct kmsg_parser *parser, bool at_limit)
{
    if (!parser->context_is_fresh)
        *parser = (struct kmsg_parser){0};
    parser->context_is_fresh = false;
    parser->awaits_any_pid = true;
    parser->context.at_limit = at_limit;
}

/* Where the victim's name ends: at ") total-vm:", or at "), UID 1001, total-vm:" late in EL 7. */
static const char *end_of_name(const char *text)
{
    const char *plain = last_of(text, ") total-vm:"), *with_uid = last_of(text, "), UID ");
    return with_uid && (!plain || with_uid > plain) ? with_uid : plain;
}

static bool parse_victim(struct kmsg_parser *parser, const char *text, struct logged_kill *kill)
{
    const char *cursor = strstr(text, "Killed process ") + strlen("Killed process ");
    int64_t pid = text_take_number(&cursor);
    const char *name = text_after(cursor, " ("), *sizes = end_of_name(text);
    if (pid <= 0 || !name || !sizes || sizes < name)
        return false;

    if (parser->awaits_any_pid)
        parser->context.pid = pid;
    parser->awaits_any_pid = parser->context_is_fresh = false;
    bool first = pid == parser->context.pid;
    if (!first && !parser->group)
        *parser = (struct kmsg_parser){.context.pid = pid};
    *kill = parser->context;
    kill->follower = !first && parser->group;
    kill->repeat = first && parser->victim_reported;
    parser->victim_reported |= !kill->follower;
    kill->pid = pid;
    kill->uid = max_of(number_after(sizes, " UID:"), number_after(sizes, "), UID "));
    kill->at_limit |= text_after(text, "Memory cgroup ") || *kill->limit_path;
    text_clean(kill->command, sizeof kill->command, name, (size_t)(sizes - name));

    int64_t anon_kib = or_zero(number_after(sizes, "anon-rss:"));
    int64_t other_kib =
        or_zero(number_after(sizes, "file-rss:")) + or_zero(number_after(sizes, "shmem-rss:"));
    kill->anon_bytes = min_of(anon_kib, NUMBER_MAX / KIB) * KIB;
    kill->rss_bytes = min_of(anon_kib + other_kib, NUMBER_MAX / KIB) * KIB;
    return true;
}

static bool names_victim(const char *text)
{
    static const char *const starts[] = {
        "Memory cgroup out of memory: Killed process ", "Out of memory: Killed process ",
        "Out of memory (oom_kill_allocating_task): Killed process ",
        "Killed process ", /* before Linux 5.1 */
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_after(text, starts[i]))
            return true;
    return false;
}

enum { PRIORITY, SEQUENCE, MICROSECONDS, HEADER_NUMBERS };

/* Returns the semicolon before the record's text, or NULL. */
static const char *parse_header(const char *record, int64_t header[HEADER_NUMBERS])
{
    for (size_t i = 0; i < HEADER_NUMBERS; i++) {
        header[i] = text_take_number(&record);
        if (!known(header[i]) || (*record != ',' && *record != ';'))
            return NULL;
        record += *record == ',';
    }
    return strchr(record, ';');
}

int64_t kmsg_stamp_ms(const char *record)
{
    int64_t header[HEADER_NUMBERS];
    return parse_header(record, header) ? header[MICROSECONDS] / 1000 : UNKNOWN;
}

bool kmsg_parse(struct kmsg_parser *parser, const char *record, struct logged_kill *kill)
{
    int64_t header[HEADER_NUMBERS];
    record = parse_header(record, header);
    if (!record || header[PRIORITY] > LAST_KERNEL_PRIORITY)
        return false;
    int64_t uptime_ms = header[MICROSECONDS] / 1000;

    /* A group dies within moments, so a later kill without a context is not part of it. */
    if (uptime_ms - parser->context.uptime_ms > SECOND_MS && parser->victim_reported)
        *parser = (struct kmsg_parser){0};
    char text[RECORD_SIZE];
    unescape(text, sizeof text, record + 1);
    bool complete = false;
    if (text_after(text, "oom-kill:"))
        parse_context(parser, text);
    else if (text_after(text, "Tasks in /") && strstr(text, "memory.oom.group"))
        parser->group = true;
    else if (text_after(text, "Task in /"))
        parse_old_context(parser, text);
    else if (text_after(text, "Memory cgroup out of memory: Kill process "))
        parse_old_cause(parser, true);
    else if (text_after(text, "Out of memory: Kill process "))
        parse_old_cause(parser, false);
    else if (names_victim(text))
        complete = parse_victim(parser, text, kill);
    else
        return false;
    parser->context.uptime_ms = uptime_ms;
    if (complete) {
        kill->sequence = header[SEQUENCE];
        kill->uptime_ms = uptime_ms;
    }
    return complete;
}
