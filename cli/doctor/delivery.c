/* Whether the dumps of ended jobs arrive, by the daemon's count of those that have not. */
#include <inttypes.h>

#include "cli/doctor/checks.h"
#include "lib/base/clock.h"
#include "lib/base/units.h"

/* A scheduler may run other hooks before ours. The catch-up comes within 20 minutes. */
#define HOOK_DELAY_MS MINUTE_MS
#define CATCH_UP_DELAY_MS (30 * MINUTE_MS)

static const char check[] = "delivery";

void check_delivery(struct checkup *checkup)
{
    const struct daemon_status *daemon = checkup->daemon;
    if (!*checkup->config->dump_dir || !daemon || !known(daemon->missing_dump_count))
        return;
    int64_t count = daemon->missing_dump_count;
    if (!count) {
        checkup_add(checkup, check, GRADE_OK, NULL,
                    "No job that has ended since the daemon started waits for its dump.");
        return;
    }
    int64_t waited_ms = max_of(clock_wall_ms() - daemon->oldest_missing_dump_ms, 0);
    struct label waited = duration_text(waited_ms);
    const char *have = count == 1 ? "has" : "have", *first = count == 1 ? "it" : "the first";
    if (daemon->failed_dump_count > 0)
        checkup_add(checkup, check, GRADE_PROBLEM,
                    "'journalctl -t jobmem-epilog' says why. Mend that; then "
                    "run 'jobmem epilog --catch-up'.",
                    "%" PRId64
                    " job%s %s no dump in %s; %s ended %s ago. Writing failed for %" PRId64 ".",
                    count, plural(count), have, checkup->config->dump_dir, first, waited.text,
                    daemon->failed_dump_count);
    else if (waited_ms > HOOK_DELAY_MS)
        checkup_add(checkup, check, waited_ms > CATCH_UP_DELAY_MS ? GRADE_PROBLEM : GRADE_WARNING,
                    "See that the scheduler runs the hook from share/jobmem/contrib and that "
                    "jobmem-catch-up.timer is on; 'jobmem epilog --catch-up' writes them now.",
                    "%" PRId64 " job%s %s no dump in %s; %s ended %s ago. The hook did not run, "
                    "or hung.",
                    count, plural(count), have, checkup->config->dump_dir, first, waited.text);
    else
        checkup_add(checkup, check, GRADE_NOTE, "Look again in a minute: the hook may yet come.",
                    "%" PRId64 " job%s %s no dump yet; %s ended %s ago.", count, plural(count),
                    have, first, waited.text);
}
