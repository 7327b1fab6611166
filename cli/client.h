/* The connection to the daemon (docs/protocol.md). Nothing here exits: each call returns
 * an enum exit_status, and `error` then says what happened and what to try. Only what a successful
 * reply left out is told on standard error, once, unless the client is `quiet`. */
#pragma once

#include "cli/base/numbers.h"
#include "cli/command.h"
#include "lib/base/cleanup.h"
#include "lib/record/protocol.h"

enum { CLIENT_TIMEOUT_MS = 4000 };

struct client {
    const char *path;
    int fd;
    int64_t timeout_ms; /* for each request, the connection included */
    bool quiet;
    struct error error;
    char error_code[WORD_SIZE]; /* the daemon's, if it was the daemon that refused */
    bool may_be_running;        /* the daemon that could not be reached has a socket that listens */
    record_list candidates;     /* after "ambiguous" */
    bool curve_incomplete;      /* the last curve lacks the points that are in the daemon's store */
    bool awaits_exit;           /* the last job is finished, but its script has yet to exit */
    number_list told_run_ids;   /* the runs whose loss has been told */
};

/* Connects at the first request, and again if the daemon has closed the connection. */
struct client client_new(const char *path);
void client_close(struct client *client);
#define AUTO_CLIENT __attribute__((cleanup(client_close)))

/* Sends `verb` with `arguments`, an object that stays the caller's, or NULL. */
int client_call(struct client *client, const char *verb, const json_t *arguments, json_t **reply);

/* Whether the request failed only because the daemon does not know the verb. */
bool client_met_old_daemon(const struct client *client);

/* Reads the member `key` of a reply into an object that has been initialised. */
int client_read_member(struct client *client, const json_t *reply, const char *key,
                       const struct shape *shape, void *object);

/* For the verbs whose reply is one object under the verb's own name. It initialises `object`. */
int client_get_object(struct client *client, const char *verb, const json_t *arguments,
                      const struct shape *shape, void *object);

/* A "job" or "finish" request. `record` is initialised even on failure. */
int client_get_job(struct client *client, const char *verb, const json_t *arguments,
                   struct record *record);

/* A "job" request for one run. */
int client_get_run(struct client *client, int64_t run_id, struct record *record);

/* Fills the curve of a record that this daemon gave. */
int client_get_curve(struct client *client, struct record *record);

/* Appends the points after `after_ms`, which is UNKNOWN for all, to those that the record has. */
int client_extend_curve(struct client *client, struct record *record, int64_t after_ms);

/* Appends up to `most` records of a "jobs" request, page after page. */
int client_get_jobs(struct client *client, const json_t *arguments, size_t most,
                    record_list *records);

/* `at_ms` is UNKNOWN for now. Both initialise their result; free it with fields_free(). */
int client_get_node(struct client *client, int64_t at_ms, struct node_state *node);
int client_get_status(struct client *client, struct daemon_status *status);
