/* The descendants of the calling process as a source, for a command that has no cgroup of its own.
 * The caller should be a child subreaper, so that orphans stay in the tree.
 *
 * One process is measured by its status. Several may share pages, which takes their smaps_rollup:
 * that walks page tables, so it is read only after a change and for at most 2% of the time. */
#pragma once

#include "lib/model/source.h"

/* `limit_bytes` is that of the caller's own cgroup. NULL when memory is short. */
struct source *tree_source_open(int proc_fd, int64_t limit_bytes);

/* Whether the kernel has killed for memory, anywhere on the node, since the source was opened. */
bool tree_source_node_has_killed(struct source *source);

/* Says that one of those kills was in this tree. */
void tree_source_claim_kill(struct source *source);
