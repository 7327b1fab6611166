#include "tests/unit/model/replay.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/model/cgroup_source.h"
#include "tests/unit/test.h"

#define START_MS INT64_C(1700000000000)

enum { MAX_LINES = 128, MAX_RECORDING_BYTES = 1 << 20, RING_POINTS = 4096 };

/* The texts point into the recording. */
struct played_file {
    const char *path, *lines[MAX_LINES];
    int64_t line_count;
    bool stale; /* the copy on disk is behind */
};

struct player {
    struct replay_setup setup;
    int dir_fd, proc_fd;
    LIST_OF(struct played_file) files;
    struct played_file *open_file;
    char job_name[ID_SIZE];

    /* What the kernel would have told the daemon of since the last frame. */
    bool layout_changed, processes_changed;
    LIST_OF(struct logged_kill) kills;
    struct kmsg_parser log;

    struct cgroup_mount mount;
    struct source *source;
    struct node_view node;
    struct sampler *sampler;
    struct warning warning;
    int64_t tick_ms;
    bool ended;
};

static struct played_file *find_file(struct player *player, const char *path)
{
    LIST_EACH (file, &player->files)
        if (text_equal(file->path, path))
            return file;
    return NULL;
}

static void open_file(struct player *player, const char *path)
{
    struct played_file *file = find_file(player, path);
    if (!file) {
        file = LIST_ADD(&player->files);
        file->path = path;
        player->layout_changed |= text_after(path, "job/") != NULL;
    }
    file->stale = true;
    player->open_file = file;
    player->layout_changed |=
        text_ends_with(path, "/memory.max") || text_ends_with(path, "limit_in_bytes");
}

static void set_line_count(struct player *player, int64_t count)
{
    struct played_file *file = player->open_file;
    if (!file)
        abort();
    if (text_ends_with(file->path, "/cgroup.procs"))
        player->processes_changed |= !count != !file->line_count;
    file->line_count = count;
}

static void set_line(struct player *player, const char *text)
{
    int64_t number = text_take_number(&text);
    if (number < 1 || number > MAX_LINES || !player->open_file)
        ck_abort_msg("a bad line in the recording ends in '%s'", text);
    player->open_file->lines[number - 1] = text + 1;
    set_line_count(player, max_of(player->open_file->line_count, number));
}

static void remove_path(struct player *player, const char *path)
{
    struct played_file *file = find_file(player, path);
    if (file)
        LIST_REMOVE(&player->files, (size_t)(file - player->files.items));
    unlinkat(player->dir_fd, path, file ? 0 : AT_REMOVEDIR);
    player->layout_changed |= !file;
}

static void write_files(struct player *player)
{
    LIST_EACH (file, &player->files) {
        bool is_peak = strstr(file->path, ".peak") || strstr(file->path, ".max_usage");
        if (!file->stale || (is_peak && player->setup.no_kernel_peak))
            continue;
        char text[8192] = "";
        size_t used = 0;
        for (int64_t i = 0; i < file->line_count && used < sizeof text; i++)
            used += (size_t)snprintf(text + used, sizeof text - used, "%s\n", file->lines[i]);
        /* Truncating to nothing first would make ext4 write each version to the disk. */
        AUTO_CLOSE int fd = openat(player->dir_fd, file->path, O_WRONLY);
        if (fd < 0)
            test_write(file->path, "%s", text);
        else if (write(fd, text, used) < 0 || ftruncate(fd, (off_t)used) < 0)
            ck_abort_msg("cannot write %s", file->path);
        file->stale = false;
    }
}

static void begin(struct player *player, int64_t now_ms)
{
    player->mount = (struct cgroup_mount){
        .fd = player->dir_fd, .version = find_file(player, "job/memory.usage_in_bytes") ? 1 : 2};
    player->proc_fd = file_open(player->dir_fd, "proc");
    proc_read_meminfo(player->proc_fd, &player->node.memory);
    struct cgroup_source_setup setup = {.mount = &player->mount,
                                        .path = "job",
                                        .proc_fd = player->proc_fd,
                                        .refuse_from_fd = INT_MAX,
                                        .scheduler = scheduler_find("slurm")};
    ck_assert_int_eq(cgroup_source_open(&setup, &player->source), 0);
    player->sampler =
        sampler_new(&(struct sampler_setup){player->source, &player->node,
                                            player->setup.interval_ms, RING_POINTS, true, 0},
                    now_ms);
    player->tick_ms = now_ms + player->setup.first_tick_ms;
}

/* What follows the job's own directory in a path of the log; NULL for another job's. */
static const char *below_job(const struct player *player, const char *path)
{
    const char *job = strstr(path, player->job_name);
    const char *rest = job ? job + strlen(player->job_name) : NULL;
    return rest && *rest ? text_after(rest, "/") : rest;
}

static void tell_kills(struct player *player, int64_t now_ms)
{
    LIST_EACH (kill, &player->kills) {
        const char *limit = below_job(player, kill->limit_path);
        struct kill_place place = {.time_ms = now_ms, .scope = SCOPE_NODE};
        if (limit)
            place.scope = *limit ? SCOPE_STEP : SCOPE_JOB;
        scheduler_classify(scheduler_find("slurm"), below_job(player, kill->victim_path),
                           &place.part);
        sampler_log_kill(player->sampler, kill, &place, now_ms);
    }
    list_free(&player->kills);
}

static void take_log_record(struct player *player, const char *text)
{
    struct logged_kill kill;
    if (!player->setup.no_kernel_log && kmsg_parse(&player->log, text, &kill) &&
        below_job(player, kill.victim_path))
        *LIST_ADD(&player->kills) = kill;
}

static void look(struct player *player, enum look kind, int64_t now_ms)
{
    int result = sampler_look(player->sampler, kind, now_ms);
    if (result < 0 && result != -ENODEV)
        ck_abort_msg("a look %lld ms in failed: %s", (long long)(now_ms - START_MS),
                     strerror(-result));
}

static void play_frame(struct player *player, int64_t now_ms)
{
    write_files(player);
    if (!find_file(player, "job/cgroup.procs")) {
        if (player->source && !player->ended)
            sampler_end(player->sampler, now_ms, !player->setup.no_kernel_log);
        player->ended = true;
        return;
    }
    if (!player->source)
        begin(player, now_ms);

    if (player->layout_changed)
        look(player, LOOK_THOROUGH, now_ms);
    else if (player->processes_changed || player->kills.count ||
             sampler_kill_is_waiting(player->sampler))
        look(player, LOOK_PROCESSES, now_ms);
    player->layout_changed = player->processes_changed = false;
    tell_kills(player, now_ms);

    if (now_ms >= player->tick_ms)
        look(player, LOOK_TICK, now_ms);
    else if (player->setup.quick_looks && sampler_wants_quick_looks(player->sampler, now_ms))
        look(player, LOOK_QUICK, now_ms);
    sampler_take_first_warning(player->sampler, warning_default_rule(&ADVICE_RULES_DEFAULT),
                               &player->warning);
    while (player->tick_ms <= now_ms)
        player->tick_ms += player->setup.interval_ms;
}

static void play_line(struct player *player, struct replay *replay, const char *line)
{
    const char *rest;
    if ((rest = text_after(line, "> ")))
        open_file(player, rest);
    else if ((rest = text_after(line, "$ ")))
        set_line_count(player, text_number(rest));
    else if ((rest = text_after(line, "- ")))
        remove_path(player, rest);
    else if ((rest = text_after(line, "! ")))
        take_log_record(player, rest);
    else if ((rest = text_after(line, "@ ")))
        play_frame(player, START_MS + text_number(rest));
    else if ((rest = text_after(line, "= job_id ")))
        snprintf(player->job_name, sizeof player->job_name, "/job_%s", rest);
    else if ((rest = text_after(line, "= maxrss_kib ")))
        replay->maxrss_bytes = text_number(rest) * KIB;
    else if (*line != '#')
        set_line(player, line);
}

void replay_run(struct replay *replay, const char *guest, const char *name,
                struct replay_setup setup)
{
    char path[PATH_MAX];
    AUTO_FREE char *text = NULL;
    snprintf(path, sizeof path, "tests/recordings/%s/%s.txt", guest, name);
    ck_assert_msg(file_read_all(AT_FDCWD, path, MAX_RECORDING_BYTES, &text) > 0,
                  "cannot read %s: run the tests from the top of the source tree", path);

    struct player player = {.setup = setup, .dir_fd = file_open(AT_FDCWD, test_dir())};
    replay->maxrss_bytes = UNKNOWN;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        play_line(&player, replay, line);
    ck_assert_msg(player.source && player.ended, "%s does not hold a whole job", path);

    replay->warning = player.warning;
    replay->record = *sampler_record(player.sampler);
    record_init(sampler_record(player.sampler));
    sampler_free(player.sampler);
    player.source->free(player.source);
    list_free(&player.files);
    list_free(&player.kills);
    close(player.proc_fd);
    close(player.dir_fd);
}
