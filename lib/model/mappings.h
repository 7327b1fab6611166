/* The files and shared memory that a job maps: those that it pays for, and those that it borrows
 * from whichever cgroup touched them first. */
#pragma once

#include "lib/model/members.h"

/* Raises the record's peak_mapped_bytes and peak_borrowed_bytes, from the job's latest parts and
 * the processes that have just been read. It may read the parts once more. Says whether that is
 * news. */
bool mappings_observe(struct record *record, const struct memory_parts *parts,
                      const struct members *members, struct source *source);
