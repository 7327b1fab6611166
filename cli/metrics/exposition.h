/* Prometheus's text format. An unknown value has no sample, and an empty family no lines. */
#pragma once

#include <stdio.h>

#include "lib/record/protocol.h"

/* Always first, and all there is while the daemon is away. */
void exposition_print_up(FILE *out, bool up, int64_t now_ms);

/* `jobs` are counted here, not listed. */
void exposition_print_node(FILE *out, const struct daemon_status *status,
                           const struct node_state *node, const record_list *jobs);

/* `left_bytes` is what ended jobs may still have on the node. */
void exposition_print_leftovers(FILE *out, const struct node_state *node, int64_t left_bytes);

/* Only for a site that has a dump_dir. */
void exposition_print_delivery(FILE *out, const struct daemon_status *status, int64_t now_ms);

/* An ended job keeps its peaks and kills, and has no present use. */
void exposition_print_jobs(FILE *out, const record_list *jobs);
