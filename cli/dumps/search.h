/* The folders of one user that may hold what is looked for. Each is given once. */
#pragma once

#include "cli/dumps/card.h"

/* No job in the folder started after `last_start_ms`. */
typedef void folder_visitor(const struct dump_user *user, const char *folder, int64_t last_start_ms,
                            void *context);

/* Looks at every folder, and so misses nothing whatever has become of the index. Without
 * `needs_starts`, last_start_ms may be NUMBER_MAX. */
void dump_search(const struct dump_user *user, const struct dump_query *query, bool needs_starts,
                 folder_visitor *visit, void *context);

/* For an id, alias or array's id, without looking at the folders that the index knows. It misses a
 * job only if that has since been put into an older job's folder, as when an id comes round again.
 * True if an index was relied on: dump_search() may then find more. */
bool dump_search_quickly(const struct dump_user *user, const char *id, folder_visitor *visit,
                         void *context);

/* Whether some dump lies in the tree as the epilog would have put it. */
bool dump_search_finds_layout(const struct dump_tree *tree);
