#include "cli/render/phrase.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"

/* A longer name would bury the answer. */
enum { NAME_SHOWN_SIZE = 64 };

static bool exact_sizes;

void sizes_set_exact(bool exact)
{
    exact_sizes = exact;
}

bool sizes_exact(void)
{
    return exact_sizes;
}

struct label size_phrase(int64_t bytes)
{
    struct label label = size_text(bytes);
    if (exact_sizes && bytes >= 0)
        snprintf(label.text, sizeof label.text, "%" PRId64 " B", bytes);
    return label;
}

void phrase_add(struct phrase *phrase, const char *format, ...)
{
    char more[sizeof phrase->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(more, sizeof more, format, arguments);
    va_end(arguments);
    size_t used = strlen(phrase->text);
    text_clean(phrase->text + used, sizeof phrase->text - used, more, SIZE_MAX);
}

static void add_name(struct phrase *phrase, const char *whole)
{
    char name[NAME_SHOWN_SIZE];
    TEXT_SET(name, whole);
    phrase_add(phrase, "%s%s", name, strlen(name) < strlen(whole) ? "..." : "");
}

void phrase_name(struct phrase *phrase, const struct record *record)
{
    if (!*record->name)
        return;
    phrase_add(phrase, " (");
    add_name(phrase, record->name);
    phrase_add(phrase, ")");
}

void phrase_job(struct phrase *phrase, const struct record *record)
{
    if (*record->name && text_equal(record->scheduler, "run")) {
        phrase_add(phrase, "The command ");
        add_name(phrase, record->name);
    } else {
        phrase_add(phrase, "Job %s", record_label(record));
        phrase_name(phrase, record);
    }
}

const char *gpu_title(const struct gpu *gpu)
{
    return *gpu->name ? gpu->name : gpu->uuid;
}
