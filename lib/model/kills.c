#include "lib/model/kills.h"

#include <stdlib.h>

#include "lib/base/text.h"

enum {
    MAX_ENTRIES = 256,
    /* Announcing a counter's jump by millions one at a time would never end. */
    MAX_SINGLE_ANNOUNCEMENTS = 4096,
    /* The counters rise before the log is written, so they follow it only if we read them late. */
    COUNTER_DELAY_MS = 3000,
};

static void remove_entry(struct kills *kills, struct kill_entry *entry)
{
    list_free(&entry->kill.processes);
    LIST_REMOVE(&kills->entries, (size_t)(entry - kills->entries.items));
    kills->relist = true;
}

void kills_free(struct kills *kills)
{
    LIST_EACH (entry, &kills->entries)
        list_free(&entry->kill.processes);
    list_free(&kills->entries);
}

static bool is_nameless(const struct kill_entry *entry)
{
    return entry->kill.source == KILL_FROM_COUNTERS;
}

/* The record lists the first kills, and the one at the highest limit of each scope. */
static bool is_listed(const struct kills *kills, const struct kill_entry *entry)
{
    if (entry - kills->entries.items < RECORD_MAX_KILLS)
        return true;
    LIST_EACH (other, &kills->entries)
        if (other != entry && other->kill.scope == entry->kill.scope &&
            other->kill.limit_bytes >= entry->kill.limit_bytes)
            return false;
    return true;
}

/* Makes room by forgetting a kill that has been dealt with. */
static bool has_room(struct kills *kills)
{
    if (kills->entries.count < MAX_ENTRIES)
        return true;
    LIST_EACH (entry, &kills->entries)
        if (entry->announced && !is_listed(kills, entry)) {
            remove_entry(kills, entry);
            return true;
        }
    return false;
}

static struct kill_entry *add_entry(struct kills *kills, const char *step, int64_t now_ms)
{
    struct kill_entry *entry = LIST_ADD(&kills->entries);
    if (!entry)
        return NULL;
    oom_kill_init(&entry->kill);
    TEXT_SET(entry->kill.step, step);
    entry->noticed_ms = now_ms;
    kills->relist = true;
    return entry;
}

void kills_restore(struct kills *kills, const struct record *record, int64_t counted_count,
                   int64_t logged_count)
{
    kills->count = or_zero(record->oom_kill_count);
    kills->counted_count = known(counted_count) ? counted_count : kills->count;
    kills->logged_count = known(logged_count) ? logged_count : kills->count;
    LIST_EACH (kill, &record->oom_kills) {
        struct kill_entry *entry = add_entry(kills, "", 0);
        if (!entry)
            return;
        *entry = (struct kill_entry){.kill = *kill, .counted = true, .announced = true};
        entry->kill.processes = (process_list){0};
        LIST_EACH (process, &kill->processes)
            process_list_offer(&entry->kill.processes, KILL_MAX_PROCESSES, process);
    }
}

static bool may_be_in(const struct kill_entry *entry, const char *step)
{
    return !*step || !*entry->kill.step || text_equal(entry->kill.step, step);
}

/* Whether a kill that the counters report is one that the log has reported already. */
static bool match_counted(struct kills *kills, const char *step, bool exact, int64_t now_ms)
{
    if (kills->counted_count >= kills->count)
        return false;
    LIST_EACH (entry, &kills->entries)
        if (!entry->counted && may_be_in(entry, step) &&
            now_ms - entry->noticed_ms < COUNTER_DELAY_MS) {
            entry->counted = true;
            return true;
        }
    return exact;
}

static void add_waiting(struct kills *kills, int64_t count, enum kill_scope scope, int64_t now_ms)
{
    bool mixed = kills->waiting_count && kills->bare.scope != scope;
    oom_kill_init(&kills->bare);
    kills->bare.scope = mixed ? SCOPE_UNKNOWN : scope;
    kills->waiting_count = min_of(kills->waiting_count + count, NUMBER_MAX);
    kills->waiting_since_ms = now_ms;
}

struct oom_kill *kills_take_counted(struct kills *kills, int64_t *count, const char *step,
                                    enum kill_scope scope, bool exact, int64_t now_ms)
{
    for (; *count > 0 && match_counted(kills, step, exact, now_ms); --*count)
        kills->counted_count++;
    struct kill_entry *entry =
        *count > 0 && has_room(kills) ? add_entry(kills, step, now_ms) : NULL;
    int64_t taken = entry ? 1 : *count;
    *count -= taken;
    kills->count = min_of(kills->count + taken, NUMBER_MAX);
    kills->counted_count = min_of(kills->counted_count + taken, NUMBER_MAX);
    if (entry) {
        entry->counted = true;
        entry->kill.scope = scope;
        return &entry->kill;
    }
    if (taken)
        add_waiting(kills, taken, scope, now_ms);
    return NULL;
}

/* How badly a nameless kill fits a line of the log: first by its step, then by its time. */
static int64_t misfit(const struct kill_entry *entry, const char *step, int64_t time_ms)
{
    int64_t apart_ms = known(entry->kill.time_ms) ? llabs(entry->kill.time_ms - time_ms) : HOUR_MS;
    int64_t rank = text_equal(entry->kill.step, step) ? 0 : may_be_in(entry, step) ? 1 : 2;
    return rank * DAY_MS + min_of(apart_ms, DAY_MS - 1);
}

struct oom_kill *kills_take_logged(struct kills *kills, const char *step, int64_t time_ms,
                                   bool exact, int64_t now_ms)
{
    /* These are the nameless kills that have no entry. */
    int64_t unheld_count = kills->count - kills->logged_count++;
    struct kill_entry *best = NULL;
    LIST_EACH (entry, &kills->entries) {
        unheld_count -= is_nameless(entry);
        if (is_nameless(entry) && (exact || may_be_in(entry, step)) &&
            (!best || misfit(entry, step, time_ms) < misfit(best, step, time_ms)))
            best = entry;
    }
    kills->relist = true;
    if (best)
        return &best->kill;

    bool counted = unheld_count > 0, announced = counted && !kills->waiting_count;
    kills->count += !counted;
    kills->waiting_count -= counted && !announced;
    struct kill_entry *entry = has_room(kills) ? add_entry(kills, step, now_ms) : NULL;
    if (!entry) {
        if (!announced)
            add_waiting(kills, 1, SCOPE_UNKNOWN, now_ms);
        return NULL;
    }
    entry->counted = counted;
    entry->announced = announced;
    return &entry->kill;
}

/* Drops one kill that only the counters know of and that has not been announced. */
static bool drop_unannounced(struct kills *kills, bool undated_only)
{
    struct kill_entry *last = NULL;
    LIST_EACH (entry, &kills->entries)
        if (is_nameless(entry) && !entry->announced &&
            !(undated_only && known(entry->kill.time_ms)))
            last = entry;
    if (kills->waiting_count)
        kills->waiting_count--;
    else if (last)
        remove_entry(kills, last);
    else
        return false;
    kills->count--;
    kills->counted_count--;
    return true;
}

void kills_uncount(struct kills *kills)
{
    if (kills->counted_count > kills->logged_count)
        drop_unannounced(kills, false);
}

void kills_join(struct kills *kills, struct kills *earlier, int64_t repeated_count)
{
    int64_t waiting_count = min_of(repeated_count, kills->waiting_count);
    kills->waiting_count -= waiting_count;
    kills->count -= waiting_count;
    kills->counted_count -= waiting_count;
    for (repeated_count -= waiting_count; repeated_count > 0 && drop_unannounced(kills, true);)
        repeated_count--;

    LIST_EACH (entry, &kills->entries) {
        struct kill_entry *moved = LIST_ADD(&earlier->entries);
        if (moved)
            *moved = *entry;
        else
            list_free(&entry->kill.processes);
    }
    list_free(&kills->entries);
    kills->entries = earlier->entries;
    kills->count += earlier->count;
    kills->counted_count += earlier->counted_count;
    kills->logged_count += earlier->logged_count;
    if (earlier->waiting_count)
        add_waiting(kills, earlier->waiting_count, earlier->bare.scope, earlier->waiting_since_ms);
    kills->relist = true;
    *earlier = (struct kills){0};
}

int64_t kills_count(const struct kills *kills)
{
    return kills->count;
}

int64_t kills_counted_count(const struct kills *kills)
{
    return kills->counted_count;
}

int64_t kills_logged_count(const struct kills *kills)
{
    return kills->logged_count;
}

bool kills_are_unannounced(const struct kills *kills)
{
    LIST_EACH (entry, &kills->entries)
        if (!entry->announced)
            return true;
    return kills->waiting_count;
}

const struct oom_kill *kills_announce(struct kills *kills, int64_t ripe_ms, bool undated_too,
                                      int64_t *count)
{
    *count = 1;
    LIST_EACH (entry, &kills->entries)
        if (!entry->announced && (!is_nameless(entry) || entry->noticed_ms <= ripe_ms) &&
            (undated_too || known(entry->kill.time_ms))) {
            entry->announced = true;
            return &entry->kill;
        }
    if (!kills->waiting_count || kills->waiting_since_ms > ripe_ms || !undated_too)
        return NULL;
    *count = max_of(kills->waiting_count - MAX_SINGLE_ANNOUNCEMENTS, 1);
    kills->waiting_count -= *count;
    return &kills->bare;
}

void kills_list(struct kills *kills, struct record *record)
{
    if (!kills->relist)
        return;
    kills->relist = false;
    LIST_EACH (kill, &record->oom_kills)
        list_free(&kill->processes);
    record->oom_kills.count = 0;

    /* The log can date a kill before those that were noticed earlier. */
    struct kill_entry *entries = kills->entries.items;
    for (size_t i = 1; i < kills->entries.count; i++)
        for (size_t at = i; at && known(entries[at].kill.time_ms) &&
                            entries[at].kill.time_ms < entries[at - 1].kill.time_ms;
             at--) {
            struct kill_entry later = entries[at - 1];
            entries[at - 1] = entries[at];
            entries[at] = later;
        }
    LIST_EACH (entry, &kills->entries)
        record_list_kill(record, &entry->kill);
}

void kills_shift(struct kills *kills, int64_t shift_ms)
{
    LIST_EACH (entry, &kills->entries) {
        entry->kill.time_ms = time_shifted(entry->kill.time_ms, shift_ms);
        entry->noticed_ms += shift_ms;
    }
    kills->waiting_since_ms += shift_ms;
    kills->relist = true;
}
