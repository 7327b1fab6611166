#include "cli/top/scene.h"

#include <inttypes.h>

#include "cli/render/phrase.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum { MOST_JOBS = 10000, MOST_ENDED_JOBS = 500 };

/* The running jobs are asked for apart, so that a crowd of short jobs cannot push one out. */
static int add_ended(record_list *jobs, struct client *client, json_t *arguments)
{
    json_object_set_new(arguments, "all", json_true());
    json_object_set_new(arguments, "since_ms", json_integer(clock_wall_ms() - SCENE_ENDED_MS));
    size_t running = jobs->count;
    int status = client_get_jobs(client, arguments, running + MOST_ENDED_JOBS, jobs);
    for (size_t i = jobs->count; i-- > running;) {
        bool listed = jobs->items[i].state == STATE_RUNNING;
        for (size_t k = 0; k < running && !listed; k++)
            listed = jobs->items[k].run_id == jobs->items[i].run_id;
        if (listed) {
            record_free(&jobs->items[i]);
            LIST_REMOVE(jobs, i);
        }
    }
    return status;
}

int scene_fetch(struct scene *scene, struct client *client, const struct scene_query *query)
{
    AUTO_JSON json_t *arguments = allocated(json_pack("{sb}", "recent", query->recent));
    if (known(query->uid))
        json_object_set_new(arguments, "uids", json_pack("[I]", (json_int_t)query->uid));
    struct scene fresh = {0};
    int status = client_get_node(client, UNKNOWN, &fresh.node);
    if (status == EXIT_OK)
        status = client_get_jobs(client, arguments, MOST_JOBS, &fresh.jobs);
    if (status == EXIT_OK && query->ended)
        status = add_ended(&fresh.jobs, client, arguments);
    scene_free(status == EXIT_OK ? scene : &fresh);
    if (status == EXIT_OK)
        *scene = fresh;
    return status;
}

void scene_free(struct scene *scene)
{
    fields_free(&node_state_shape, &scene->node);
    record_list_free(&scene->jobs);
}

bool scene_others(const struct scene *scene, struct record *row)
{
    const struct node_state *node = &scene->node;
    record_init(row);
    row->state = STATE_RUNNING;
    TEXT_SET(row->job_id, "others");
    snprintf(row->name, sizeof row->name, "%" PRId64 " job%s", node->other_job_count,
             plural(node->other_job_count));
    row->needed_bytes = node->other_needed_bytes;
    row->cache_bytes = node->other_cache_bytes;
    if (node->unlimited_job_count <= 0) /* or else the sum may bound only some of them */
        row->limit_bytes = node->other_limit_bytes;
    row->requested_bytes = node->other_requested_bytes;
    return node->other_job_count > 0;
}
