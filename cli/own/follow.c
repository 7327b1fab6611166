#include "cli/own/follow.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/own/gpus.h"
#include "cli/own/limit.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/exit_code.h"
#include "lib/base/text.h"
#include "lib/model/curve.h"
#include "lib/model/sampler.h"
#include "lib/model/tree_source.h"
#include "lib/outcome/fate.h"
#include "lib/programs/label.h"
#include "lib/record/series.h"

enum {
    INTERVAL_MS = 250,
    QUICK_MS = 50,
    FIRST_LOOK_MS = 2, /* doubled up to QUICK_MS, for commands that are over in a moment */
    RING_POINTS = 1024,
    MOST_POINTS = 16384,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

struct follower {
    struct sampler *sampler;
    struct source *source;
    struct fate *fate;
    struct own_gpus gpus;
    struct node_view node;
    int64_t clock_offset_ms;
    pid_t child;
    int64_t exit_code; /* UNKNOWN while the child runs */
    bool stopped;      /* it died of a signal, or was told to stop and may have trapped that */
};

static int64_t now_ms(const struct follower *follower)
{
    return clock_steady_ms() + follower->clock_offset_ms;
}

/* Returns once the command has been exec'd. The pipe closes then, or carries the reason why not. */
static pid_t start(char **command, const sigset_t *mask, sighandler_t child_handler)
{
    int ends[2], code = 0;
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        fail(EXIT_FAILED, "cannot start %s: %s", command[0], strerror(errno));
    if (child == 0) {
        signal(SIGCHLD, child_handler);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(command[0], command);
        code = errno;
        _exit(write(ends[1], &code, sizeof code) < 0);
    }
    close(ends[1]);
    if (read(ends[0], &code, sizeof code) > 0) {
        complain("cannot run %s: %s", command[0], strerror(code));
        exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
    }
    close(ends[0]);
    return child;
}

static void keep_points(struct sampler *sampler)
{
    struct record *record = sampler_record(sampler);
    sampler_offer_curve(sampler, true, &record->curve, &record->series);
    sampler_release_curve(sampler, NUMBER_MAX);
    if (record->curve.count <= MOST_POINTS)
        return;
    curve_thin(&record->curve, MOST_POINTS / 2, sampler_summarize(sampler));
    series_follow(&record->series, &record->curve);
    series_thin_gpus(&record->series, MOST_POINTS / 2);
    series_drop_empty(&record->series);
}

static int open_process(int proc_fd, int64_t pid)
{
    char name[WORD_SIZE];
    snprintf(name, sizeof name, "%d", (int)pid);
    return openat(proc_fd, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static void label_processes(struct follower *follower, int proc_fd)
{
    struct sampler *sampler = follower->sampler;
    struct label_question question = {.count = 0};
    if (command_config()->program_labels == LABELS_COMMAND)
        sampler_forgo_labels(sampler);
    else
        sampler_next_label_question(sampler, now_ms(follower), &question);
    for (size_t i = 0; i < question.count; i++) {
        struct process_status status;
        char label[LABEL_SIZE];
        AUTO_CLOSE int dir_fd = open_process(proc_fd, question.pids[i]);
        if (dir_fd >= 0 && proc_read_status(proc_fd, question.pids[i], &status) == 0 &&
            label_read(label, dir_fd, status.command) == 0)
            sampler_take_label(sampler, status.pid, status.command, label);
    }
}

/* The kernel tells a parent the highest RSS of its child and of what that child waited for. */
static void reap(struct follower *follower, int proc_fd)
{
    for (siginfo_t info = {0};
         waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
         info.si_pid = 0) {
        struct process_status last = {.pid = info.si_pid};
        int status;
        struct rusage usage;
        proc_read_status(proc_fd, info.si_pid, &last);
        /* The peak may then be a child's, and must not be listed under this name. */
        if (proc_read_faults(proc_fd, info.si_pid).of_children)
            *last.command = '\0';
        if (wait4(info.si_pid, &status, 0, &usage) < 0)
            return;
        if (info.si_pid == follower->child) {
            follower->exit_code = exit_code_of_status(status);
            follower->stopped |= WIFSIGNALED(status);
            if (follower->exit_code == 128 + SIGKILL &&
                tree_source_node_has_killed(follower->source))
                tree_source_claim_kill(follower->source);
        }
        last.peak_rss_bytes = usage.ru_maxrss * KIB;
        last.rss_bytes = 0;
        sampler_note_exit(follower->sampler, &last, now_ms(follower));
    }
}

static void survey_processes(struct follower *follower, int proc_fd)
{
    struct record *record = sampler_record(follower->sampler);
    const struct members *members = sampler_members(follower->sampler);
    fate_take_listing(follower->fate, record, members, &follower->source->steps, clock_steady_ms());
    const struct surveyed *process = fate_next_probe(follower->fate, clock_steady_ms());
    if (!process)
        return;
    AUTO_CLOSE int dir_fd = open_process(proc_fd, process->pid);
    if (dir_fd < 0)
        return;
    struct probe probe = probe_process(dir_fd, members_find(members, process->pid)->status.command);
    fate_take_probe(follower->fate, record, process->pid, &probe);
}

static void follow(struct follower *follower, int proc_fd, const sigset_t *signals)
{
    int64_t tick_ms = clock_steady_ms(), quick_ms = FIRST_LOOK_MS;
    while (!known(follower->exit_code)) {
        bool tick = clock_steady_ms() >= tick_ms;
        if (tick)
            tick_ms = clock_steady_ms() + INTERVAL_MS;
        enum look look = tick ? LOOK_TICK : quick_ms < QUICK_MS ? LOOK_PROCESSES : LOOK_QUICK;
        sampler_look(follower->sampler, look, now_ms(follower));
        label_processes(follower, proc_fd);
        own_gpus_sample(&follower->gpus, follower->sampler, tick);
        /* Until then a point can still be corrected by what the next looks find. */
        if (sampler_ring(follower->sampler)->count > RING_POINTS / 8)
            keep_points(follower->sampler);
        if (sampler_has_just_listed(follower->sampler))
            survey_processes(follower, proc_fd);

        int64_t wait_ms = max_of(tick_ms - clock_steady_ms(), 1);
        if (sampler_wants_quick_looks(follower->sampler, now_ms(follower)))
            wait_ms = min_of(wait_ms, quick_ms);
        quick_ms = min_of(2 * quick_ms, QUICK_MS);
        siginfo_t info;
        int number = sigtimedwait(signals, &info, &(struct timespec){0, wait_ms * 1000000});
        follower->stopped |= number == SIGINT || number == SIGTERM || number == SIGXCPU;
        /* What the terminal sends has reached the command already. */
        if (number == SIGCHLD)
            reap(follower, proc_fd);
        else if (number > 0 &&
                 (info.si_code != SI_KERNEL || (number == SIGHUP && getsid(0) == getpid())))
            kill(follower->child, number);
    }
}

static void name_record(struct record *record, const struct follower *follower, const char *program)
{
    gethostname(record->host, sizeof record->host - 1);
    TEXT_SET(record->host, record->host);
    TEXT_SET(record->scheduler, "run");
    snprintf(record->job_id, sizeof record->job_id, "%d", (int)follower->child);
    TEXT_SET(record->name, basename(program));
    record->uid = getuid();
    record->node_count = 1;
}

static void close_record(struct follower *follower)
{
    struct sampler *sampler = follower->sampler;
    struct record *record = sampler_record(sampler);
    /* The node's own count of kills stands in for the kernel log. */
    bool counted = known(sampler_summarize(sampler)->oom_kill_count);
    bool kills_unclear =
        record->oom_kill_count <= 0 && tree_source_node_has_killed(follower->source);
    sampler_end(sampler, now_ms(follower), counted);
    keep_points(sampler);
    series_fold(&record->series, RECORD_MAX_SERIES);
    if (kills_unclear)
        record->oom_kill_count = UNKNOWN;
    /* No process holds nothing: it was over before any look. */
    if (record->peak_needed_bytes == 0) {
        record->peak_needed_bytes = record->mean_needed_bytes = UNKNOWN;
        record_drop_programs(record);
    }
    struct hook_word word = {.exit_code = follower->exit_code,
                             .outcome = follower->stopped ? OUTCOME_INTERRUPTED : OUTCOME_NONE};
    fate_take_hook(follower->fate, word, false, record->end_ms);
    fate_decide(follower->fate, record);
}

int follow_command(char **command, struct record *record)
{
    static const int passed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                 SIGUSR2, SIGALRM, SIGXCPU, SIGCHLD};
    struct own_limit own = own_limit_read("");
    struct follower follower = {.node = {own.node, UNKNOWN, UNKNOWN},
                                .clock_offset_ms = clock_wall_ms() - clock_steady_ms(),
                                .exit_code = UNKNOWN};
    if (command_config()->gpus)
        own_gpus_start(&follower.gpus);
    AUTO_CLOSE int proc_fd = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct source *source = follower.source =
        allocated(tree_source_open(proc_fd, own.cgroup_bytes));
    struct sampler_setup setup = {.source = source,
                                  .node = &follower.node,
                                  .interval_ms = INTERVAL_MS,
                                  .ring_points = RING_POINTS,
                                  .from_start = true};
    struct sampler *sampler = follower.sampler = allocated(sampler_new(&setup, now_ms(&follower)));
    struct record *sampled = sampler_record(sampler);
    follower.fate = allocated(fate_new(NULL, NULL, UNKNOWN));

    sigset_t signals, former;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        sigaddset(&signals, passed[i]);
    sigprocmask(SIG_BLOCK, &signals, &former);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    follower.child = start(command, &former, signal(SIGCHLD, SIG_DFL));
    name_record(sampled, &follower, command[0]);
    follow(&follower, proc_fd, &signals);
    own_gpus_stop(&follower.gpus);

    close_record(&follower);
    source->free(source);
    fate_free(follower.fate);
    *record = *sampled;
    record_init(sampled);
    sampler_free(sampler);
    return (int)follower.exit_code;
}
