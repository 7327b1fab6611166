/* What a record shows, as the rules of advice and the reports both ask it. */
#pragma once

#include "lib/record/record.h"

/* Less shared memory, mapped files or refaults than this is what any process has. */
#define TRIFLE_BYTES (16 * MIB)

/* What the node can give to one job. */
int64_t record_node_bytes(const struct record *record);

/* The limit, unless it is a cap on all jobs. */
int64_t record_own_limit_bytes(const struct record *record);

/* The request, or failing that a limit of the job's own. */
int64_t record_allowance_bytes(const struct record *record);

bool record_has_step(const struct record *record, const char *name);

/* Whether the record came from a list of jobs, which leaves out the kills that advice rests on. */
bool record_lost_its_kills(const struct record *record);

/* The time inside gaps. */
int64_t record_unobserved_ms(const struct record *record);

/* Whether too little of the job was sampled to trust a low peak. */
bool record_barely_seen(const struct record *record);

/* Whether it read several times what its cache held, with all of that in memory. It may then have
 * gone over the same files, and would crawl without room for them. */
bool record_may_reread(const struct record *record);

/* Whether its end is only the latest that it can have been. */
bool record_ended_unseen(const struct record *record);

/* Whether a higher peak may lie in time that was not observed, with nothing to bound it. */
bool record_unobserved(const struct record *record);

bool record_is_tight(const struct record *record);
bool record_is_starved(const struct record *record);

/* Whether the job waited long for memory, whatever the cause. */
bool record_stalled(const struct record *record);

/* Whether a running job will reach its own limit before it ends, if it goes on growing. */
bool record_heads_for_limit(const struct record *record);

/* Whether /dev/shm and tmpfs were a large part of the peak. */
bool record_shmem_heavy(const struct record *record);

/* Whether the job kept reading again what had been dropped from its cache. */
bool record_refaults(const struct record *record);

/* Whether the limit on its address space seems to be set from its request. */
bool record_address_follows_request(const struct record *record);

/* Whether the kill was at the limit of a step that had less than the whole job. */
bool kill_hit_smaller_step(const struct record *record, const struct oom_kill *kill);

/* The limit that a kill at a limit ran into. */
int64_t kill_limit_bytes(const struct record *record, const struct oom_kill *kill);

/* Whether much of that limit was filled with data that waited to be written. */
bool kill_was_dirty(const struct record *record, const struct oom_kill *kill);
