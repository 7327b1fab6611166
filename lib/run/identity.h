/* Learning what a job's path does not tell, by asking the reader about its processes.
 *
 * Each process is asked about once for each program that it runs, a job has one question open at a
 * time, and it gets a bounded number of them. Times are on the steady clock. */
#pragma once

#include "lib/model/sampler.h"

enum { IDENTITY_MAX_QUESTIONS = 12 };

struct question {
    int64_t id; /* 0 for none */
    int64_t pid, uid;
    const struct scheduler *scheduler;
    bool title;       /* asks for the job's id in the process's title, not for its environment */
    bool before_exec; /* it is the scheduler's launcher, and about to become the job */
};

struct identity {
    const struct scheduler *scheduler; /* NULL for a site's own layout */
    bool described, saw_root;
    int64_t described_pid;
    struct question open;
    int64_t asked_ms;
    struct asked {
        int32_t pid;
        uint32_t command_hash;
    } asked[IDENTITY_MAX_QUESTIONS];
    size_t asked_count, root_asked_count, title_asked_count;
};

void identity_init(struct identity *identity, const struct scheduler *scheduler);

/* Goes on from an earlier piece of the run, or from what identity_add_notes() saved of one. */
void identity_join(struct identity *identity, const struct identity *earlier);
void identity_add_notes(const struct identity *identity, json_t *notes);
void identity_take_notes(struct identity *identity, const json_t *notes);

/* The run has followed another in a slot, whose processes must not be taken for newcomers. */
void identity_follow(struct identity *identity, const struct identity *former);

/* Whether there is something to ask. If so it fills all of `question` but the id, and the caller
 * reports with identity_asked() once it has been sent. */
bool identity_next_question(struct identity *identity, struct sampler *sampler, int64_t now_ms,
                            struct question *question);
void identity_asked(struct identity *identity, struct sampler *sampler,
                    const struct question *question, int64_t now_ms);

/* No reply will come to the open question. */
void identity_give_up(struct identity *identity);

bool identity_is_described(const struct identity *identity);
bool identity_is_asking(const struct identity *identity);
bool identity_awaits(const struct identity *identity, int64_t question_id);

/* Whether it is still worth catching the job's first process between its exec and its exit. */
bool identity_is_eager(const struct identity *identity);

/* The owner of the process if the reply shows it to be the next job in a slot, else UNKNOWN. */
int64_t identity_next_owner(const struct identity *identity, struct sampler *sampler,
                            const json_t *reply);

/* Takes the reply to the open question. Says whether it told anything new. */
bool identity_take_reply(struct identity *identity, struct record *record, const json_t *reply);

/* A job that has had only root's processes is root's. Says whether it became so. */
bool identity_settle_owner(const struct identity *identity, struct record *record);
