#include "cli/report/group_table.h"

#include <string.h>

static void fill_usage(struct usage usage, struct cell *cell)
{
    if (usage.known)
        cell->number = decimal_of(usage.gib_hours);
}

static void fill_requested(const void *row, struct cell *cell)
{
    fill_usage(((const struct group *)row)->requested, cell);
}

static void fill_unused(const void *row, struct cell *cell)
{
    fill_usage(((const struct group *)row)->unused, cell);
}

static void fill_proven(const void *row, struct cell *cell)
{
    fill_usage(((const struct group *)row)->proven, cell);
}

#define MEMBER(member, heading, kind, text)                                                        \
    COLUMN_OF(struct group, member, heading, kind), .help = (text)
#define FOUND(finding, json_key, heading, text)                                                    \
    .name = (heading), .key = (json_key), .kind = COLUMN_NUMBER,                                   \
    .offset = offsetof(struct group, found[finding].job_count), .help = (text)
#define HOURS(function, json_key, heading, text)                                                   \
    .name = (heading), .key = (json_key), .kind = COLUMN_DECIMAL, .fill = (function), .help = (text)

static const struct column columns[] = {
    {MEMBER(key, "KEY", COLUMN_LONG_TEXT, "the group, under the heading USER, ACCOUNT, ...")},
    {MEMBER(job_count, "JOBS", COLUMN_NUMBER, "its jobs; one on many nodes counts once")},
    {MEMBER(oom_job_count, "KILLED", COLUMN_NUMBER, "jobs that lost a process for lack of memory")},
    {FOUND(FOUND_LIMIT_KILL, "oom_limit_job_count", "AT_LIMIT", "of those, at a limit")},
    {FOUND(FOUND_NODE_KILL, "oom_node_job_count", "NODE_FULL", "of those, as the node ran out")},
    {FOUND(FOUND_STARVED, "starved_job_count", "STARVED",
           "jobs held up by their limit, not killed")},
    {FOUND(FOUND_OVER_REQUEST, "over_request_job_count", "OVER",
           "other jobs that needed more than they asked for")},
    {FOUND(FOUND_OVERSIZED, "oversized_job_count", "OVERSIZED",
           "jobs proven to have asked for far too much")},
    {FOUND(FOUND_UNPROVEN, "unproven_job_count", "UNPROVEN",
           "jobs whose peak is as low, but no proof")},
    {MEMBER(partial_job_count, "PARTIAL", COLUMN_NUMBER,
            "jobs that the hours lack, wholly or in part")},
    {HOURS(fill_requested, "requested_gib_hours", "ASKED_GIBH",
           "request times run time, in GiB-hours")},
    {HOURS(fill_unused, "unused_gib_hours", "UNUSED_GIBH",
           "the same for request less peak; 0 if killed or starved")},
    {HOURS(fill_proven, "proven_unused_gib_hours", "PROVEN_GIBH",
           "the part of that which OVERSIZED jobs had no use for")},
};

const struct table *group_table(enum group_key by)
{
    static const char *const headings[GROUP_KEY_COUNT] = {
        [BY_USER] = "USER", [BY_ACCOUNT] = "ACCOUNT", [BY_PARTITION] = "PARTITION",
        [BY_NAME] = "NAME", [BY_HOST] = "HOST",       [BY_DAY] = "DAY",
    };
    static struct column named[COUNT_OF(columns)];
    static struct table table = {TABLE_OF(struct group, named)};
    memcpy(named, columns, sizeof named);
    named[0].name = headings[by];
    table.default_columns = by == BY_HOST
                                ? "KEY,JOBS,KILLED,NODE_FULL,ASKED_GIBH,UNUSED_GIBH,PROVEN_GIBH"
                                : "KEY,JOBS,KILLED,STARVED,ASKED_GIBH,UNUSED_GIBH,PROVEN_GIBH";
    return &table;
}

const char *group_table_order(enum group_key by)
{
    return by == BY_DAY    ? "KEY"
           : by == BY_HOST ? "-NODE_FULL,-KILLED,KEY"
                           : "-UNUSED_GIBH,-KILLED,KEY";
}

void group_table_print_help(void)
{
    table_print_help(&(struct table){TABLE_OF(struct group, columns)});
}
