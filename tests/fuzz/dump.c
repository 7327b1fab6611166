/* The input is a file of dumps. What is read from it is judged and told, as `show --from` does. */
#include "cli/dumps/parse.h"
#include "cli/render/summary.h"
#include "lib/advice/advice.h"
#include "tests/fuzz/fuzz.h"

static void summarise(const struct record *record)
{
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    summary_print(out, record);
    fclose(out);
    REQUIRE(length > 0 && !strchr(text, '\x1b'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    record_list records = {0};
    struct error error = {""};
    if (dump_parse((const char *)data, size, &records, &error) > 0)
        REQUIRE(*error.text);
    LIST_EACH (record, &records) {
        record_judge(record);
        require_round_trip(record);
        summarise(record);
    }
    record_list_free(&records);
    return 0;
}
