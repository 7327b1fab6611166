/* The node over a window of time, put together from the daemon's replies. The functions return an
 * enum exit_status, with the reason in the client. Free the result either way. */
#pragma once

#include "cli/client.h"
#include "lib/record/node_history.h"

enum { PAST_MAX_JOBS = 5 };

/* How the memory in use at a span's moment divides. All are UNKNOWN for a span that was not
 * observed, and all but used_bytes if what the jobs held is no longer known. */
struct span_shares {
    int64_t used_bytes;
    int64_t job_bytes[PAST_MAX_JOBS], other_jobs_bytes, outside_bytes;
};

struct node_past {
    char host[ID_SIZE];
    struct node_window window;
    struct node_spans memory;
    struct node_events events;
    record_list jobs; /* the largest that the caller may see, largest first, with their curves */
};

int node_past_fetch(struct client *client, int64_t since_ms, int64_t until_ms,
                    struct node_past *past);
int node_past_fetch_window(struct client *client, const struct node_window *window,
                           struct node_past *past);
void node_past_free(struct node_past *past);

/* The span with the least memory available; NULL if none was observed. */
const struct node_span *node_past_lowest(const struct node_past *past);
int64_t node_past_unobserved_ms(const struct node_past *past);
struct span_shares node_past_shares(const struct node_past *past, const struct node_span *span);

json_t *node_past_to_json(const struct node_past *past);

/* Reads that back. Returns 0 or a negative errno. */
int node_past_from_json(struct node_past *past, const json_t *json, struct error *error);

/* What all jobs held at the window's lowest moment; UNKNOWN if that cannot be had. */
int64_t node_jobs_bytes_fetch(struct client *client, const struct node_window *window);

/* Only the kills and shortages. Free them with fields_free(). */
int node_events_fetch(struct client *client, const struct node_window *window,
                      struct node_events *events);
