/* Reading the kernel's small text files. Opening never waits, even on a FIFO, and the text always
 * ends in a NUL. Each function returns the length or a negative errno. */
#pragma once

#include <dirent.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* An open file holds a page of the kernel's memory, which counts against the unit's MemoryMax. So
 * files are kept only while all descriptors hold less than this. */
enum {
    FILE_FEW_BYTES = 8 << 20,    /* for those of each process of a wide job */
    FILE_MOST_BYTES = 128 << 20, /* for any */
};

/* A descriptor, or a negative errno. */
int file_open(int dir_fd, const char *path);

/* A directory to list, not through a symlink; or NULL, with errno set. */
DIR *file_open_dir(int dir_fd, const char *path);

/* One read from the start, which gives all of a cgroup or /proc file that fits the buffer. */
ssize_t file_reread(int fd, char *buffer, size_t size);
ssize_t file_read(int dir_fd, const char *path, char *buffer, size_t size);

/* The whole file in a new buffer that the caller frees. -EFBIG past `most_bytes`. */
ssize_t file_read_fd(int fd, size_t most_bytes, char **text);
ssize_t file_read_all(int dir_fd, const char *path, size_t most_bytes, char **text);

/* The number that a file starts with. UNKNOWN for "max", v1's unlimited, or a failure. */
int64_t file_read_number(int dir_fd, const char *path);

/* A line "NAME 123" or "NAME: 123 kB", and where its number goes. */
struct file_key {
    const char *name;
    size_t name_length;
    size_t offset; /* of an int64_t */
};

#define FILE_KEY(name, type, member)                                                               \
    {                                                                                              \
        (name), sizeof(name) - 1, offsetof(type, member)                                           \
    }

/* Fills `out` from the lines of `text`, matching whole names. kB become bytes, and a key that is
 * missing becomes UNKNOWN. */
void file_parse_keys(const char *text, const struct file_key *keys, size_t key_count, void *out);
