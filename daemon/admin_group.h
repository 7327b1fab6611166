/* The id of admin_group. A directory service may be late at boot, or hang, so a name is looked up
 * on a thread of its own until it is found. Meanwhile the group has no rights, and all else goes
 * on. */
#pragma once

#include <uv.h>

#include "lib/record/protocol.h"

struct admin_group *admin_group_new(uv_loop_t *loop);

/* Takes the setting, at the start and at each reload. A name that has not changed keeps its id
 * until the name service has answered again. */
void admin_group_set(struct admin_group *group, const char *name);

/* Looks again for a name that was not found, if it is time to. */
void admin_group_retry(struct admin_group *group);

/* UNKNOWN if no group is set, or it has not been found. */
int64_t admin_group_gid(const struct admin_group *group);

enum admin_group_state admin_group_state(const struct admin_group *group);

/* Call this before the loop's handles are closed, and admin_group_free() after. */
void admin_group_stop(struct admin_group *group);
void admin_group_free(struct admin_group *group);
