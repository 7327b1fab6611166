#include "lib/base/text.h"

#include <string.h>

#include "lib/base/number.h"

/* The length of the UTF-8 character at `text`, or 0 if it is malformed. */
static size_t decode(const unsigned char *text, size_t length, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80) {
        *code = text[0];
        return 1;
    }
    size_t bytes = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] > 0xf4 || bytes > length)
        return 0;
    *code = text[0] & (0x7fU >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[bytes] || *code > 0x10ffff || surrogate ? 0 : bytes;
}

static bool is_harmless(uint32_t code)
{
    bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return !control && !reorders;
}

void text_clean(char *out, size_t out_size, const char *text, size_t length)
{
    size_t used = 0;
    for (size_t at = 0; at < length && text[at];) {
        uint32_t code = 0;
        size_t bytes = decode((const unsigned char *)text + at, length - at, &code);
        bool keep = bytes && is_harmless(code);
        size_t written = keep ? bytes : 1;
        if (used + written >= out_size)
            break;
        memmove(out + used, keep ? text + at : "?", written);
        used += written;
        at += bytes ? bytes : 1;
    }
    out[used] = '\0';
}

bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool text_is_among(const char *text, const char *const *list)
{
    for (; list && *list; list++)
        if (text_equal(*list, text))
            return true;
    return false;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *text_below(const char *path, const char *dir)
{
    const char *rest = text_after(path, dir);
    if (!rest || (*rest && *rest != '/' && *dir))
        return NULL;
    return rest + (*rest == '/');
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

int64_t text_take_number(const char **cursor)
{
    const char *start = *cursor, *at = start;
    int64_t value = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        if (value <= NUMBER_MAX)
            value = value * 10 + (*at - '0');
    *cursor = at;
    return at == start || value > NUMBER_MAX ? UNKNOWN : value;
}

int64_t text_number(const char *text)
{
    if (!text)
        return UNKNOWN;
    int64_t value = text_take_number(&text);
    return *text ? UNKNOWN : value;
}
