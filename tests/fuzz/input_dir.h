/* For parsers that open their files themselves: a directory in which every file holds the input. */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "tests/fuzz/fuzz.h"

static struct {
    char path[32];
    int fd, file_fd;
} input_dir = {.path = "/tmp/jobmem-fuzz-XXXXXX"};

static inline int input_dir_remove_one(const char *path, const struct stat *status, int type,
                                       struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static inline void input_dir_remove(void)
{
    nftw(input_dir.path, input_dir_remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

/* `paths` ends with NULL, and is used only by the first call. */
static inline void input_dir_fill(const char *const *paths, const void *data, size_t size)
{
    if (!input_dir.fd) {
        REQUIRE(mkdtemp(input_dir.path) && atexit(input_dir_remove) == 0);
        input_dir.fd = open(input_dir.path, O_DIRECTORY);
        input_dir.file_fd = openat(input_dir.fd, ".input", O_WRONLY | O_CREAT, 0600);
        for (; *paths; paths++) {
            for (const char *slash = *paths; (slash = strchr(slash + 1, '/'));) {
                AUTO_FREE char *parent = strndup(*paths, (size_t)(slash - *paths));
                mkdirat(input_dir.fd, parent, 0700);
            }
            REQUIRE(linkat(input_dir.fd, ".input", input_dir.fd, *paths, 0) == 0);
        }
    }
    REQUIRE(pwrite(input_dir.file_fd, data, size, 0) == (ssize_t)size);
    REQUIRE(ftruncate(input_dir.file_fd, (off_t)size) == 0);
}
