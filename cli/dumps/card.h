/* Whether a folder may hold what is looked for, judged without reading its dumps whole: from its
 * card, which is one line of the index, or else from a glance at its files. Both may err towards
 * yes, and never towards no. */
#pragma once

#include "cli/dumps/directory.h"

struct dump_query {
    int64_t since_ms, until_ms;
    LIST_OF(struct dump_name) ids; /* ids, aliases or arrays' ids as they are; empty for any */
    const char *name_pattern, *comment_pattern;
};

#define DUMP_QUERY_ALL ((struct dump_query){.since_ms = UNKNOWN, .until_ms = UNKNOWN})

/* For one id. The query points at `key`, and has nothing to free. */
struct dump_query dump_query_of_id(struct dump_name *key, const char *id);

/* Fields with tabs between them: the folder's name and its ctime, the first and last start and the
 * last end of its dumps, and then their ids, names and comments, each behind a letter. */
struct card {
    char text[1024];
};

/* False if the dumps have more to say than a card holds. */
bool card_make(struct card *card, const char *folder, int64_t folder_changed_ns,
               const dump_list *dumps);

/* Whether it is this folder's, and no file has come or gone there since it was made. */
bool card_is_current(const struct card *card, const char *folder, int64_t folder_changed_ns);

/* Gives each id on the card in turn. Begin with *cursor at its text. */
bool card_next_id(const char **cursor, struct dump_name *id);

/* Both of these give a time after which no job in the folder started, or UNKNOWN if none fits. */
int64_t card_match(const struct card *card, const struct dump_query *query);
int64_t card_match_by_glance(const struct dump_user *user, const char *folder,
                             const struct dump_query *query);
