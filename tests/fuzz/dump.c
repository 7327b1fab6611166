/* The input is a file of dumps, or a job's snapshot. What is read from it is indexed, merged,
 * judged and told, as by `index` and `show --from`. */
#include "cli/dumps/card.h"
#include "cli/dumps/merge.h"
#include "cli/dumps/parse.h"
#include "cli/render/csv.h"
#include "cli/render/gpu_stack.h"
#include "cli/render/job_stack.h"
#include "cli/story/job.h"
#include "tests/fuzz/output.h"

/* A card may err towards yes, and never towards no. */
static void require_found_by_card(const dump_list *dumps)
{
    struct card card;
    if (!card_make(&card, "7", 1, dumps))
        return;
    REQUIRE(card_is_current(&card, "7", 1));
    LIST_EACH (dump, dumps) {
        struct dump_name id;
        TEXT_SET(id.text, dump->record.job_id);
        struct dump_query query = {.since_ms = record_last_seen_ms(&dump->record),
                                   .until_ms = dump->record.start_ms,
                                   .ids = {.items = &id, .count = 1}};
        if (!strpbrk(dump->record.name, "[\\"))
            query.name_pattern = dump->record.name;
        REQUIRE(card_match(&card, &query) >= dump->record.start_ms);
    }
}

static void tell(const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    struct output output;
    summary_print(output_open(&output), record);
    AUTO_STACK struct stack stack = job_stack(record);
    output_plot(output.file, &stack);
    LIST_EACH (gpu, &record->gpus) {
        AUTO_STACK struct stack held = gpu_stack(record, gpu);
        output_plot(output.file, &held);
    }
    csv_print_curve(output.file, record, (struct csv_options){.programs = true, .gpus = true});
    output_check(&output, false);

    AUTO_STORY struct story story = story_tell(execution, NULL);
    html_print_page(output_open(&output), execution, &story);
    output_check(&output, true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    record_list records = {0};
    struct error error = {""};
    if (dump_parse((const char *)data, size, &records, &error) > 0)
        REQUIRE(*error.text);
    dump_list dumps = {0};
    LIST_EACH (record, &records) {
        record_judge(record);
        require_round_trip(record);
        *LIST_ADD(&dumps) = (struct dump){.record = *record};
    }
    list_free(&records);
    require_found_by_card(&dumps);

    execution_list executions = {0};
    executions_merge(&dumps, &executions);
    LIST_EACH (execution, &executions)
        tell(execution);
    execution_list_free(&executions);
    dump_list_free(&dumps);
    return 0;
}
