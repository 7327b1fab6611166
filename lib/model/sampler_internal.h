/* Shared by the sampler's own files. */
#pragma once

#include "lib/model/sampler.h"

/* Reads the next processes, after listing them anew if `relist`. */
void sampler_sweep(struct sampler *sampler, bool relist, int64_t now_ms);

void sampler_count_kills(struct sampler *sampler, int64_t now_ms);

/* Puts a spike that no sample saw into the curve, just before `now_ms`. */
void sampler_trace_spike(struct sampler *sampler, const struct peak_value *spike, int64_t now_ms);
