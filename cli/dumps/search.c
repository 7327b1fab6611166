#include "cli/dumps/search.h"

#include <string.h>

#include "cli/base/numbers.h"
#include "cli/command.h"
#include "cli/dumps/index.h"

void dump_search(const struct dump_user *user, const struct dump_query *query, bool needs_starts,
                 folder_visitor *visit, void *context)
{
    bool judges = needs_starts || known(query->since_ms) || known(query->until_ms) ||
                  query->ids.count || query->name_pattern || query->comment_pattern;
    AUTO_DUMP_INDEX struct dump_index index = dump_index_open(user);
    /* The directory leads, and not the index. Over NFS its listing also brings the ctimes. */
    for (const char *folder; (folder = dump_user_next_name(user, user->folders));) {
        struct card card;
        int64_t last_start_ms = !judges ? NUMBER_MAX
                                : dump_index_card(&index, user, folder, &card)
                                    ? card_match(&card, query)
                                    : card_match_by_glance(user, folder, query);
        if (known(last_start_ms))
            visit(user, folder, last_start_ms, context);
    }
}

/* Whether the folder is new to `seen`, which is a set. */
static bool is_first_sight(json_t *seen, const char *folder)
{
    return !json_object_get(seen, folder) &&
           json_object_set_new_nocheck(seen, folder, json_null()) == 0;
}

bool dump_search_quickly(const struct dump_user *user, const char *id, folder_visitor *visit,
                         void *context)
{
    if (!user->folders)
        return false;
    struct dump_name key, own = dump_name_of(id);
    struct dump_query query = dump_query_of_id(&key, id);

    AUTO_JSON json_t *seen = allocated(json_object());
    is_first_sight(seen, own.text);
    visit(user, own.text, NUMBER_MAX, context);

    AUTO_DUMP_INDEX struct dump_index index = dump_index_open(user);
    char listed[NAME_MAX + 1];
    for (size_t i = 0; dump_index_folder_of_id(&index, id, i, listed); i++)
        if (is_first_sight(seen, listed))
            visit(user, listed, NUMBER_MAX, context);
    for (size_t i = 0; dump_index_folder_of_id(&index, INDEX_ANY_ID, i, listed); i++)
        if (is_first_sight(seen, listed) && known(card_match_by_glance(user, listed, &query)))
            visit(user, listed, NUMBER_MAX, context);

    bool relied = dump_index_exists(&index), complete = dump_index_is_complete(&index, user);
    for (const char *folder; !complete && (folder = dump_user_next_name(user, user->folders));)
        if (!dump_index_has_folder(&index, folder) && !json_object_get(seen, folder) &&
            known(card_match_by_glance(user, folder, &query)))
            visit(user, folder, NUMBER_MAX, context);
    return relied;
}

bool dump_search_finds_layout(const struct dump_tree *tree)
{
    AUTO_LIST number_list uids = {0};
    dump_tree_list_users(tree, UNKNOWN, &uids, NULL);
    LIST_EACH (uid, &uids) {
        AUTO_DUMP_USER struct dump_user user = dump_user_open(tree, *uid);
        for (const char *folder; (folder = dump_user_next_name(&user, user.folders));) {
            int64_t start_ms = card_match_by_glance(&user, folder, &DUMP_QUERY_ALL);
            if (known(start_ms) && start_ms < NUMBER_MAX)
                return true;
        }
    }
    return false;
}
