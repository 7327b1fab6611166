#include "cli/source/stream.h"

#include <limits.h>
#include <string.h>

#include "cli/base/numbers.h"
#include "cli/base/stall.h"
#include "cli/dumps/running.h"
#include "cli/dumps/search.h"
#include "cli/source/slurm_id.h"
#include "lib/base/text.h"

/* For a list of the newest, so many folders are read in order. If they do not fill it, the rest are
 * gone through once more, in no order. */
enum { LEADING_FOLDERS = 4096 };

struct place {
    int64_t uid;
    int64_t last_start_ms;
    char folder[NAME_MAX + 1];
};

/* The loose dumps of one folder. */
struct guests {
    struct place place;
    dump_list dumps;
};

struct stream {
    struct source *source;
    const struct dump_tree *tree;
    const struct job_filter *filter;
    const struct shortlist *newest;
    execution_visitor *visit;
    void *context;

    number_list uids;
    struct dump_query query;
    LIST_OF(struct guests) guests; /* by place */
    dump_list misplaced;           /* found in a folder that is not their job's */
    running_list running;
    LIST_OF(struct place) leading;
    bool has_more_than_leading;
};

static struct place place_of(int64_t uid, const char *folder, int64_t last_start_ms)
{
    struct place place = {uid, last_start_ms, ""};
    snprintf(place.folder, sizeof place.folder, "%s", folder);
    return place;
}

static struct place home_of(const struct dump *dump)
{
    return place_of(dump->record.uid, dump_name_of(dump->record.job_id).text, UNKNOWN);
}

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return compare_numbers(a->uid, b->uid) ?: strcmp(a->folder, b->folder);
}

static int compare_homes(const void *left, const void *right)
{
    struct place a = home_of(left), b = home_of(right);
    return compare_places(&a, &b);
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return compare_numbers(b->last_start_ms, a->last_start_ms) ?: strverscmp(b->folder, a->folder);
}

static void move_dumps(dump_list *from, dump_list *to)
{
    LIST_EACH (dump, from)
        *MUST_ADD(to) = *dump;
    list_free(from);
}

static void lodge(struct stream *stream, dump_list *loose)
{
    LIST_SORT(loose, compare_homes);
    struct guests *last = NULL;
    LIST_EACH (dump, loose) {
        struct place home = home_of(dump);
        if (!last || compare_places(&last->place, &home) != 0)
            (last = MUST_ADD(&stream->guests))->place = home;
        *MUST_ADD(&last->dumps) = *dump;
    }
    list_free(loose);
}

static void pass_on(const struct stream *stream, dump_list *dumps)
{
    STALL_WATCH(NULL);
    execution_list executions = source_merge(stream->source, dumps);
    LIST_EACH (execution, &executions)
        if (filter_passes(stream->filter, execution))
            stream->visit(execution, stream->context);
    execution_list_free(&executions);
}

static void *find_place(const struct place *place, const void *items, size_t count, size_t bytes)
{
    return count ? bsearch(place, items, count, bytes, compare_places) : NULL;
}

static void take_folder(const struct dump_user *user, const char *folder, int64_t last_start_ms,
                        void *context)
{
    struct stream *stream = context;
    struct place place = place_of(user->uid, folder, last_start_ms);
    dump_list read = {0}, dumps = {0};
    dump_folder_read(user, folder, &read);
    running_take(&stream->running, user, folder, &read);
    LIST_EACH (dump, &read) {
        struct place home = home_of(dump);
        dump_list *list = compare_places(&home, &place) == 0 ? &dumps : &stream->misplaced;
        *MUST_ADD(list) = *dump;
    }
    list_free(&read);
    struct guests *guests =
        find_place(&place, stream->guests.items, stream->guests.count, sizeof *guests);
    if (guests)
        move_dumps(&guests->dumps, &dumps);
    pass_on(stream, &dumps);
}

static void search_users(struct stream *stream, bool needs_starts, folder_visitor *visit)
{
    LIST_EACH (uid, &stream->uids) {
        AUTO_DUMP_USER struct dump_user user = dump_user_open(stream->tree, *uid);
        if (stream->filter->by_index && !stream->tree->trusted)
            stream->source->relied_on_index |=
                dump_search_quickly(&user, *stream->filter->ids.items, visit, stream);
        else
            dump_search(&user, &stream->query, needs_starts, visit, stream);
    }
}

static void keep_leading(struct stream *stream)
{
    LIST_SORT(&stream->leading, compare_newest_first);
    if (stream->leading.count > LEADING_FOLDERS) {
        stream->leading.count = LEADING_FOLDERS;
        stream->has_more_than_leading = true;
    }
}

static void note_if_leading(const struct dump_user *user, const char *folder, int64_t last_start_ms,
                            void *context)
{
    struct stream *stream = context;
    struct place place = place_of(user->uid, folder, last_start_ms);
    if (stream->has_more_than_leading &&
        compare_newest_first(&place, &stream->leading.items[LEADING_FOLDERS - 1]) > 0)
        return;
    *MUST_ADD(&stream->leading) = place;
    if (stream->leading.count == (size_t)2 * LEADING_FOLDERS)
        keep_leading(stream);
}

static bool is_too_old(const struct stream *stream, const struct place *place)
{
    const struct execution *last = shortlist_last(stream->newest);
    if (!last)
        return false;
    struct place edge = home_of(last->nodes.items);
    edge.last_start_ms = last->start_ms;
    return compare_newest_first(place, &edge) > 0;
}

static void take_if_not_leading(const struct dump_user *user, const char *folder,
                                int64_t last_start_ms, void *context)
{
    struct stream *stream = context;
    struct place place = place_of(user->uid, folder, last_start_ms);
    if (!is_too_old(stream, &place) &&
        !find_place(&place, stream->leading.items, stream->leading.count, sizeof place))
        take_folder(user, folder, last_start_ms, stream);
}

static void take_newest(struct stream *stream)
{
    search_users(stream, true, note_if_leading);
    keep_leading(stream);
    LIST_EACH (place, &stream->leading) {
        if (is_too_old(stream, place))
            return;
        AUTO_DUMP_USER struct dump_user user = dump_user_open(stream->tree, place->uid);
        take_folder(&user, place->folder, place->last_start_ms, stream);
    }
    LIST_SORT(&stream->leading, compare_places);
    if (stream->has_more_than_leading)
        search_users(stream, true, take_if_not_leading);
}

static int compare_latest_started(const void *left, const void *right)
{
    return compare_numbers((*(struct running_file *const *)right)->start_ms,
                           (*(struct running_file *const *)left)->start_ms);
}

/* The jobs with a snapshot whose folder does not exist yet, or by itself did not fit. */
static void take_running(struct stream *stream)
{
    AUTO_LIST LIST_OF(struct running_file *) files = {0};
    LIST_EACH (file, &stream->running)
        *MUST_ADD(&files) = file;
    LIST_SORT(&files, compare_latest_started);
    LIST_EACH (each, &files) {
        const struct running_file *file = *each;
        struct place place = place_of(file->uid, file->folder, file->start_ms);
        if (file->taken || (stream->newest && is_too_old(stream, &place)))
            continue;
        AUTO_DUMP_USER struct dump_user user = dump_user_open(stream->tree, file->uid);
        take_folder(&user, file->folder, file->start_ms, stream);
    }
}

static bool overlaps(const dump_list *dumps, const struct record *record)
{
    LIST_EACH (dump, dumps)
        if (records_of_one_job(&dump->record, record) &&
            dump->record.start_ms <= record_last_seen_ms(record) &&
            record->start_ms <= record_last_seen_ms(&dump->record))
            return true;
    return false;
}

/* A run that its own folder has too was passed on from there, and a copy must not count again. */
static void drop_copies(struct stream *stream)
{
    LIST_SORT(&stream->misplaced, compare_homes);
    dump_list at_home = {0};
    struct place read = {.uid = UNKNOWN};
    size_t count = 0;
    LIST_EACH (dump, &stream->misplaced) {
        struct place home = home_of(dump);
        if (compare_places(&home, &read) != 0) {
            dump_list_free(&at_home);
            AUTO_DUMP_USER struct dump_user user = dump_user_open(stream->tree, home.uid);
            dump_folder_read(&user, home.folder, &at_home);
            read = home;
        }
        if (overlaps(&at_home, &dump->record))
            dump_free(dump);
        else
            stream->misplaced.items[count++] = *dump;
    }
    stream->misplaced.count = count;
    dump_list_free(&at_home);
}

static bool has_file(const dump_list *dumps)
{
    LIST_EACH (dump, dumps)
        if (dump->path)
            return true;
    return false;
}

/* The folder of a loose file may hold more of its job, or a later word on it, though by itself it
 * did not fit. The daemon's records are too many to look for each. */
static void take_the_rest(struct stream *stream)
{
    LIST_EACH (guests, &stream->guests) {
        if (stream->tree && has_file(&guests->dumps)) {
            AUTO_DUMP_USER struct dump_user user = dump_user_open(stream->tree, guests->place.uid);
            take_folder(&user, guests->place.folder, UNKNOWN, stream);
        }
    }
    drop_copies(stream);
    LIST_EACH (guests, &stream->guests)
        move_dumps(&guests->dumps, &stream->misplaced);
    pass_on(stream, &stream->misplaced);
}

static struct dump_query query_of(const struct job_filter *filter)
{
    struct dump_query query = {
        filter->since_ms, filter->until_ms, {0}, filter->name_pattern, filter->comment_pattern};
    LIST_EACH (id, &filter->ids) {
        struct slurm_id parts;
        struct dump_name *key = MUST_ADD(&query.ids);
        TEXT_SET(key->text, *id);
        if (slurm_id_parse(*id, &parts)) {
            key = MUST_ADD(&query.ids);
            TEXT_SET(key->text, parts.stem);
        }
    }
    return query;
}

static int list_users(struct stream *stream, dump_list *loose)
{
    const struct job_filter *filter = stream->filter;
    bool trusted = stream->tree->trusted;
    /* A trusted tree may have one user's dumps under another's number. */
    int64_t only_uid = filter->uids.count == 1 ? *filter->uids.items : stream->source->uid;
    int result = dump_tree_list_users(stream->tree, trusted ? UNKNOWN : only_uid, &stream->uids,
                                      trusted ? loose : NULL);
    for (size_t i = stream->uids.count; !trusted && filter->uids.count && i--;)
        if (!number_list_has(&filter->uids, stream->uids.items[i]))
            LIST_REMOVE(&stream->uids, i);
    return result;
}

int source_stream(struct source *source, const struct dump_tree *tree,
                  const struct job_filter *filter, dump_list *loose, const struct shortlist *newest,
                  execution_visitor *visit, void *context)
{
    STALL_WATCH(tree ? tree->path : NULL);
    struct stream stream = {
        source, tree, filter, newest, visit, context, .query = query_of(filter)};
    int result = tree ? list_users(&stream, loose) : 0;
    if (!stream.uids.count) {
        pass_on(&stream, loose);
    } else {
        lodge(&stream, loose);
        stream.running = running_list_of(tree, &stream.uids);
        if (newest)
            take_newest(&stream);
        else
            search_users(&stream, false, take_folder);
        take_running(&stream);
        take_the_rest(&stream);
    }
    list_free(&stream.uids);
    list_free(&stream.query.ids);
    list_free(&stream.guests);
    list_free(&stream.leading);
    running_list_free(&stream.running);
    return result;
}
