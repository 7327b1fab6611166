/* One record's way from the daemon to DIR/UID/JOB_ID/HOST.START_MS.json. */
#pragma once

#include "cli/client.h"
#include "cli/epilog/dump_dir.h"

struct delivery {
    struct dump_dir dir;
    const struct config *config;
    bool verbose; /* prints each file that is written or removed */
};

/* Whether the record's dump is there, and was written after the job's end. */
bool deliver_done(const struct delivery *delivery, const struct record *record);

/* Fetches the curve and writes the dump. `gid` is as for identity_assume(). Complains of a failure,
 * and returns an enum exit_status. */
int deliver(const struct delivery *delivery, struct client *client, struct record *record,
            int64_t gid);

/* The same for a record that has its curve. */
int deliver_whole(const struct delivery *delivery, const struct record *record, int64_t gid,
                  int64_t modified_ms);

/* DIR/UID/FOLDER/NAME. */
struct user_file {
    int64_t uid, gid;
    const char *folder, *name;
};

/* Writes it as its user, and makes its directories. Returns 0 or a negative errno. */
int deliver_file(const struct delivery *delivery, const struct user_file *file, const char *text,
                 int64_t modified_ms, struct error *error);

/* One line, for the caller to free: of a dump, or of any JSON. */
char *deliver_text(const struct record *record);
char *deliver_json_line(const json_t *json);
