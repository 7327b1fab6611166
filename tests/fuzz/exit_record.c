/* The input is a run of the kernel's exit records, each as long as its header says. They are taken
 * to the ledger of a job whose scheduler and script have been listed. */
#include "lib/outcome/lineage.h"
#include "lib/outcome/outcome.h"
#include "tests/fuzz/fuzz.h"

/* Those of tests/recordings/exits/linux-6.12.hex, from which the seed comes. */
enum { LAUNCHER_PID = 635, SCRIPT_PID = 686, OWNER_UID = 1001 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct sighting listing[] = {
        {LAUNCHER_PID, LAUNCH_SCRIPT, false, "slurmstepd", 1, 0, MIB},
        {SCRIPT_PID, LAUNCH_SCRIPT, false, "slurm_script", LAUNCHER_PID, OWNER_UID, MIB},
    };
    struct ledger ledger = {.whole = true};
    struct lineage *lineage = lineage_new();
    struct family *family =
        family_new(lineage, &ledger, (struct family_rules){.launcher = "slurmstepd"});
    int64_t now_ms = SECOND_MS;
    family_sight(family, listing, COUNT_OF(listing), now_ms);

    struct taskstats_parser parser = {0};
    size_t count = 0;
    for (uint16_t length; size > sizeof length; data += length, size -= length) {
        memcpy(&length, data, sizeof length);
        length = (uint16_t)min_of(max_of(length, sizeof length), (int64_t)size);
        AUTO_FREE void *message = memcpy(malloc(length), data, length);
        struct process_exit exit;
        if (taskstats_parse(&parser, message, length, &exit) <= 0)
            continue;
        require_clean(exit.command);
        REQUIRE(exit.uid >= 0 && exit.start_ms >= 0 && exit.end_ms >= exit.start_ms);
        require_number(exit.peak_rss_bytes);
        lineage_take_exit(lineage, &exit, now_ms += SECOND_MS);
        lineage_tidy(lineage, now_ms);
        REQUIRE(lineage_size(lineage) <= COUNT_OF(listing) + 2 * ++count);
    }

    AUTO_RECORD struct record record;
    record_init(&record);
    TEXT_SET(record.job_id, "7");
    record.start_ms = SECOND_MS;
    record.end_ms = now_ms;
    outcome_take_ledger(&record, &ledger, now_ms);
    REQUIRE(record.outcome != OUTCOME_COMPLETED || record.exit_code == 0);
    require_round_trip(&record);
    family_free(family);
    lineage_free(lineage);
    return 0;
}
