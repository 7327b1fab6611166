/* The dumps of the job with one id, looked for first where that costs least. */
#pragma once

#include "cli/dumps/directory.h"

/* How far to look. Each goes on from the one before. */
enum id_reach {
    REACH_FOLDER, /* the folder of that name */
    REACH_INDEX,  /* the folders that the index gives, and then the snapshots */
    REACH_ALL,    /* every folder, since an index can be out of date */
};

/* Fills `dumps` from the folders of these users, and says whether one of them has the id. Dumps of
 * other jobs may be among them. */
bool dumps_read_by_id(const struct dump_tree *tree, const number_list *uids, const char *id,
                      enum id_reach reach, dump_list *dumps);
