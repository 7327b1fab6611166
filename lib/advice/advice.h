/* Verdict, sizing and the next request, as pure functions of a record. */
#pragma once

#include "lib/record/record.h"

/* Sets verdict, sizing and suggested_request_bytes from the rest of the record, which must have
 * its oom_kills and steps. */
void record_judge(struct record *record);
