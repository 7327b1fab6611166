#include "cli/node/leftovers.h"

#include "cli/base/moment.h"
#include "cli/base/numbers.h"
#include "cli/base/user.h"
#include "lib/base/clock.h"
#include "lib/record/record_json.h"

enum { MOST_JOBS = 100, MOST_NAMED = 3 };

static int compare_largest_first(const void *left, const void *right)
{
    const struct record *a = left, *b = right;
    return compare_numbers(b->left_behind_bytes, a->left_behind_bytes)
               ?: compare_numbers(b->end_ms, a->end_ms);
}

/* The most that all ended jobs can still have on the node, whose count leaves out swap. */
static int64_t room_bytes(const struct node_state *node)
{
    int64_t swapped_bytes = max_of(node->swap_total_bytes - node->swap_free_bytes, 0);
    return known(node->outside_shmem_bytes) ? node->outside_shmem_bytes + swapped_bytes : UNKNOWN;
}

int leftovers_fetch(struct client *client, const struct node_state *node,
                    struct leftovers *leftovers)
{
    int64_t room = room_bytes(node), sum_bytes = 0;
    *leftovers = (struct leftovers){.remaining_bytes = UNKNOWN};
    /* A daemon of an earlier release gives no such figure, and would list every job. */
    if (!known(room))
        return EXIT_OK;
    json_int_t boot_ms = max_of(clock_wall_ms() - clock_steady_ms(), 0);
    AUTO_JSON json_t *arguments =
        allocated(json_pack("{sb sb sI}", "all", true, "left_behind", true, "since_ms", boot_ms));
    record_list *jobs = &leftovers->jobs;
    int status = client_get_jobs(client, arguments, MOST_JOBS, jobs);
    if (status != EXIT_OK)
        return status;
    leftovers->cut = jobs->count == MOST_JOBS;
    for (size_t i = jobs->count; i--;) {
        struct record *job = &jobs->items[i];
        if (job->left_behind_bytes / 2 <= room) {
            sum_bytes = min_of(sum_bytes + job->left_behind_bytes, NUMBER_MAX);
            continue;
        }
        /* Most of it has been deleted, since the node no longer holds half as much. */
        record_free(job);
        LIST_REMOVE(jobs, i);
    }
    LIST_SORT(jobs, compare_largest_first);
    leftovers->remaining_bytes = min_of(sum_bytes, room);
    return EXIT_OK;
}

void leftovers_free(struct leftovers *leftovers)
{
    record_list_free(&leftovers->jobs);
}

static void tell_job(struct phrase *line, const struct record *job)
{
    bool today = clock_wall_ms() - job->end_ms < DAY_MS / 2;
    phrase_add(line, "%s by job %s", size_phrase(job->left_behind_bytes).text, record_label(job));
    phrase_name(line, job);
    if (known(job->uid))
        phrase_add(line, " of %s", user_text(job->uid).text);
    phrase_add(line, " at %s", moment_text(job->end_ms, today ? MOMENT_CLOCK : MOMENT_FULL).text);
}

void story_add_node_leftovers(struct story *story, struct client *client,
                              const struct node_state *node)
{
    AUTO_LEFTOVERS struct leftovers leftovers;
    if (leftovers_fetch(client, node, &leftovers) != EXIT_OK) {
        phrase_add(story_add_fact(story, "Left"), "not known: %s", client->error.text);
        return;
    }
    size_t count = leftovers.jobs.count;
    if (!count)
        return;
    phrase_add(story_add_fact(story, "Shared"),
               "%s of shared memory and tmpfs files belong to no running job",
               size_phrase(node->outside_shmem_bytes).text);
    struct phrase *line = story_add_fact(story, "Left");
    for (size_t i = 0; i < count && i < MOST_NAMED; i++) {
        tell_job(line, &leftovers.jobs.items[i]);
        phrase_add(line, "; ");
    }
    if (count > MOST_NAMED)
        phrase_add(line, "more by %s%zu other job%s; ", leftovers.cut ? "at least " : "",
                   count - MOST_NAMED, plural((int64_t)count - MOST_NAMED));
    phrase_add(line, "it may have been deleted since");
}

void node_json_add_leftovers(json_t *json, struct client *client, const struct node_state *node)
{
    static const char *const keys[] = {"scheduler", "job_id", "name",
                                       "uid",       "end_ms", "left_behind_bytes"};
    AUTO_LEFTOVERS struct leftovers leftovers;
    if (leftovers_fetch(client, node, &leftovers) != EXIT_OK)
        complain("what jobs left behind is not known: %s", client->error.text);
    json_t *list = known(leftovers.remaining_bytes) ? allocated(json_array()) : json_null();
    for (size_t i = 0; json_is_array(list) && i < leftovers.jobs.count; i++) {
        AUTO_JSON json_t *record =
            allocated(record_to_json(&leftovers.jobs.items[i], FIELDS_SUMMARY));
        json_t *item = allocated(json_object());
        for (size_t key = 0; key < COUNT_OF(keys); key++)
            json_object_set(item, keys[key], json_object_get(record, keys[key]));
        json_array_append_new(list, item);
    }
    json_object_set_new(json, "left_behind", list);
    if (leftovers.cut)
        complain("left_behind is from the latest %d jobs that left anything", MOST_JOBS);
}
