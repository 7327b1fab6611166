/* Which processes are worth a question about their labels, and the answers. */
#include <string.h>

#include "lib/base/text.h"
#include "lib/programs/programs.h"
#include "lib/programs/programs_state.h"

enum {
    /* Each question costs a fork. A job earns them with time, and saves up to a minute's worth. */
    MOST_CREDIT_MS = 60000,
    QUESTION_COST_MS = 1000,
    /* Small processes may use only the top of that, and must have lasted a while. */
    CREDIT_FOR_SMALL_MS = 50000,
    SMALL_QUESTION_COST_MS = 5000,
    LASTING_MS = 1000,
    ASK_AGAIN_MS = 1000,
    MOST_ASKS = 3,
};

static bool is_due(const struct runner *runner, int64_t now_ms)
{
    return runner->wants_label && runner->ask_count < MOST_ASKS &&
           (!runner->ask_count || now_ms - runner->asked_ms >= ASK_AGAIN_MS);
}

bool programs_next_question(struct programs *programs, int64_t now_ms,
                            struct label_question *question)
{
    if (!programs->may_want_labels)
        return false;
    const struct runner *largest = NULL;
    bool any_lasting = false;
    programs->may_want_labels = false;
    LIST_EACH (runner, &programs->runners) {
        programs->may_want_labels |= runner->wants_label && runner->ask_count < MOST_ASKS;
        if (!is_due(runner, now_ms))
            continue;
        any_lasting |= now_ms - runner->came_ms >= LASTING_MS;
        if (!largest || runner->held_bytes > largest->held_bytes)
            largest = runner;
    }
    int64_t credit_ms = min_of(now_ms - programs->broke_ms, MOST_CREDIT_MS);
    bool small = largest && largest->held_bytes < SMALL_BYTES;
    if (!largest || credit_ms < (small ? CREDIT_FOR_SMALL_MS : QUESTION_COST_MS) ||
        (small && !any_lasting))
        return false;
    programs->broke_ms = now_ms - credit_ms + (small ? SMALL_QUESTION_COST_MS : QUESTION_COST_MS);

    /* The largest goes first, and the others come along for nothing. */
    *question = (struct label_question){largest->uid, 1, {largest->pid}};
    LIST_EACH (runner, &programs->runners) {
        if (runner != largest && (!is_due(runner, now_ms) || runner->uid != question->uid ||
                                  question->count == LABELS_PER_QUESTION))
            continue;
        if (runner != largest)
            question->pids[question->count++] = runner->pid;
        runner->ask_count++;
        runner->asked_ms = now_ms;
    }
    return true;
}

bool programs_take_label(struct programs *programs, int64_t pid, const char *command,
                         const char *label)
{
    struct runner *runner = programs_find(programs, pid, command);
    if (!runner || !runner->wants_label || !runner->ask_count || !*label)
        return false;
    /* Workers that are started with inline code, as multiprocessing's are, go with their parent. */
    const struct runner *parent = runners_find_like_parent(&programs->runners, runner);
    if (parent && !parent->wants_label && !strchr(label, ' '))
        label = parent->payee.label;
    TEXT_SET(runner->payee.label, label);
    if (parent && !parent->wants_label && !text_equal(parent->payee.label, runner->payee.label))
        runner->forked_bytes = 0;
    runner->wants_label = false;
    programs_settle(programs, runner);
    return true;
}

bool programs_stop_waiting(struct programs *programs, int64_t since_ms)
{
    if (!programs->may_be_waiting)
        return false;
    bool any = programs->may_be_waiting = false;
    const runner_list *lists[] = {&programs->leavers, &programs->runners};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        LIST_EACH (runner, lists[i]) {
            if (runner->payee.waiting_pid && runner->came_ms <= since_ms) {
                programs_settle(programs, runner);
                any = true;
            }
            programs->may_be_waiting |= runner->payee.waiting_pid != 0;
        }
    return any;
}

const char *programs_label_of(const struct programs *programs, int64_t pid)
{
    const struct runner *runner = runners_find(&programs->runners, pid);
    return runner && !runner->payee.waiting_pid ? runner->payee.label : "";
}
