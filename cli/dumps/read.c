#include "cli/dumps/read.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/base/stall.h"
#include "cli/command.h"
#include "cli/dumps/parse.h"
#include "cli/dumps/peers.h"
#include "cli/dumps/skipped.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"

enum { FIRST_WINDOW_BYTES = 1 << 20, MAX_DUMP_BYTES = 256 << 20 };

static FILE *spool;

/* The part of an input that is in memory. */
struct window {
    int fd;
    const char *path;
    enum curve_keeping keeping;
    bool spools, complete, damaged;
    size_t last_kept; /* the number, from 1, of the last dump whose curve was kept */
    char *text;
    size_t size, length;
    size_t at;      /* scanned so far */
    int64_t offset; /* of text[0] in the file */
    size_t line;    /* of text[at] */
};

void dump_free(struct dump *dump)
{
    record_free(&dump->record);
    free(dump->path);
    dump->path = NULL;
}

void dump_list_free(dump_list *dumps)
{
    LIST_EACH (dump, dumps)
        dump_free(dump);
    list_free(dumps);
}

/* Drops what was scanned and reads on. Returns why it cannot, or NULL. */
static const char *refill(struct window *window)
{
    window->length -= window->at;
    memmove(window->text, window->text + window->at, window->length);
    window->offset += (int64_t)window->at;
    window->at = 0;
    if (window->length == MAX_DUMP_BYTES)
        return "a dump is limited to 256 MiB; thin it with 'jobmem dump --points'";
    if (window->length > window->size / 2 && window->size < MAX_DUMP_BYTES)
        window->text = allocated(realloc(window->text, window->size *= 2));
    while (!window->complete && window->length < window->size) {
        ssize_t got =
            read(window->fd, window->text + window->length, window->size - window->length);
        if (got < 0)
            return strerror(errno);
        stall_note_progress();
        window->complete = got == 0;
        window->length += (size_t)got;
    }
    bool binary =
        window->offset == 0 && memchr(window->text, 0, window->length < 64 ? window->length : 64);
    return binary ? "it is not UTF-8 text; unpack it if it is compressed, or convert it from UTF-16"
                  : NULL;
}

static void advance(struct window *window, size_t bytes)
{
    const char *at = window->text + window->at, *end = at + bytes;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        window->line++;
    window->at += bytes;
}

static bool wants_curve(const struct window *window, const dump_list *dumps,
                        const struct dump *dump)
{
    if (window->spools && window->keeping == KEEP_WORST_CURVES && window->last_kept)
        return !record_outranks(&dumps->items[window->last_kept - 1].record, &dump->record);
    return !window->spools || window->keeping != KEEP_NO_CURVES;
}

static void note_curve(const struct window *window, const struct piece *piece, struct dump *dump)
{
    size_t start = window->at + piece->curve_start, bytes = piece->curve_end - piece->curve_start;
    dump->curve_offset = window->offset + (int64_t)start;
    dump->curve_bytes = (int64_t)bytes;
    if (!window->spools)
        return;
    if (!spool)
        spool = tmpfile();
    dump->spooled = true;
    dump->curve_offset = spool ? lseek(fileno(spool), 0, SEEK_END) : UNKNOWN;
    if (!spool || write(fileno(spool), window->text + start, bytes) != (ssize_t)bytes)
        dump->curve_offset = UNKNOWN;
}

static void take_piece(struct window *window, const struct piece *piece, dump_list *dumps)
{
    record_list records = {0};
    struct error error;
    bool sound = piece->kind == PIECE_BLANK ||
                 (piece->kind == PIECE_OBJECT &&
                  dump_parse_records(window->text + window->at, piece, &records, &error) == 0);
    LIST_EACH (record, &records) {
        struct dump *dump = MUST_ADD(dumps);
        *dump = (struct dump){*record, .path = allocated(strdup(window->path))};
        if (record == records.items && piece->curve_end && wants_curve(window, dumps, dump)) {
            note_curve(window, piece, dump);
            window->last_kept = dumps->count;
        }
    }
    list_free(&records);

    advance(window, piece->start);
    if (!sound) {
        window->damaged = true;
        char place[PATH_MAX + 32];
        snprintf(place, sizeof place, "%s, line %zu", window->path, window->line);
        dumps_complain(place, piece->damage ?: error.text);
    }
    advance(window, piece->end - piece->start);
}

bool dumps_read_fd(int fd, const char *path, enum curve_keeping keeping, dump_list *dumps)
{
    struct stat status;
    bool reopens = fd != STDIN_FILENO && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    struct window window = {fd, path, keeping, !reopens, .size = FIRST_WINDOW_BYTES, .line = 1};
    window.text = allocated(malloc(window.size));
    if (!reopens)
        fcntl(fd, F_SETPIPE_SZ, FIRST_WINDOW_BYTES); /* fewer turns with the writer, if it works */
    /* A pipe may rightly be slow. */
    const char *watched = reopens ? NULL : stall_watch(NULL);
    bool empty = true;
    const char *fault = refill(&window);
    while (!fault && (window.at < window.length || !window.complete)) {
        struct piece piece =
            dump_scan(window.text + window.at, window.length - window.at, window.complete);
        empty &= piece.kind == PIECE_BLANK;
        if (piece.kind == PIECE_PARTIAL || window.at == window.length)
            fault = refill(&window);
        else
            take_piece(&window, &piece, dumps);
    }
    if (fault || empty)
        dumps_complain(path, fault ?: "it is empty");
    free(window.text);
    if (watched)
        stall_watch(watched);
    return !fault && !empty && !window.damaged;
}

bool dump_file_name(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return *name != '.' && suffix &&
           (!strcasecmp(suffix, ".json") || !strcasecmp(suffix, ".jsonl") ||
            !strcasecmp(suffix, ".ndjson"));
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static void read_entry(const FTSENT *entry, dump_list *dumps)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open(AT_FDCWD, entry->fts_path);
    if (fd < 0)
        dumps_complain(entry->fts_path, strerror(-fd));
    else if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        dumps_complain(entry->fts_path, "it is not a regular file");
    else
        dumps_read_fd(fd, entry->fts_path, KEEP_ALL_CURVES, dumps);
}

static void read_tree(const char *path, int options, dump_list *dumps)
{
    FTS *walk = allocated(fts_open((char *[]){(char *)path, NULL},
                                   FTS_PHYSICAL | FTS_NOCHDIR | options, compare_names));
    for (FTSENT *entry; (entry = fts_read(walk));) {
        stall_note_progress();
        bool is_dir = entry->fts_info == FTS_D || entry->fts_info == FTS_DP;
        if (entry->fts_info == FTS_DNR && entry->fts_errno == EACCES)
            dumps_complain_of_closed(entry->fts_path);
        else if (entry->fts_info == FTS_DNR)
            dumps_complain(entry->fts_path, strerror(entry->fts_errno));
        else if (is_dir && entry->fts_level > 0 && *entry->fts_name == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (!is_dir && entry->fts_errno != ENOENT && dump_file_name(entry->fts_name))
            read_entry(entry, dumps);
    }
    fts_close(walk);
}

void dumps_read_below(const char *path, dump_list *dumps)
{
    read_tree(path, 0, dumps);
}

int dumps_read_path(const char *path, enum curve_keeping keeping, dump_list *dumps)
{
    if (text_equal(path, "-")) {
        dumps_read_fd(STDIN_FILENO, "standard input", keeping, dumps);
        return 0;
    }
    STALL_WATCH(path);
    struct stat status;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    if (S_ISDIR(status.st_mode))
        read_tree(path, FTS_COMFOLLOW, dumps);
    else
        dumps_read_fd(fd, path, keeping, dumps);
    return 0;
}

int dump_load_curve(struct dump *dump, struct error *error)
{
    if (!dump->curve_bytes || dump->record.curve.count)
        return 0;
    if (!known(dump->curve_offset))
        return error_set(error, -ENOSPC, "/tmp could not hold it; give --from a file instead");
    AUTO_CLOSE int fd = dump->spooled ? dup(fileno(spool)) : file_open(AT_FDCWD, dump->path);
    AUTO_FREE char *text = allocated(malloc((size_t)dump->curve_bytes));
    if (fd < 0 ||
        pread(fd, text, (size_t)dump->curve_bytes, dump->curve_offset) != dump->curve_bytes)
        return error_set(error, -EIO, "it changed while it was being read");
    return dump_parse_curve(text, (size_t)dump->curve_bytes, &dump->record, error);
}
