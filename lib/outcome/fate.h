/* All that is gathered towards the outcome of one run. The outcome is decided afresh from all of it
 * each time, so evidence may come late and in any order. `now_ms` is on the steady clock, and other
 * times are on the record's. */
#pragma once

#include "lib/model/members.h"
#include "lib/outcome/lineage.h"
#include "lib/outcome/outcome.h"
#include "lib/outcome/survey.h"

struct fate;

/* For a run that began no earlier than `began_ms`, which may be UNKNOWN. `scheduler` may be NULL,
 * and with no `lineage` it hears of no exits. These two give NULL when memory is short. */
struct fate *fate_new(const struct scheduler *scheduler, struct lineage *lineage, int64_t began_ms);

/* Of a stored run, only what its record says is left. */
struct fate *fate_restore(const struct scheduler *scheduler, const struct record *record);
void fate_free(struct fate *fate);

/* As family_watch(). */
void fate_watch_exits(struct fate *fate, exit_watcher *watch, void *context);

/* Takes a fresh listing of the run's processes. Says whether the record has news. */
bool fate_take_listing(struct fate *fate, struct record *record, const struct members *members,
                       const source_step_list *steps, int64_t now_ms);

/* As survey_next_question() and survey_take_answer(). */
const struct surveyed *fate_next_probe(struct fate *fate, int64_t now_ms);
bool fate_take_probe(struct fate *fate, struct record *record, int64_t pid,
                     const struct probe *probe);

/* The run has ended, and every exit until now has been taken. `released_ms` is as for
 * outcome_take_ledger(). */
void fate_end(struct fate *fate, int64_t released_ms, int64_t now_ms);
void fate_end_with_node(struct fate *fate);

/* The hook of a run that has ended has spoken, at `time_ms`. */
void fate_take_hook(struct fate *fate, struct hook_word word, bool processes_remain,
                    int64_t time_ms);

/* Whether the run's script is known, and its exit is still to be heard of. */
bool fate_awaits_exit(const struct fate *fate);

/* As family_had_victim(). */
bool fate_had_victim(const struct fate *fate, int64_t pid);

/* `record` has just been merged with that of an earlier piece of the run. */
void fate_join(struct fate *fate, const struct fate *earlier, struct record *record);

/* Writes how the run ended, if it has. Says whether that is news. */
bool fate_decide(const struct fate *fate, struct record *record);
