/* The executions of a tree of dumps, one at a time. All dumps of a
 * job lie in one folder, so a job is merged, passed on and forgotten before the next is read. */
#pragma once

#include "cli/source/filter.h"
#include "cli/source/shortlist.h"
#include "cli/source/source.h"

/* Visits the executions that the source admits and the filter passes, in no order but that those of
 * one job follow each other. `loose` has dumps from elsewhere, which join their job's folder, and
 * is emptied. `tree` may be NULL. If the visitor feeds a shortlist of the newest, give that as
 * `newest`, and folders that cannot make it are not read. Returns a negative errno if the tree
 * cannot be read. */
int source_stream(struct source *source, const struct dump_tree *tree,
                  const struct job_filter *filter, dump_list *loose, const struct shortlist *newest,
                  execution_visitor *visit, void *context);
