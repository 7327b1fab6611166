#include "cli/dumps/parse.h"

#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/record/record_json.h"
#include "lib/record/series.h"
#include "lib/record/unfamiliar.h"

enum { MAX_DEPTH = 32, MAX_LABEL_BYTES = 300, MAX_POINTS = 1000000, MAX_POINT_BYTES = 64 << 10 };
#define MAX_SUMMARY_BYTES (32 * MIB)

static const char byte_order_mark[] = "\xef\xbb\xbf", dump_opening[] = "{\"schema\"";

static bool starts_with(const char *text, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

static size_t skip_set(const char *text, size_t length, size_t at, const char *set)
{
    while (at < length && text[at] && strchr(set, text[at]))
        at++;
    return at;
}

static size_t skip_separators(const char *text, size_t length)
{
    for (size_t at = 0;; at += strlen(byte_order_mark)) {
        at = skip_set(text, length, at, " \t\r\n[],");
        if (!starts_with(text + at, length - at, byte_order_mark))
            return at;
    }
}

/* Past "host: " if an object follows it; otherwise `at`. */
static size_t skip_label(const char *text, size_t length, size_t at)
{
    size_t end = at;
    while (end < length && end - at < MAX_LABEL_BYTES && !strchr(" \t\r\n\"{}", text[end]))
        end++;
    size_t next = skip_set(text, length, end, " \t");
    return end > at && text[end - 1] == ':' && next < length && text[next] == '{' ? next : at;
}

/* Where reading goes on after damage at `from`: at a line that starts an object, or at the opening
 * of a dump that was appended to a cut one. */
static struct piece damaged(const char *text, size_t length, bool complete, size_t from,
                            const char *damage)
{
    struct piece piece = {PIECE_DAMAGE, from, from + 1, .damage = damage};
    for (; piece.end < length; piece.end++) {
        size_t at = piece.end;
        if (text[at - 1] == '\n' ? text[skip_label(text, length, at)] == '{'
                                 : starts_with(text + at, length - at, dump_opening))
            return piece;
    }
    piece.kind = complete ? PIECE_DAMAGE : PIECE_PARTIAL;
    return piece;
}

/* The closing quote, or the line end or text end that came first. */
static size_t end_of_string(const char *text, size_t length, size_t at)
{
    for (at++; at < length && text[at] != '"' && text[at] != '\n'; at++)
        at += text[at] == '\\' && at + 1 < length && text[at + 1] != '\n';
    return at;
}

/* Whether the bracket at `at` opens the list of this quoted name, given that of the latest key. */
static bool opens_list(const char *text, const char *name, size_t key, size_t at)
{
    return text[at] == '[' && starts_with(text + key, at - key, name) &&
           skip_set(text, at, key + strlen(name), ": \t\r\n") == at;
}

static struct piece scan_object(const char *text, size_t length, bool complete, size_t start)
{
    static const bool matters[256] = {
        ['"'] = true, ['{'] = true, ['}'] = true, ['['] = true, [']'] = true};
    struct piece piece = {PIECE_OBJECT, start, .end = 0};
    size_t depth = 0, key = start, at = start;
    for (; at < length; at++) {
        char character = text[at];
        if (!matters[(unsigned char)character])
            continue;
        if (character == '"') {
            key = at;
            at = end_of_string(text, length, at);
            /* A string that was cut ends at its line, or at the first quote of the next dump. */
            if (at < length &&
                (text[at] == '\n' || (text[at - 1] == '{' &&
                                      starts_with(text + at - 1, length - at + 1, dump_opening))))
                break;
        } else if (character == '{' || character == '[') {
            if (depth == 1 && !piece.curve_start && opens_list(text, "\"curve\"", key, at))
                piece.curve_start = at + 1;
            else if (depth == 1 && piece.curve_end && opens_list(text, "\"series\"", key, at) &&
                     skip_set(text, at, piece.curve_end + 1, ", \t\r\n") == key)
                piece.curve_end = 0;
            /* Only a merged record has records inside it, and not at the start of a line. */
            else if (depth && character == '{' && text[at - 1] == '\n' &&
                     starts_with(text + at, length - at, dump_opening))
                break;
            if (++depth > MAX_DEPTH)
                return damaged(text, length, complete, start, "it is nested too deeply");
        } else if (--depth == 0) {
            piece.end = at + 1;
            return piece;
        } else if (depth == 1 && piece.curve_start && !piece.curve_end) {
            piece.curve_end = at;
        }
    }
    if (at >= length && !complete)
        return (struct piece){PIECE_PARTIAL, start, .end = start};
    return damaged(text, length, complete, start, "it is cut short");
}

struct piece dump_scan(const char *text, size_t length, bool complete)
{
    size_t start = skip_separators(text, length);
    if (start == length)
        return (struct piece){PIECE_BLANK, length, .end = length};
    start = skip_label(text, length, start);
    if (text[start] == '{')
        return scan_object(text, length, complete, start);
    return damaged(text, length, complete, start, "it is not the JSON of 'jobmem dump'");
}

static int add_record(record_list *records, json_t *json, struct error *error)
{
    struct record *record = LIST_ADD(records);
    return record ? record_from_dump(record, json, error)
                  : error_set(error, -ENOMEM, "out of memory");
}

int dump_parse_records(const char *text, const struct piece *piece, record_list *records,
                       struct error *error)
{
    size_t head_end = piece->curve_end ? piece->curve_start : piece->end;
    size_t tail_start = piece->curve_end ?: piece->end;
    size_t head_bytes = head_end - piece->start, tail_bytes = piece->end - tail_start;
    if (head_bytes + tail_bytes > MAX_SUMMARY_BYTES)
        return error_set(error, -EFBIG, "it has more than 32 MiB beside its curve");
    AUTO_FREE char *summary = malloc(head_bytes + tail_bytes);
    if (!summary)
        return error_set(error, -ENOMEM, "out of memory");
    memcpy(mempcpy(summary, text + piece->start, head_bytes), text + tail_start, tail_bytes);

    json_error_t syntax;
    AUTO_JSON json_t *json = json_loadb(summary, head_bytes + tail_bytes, 0, &syntax);
    if (!json)
        return error_set(error, -EINVAL, "%s", syntax.text);
    size_t before = records->count;
    AUTO_JSON json_t *nodes = json_incref(json_object_get(json, "nodes"));
    int result = add_record(records, json, error);
    for (size_t i = 0; result == 0 && i < json_array_size(nodes); i++)
        result = add_record(records, json_array_get(nodes, i), error);
    /* A merged record stands for its worst node, which it lists first, but has the nodes' sum. */
    if (result == 0 && json_array_size(nodes))
        records->items[before].left_behind_bytes = records->items[before + 1].left_behind_bytes;
    while (result < 0 && records->count > before)
        record_free(&records->items[--records->count]);
    return result;
}

static void keep_unfamiliar(struct record *record, const json_t *point)
{
    json_t *parts = unfamiliar_find(&point_shape, point);
    if (!parts)
        return;
    json_object_set(parts, "time_ms", json_object_get(point, "time_ms"));
    if (!record->unfamiliar_points)
        record->unfamiliar_points = json_array();
    json_array_append_new(record->unfamiliar_points, parts);
}

/* `text` goes from the bracket that ends the curve to just before the one that ends the series. */
static int parse_series(const char *text, size_t length, struct record *record, struct error *error)
{
    if (length > MAX_SUMMARY_BYTES)
        return error_set(error, -EFBIG, "its series take more than 32 MiB");
    size_t key = skip_set(text, length, 1, ", \t\r\n");
    AUTO_FREE char *object = NULL;
    if (asprintf(&object, "{%.*s]}", (int)(length - key), text + key) < 0)
        return error_set(error, -ENOMEM, "out of memory");
    json_error_t syntax;
    AUTO_JSON json_t *json = json_loads(object, 0, &syntax);
    if (!json)
        return error_set(error, -EINVAL, "the series: %s", syntax.text);
    int result = fields_from_json(&record_shape, record, json, error);
    AUTO_JSON json_t *parts = result == 0 ? unfamiliar_find(&record_shape, json) : NULL;
    if (parts && !record->unfamiliar)
        record->unfamiliar = json_object();
    json_object_update(record->unfamiliar, parts);
    return result < 0 ? result : series_check(&record->series, error);
}

/* One point at a time: jansson needs ten times the text's size for a whole curve. */
static int parse_points(const char *text, size_t length, struct record *record, struct error *error)
{
    point_list *curve = &record->curve;
    int64_t previous_ms = UNKNOWN;
    for (size_t at = 0; (at = skip_set(text, length, at, " \t\r\n,")) < length;) {
        if (text[at] == ']')
            return parse_series(text + at, length - at, record, error);
        if (curve->count == MAX_POINTS)
            return error_set(error, -E2BIG, "the curve has more than %d points", MAX_POINTS);
        json_error_t syntax;
        size_t most = length - at < MAX_POINT_BYTES ? length - at : MAX_POINT_BYTES;
        AUTO_JSON json_t *json = json_loadb(text + at, most, JSON_DISABLE_EOF_CHECK, &syntax);
        struct point *point = LIST_ADD(curve);
        if (!point)
            return error_set(error, -ENOMEM, "out of memory");
        point_init(point);
        struct error cause;
        if (!json || fields_from_json(&point_shape, point, json, &cause) < 0)
            return error_set(error, -EINVAL, "point %zu of the curve: %s", curve->count,
                             json ? cause.text : syntax.text);
        if (point->time_ms <= previous_ms)
            return error_set(error, -EINVAL, "the time of the curve does not rise at point %zu",
                             curve->count);
        previous_ms = point->time_ms;
        keep_unfamiliar(record, json);
        at += (size_t)syntax.position;
    }
    return 0;
}

int dump_parse_curve(const char *text, size_t length, struct record *record, struct error *error)
{
    int result = parse_points(text, length, record, error);
    if (result < 0) {
        list_free(&record->curve);
        series_list_free(&record->series);
    }
    return result;
}

size_t dump_parse(const char *text, size_t length, record_list *records, struct error *error)
{
    size_t damaged_count = 0;
    while (length) {
        struct piece piece = dump_scan(text, length, true);
        size_t first = records->count;
        int result = piece.damage ? error_set(error, -EINVAL, "%s", piece.damage) : 0;
        if (piece.kind == PIECE_OBJECT)
            result = dump_parse_records(text, &piece, records, error);
        if (records->count > first && piece.curve_end) {
            list_free(&records->items[first].curve);
            result = dump_parse_curve(text + piece.curve_start, piece.curve_end - piece.curve_start,
                                      &records->items[first], error);
        }
        damaged_count += result < 0;
        text += piece.end;
        length -= piece.end;
    }
    return damaged_count;
}
