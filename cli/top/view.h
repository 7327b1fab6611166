/* The live view. live.c changes this state; the other files draw it. */
#pragma once

#include "cli/render/table.h"
#include "cli/top/scene.h"
#include "cli/top/screen.h"

enum { HEADER_ROWS = 3, FOOTER_ROWS = 1 };

enum view_page { PAGE_LIST, PAGE_JOB, PAGE_HELP };

struct view {
    struct scene_query query;
    struct scene scene;
    struct error trouble; /* why what is shown is stale or incomplete; else empty */
    enum view_page page;

    const struct column *sort;
    bool falling;
    char filter[64];
    bool typing; /* the filter */

    LIST_OF(const struct record *) rows; /* the jobs that pass the filter, in order */
    int cursor, first_row;
    int64_t selected_run_id; /* the cursor stays with this job; UNKNOWN keeps it at the top */

    struct record job; /* of PAGE_JOB, with its curve */
    int scroll;        /* of PAGE_JOB and PAGE_HELP */
};

/* Runs until the user leaves. `view` needs its query, first scene and sort. Returns false at
 * once if the terminal cannot show it. */
bool view_run(struct view *view, struct client *client, int64_t delay_ms);

void view_draw_header(const struct view *view);
void view_draw_footer(const struct view *view);

/* Whether a job in view has used a GPU. Otherwise the list has no column for one. */
bool view_has_gpus(const struct view *view);

/* The rows of the list that fit on the screen. */
int view_list_height(const struct view *view);
void view_draw_list(const struct view *view);

/* The next column on the screen that can be sorted by; `step` is 1 or -1. */
const struct column *view_next_sort(const struct view *view, int step);

/* These two draw from row `top`, which is negative once scrolled, and return their height. */
int view_draw_job(const struct record *job, int top);
int view_draw_help(const struct view *view, int top);

/* Needed, then cache, then what else is in use, in exactly `width` columns. */
int view_draw_bar(int row, int column, int width, enum paint needed_paint, int64_t needed_bytes,
                  int64_t cache_bytes, int64_t rest_bytes, int64_t whole_bytes);
