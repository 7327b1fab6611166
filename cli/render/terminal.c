#include "cli/render/terminal.h"

#include <ctype.h>
#include <langinfo.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "cli/command.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"

int page_columns(void)
{
    enum { LEAST_COLUMNS = 40 };
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_col)
        return PAGE_COLUMNS;
    return (int)min_of(max_of(size.ws_col, LEAST_COLUMNS), PAGE_COLUMNS);
}

bool terminal_unicode(void)
{
    return text_equal(nl_langinfo(CODESET), "UTF-8");
}

bool terminal_colour(FILE *out)
{
    const char *refusal = getenv("NO_COLOR"), *kind = getenv("TERM");
    return !(refusal && *refusal) && kind && !text_equal(kind, "dumb") && isatty(fileno(out));
}

void terminal_adapt(char *text)
{
    if (terminal_unicode())
        return;
    char *out = text;
    for (; *text; text++)
        if (isascii(*text))
            *out++ = *text;
        else if (*text & 0x40)
            *out++ = '?';
    *out = '\0';
}

static bool starts_with_unit(const char *text)
{
    if (*text && strchr("KMGTP", *text) && text_after(text + 1, "iB"))
        return true;
    const char *after_digits = text + strspn(text, "0123456789");
    bool letter =
        after_digits > text ? *after_digits && strchr("hms", *after_digits) : *text == 'B';
    return letter && !isalnum((unsigned char)after_digits[1]);
}

/* The bytes of `text` that make its first line. */
static size_t line_length(const char *text, int columns)
{
    size_t length = 0, last_space = 0;
    for (int used = 0; text[length];) {
        if (text[length] == ' ' && !starts_with_unit(text + length + 1))
            last_space = length;
        wchar_t character = L'?';
        int bytes = mbtowc(&character, text + length, MB_CUR_MAX), width = wcwidth(character);
        used += width < 0 ? 2 : width;
        if (used > columns)
            return last_space ?: length;
        length += bytes > 0 ? (size_t)bytes : 1;
    }
    return length;
}

void print_wrapped(FILE *out, const char *lead, const char *text)
{
    AUTO_FREE char *adapted = allocated(strdup(text));
    terminal_adapt(adapted);
    int indent = (int)strlen(lead);
    const char *rest = adapted;
    do {
        size_t length = line_length(rest, page_columns() - indent);
        fprintf(out, "%*s%.*s\n", indent, rest == adapted ? lead : "", (int)length, rest);
        rest += length + strspn(rest + length, " ");
    } while (*rest);
}

size_t json_line_flags(void)
{
    return JSON_COMPACT | (terminal_unicode() ? 0 : JSON_ENSURE_ASCII);
}

void print_json_line(FILE *out, json_t *json)
{
    json_dumpf(allocated(json), out, json_line_flags());
    fputc('\n', out);
    json_decref(json);
}
