/* What each verdict, sizing, outcome and scope implies. Nothing goes by the order of their
 * enumerations, so a new value is one row in traits.c. */
#pragma once

#include "lib/record/record.h"

bool verdict_is_kill(enum verdict verdict);

/* Whether memory outside the job's own limits ran out, so that a larger request would not help. */
bool verdict_is_outside(enum verdict verdict);

/* The one that stands for several kills, nodes or runs. */
enum verdict verdict_worse(enum verdict a, enum verdict b);
enum sizing sizing_worse(enum sizing a, enum sizing b);

/* Higher for an outcome that says more of what went wrong. */
int outcome_weight(enum outcome outcome);

/* The verdict that this kill alone would give. */
enum verdict kill_verdict(const struct oom_kill *kill);
