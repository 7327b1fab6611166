#include "daemon/admin_group.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/log.h"
#include "daemon/worker.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/config/group.h"

enum {
    /* The pause doubles, so that a mistyped name on every node does not load the directory. */
    FIRST_PAUSE_MS = 1000,
    LONGEST_PAUSE_MS = 60000,
    STOP_PATIENCE_MS = 1000,
};

/* It belongs to the thread while `looking` is set. */
struct lookup {
    struct task task;
    struct admin_group *group;
    char name[WORD_SIZE];
    int64_t gid;
};

struct admin_group {
    uv_loop_t *loop;
    struct worker worker;
    struct lookup lookup;
    bool has_thread, looking, stopping;

    char name[WORD_SIZE];
    enum admin_group_state state;
    int64_t gid;
    int64_t due_steady_ms, pause_ms; /* of the next lookup, which is UNKNOWN if none is wanted */
};

static void take_answer(struct admin_group *group, int64_t gid)
{
    if (known(gid) && group->state == ADMIN_GROUP_MISSING)
        log_print(LOG_INFO, "admin_group: '%s' is now known, as group %" PRId64, group->name, gid);
    if (!known(gid) && group->state != ADMIN_GROUP_MISSING)
        log_print(LOG_WARNING,
                  "admin_group: there is no group '%s'; until it appears, its members see only "
                  "their own jobs",
                  group->name);
    group->gid = gid;
    group->state = known(gid) ? ADMIN_GROUP_FOUND : ADMIN_GROUP_MISSING;
    group->due_steady_ms = known(gid) ? UNKNOWN : clock_steady_ms() + group->pause_ms;
    group->pause_ms = min_of(group->pause_ms * 2, LONGEST_PAUSE_MS);
}

static void look_up(struct task *task)
{
    struct lookup *lookup = (struct lookup *)task;
    lookup->gid = group_find_gid(lookup->name);
}

static void on_looked_up(struct task *task)
{
    struct lookup *lookup = (struct lookup *)task;
    struct admin_group *group = lookup->group;
    group->looking = false;
    if (text_equal(lookup->name, group->name))
        take_answer(group, lookup->gid);
    else
        admin_group_retry(group);
}

void admin_group_retry(struct admin_group *group)
{
    if (group->looking || group->stopping || !known(group->due_steady_ms) ||
        clock_steady_ms() < group->due_steady_ms)
        return;
    group->has_thread = group->has_thread || worker_start(&group->worker, group->loop) == 0;
    if (!group->has_thread)
        return;
    group->looking = true;
    group->lookup = (struct lookup){.task = {.run = look_up, .done = on_looked_up}, .group = group};
    TEXT_SET(group->lookup.name, group->name);
    worker_submit(&group->worker, &group->lookup.task);
}

void admin_group_set(struct admin_group *group, const char *name)
{
    bool needs_lookup = *name && !known(text_number(name));
    if (!text_equal(name, group->name)) {
        TEXT_SET(group->name, name);
        group->gid = text_number(name);
        group->state = needs_lookup ? ADMIN_GROUP_AWAITED
                       : *name      ? ADMIN_GROUP_FOUND
                                    : ADMIN_GROUP_UNSET;
    }
    group->due_steady_ms = needs_lookup ? clock_steady_ms() : UNKNOWN;
    group->pause_ms = FIRST_PAUSE_MS;
    admin_group_retry(group);
}

struct admin_group *admin_group_new(uv_loop_t *loop)
{
    struct admin_group *group = malloc(sizeof *group);
    if (group)
        *group = (struct admin_group){.loop = loop, .gid = UNKNOWN, .due_steady_ms = UNKNOWN};
    return group;
}

int64_t admin_group_gid(const struct admin_group *group)
{
    return group->gid;
}

enum admin_group_state admin_group_state(const struct admin_group *group)
{
    return group->state;
}

void admin_group_stop(struct admin_group *group)
{
    group->stopping = true;
    group->has_thread = group->has_thread && !worker_stop(&group->worker, STOP_PATIENCE_MS);
}

void admin_group_free(struct admin_group *group)
{
    /* A lookup that hangs still writes here when it returns. */
    if (!group->has_thread)
        free(group);
}
