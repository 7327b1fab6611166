/* Dumps from files, directories and pipes. Damage is named on stderr and skipped. Curves are left
 * where they lie, and read when asked for. */
#pragma once

#include "lib/base/error.h"
#include "lib/record/record.h"

struct dump {
    struct record record;
    char *path;   /* NULL if the record came from the daemon */
    bool spooled; /* it came through a pipe, and its curve waits in a temporary file */
    int64_t curve_offset, curve_bytes;
};

typedef LIST_OF(struct dump) dump_list;

void dump_free(struct dump *dump);
void dump_list_free(dump_list *dumps);

/* Which curves to keep from a pipe. Those of a file can be read again. */
enum curve_keeping { KEEP_NO_CURVES, KEEP_WORST_CURVES, KEEP_ALL_CURVES };

/* Appends the dumps of an open file; `path` names it. False if anything was skipped. */
bool dumps_read_fd(int fd, const char *path, enum curve_keeping keeping, dump_list *dumps);

/* Appends those of a file, of the .json, .jsonl and .ndjson files below a directory, or of standard
 * input for "-". Returns a negative errno if `path` itself cannot be opened. */
int dumps_read_path(const char *path, enum curve_keeping keeping, dump_list *dumps);

/* The same for what was met in a directory: it may be missing, or no dump at all. */
void dumps_read_below(const char *path, dump_list *dumps);

/* Whether a file in a directory is worth reading: not hidden or half written, and named as JSON. */
bool dump_file_name(const char *name);

/* Fills dump->record.curve. */
int dump_load_curve(struct dump *dump, struct error *error);
