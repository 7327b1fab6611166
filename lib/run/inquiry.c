#include "lib/run/inquiry.h"

void inquiry_init(struct inquiry *inquiry, const struct reader_calls *reader, struct runs *runs,
                  const struct config *config)
{
    *inquiry = (struct inquiry){.reader = *reader, .runs = runs, .config = config};
}

bool inquiry_can_ask(const struct inquiry *inquiry)
{
    return inquiry->reader.can_ask(inquiry->reader.context);
}

void inquiry_pursue_identity(struct inquiry *inquiry, struct run *run, int64_t now_ms)
{
    struct identity *identity = run_identity(run);
    struct question question;
    if (!inquiry_can_ask(inquiry))
        identity_give_up(identity);
    if (!identity_next_question(identity, run_sampler(run), now_ms, &question))
        return;
    question.id = ++inquiry->last_question_id;
    if (inquiry->reader.ask(inquiry->reader.context, &question))
        identity_asked(identity, run_sampler(run), &question, now_ms);
    else if (run_record(run)->uid > 0 && !inquiry_can_ask(inquiry))
        runs_settle(inquiry->runs, run);
}

static void pursue_labels(struct inquiry *inquiry, struct run *run, int64_t now_ms)
{
    struct label_question question;
    if (inquiry->config->program_labels == LABELS_COMMAND || !inquiry->reader.ask_labels ||
        !inquiry_can_ask(inquiry))
        sampler_forgo_labels(run_sampler(run));
    else if (sampler_next_label_question(run_sampler(run), run_time_ms(run, now_ms), &question))
        inquiry->reader.ask_labels(inquiry->reader.context, &question);
}

static void pursue_probe(struct inquiry *inquiry, struct run *run, int64_t now_ms)
{
    if (!inquiry->reader.probe || !inquiry_can_ask(inquiry))
        return;
    const struct surveyed *process = fate_next_probe(run_fate(run), now_ms);
    if (process)
        inquiry->reader.probe(inquiry->reader.context, process->pid, process->uid);
}

void inquiry_pursue(struct inquiry *inquiry, struct run *run, int64_t now_ms)
{
    inquiry_pursue_identity(inquiry, run, now_ms);
    pursue_labels(inquiry, run, now_ms);
    pursue_probe(inquiry, run, now_ms);
}

struct run *inquiry_find_asker(const struct inquiry *inquiry, const json_t *reply)
{
    int64_t id = json_integer_value(json_object_get(reply, "id"));
    struct run *asker = NULL;
    RUNS_EACH (run, inquiry->runs)
        if (identity_awaits(run_identity(run), id))
            asker = run;
    return asker;
}

void inquiry_take_reply(struct inquiry *inquiry, struct run *run, const json_t *reply,
                        int64_t now_ms)
{
    if (run_take_reply(run, reply, now_ms)) {
        RUNS_EACH (other, inquiry->runs)
            if (record_is_heir_of(run_record(run), run_record(other)))
                record_leave_array(run_record(run));
        runs_save_soon(inquiry->runs);
    }
    runs_attend(inquiry->runs, run);
}

void inquiry_take_probe(struct inquiry *inquiry, int64_t pid, const struct probe *probe)
{
    /* Newest first, since an earlier run may have had the same pid. */
    for (size_t i = runs_count(inquiry->runs); i--;) {
        struct run *run = runs_at(inquiry->runs, i);
        if (fate_take_probe(run_fate(run), run_record(run), pid, probe)) {
            run_save_again(run);
            return;
        }
    }
}

void inquiry_take_label(struct inquiry *inquiry, int64_t pid, const char *command,
                        const char *label)
{
    for (size_t i = runs_count(inquiry->runs); i--;)
        if (sampler_take_label(run_sampler(runs_at(inquiry->runs, i)), pid, command, label))
            return;
}
