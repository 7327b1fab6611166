/* What exit records and kills add to the sweeps. */
#include <string.h>

#include "lib/base/text.h"
#include "lib/kernel/page.h"
#include "lib/programs/label.h"
#include "lib/programs/programs.h"
#include "lib/programs/programs_state.h"

/* An exit record's times are cut to seconds, and it can wait to be read. */
enum { EXIT_VAGUENESS_MS = 2500 };

void programs_credit_rises(struct programs *programs, int64_t now_ms)
{
    for (struct last_rise rise; rises_next_proven(&programs->rises, &rise);) {
        const struct runner *seen = programs_find(programs, rise.pid, rise.command);
        struct payee payee = {.waiting_pid = 0};
        memcpy(payee.label, rise.label, LABEL_SIZE);
        tally_claim(programs->tally, seen ? &seen->payee : &payee, 0, rise.base_bytes + rise.bytes,
                    now_ms, now_ms);
    }
}

/* `seen` is the process as it was last read, if it ever was. */
static void note_last_rise(struct programs *programs, const struct process_exit *exit,
                           const struct runner *seen, const struct payee *payee, int64_t now_ms)
{
    struct last_rise rise = {
        .pid = exit->pid, .bytes = exit->peak_rss_bytes, .fault_count = exit->fault_count};
    if (seen) {
        rise.base_bytes = seen->beside_bytes + seen->held_bytes;
        rise.bytes -= seen->most_file_bytes + seen->held_bytes;
    }
    TEXT_SET(rise.command, exit->command);
    memcpy(rise.label, payee->label, LABEL_SIZE);
    rises_add(&programs->rises, &rise, seen && seen == runners_find(&programs->runners, exit->pid));
    programs_credit_rises(programs, now_ms);
}

void programs_take_exit(struct programs *programs, const struct process_exit *exit, int64_t now_ms)
{
    int64_t lived_ms = max_of(exit->end_ms - exit->start_ms, 0);
    const struct runner *seen = programs_find(programs, exit->pid, exit->command);
    int64_t own_bytes = max_of(exit->peak_rss_bytes - (seen ? seen->most_file_bytes : 0), 0);
    /* A page of a file comes with its neighbours, and one of memory takes a fault of its own. Over
     * a longer life the faults add up to anything. A fork has pages that it took none for. */
    int64_t sure_bytes = exit->fault_count && lived_ms <= SECOND_MS && !exit->forked_only
                             ? min_of(own_bytes, exit->fault_count * page_sizes().base_bytes)
                             : UNKNOWN;
    if (seen) {
        if (exit->peak_rss_bytes <= seen->mark_bytes)
            return;
        tally_claim(programs->tally, &seen->payee, own_bytes + seen->beside_bytes, sure_bytes,
                    seen->read_ms, now_ms);
        note_last_rise(programs, exit, seen, &seen->payee, now_ms);
        return;
    }

    /* A fork is its parent's program, and its mark includes what the two share. Under any other
     * name it may be a thread, whose mark is that of a process which has its own record. */
    struct payee payee = {.waiting_pid = 0};
    const struct runner *parent = programs_find(programs, exit->parent_pid, exit->command);
    if (!exit->forked_only)
        label_bare(payee.label, exit->command);
    else if (parent)
        payee = parent->payee;
    bool is_late = now_ms - exit->end_ms > 2 * EXIT_VAGUENESS_MS;
    tally_claim(programs->tally, &payee, is_late ? 0 : own_bytes, sure_bytes,
                now_ms - lived_ms - EXIT_VAGUENESS_MS, now_ms);
    if (!exit->forked_only && !is_late)
        note_last_rise(programs, exit, NULL, &payee, now_ms);
}

void programs_take_victim(struct programs *programs, int64_t pid, const char *command,
                          int64_t bytes, int64_t now_ms)
{
    struct runner unseen = {.pid = 0};
    label_bare(unseen.payee.label, command);
    const struct runner *victim = programs_find(programs, pid, command) ?: &unseen;
    tally_claim(programs->tally, &victim->payee, bytes + victim->beside_bytes, bytes, 0, now_ms);
}
