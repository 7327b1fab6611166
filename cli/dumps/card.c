#include "cli/dumps/card.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "cli/dumps/peers.h"
#include "lib/base/text.h"

enum { MARK_ID = 'i', MARK_NAME = 'n', MARK_COMMENT = 'c' };
enum { HEAD_STEP_BYTES = 4096, MOST_HEAD_BYTES = 64 << 10 };

struct dump_query dump_query_of_id(struct dump_name *key, const char *id)
{
    TEXT_SET(key->text, id);
    return (struct dump_query){.since_ms = UNKNOWN, .until_ms = UNKNOWN, .ids = {key, .count = 1}};
}

/* What the dumps of a folder have shown so far. Any of them may answer for each part. */
struct showing {
    bool id, name, comment, since;
};

static struct showing nothing_shown(const struct dump_query *query)
{
    return (struct showing){!query->ids.count, !query->name_pattern, !query->comment_pattern,
                            !known(query->since_ms)};
}

static bool is_all_shown(struct showing shown)
{
    return shown.id && shown.name && shown.comment && shown.since;
}

static bool starts_too_late(const struct dump_query *query, int64_t first_start_ms)
{
    return known(query->until_ms) && first_start_ms > query->until_ms;
}

/* A record's text is clean, so it holds no tab. */
static bool add_field(struct card *card, char mark, const char *text)
{
    char field[NAME_SIZE + 4];
    snprintf(field, sizeof field, "\t%c%s\t", mark, text);
    size_t used = strlen(card->text) - 1;
    return strstr(card->text + strcspn(card->text, "\t"), field) ||
           (size_t)snprintf(card->text + used, sizeof card->text - used, "%s", field) <
               sizeof card->text - used;
}

bool card_make(struct card *card, const char *folder, int64_t folder_changed_ns,
               const dump_list *dumps)
{
    int64_t first_ms = NUMBER_MAX, last_ms = 0, end_ms = 0;
    bool fits = dumps->count && !strchr(folder, '\t');
    LIST_EACH (dump, dumps) {
        const struct record *record = &dump->record;
        fits &= known(record->start_ms);
        first_ms = min_of(first_ms, record->start_ms);
        last_ms = max_of(last_ms, record->start_ms);
        end_ms = max_of(end_ms,
                        record->state == STATE_RUNNING ? NUMBER_MAX : record_last_seen_ms(record));
    }
    snprintf(card->text, sizeof card->text,
             "%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t", folder, folder_changed_ns,
             first_ms, last_ms, end_ms);
    LIST_EACH (dump, dumps) {
        const struct record *record = &dump->record;
        fits = fits && add_field(card, MARK_ID, record->job_id) &&
               (!*record->array_job_id || add_field(card, MARK_ID, record->array_job_id)) &&
               add_field(card, MARK_NAME, record->name) &&
               add_field(card, MARK_COMMENT, record->comment);
        LIST_EACH (alias, &record->aliases)
            fits = fits && add_field(card, MARK_ID, alias->text);
    }
    return fits;
}

bool card_is_current(const struct card *card, const char *folder, int64_t folder_changed_ns)
{
    struct card opening;
    snprintf(opening.text, sizeof opening.text, "%s\t%" PRId64 "\t", folder, folder_changed_ns);
    return text_after(card->text, opening.text);
}

/* Moves to the next field, and gives its length. False after the last. */
static bool next_field(const char **cursor, size_t *length)
{
    const char *tab = strchr(*cursor, '\t');
    if (!tab || !tab[1])
        return false;
    *cursor = tab + 1;
    *length = strcspn(*cursor, "\t");
    return true;
}

bool card_next_id(const char **cursor, struct dump_name *id)
{
    for (size_t length; next_field(cursor, &length);) {
        if (**cursor == MARK_ID) {
            text_clean(id->text, sizeof id->text, *cursor + 1, length - 1);
            return true;
        }
    }
    return false;
}

int64_t card_match(const struct card *card, const struct dump_query *query)
{
    enum { CHANGED, FIRST_START, LAST_START, LAST_END, NUMBER_COUNT };
    int64_t numbers[NUMBER_COUNT];
    const char *cursor = card->text;
    size_t length;
    for (size_t i = 0; i < NUMBER_COUNT; i++) {
        if (!next_field(&cursor, &length))
            return NUMBER_MAX;
        numbers[i] = strtoll(cursor, NULL, 10);
    }
    struct showing shown = nothing_shown(query);
    shown.since |= numbers[LAST_END] >= query->since_ms;
    while (!is_all_shown(shown) && next_field(&cursor, &length)) {
        char text[NAME_SIZE];
        text_clean(text, sizeof text, cursor + 1, length ? length - 1 : 0);
        LIST_EACH (id, &query->ids)
            shown.id |= *cursor == MARK_ID && text_equal(id->text, text);
        if (*cursor == MARK_NAME && !shown.name)
            shown.name = fnmatch(query->name_pattern, text, 0) == 0;
        if (*cursor == MARK_COMMENT && !shown.comment)
            shown.comment = fnmatch(query->comment_pattern, text, 0) == 0;
    }
    return is_all_shown(shown) && !starts_too_late(query, numbers[FIRST_START])
               ? max_of(numbers[LAST_START], 0)
               : UNKNOWN;
}

/* Reads a dump up to its curve. False unless that is the record, as in what the epilog writes. */
static bool read_head(int fd, char head[MOST_HEAD_BYTES])
{
    char *curve = NULL;
    for (size_t length = 0; !curve;) {
        bool has_room = length + HEAD_STEP_BYTES < MOST_HEAD_BYTES;
        ssize_t got = has_room ? read(fd, head + length, HEAD_STEP_BYTES) : 0;
        if (got <= 0)
            return false;
        head[length += (size_t)got] = '\0';
        curve = strstr(head, "\"curve\":[");
    }
    *curve = '\0';
    return strstr(head, "\"start_ms\":");
}

static bool may_mention(const char *head, const char *text, bool whole)
{
    /* JSON may spell other characters in more than one way. */
    for (const char *at = text; *at; at++)
        if (*at < ' ' || *at > '~' || strchr("\"\\/", *at))
            return true;
    char quoted[ID_SIZE + 2];
    snprintf(quoted, sizeof quoted, "\"%s\"", text);
    return strstr(head, whole ? quoted : text);
}

static bool may_fit_pattern(const char *head, const char *pattern)
{
    char literal[NAME_SIZE];
    const char *start = pattern + strspn(pattern, "*?");
    snprintf(literal, sizeof literal, "%.*s", (int)strcspn(start, "*?[\\"), start);
    return may_mention(head, literal, false);
}

static bool may_end_after(const char *head, int64_t since_ms)
{
    static const char key[] = "\"end_ms\":";
    /* Behind another brace the key may be a gap's. */
    const char *found = strstr(head, key), *brace = strchr(head + 1, '{');
    const char *cursor = found && (!brace || brace > found) ? found + strlen(key) : "";
    int64_t end_ms = text_take_number(&cursor);
    return !known(end_ms) || end_ms >= since_ms || *cursor != ',';
}

/* A dump is written after its job's end. Copying may set its mtime and the file server's clock may
 * be wrong, so it takes both times to rule it out. */
static bool was_written_before(int folder_fd, const char *name, int64_t time_ms)
{
    struct stat status;
    return fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
           max_of(status.st_mtime, status.st_ctime) < (time_ms - HOUR_MS) / SECOND_MS;
}

static void glance_at_head(const struct dump_user *user, int folder_fd, const char *name,
                           const struct dump_query *query, struct showing *shown)
{
    char head[MOST_HEAD_BYTES];
    AUTO_CLOSE int fd = dump_user_open_below(user, folder_fd, name, S_IFREG);
    if (fd < 0 || !read_head(fd, head)) {
        *shown = (struct showing){true, true, true, true};
        return;
    }
    LIST_EACH (id, &query->ids)
        shown->id = shown->id || may_mention(head, id->text, true);
    shown->name = shown->name || may_fit_pattern(head, query->name_pattern);
    shown->comment = shown->comment || may_fit_pattern(head, query->comment_pattern);
    shown->since = shown->since || may_end_after(head, query->since_ms);
}

int64_t card_match_by_glance(const struct dump_user *user, const char *folder,
                             const struct dump_query *query)
{
    /* What is odd about a folder is told by the one who reads it. */
    int fd = dump_user_open_below(user, dirfd(user->folders), folder, S_IFDIR);
    if (fd < 0)
        return NUMBER_MAX;
    AUTO_CLOSEDIR DIR *files = allocated(fdopendir(fd));
    int64_t first_ms = NUMBER_MAX, last_ms = UNKNOWN;
    bool all_too_old = known(query->since_ms);
    for (const char *name; (name = dump_user_next_name(user, files));) {
        int64_t start_ms = dump_file_start_ms(name);
        if (!known(start_ms))
            return NUMBER_MAX;
        first_ms = min_of(first_ms, start_ms);
        last_ms = max_of(last_ms, start_ms);
        all_too_old = all_too_old && start_ms < query->since_ms &&
                      was_written_before(fd, name, query->since_ms);
    }
    if (all_too_old || starts_too_late(query, first_ms))
        return UNKNOWN;

    struct showing shown = nothing_shown(query);
    shown.since |= last_ms >= query->since_ms;
    if (!is_all_shown(shown))
        rewinddir(files);
    for (const char *name; !is_all_shown(shown) && (name = dump_user_next_name(user, files));)
        glance_at_head(user, fd, name, query, &shown);
    return is_all_shown(shown) ? last_ms : UNKNOWN;
}
