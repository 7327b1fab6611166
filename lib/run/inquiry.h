/* The questions that the reader is asked about the processes of runs, and the way of each answer
 * back to its run. What is worth asking is for each run to say. Times are on the steady clock. */
#pragma once

#include "lib/run/runs.h"

/* The way to the reader, for which a test can stand in. */
struct reader_calls {
    void *context;
    bool (*can_ask)(void *context);

    /* Asks whose job a process is, and says whether the question went. */
    bool (*ask)(void *context, const struct question *question);

    /* Optional. Asks what program a process runs, for inquiry_take_probe(). */
    void (*probe)(void *context, int64_t pid, int64_t uid);

    /* Optional. Asks for the labels of processes, for inquiry_take_label(). */
    void (*ask_labels)(void *context, const struct label_question *question);
};

struct inquiry {
    struct reader_calls reader;
    struct runs *runs;
    const struct config *config;
    int64_t last_question_id;
};

/* It borrows `runs` and `config`. */
void inquiry_init(struct inquiry *inquiry, const struct reader_calls *reader, struct runs *runs,
                  const struct config *config);

bool inquiry_can_ask(const struct inquiry *inquiry);

/* Asks all that there is to ask of a run whose processes have just been listed. */
void inquiry_pursue(struct inquiry *inquiry, struct run *run, int64_t now_ms);

/* Asks only whose job it is. */
void inquiry_pursue_identity(struct inquiry *inquiry, struct run *run, int64_t now_ms);

/* The run that waits for this reply of the reader's, or NULL. */
struct run *inquiry_find_asker(const struct inquiry *inquiry, const json_t *reply);
void inquiry_take_reply(struct inquiry *inquiry, struct run *run, const json_t *reply,
                        int64_t now_ms);

void inquiry_take_probe(struct inquiry *inquiry, int64_t pid, const struct probe *probe);
void inquiry_take_label(struct inquiry *inquiry, int64_t pid, const char *command,
                        const char *label);
