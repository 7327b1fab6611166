#include "lib/outcome/probe.h"

#include <limits.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/outcome/runtime.h"

/* The kernel lets arguments and environment have 6 MiB between them. */
enum { MOST_WORD_BYTES = 8 << 20 };

static const char *find_mapped_runtime(int dir_fd)
{
    int fd = file_open(dir_fd, "maps");
    AUTO_FCLOSE FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
    const char *runtime = NULL;
    char line[2 * PATH_MAX];
    while (maps && !runtime && fgets(line, sizeof line, maps)) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        runtime = path ? runtime_of_mapped_file(path) : NULL;
    }
    return runtime;
}

static int64_t read_heap_bytes(int dir_fd, const char *runtime)
{
    AUTO_FREE char *arguments = NULL, *environment = NULL;
    ssize_t arguments_length = file_read_all(dir_fd, "cmdline", MOST_WORD_BYTES, &arguments);
    ssize_t environment_length = file_read_all(dir_fd, "environ", MOST_WORD_BYTES, &environment);
    if (arguments_length < 0 || environment_length < 0)
        return UNKNOWN;
    return runtime_heap_bytes(runtime, (struct word_block){arguments, (size_t)arguments_length},
                              (struct word_block){environment, (size_t)environment_length});
}

static int64_t read_address_limit(int dir_fd)
{
    static const char key[] = "\nMax address space ";
    char limits[4096];
    file_read(dir_fd, "limits", limits, sizeof limits);
    const char *cursor = strstr(limits, key);
    if (!cursor)
        return UNKNOWN;
    /* The soft limit comes first, and is the one that an allocation runs into. */
    cursor += strlen(key) + strspn(cursor + strlen(key), " ");
    return text_take_number(&cursor);
}

struct probe probe_process(int dir_fd, const char *command)
{
    struct probe probe = {.address_limit_bytes = read_address_limit(dir_fd)};
    probe.runtime = runtime_of_command(command) ?: find_mapped_runtime(dir_fd);
    probe.heap_bytes = probe.runtime ? read_heap_bytes(dir_fd, probe.runtime) : UNKNOWN;
    return probe;
}
