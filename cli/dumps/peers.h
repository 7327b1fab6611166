/* How two records stand to each other: the same job, nodes of one execution, or runs in turn. */
#pragma once

#include "lib/record/record.h"

int64_t record_last_seen_ms(const struct record *record);

/* By id, scheduler and owner. */
int records_compare_jobs(const struct record *a, const struct record *b);

/* Whether they have the same scheduler, id, owner and cluster. */
bool records_of_one_job(const struct record *a, const struct record *b);

/* The earliest kill first, else a starved node, else the highest peak against its limit. */
int records_compare_worst_first(const struct record *a, const struct record *b);

bool records_count_restarts(const struct record *a, const struct record *b);

/* Whether nothing but their times could keep these two from being nodes of one execution. */
bool records_could_be_peers(const struct record *a, const struct record *b);

/* Whether `b` is another node of the execution of `a`, and will never be shown in its place. */
bool record_outranks(const struct record *a, const struct record *b);

/* Of two runs of one job, whether `a` came after `b`, even if the clock was set between them. */
bool record_ran_after(const struct record *a, const struct record *b);
