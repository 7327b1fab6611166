/* The input is a process's name, a NUL, and its arguments as /proc gives them. They are read as a
 * job's command line and environment, and the first two as values of jobmem's own options. */
#include <time.h>

#include "cli/base/moment.h"
#include "cli/base/ranges.h"
#include "cli/source/slurm_id.h"
#include "lib/outcome/runtime.h"
#include "lib/programs/label.h"
#include "tests/fuzz/fuzz.h"

#define NOW_MS INT64_C(1800000000000)

static void read_as_jobs(const char *name, struct word_block words)
{
    char command[16], label[LABEL_SIZE];
    TEXT_SET(command, name);
    label_from_arguments(label, command, words);
    require_clean(label);
    /* A command, and at most one word after it. */
    REQUIRE(*label && *label != ' ' && strchr(label, ' ') == strrchr(label, ' '));
    REQUIRE(!strchr(label, '='));

    const char *runtime = runtime_of_mapped_file(name);
    int64_t heap_bytes = runtime ? runtime_heap_bytes(runtime, words, words) : UNKNOWN;
    require_number(heap_bytes);
    REQUIRE(heap_bytes != 0);
}

static void read_as_time(const char *text)
{
    /* A zone whose clocks change, and which needs no file. */
    static bool has_zone;
    if (!has_zone) {
        has_zone = setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1) == 0;
        tzset();
    }
    int64_t start_ms = moment_parse(text, NOW_MS), end_ms = moment_parse_end(text, NOW_MS);
    require_number(start_ms);
    require_number(end_ms);
    REQUIRE(end_ms == start_ms || end_ms == start_ms + HOUR_MS);
    require_number(duration_parse(text));
    require_number(size_parse(text, MIB));
}

static void read_as_list(char *list, const char *name)
{
    for (char *item; (item = ranges_next_item(&list));) {
        if (ranges_valid(item) && !strchr(item, '['))
            REQUIRE(ranges_match(item, name) == text_equal(item, name));
        else if (ranges_valid(item) && ranges_match(item, name))
            REQUIRE(strncmp(item, name, strcspn(item, "[")) == 0);
        struct slurm_id id;
        if (slurm_id_parse(item, &id))
            REQUIRE(*id.stem && text_after(id.job, id.stem) &&
                    ranges_valid(id.has_range ? id.job : ""));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = input_text(data, size);
    size_t skipped = strlen(text) + (strlen(text) < size);
    read_as_jobs(text, (struct word_block){text + skipped, size - skipped});
    read_as_time(text);
    read_as_list(text, text + skipped);
    return 0;
}
