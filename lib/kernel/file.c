#include "lib/kernel/file.h"

#include <fcntl.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/number.h"
#include "lib/base/text.h"

int file_open(int dir_fd, const char *path)
{
    int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? -errno : fd;
}

DIR *file_open_dir(int dir_fd, const char *path)
{
    int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (!dir)
        close_fd(&fd);
    return dir;
}

ssize_t file_reread(int fd, char *buffer, size_t size)
{
    ssize_t length = pread(fd, buffer, size - 1, 0);
    buffer[length < 0 ? 0 : length] = '\0';
    return length < 0 ? -errno : length;
}

ssize_t file_read(int dir_fd, const char *path, char *buffer, size_t size)
{
    AUTO_CLOSE int fd = file_open(dir_fd, path);
    *buffer = '\0';
    return fd < 0 ? fd : file_reread(fd, buffer, size);
}

ssize_t file_read_fd(int fd, size_t most_bytes, char **text)
{
    AUTO_FREE char *buffer = NULL;
    size_t length = 0, size = 0;
    for (;;) {
        if (length + 1 >= size) {
            size = size ? size * 2 : 4096;
            char *larger = realloc(buffer, size);
            if (!larger)
                return -ENOMEM;
            buffer = larger;
        }
        ssize_t got = read(fd, buffer + length, size - length - 1);
        if (got < 0)
            return -errno;
        if (got == 0)
            break;
        length += (size_t)got;
        if (length > most_bytes)
            return -EFBIG;
    }
    buffer[length] = '\0';
    *text = buffer;
    buffer = NULL;
    return (ssize_t)length;
}

ssize_t file_read_all(int dir_fd, const char *path, size_t most_bytes, char **text)
{
    AUTO_CLOSE int fd = file_open(dir_fd, path);
    return fd < 0 ? fd : file_read_fd(fd, most_bytes, text);
}

int64_t file_read_number(int dir_fd, const char *path)
{
    char buffer[32];
    const char *cursor = buffer;
    file_read(dir_fd, path, buffer, sizeof buffer);
    return text_take_number(&cursor);
}

static int64_t *slot_of(const struct file_key *key, void *out)
{
    return (int64_t *)((char *)out + key->offset);
}

void file_parse_keys(const char *text, const struct file_key *keys, size_t key_count, void *out)
{
    for (size_t i = 0; i < key_count; i++)
        *slot_of(&keys[i], out) = UNKNOWN;

    size_t missing = key_count;
    for (const char *line = text; missing && *line;) {
        size_t length = 0;
        while (line[length] > ' ' && line[length] != ':')
            length++;
        const char *cursor = line + length;
        for (size_t i = 0; i < key_count; i++) {
            if (keys[i].name_length != length || keys[i].name[0] != line[0] ||
                memcmp(keys[i].name, line, length) != 0)
                continue;
            while (*cursor == ':' || *cursor == ' ' || *cursor == '\t')
                cursor++;
            int64_t value = text_take_number(&cursor);
            if (known(value) && cursor[0] == ' ' && cursor[1] == 'k')
                value = min_of(value * 512, NUMBER_MAX / 2) * 2;
            *slot_of(&keys[i], out) = value;
            missing--;
            break;
        }
        line = strchrnul(cursor, '\n');
        line += *line != '\0';
    }
}
