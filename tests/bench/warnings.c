/* Usage: cat DUMP... | warnings
 *
 * Plays each dump's curve through the forecast, and counts the runs that the default rule would
 * have warned. A curve has a point only where something changed, and each holds until the next. */
#include <err.h>
#include <stdio.h>

#include "lib/base/cleanup.h"
#include "lib/model/forecast.h"
#include "lib/record/record_json.h"
#include "lib/record/warning.h"

/* When each half of the rule first held; UNKNOWN if it never did. */
struct first {
    int64_t above_ms, within_ms;
};

struct tally {
    int run_count, above_count, within_count, either_count;
};

static struct first play(const struct record *record)
{
    struct warning_rule rule = warning_default_rule(&record->rules);
    struct forecast forecast = {0};
    struct first first = {UNKNOWN, UNKNOWN};
    const struct point *next = record->curve.items, *end = next + record->curve.count;
    int64_t bytes = 0;
    for (int64_t now_ms = record->start_ms; next < end; now_ms += record->interval_ms) {
        for (; next < end && next->time_ms <= now_ms; next++) {
            if (next->inferred)
                continue;
            bytes = or_zero(next->needed_bytes) - or_zero(next->swap_bytes);
            forecast_see(&forecast, bytes);
            if (bytes >= percent_of(record->limit_bytes, rule.above_percent))
                first.above_ms = min_known(first.above_ms, next->time_ms);
        }
        forecast_tick(&forecast, bytes, now_ms, record->interval_ms);
        int64_t left_ms = forecast_left_ms(&forecast, record->limit_bytes);
        if (known(left_ms) && left_ms <= rule.within_ms)
            first.within_ms = min_known(first.within_ms, now_ms);
    }
    return first;
}

static void count(const char *line, struct tally *fitted, struct tally *killed)
{
    json_error_t syntax;
    struct error error;
    AUTO_JSON json_t *json = json_loads(line, 0, &syntax);
    if (!json)
        errx(1, "%s", syntax.text);
    AUTO_RECORD struct record record;
    if (record_from_json(&record, json, &error) < 0)
        errx(1, "%s", error.text);
    if (record.limit_bytes <= 0 || record.interval_ms <= 0 || !record.curve.count) {
        warnx("job %s has no limit or no curve", record.job_id);
        return;
    }
    struct first first = play(&record);
    bool above = known(first.above_ms), within = known(first.within_ms);
    struct tally *tally = record.oom_kill_count > 0 ? killed : fitted;
    tally->run_count++;
    tally->above_count += above;
    tally->within_count += within;
    tally->either_count += above || within;
    if (above || within)
        printf("%s (%s):%s%s; its peak was %d%% of the limit\n", record.job_id, record.name,
               above ? " above" : "", within ? " within" : "",
               (int)(100 * record.peak_needed_bytes / record.limit_bytes));
}

static void print_tally(const char *title, const struct tally *tally)
{
    printf("%s: %d of %d warned, %d by the share and %d by the forecast\n", title,
           tally->either_count, tally->run_count, tally->above_count, tally->within_count);
}

int main(void)
{
    struct tally fitted = {0}, killed = {0};
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;)
        count(line, &fitted, &killed);
    print_tally("runs with no kill", &fitted);
    print_tally("runs with a kill", &killed);
    return 0;
}
