/* recorder PATTERN: waits for a job's cgroup to match the glob PATTERN, and prints how the kernel's
 * files about it change until it is removed. tests/recordings/README.md gives the format.
 *
 * It parses nothing and shares no code with jobmem, so a recording holds none of its assumptions.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Frames grow rarer as a job ages, to keep the recordings of slow jobs small. */
enum { EARLY_FRAME_MS = 250, EARLY_MS = 6000, LATE_FRAME_MS = 1000, POLL_MS = 20 };
enum { MAX_FILES = 1024, PATH_SIZE = 512, TEXT_SIZE = 8192 };

/* Each file is recorded down to a depth: the job is at 0 and its steps are at 1. */
enum { JOB, STEPS, EVERYWHERE = 99 };
static const struct {
    const char *name;
    int depth;
} cgroup_files[] = {
    {"memory.current", STEPS},
    {"memory.usage_in_bytes", STEPS},
    {"memory.peak", STEPS},
    {"memory.max_usage_in_bytes", STEPS},
    {"memory.stat", STEPS},
    {"memory.swap.current", STEPS},
    {"memory.kmem.usage_in_bytes", STEPS},
    {"memory.swap.peak", JOB},
    {"memory.memsw.max_usage_in_bytes", JOB},
    {"memory.swap.max", JOB},
    {"memory.memsw.limit_in_bytes", JOB},
    {"memory.high", JOB},
    {"memory.soft_limit_in_bytes", JOB},
    {"memory.events", JOB},
    {"memory.pressure", JOB},
    {"memory.failcnt", EVERYWHERE},
    {"memory.memsw.failcnt", EVERYWHERE},
    {"memory.max", EVERYWHERE},
    {"memory.limit_in_bytes", EVERYWHERE},
    {"memory.events.local", EVERYWHERE},
    {"memory.oom_control", EVERYWHERE},
    {"cgroup.procs", EVERYWHERE},
};

/* The rest of these two files changes all the time and says nothing about a job's memory. */
static const char *const status_lines[] = {"Name", "PPid",   "Uid",   "VmLck",   "VmHWM", "VmRSS",
                                           "Rss",  "VmSwap", "VmPTE", "Hugetlb", NULL};
static const char *const meminfo_lines[] = {"MemTotal", "MemAvailable", "SwapTotal", "SwapFree",
                                            NULL};

/* What the recording has said so far. A directory has no text. */
static struct file {
    char path[PATH_SIZE];
    char *text;
    bool present;
} files[MAX_FILES];
static size_t file_count;
static int step_count, most_steps;

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool read_text(const char *dir, const char *name, char text[TEXT_SIZE])
{
    char path[2 * PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", dir, name);
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, TEXT_SIZE - 1);
    close(fd);
    text[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

static size_t line_size(const char *line)
{
    size_t length = strcspn(line, "\n");
    return length + (line[length] == '\n');
}

static struct file *mark_present(const char *path)
{
    struct file *file = files;
    while (file < files + file_count && strcmp(file->path, path) != 0)
        file++;
    if (file == files + MAX_FILES)
        errx(1, "the job has more than %d files", MAX_FILES);
    if (file == files + file_count) {
        *file = (struct file){0};
        snprintf(file->path, sizeof file->path, "%s", path);
        file_count++;
    }
    file->present = true;
    return file;
}

static void print_changes(const char *dir, const char *name, const char *text)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", dir, name);
    struct file *file = mark_present(path);
    if (file->text && strcmp(file->text, text) == 0)
        return;
    printf("> %s\n", path);
    const char *old = file->text ? file->text : "";
    int number = 0;
    for (const char *line = text; *line; line += line_size(line), old += line_size(old)) {
        number++;
        if (strncmp(line, old, line_size(line)) != 0)
            printf("%d %.*s\n", number, (int)strcspn(line, "\n"), line);
    }
    if (*old)
        printf("$ %d\n", number);
    free(file->text);
    file->text = strdup(text);
}

static void record_proc_file(const char *name, const char *const *wanted)
{
    char text[TEXT_SIZE], kept[TEXT_SIZE] = "";
    if (!read_text("/proc", name, text))
        return;
    for (const char *line = text; *line; line += line_size(line))
        for (const char *const *start = wanted; *start; start++)
            if (strncmp(line, *start, strlen(*start)) == 0)
                strncat(kept, line, line_size(line));
    print_changes("proc", name, kept);
}

static void record_processes(char *pids)
{
    for (char *pid = strtok(pids, "\n"); pid; pid = strtok(NULL, "\n")) {
        char name[32];
        snprintf(name, sizeof name, "%s/status", pid);
        record_proc_file(name, status_lines);
    }
}

/* `real` is the directory in cgroupfs, and `shown` is its name in the recording. */
typedef void dir_visitor(const char *real, const char *shown, int depth);

static void walk(const char *real, const char *shown, int depth, dir_visitor *visit)
{
    DIR *entries = opendir(real);
    if (!entries)
        return;
    visit(real, shown, depth);
    for (struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_type != DT_DIR || *entry->d_name == '.')
            continue;
        char real_child[PATH_SIZE], shown_child[PATH_SIZE];
        snprintf(real_child, sizeof real_child, "%s/%s", real, entry->d_name);
        snprintf(shown_child, sizeof shown_child, "%s/%s", shown, entry->d_name);
        walk(real_child, shown_child, depth + 1, visit);
    }
    closedir(entries);
}

/* jobmem reads no figures of a job's only step, and they would double the size of a recording. */
static bool is_wanted(int file_depth, int depth)
{
    return depth <= file_depth && (file_depth != STEPS || depth == JOB || most_steps > 1);
}

static void record_dir(const char *real, const char *shown, int depth)
{
    char text[TEXT_SIZE];
    mark_present(shown);
    for (size_t i = 0; i < sizeof cgroup_files / sizeof *cgroup_files; i++) {
        if (!is_wanted(cgroup_files[i].depth, depth) ||
            !read_text(real, cgroup_files[i].name, text))
            continue;
        print_changes(shown, cgroup_files[i].name, text);
        if (strcmp(cgroup_files[i].name, "cgroup.procs") == 0)
            record_processes(text);
    }
}

static void record_removals(void)
{
    for (size_t i = file_count; i-- > 0;) {
        if (!files[i].present) {
            printf("- %s\n", files[i].path);
            free(files[i].text);
            memmove(&files[i], &files[i + 1], (--file_count - i) * sizeof *files);
        } else {
            files[i].present = false;
        }
    }
}

static void record_kernel_log(int fd)
{
    char text[TEXT_SIZE];
    for (ssize_t length; (length = read(fd, text, sizeof text - 1)) > 0;) {
        text[length] = '\0';
        if (strstr(text, "oom-kill:") || strstr(text, "Killed process"))
            printf("! %.*s\n", (int)strcspn(text, "\n"), text);
    }
}

/* The directories, and which of them are empty. The daemon is told at once when that changes. */
static char shape[TEXT_SIZE];

static void add_to_shape(const char *real, const char *shown, int depth)
{
    step_count += depth == STEPS;
    if (step_count > most_steps)
        most_steps = step_count;
    char pids[TEXT_SIZE];
    size_t used = strlen(shape);
    snprintf(shape + used, sizeof shape - used, "%s %d ", shown,
             read_text(real, "cgroup.procs", pids) && *pids);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: recorder PATTERN");
    int log_fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
    if (log_fd < 0 || lseek(log_fd, 0, SEEK_END) < 0)
        err(1, "/dev/kmsg");
    glob_t found;
    while (glob(argv[1], 0, NULL, &found) != 0)
        usleep(POLL_MS * 1000);
    const char *job = found.gl_pathv[0];

    char last_shape[TEXT_SIZE] = "";
    long start_ms = now_ms(), due_ms = 0;
    do {
        usleep(POLL_MS * 1000);
        *shape = '\0';
        step_count = 0;
        walk(job, "job", 0, add_to_shape);
        long time_ms = now_ms() - start_ms;
        if (time_ms < due_ms && strcmp(shape, last_shape) == 0)
            continue;
        long frame_ms = time_ms < EARLY_MS ? EARLY_FRAME_MS : LATE_FRAME_MS;
        due_ms = (time_ms / frame_ms + 1) * frame_ms;
        memcpy(last_shape, shape, sizeof shape);
        walk(job, "job", 0, record_dir);
        record_proc_file("meminfo", meminfo_lines);
        record_removals();
        record_kernel_log(log_fd);
        printf("@ %ld\n", time_ms);
    } while (*shape);
    globfree(&found);
    return 0;
}
