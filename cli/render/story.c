#include "cli/render/story.h"

#include "cli/command.h"
#include "cli/render/terminal.h"
#include "lib/base/text.h"

struct phrase *story_add_fact(struct story *story, const char *label)
{
    struct fact *fact = MUST_ADD(&story->facts);
    TEXT_SET(fact->label.text, label);
    return &fact->body;
}

void story_free(struct story *story)
{
    list_free(&story->facts);
}

void story_print_evidence(FILE *out, const struct story *story, bool colour)
{
    fputs(!colour ? "" : story->alarming ? STYLE_ALARM : STYLE_BOLD, out);
    print_wrapped(out, "", story->headline.text);
    fputs(colour ? STYLE_RESET "\n" : "\n", out);
    LIST_EACH (fact, &story->facts) {
        char lead[sizeof fact->label.text + 4];
        snprintf(lead, sizeof lead, "  %-9s ", fact->label.text);
        print_wrapped(out, lead, fact->body.text);
    }
}
