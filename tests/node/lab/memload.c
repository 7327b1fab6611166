/* memload: a workload whose memory curve is known in advance. Steps run left to right.
 *
 *   anon MB        allocate and touch MB more of private memory
 *   free           release all that anon allocated
 *   spike MB MS    hold MB extra for MS milliseconds
 *   leak MB N MS   N times: allocate MB, then wait MS
 *   file PATH MB   write MB to PATH: page cache on a disk, shared memory under /dev/shm
 *   map PATH       map the file, read every page, unmap it
 *   hold PATH      map the file, read every page, and keep it mapped
 *   lock PATH      map the file and lock it in memory
 *   lookup PATH MS read from random places of the mapped file for MS milliseconds
 *   read PATH      read the file from start to end
 *   lazy MB MS     hold MB extra for MS milliseconds, and give them back with MADV_FREE
 *   huge MB        allocate and touch MB of the node's reserved huge pages
 *   fork N         from here on N more processes share the pages allocated so far
 *   name TEXT      set the process name
 *   sleep MS
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1 << 20, MAX_BLOCKS = 65536 };

static struct block {
    void *start;
    size_t bytes;
} blocks[MAX_BLOCKS];
static int block_count;
static char **next_word;

static const char *word(void)
{
    if (!*next_word)
        errx(2, "the last step lacks an argument");
    return *next_word++;
}

static long number(void)
{
    return atol(word());
}

static void wait_ms(long ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

static void grow_with(long mb, int flags)
{
    size_t bytes = (size_t)mb * MIB;
    if (block_count == MAX_BLOCKS)
        errx(2, "too many allocations");
    char *start =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (start == MAP_FAILED)
        err(1, "mmap");
    for (size_t at = 0; at < bytes; at += 4096)
        start[at] = 1;
    blocks[block_count].start = start;
    blocks[block_count++].bytes = bytes;
}

static void grow(long mb)
{
    grow_with(mb, 0);
}

static void shrink(void)
{
    block_count--;
    munmap(blocks[block_count].start, blocks[block_count].bytes);
}

static void write_file(const char *path, long mb)
{
    static char zeros[MIB];
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (fd < 0)
        err(1, "%s", path);
    for (long done = 1; done <= mb; done++) {
        if (write(fd, zeros, MIB) != MIB)
            err(1, "%s", path);
        if (done % 32 == 0)
            fsync(fd);
    }
    close(fd);
}

static void free_lazily(void)
{
    if (madvise(blocks[block_count - 1].start, blocks[block_count - 1].bytes, MADV_FREE) < 0)
        err(1, "madvise");
}

static void read_file(const char *path)
{
    static char buffer[MIB];
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        err(1, "%s", path);
    while (read(fd, buffer, MIB) > 0)
        continue;
    close(fd);
}

static struct block map_file(const char *path)
{
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        err(1, "%s", path);
    struct block file = {.bytes = (size_t)lseek(fd, 0, SEEK_END)};
    file.start = mmap(NULL, file.bytes, PROT_READ, MAP_SHARED, fd, 0);
    if (file.start == MAP_FAILED)
        err(1, "%s", path);
    close(fd);
    return file;
}

static struct block read_pages(struct block file)
{
    for (size_t at = 0; at < file.bytes; at += 4096)
        (void)((volatile char *)file.start)[at];
    return file;
}

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void look_up(struct block file, long ms)
{
    for (long end_ms = now_ms() + ms; now_ms() < end_ms;)
        (void)((volatile char *)file.start)[(size_t)random() % file.bytes];
}

static void fork_idle(long children)
{
    while (children-- > 0) {
        pid_t pid = fork();
        if (pid < 0)
            err(1, "fork");
        if (pid == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            for (;;)
                pause();
        }
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: memload STEP...");
    for (next_word = argv + 1; *next_word;) {
        const char *step = word();
        if (!strcmp(step, "anon")) {
            grow(number());
        } else if (!strcmp(step, "free")) {
            while (block_count)
                shrink();
        } else if (!strcmp(step, "spike")) {
            grow(number());
            wait_ms(number());
            shrink();
        } else if (!strcmp(step, "leak")) {
            long mb = number(), times = number(), ms = number();
            while (times-- > 0) {
                grow(mb);
                wait_ms(ms);
            }
        } else if (!strcmp(step, "file")) {
            const char *path = word();
            write_file(path, number());
        } else if (!strcmp(step, "map")) {
            struct block file = read_pages(map_file(word()));
            munmap(file.start, file.bytes);
        } else if (!strcmp(step, "hold")) {
            read_pages(map_file(word()));
        } else if (!strcmp(step, "lock")) {
            struct block file = map_file(word());
            if (mlock(file.start, file.bytes) < 0)
                err(1, "mlock");
        } else if (!strcmp(step, "lookup")) {
            struct block file = map_file(word());
            look_up(file, number());
        } else if (!strcmp(step, "read")) {
            read_file(word());
        } else if (!strcmp(step, "lazy")) {
            grow(number());
            wait_ms(number());
            free_lazily();
        } else if (!strcmp(step, "huge")) {
            grow_with(number(), MAP_HUGETLB);
        } else if (!strcmp(step, "fork")) {
            fork_idle(number());
        } else if (!strcmp(step, "name")) {
            prctl(PR_SET_NAME, word());
        } else if (!strcmp(step, "sleep")) {
            wait_ms(number());
        } else {
            errx(2, "unknown step: %s", step);
        }
    }
    return 0;
}
