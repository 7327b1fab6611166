/* Reading one user's index. It only spares work: it says which folders it knows and as of when, and
 * what it does not know is looked at. It is the user's file, so nothing in it is trusted further
 * than their dumps are. */
#pragma once

#include <limits.h>

#include "cli/dumps/card.h"
#include "cli/dumps/index_format.h"

struct dump_index {
    int fd; /* -1 without a sound index; it then knows no folder */
    struct index_header header;
    struct index_slot *folder_slots; /* once they are loaded */
};

struct dump_index dump_index_open(const struct dump_user *user);
void dump_index_close(struct dump_index *index);
#define AUTO_DUMP_INDEX __attribute__((cleanup(dump_index_close)))

static inline bool dump_index_exists(const struct dump_index *index)
{
    return index->fd >= 0;
}

/* The folder's card, if no file has come or gone there since. This costs a stat of the folder. */
bool dump_index_card(const struct dump_index *index, const struct dump_user *user,
                     const char *folder, struct card *card);

/* Whether no folder has come or gone in the user's directory since. */
bool dump_index_is_complete(const struct dump_index *index, const struct dump_user *user);

/* Whether the folder was there when the index was made. It is meant to be asked of every folder,
 * and takes 32 bytes of memory for each. */
bool dump_index_has_folder(struct dump_index *index, const char *folder);

/* The folder with this number, from 0, among those that had `id` when the index was made. */
bool dump_index_folder_of_id(const struct dump_index *index, const char *id, size_t number,
                             char folder[NAME_MAX + 1]);
