#include "cli/dumps/by_id.h"

#include "cli/dumps/running.h"
#include "cli/dumps/search.h"

struct lookup {
    const struct dump_tree *tree;
    const number_list *uids;
    const char *id;
    dump_list *dumps;
    running_list running;
    bool relied_on_index;
};

static bool has_id(const dump_list *dumps, const char *id)
{
    LIST_EACH (dump, dumps)
        if (record_match_id(&dump->record, id) != ID_NO_MATCH)
            return true;
    return false;
}

static void read_folder(const struct dump_user *user, const char *folder, int64_t last_start_ms,
                        void *context)
{
    (void)last_start_ms;
    struct lookup *lookup = context;
    dump_folder_read(user, folder, lookup->dumps);
    running_take(&lookup->running, user, folder, lookup->dumps);
}

static void by_name(const struct dump_user *user, struct lookup *lookup)
{
    read_folder(user, dump_name_of(lookup->id).text, UNKNOWN, lookup);
}

static void by_index(const struct dump_user *user, struct lookup *lookup)
{
    lookup->relied_on_index |= dump_search_quickly(user, lookup->id, read_folder, lookup);
}

/* Only its snapshot tells the alias or the array of a job that has no dump yet. */
static void in_snapshots(const struct dump_user *user, struct lookup *lookup)
{
    LIST_EACH (file, &lookup->running) {
        if (file->uid != user->uid || file->taken)
            continue;
        dump_list snapshots = {0};
        running_take(&lookup->running, user, file->folder, &snapshots);
        if (has_id(&snapshots, lookup->id))
            read_folder(user, file->folder, UNKNOWN, lookup);
        dump_list_free(&snapshots);
    }
}

static void in_all_folders(const struct dump_user *user, struct lookup *lookup)
{
    struct dump_name key;
    struct dump_query query = dump_query_of_id(&key, lookup->id);
    dump_search(user, &query, false, read_folder, lookup);
}

static bool look(struct lookup *lookup, void (*way)(const struct dump_user *, struct lookup *))
{
    dump_list_free(lookup->dumps);
    LIST_EACH (uid, lookup->uids) {
        AUTO_DUMP_USER struct dump_user user = dump_user_open(lookup->tree, *uid);
        way(&user, lookup);
    }
    return has_id(lookup->dumps, lookup->id);
}

bool dumps_read_by_id(const struct dump_tree *tree, const number_list *uids, const char *id,
                      enum id_reach reach, dump_list *dumps)
{
    struct lookup lookup = {tree, uids, id, dumps, .running = running_list_of(tree, uids)};
    bool found = look(&lookup, by_name);
    if (!found && reach != REACH_FOLDER)
        found = look(&lookup, by_index) || (lookup.running.count && look(&lookup, in_snapshots));
    if (!found && reach == REACH_ALL && lookup.relied_on_index)
        found = look(&lookup, in_all_folders);
    running_list_free(&lookup.running);
    return found;
}
