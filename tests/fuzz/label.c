/* The input is a process's name, a NUL, and its arguments as /proc gives them. */
#include "lib/programs/label.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = input_text(data, size);
    size_t skipped = strlen(text) + (strlen(text) < size);
    char command[16], label[LABEL_SIZE];
    TEXT_SET(command, text);
    label_from_arguments(label, command, (struct word_block){text + skipped, size - skipped});
    require_clean(label);
    /* A command, and at most one word after it. */
    REQUIRE(*label && *label != ' ' && strchr(label, ' ') == strrchr(label, ' '));
    REQUIRE(!strchr(label, '='));
    return 0;
}
