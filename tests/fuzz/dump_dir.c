/* The input is one of the other files in dump_dir: a user's index, or else a node's snapshot. */
#include "cli/dumps/index.h"
#include "cli/node/saved.h"
#include "cli/node/stack.h"
#include "cli/node/story.h"
#include "tests/fuzz/input_dir.h"
#include "tests/fuzz/output.h"

static void read_index(struct index_header *header, size_t size)
{
    /* The fuzzer could hardly keep this true by itself. */
    header->file_bytes = (int64_t)size;
    input_dir_fill((const char *const[]){"0/" INDEX_DIR "/" INDEX_FILE, "0/7/dump.json", NULL},
                   header, size);
    AUTO_DUMP_USER struct dump_user user =
        dump_user_open(&(struct dump_tree){input_dir.path, true}, 0);
    AUTO_DUMP_INDEX struct dump_index index = dump_index_open(&user);
    char folder[NAME_MAX + 1];
    if (dump_index_folder_of_id(&index, "5_2", 0, folder))
        REQUIRE(*folder && *folder != '.' && !strchr(folder, '/'));

    /* The card is read even if it is out of date. The fuzzer can learn the time that it needs. */
    struct card card = {""};
    dump_index_card(&index, &user, "7", &card);
    card.text[sizeof card.text - 1] = '\0';
    struct dump_name id;
    for (const char *cursor = card.text; card_next_id(&cursor, &id);)
        require_clean(id.text);
    struct dump_query query = {.since_ms = 2000, .until_ms = 3000, .name_pattern = "fit*"};
    REQUIRE(card_match(&card, &query) >= UNKNOWN);
    REQUIRE(!*card.text || dump_index_has_folder(&index, "7"));
}

static void tell(const struct node_saved *saved)
{
    AUTO_STORY struct story story = node_story_tell(&saved->past, &saved->cause);
    AUTO_STACK struct stack stack = node_past_stack(&saved->past);
    struct output output;
    story_print_evidence(output_open(&output), &story, false);
    output_plot(output.file, &stack);
    output_check(&output, false);
    html_print_node_page(output_open(&output), saved->past.host, &story, &stack);
    output_check(&output, true);
}

static void read_snapshot(const char *text)
{
    struct node_saved saved;
    struct error error = {""};
    if (node_saved_parse(text, &saved, &error) < 0) {
        REQUIRE(*error.text);
        require_clean(error.text);
    } else {
        tell(&saved);
        AUTO_JSON json_t *json = node_saved_to_json(&saved);
        AUTO_FREE char *written = json_dumps(json, JSON_COMPACT);
        node_saved_free(&saved);
        REQUIRE(node_saved_parse(written, &saved, &error) == 0);
    }
    node_saved_free(&saved);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = input_text(data, size);
    struct index_header *header = (void *)text;
    if (size >= sizeof *header && header->magic == INDEX_MAGIC)
        read_index(header, size);
    else
        read_snapshot(text);
    return 0;
}
