/* The loop of the live view: ask the daemon, draw, take keys. */
#include <curses.h>
#include <signal.h>
#include <string.h>

#include "cli/base/user.h"
#include "cli/render/job_table.h"
#include "cli/top/view.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum {
    ESCAPE = 27,
    DELETE = 127,
    CONTROL_L = 12,
    FAR = 1 << 20,
    ANSWER_MS = 2000, /* no key is taken while the daemon is asked */
    REST_FACTOR = 4,  /* a slow answer is followed by a longer rest, to spare the daemon */
    MOST_REST_MS = 5000,
};

enum reaction { REACTION_DRAW, REACTION_ASK, REACTION_QUIT };

static volatile sig_atomic_t stop_signal;

static void note_signal(int signal_number)
{
    stop_signal = signal_number;
}

static int clamp(int value, int most)
{
    return (int)max_of(min_of(value, most), 0);
}

static bool fits_filter(const struct record *job, const char *filter)
{
    LIST_EACH (alias, &job->aliases)
        if (strcasestr(alias->text, filter))
            return true;
    return strcasestr(job->job_id, filter) || strcasestr(job->name, filter) ||
           strcasestr(user_text(job->uid).text, filter);
}

static void arrange_rows(struct view *view)
{
    char keys[64];
    snprintf(keys, sizeof keys, "-STATE,%s%s,JOBID", view->falling ? "-" : "", view->sort->name);
    table_sort(&job_table, keys, view->scene.jobs.items, view->scene.jobs.count);
    view->rows.count = 0;
    LIST_EACH (job, &view->scene.jobs) {
        if (!fits_filter(job, view->filter))
            continue;
        if (job->run_id == view->selected_run_id)
            view->cursor = (int)view->rows.count;
        *MUST_ADD(&view->rows) = job;
    }
    int count = (int)view->rows.count, height = view_list_height(view);
    view->cursor = clamp(view->cursor, count - 1);
    view->first_row = (int)max_of(min_of(view->first_row, view->cursor), view->cursor - height + 1);
    view->first_row = clamp(view->first_row, count - height);
}

static int ask_for_job(struct view *view, struct client *client)
{
    struct record job;
    int status = client_get_run(client, view->selected_run_id, &job);
    if (status == EXIT_OK)
        status = client_get_curve(client, &job);
    record_free(status == EXIT_OK ? &view->job : &job);
    if (status == EXIT_OK)
        view->job = job;
    else if (status == EXIT_NO_JOB || view->job.run_id != view->selected_run_id)
        view->page = PAGE_LIST;
    return status == EXIT_NO_JOB ? EXIT_OK : status;
}

static void ask_daemon(struct view *view, struct client *client)
{
    int status = scene_fetch(&view->scene, client, &view->query);
    if (view->page == PAGE_JOB && (status == EXIT_OK || view->job.run_id != view->selected_run_id))
        status = ask_for_job(view, client);
    *view->trouble.text = '\0';
    if (status != EXIT_OK)
        error_set(&view->trouble, status, "Trying again: %s",
                  status == EXIT_NO_DAEMON ? "no answer from the daemon, so these figures are old."
                                           : client->error.text);
    else if (view->page == PAGE_JOB && client->curve_incomplete)
        error_set(&view->trouble, 0, "The curve is incomplete: see 'jobmem doctor'.");
}

static int draw_page(const struct view *view)
{
    erase();
    return view->page == PAGE_JOB ? view_draw_job(&view->job, -view->scroll)
                                  : view_draw_help(view, -view->scroll);
}

static void draw(struct view *view)
{
    arrange_rows(view);
    if (view->page == PAGE_LIST) {
        erase();
        view_draw_header(view);
        view_draw_list(view);
    } else {
        /* A page's height is known only once it is drawn. */
        int scroll = clamp(view->scroll, draw_page(view) - (LINES - FOOTER_ROWS));
        if (scroll != view->scroll) {
            view->scroll = scroll;
            draw_page(view);
        }
    }
    view_draw_footer(view);
    refresh();
}

/* The rows that a key moves by. */
static int motion_of(int key, int page_rows)
{
    switch (key) {
    case KEY_UP:
    case 'k':
        return -1;
    case KEY_DOWN:
    case 'j':
        return 1;
    case KEY_PPAGE:
        return -page_rows;
    case KEY_NPAGE:
    case ' ':
        return page_rows;
    case KEY_HOME:
    case 'g':
        return -FAR;
    case KEY_END:
    case 'G':
        return FAR;
    default:
        return 0;
    }
}

static bool move_cursor(struct view *view, int rows)
{
    if (!view->rows.count)
        return false;
    view->cursor = clamp(view->cursor + rows, (int)view->rows.count - 1);
    view->selected_run_id = view->rows.items[view->cursor]->run_id;
    return true;
}

static enum reaction open_job(struct view *view, int rows_on)
{
    if (!move_cursor(view, rows_on))
        return REACTION_DRAW;
    view->page = PAGE_JOB;
    view->scroll = 0;
    return REACTION_ASK;
}

static void type_filter(struct view *view, int key)
{
    size_t length = strlen(view->filter);
    if (key == '\n' || key == KEY_ENTER || key == ESCAPE) {
        view->typing = false;
        length = key == ESCAPE ? 0 : length;
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        while (length && (view->filter[--length] & 0xc0) == 0x80)
            continue;
    } else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof view->filter) {
        view->filter[length++] = (char)key;
    }
    view->filter[length] = '\0';
}

static void change_order(struct view *view, const struct column *sort, bool falling)
{
    view->sort = sort;
    view->falling = falling;
    view->cursor = 0;
    view->selected_run_id = UNKNOWN;
}

static enum reaction take_list_key(struct view *view, int key)
{
    int rows = motion_of(key, view_list_height(view));
    if (rows) {
        move_cursor(view, rows);
    } else if (key == '\n' || key == KEY_ENTER) {
        return open_job(view, 0);
    } else if (key == '<' || key == KEY_LEFT || key == '>' || key == KEY_RIGHT || key == 's') {
        const struct column *sort = view_next_sort(view, key == '<' || key == KEY_LEFT ? -1 : 1);
        change_order(view, sort, !column_is_text(sort) && !text_equal(sort->name, "TO_LIMIT"));
    } else if (key == 'r') {
        change_order(view, view->sort, !view->falling);
    } else if (key == '/' || key == ESCAPE) {
        view->typing = key == '/';
        *view->filter = '\0';
    } else if (key == 'e') {
        view->query.ended = !view->query.ended;
        return REACTION_ASK;
    }
    return key == 'q' ? REACTION_QUIT : REACTION_DRAW;
}

static enum reaction take_key(struct view *view, int key)
{
    if (key == KEY_F(10))
        return REACTION_QUIT;
    if (key == CONTROL_L) {
        clearok(curscr, true);
    } else if (view->typing) {
        type_filter(view, key);
    } else if (view->page != PAGE_HELP && (key == '?' || key == 'h' || key == KEY_F(1))) {
        view->page = PAGE_HELP;
        view->scroll = 0;
    } else if (view->page == PAGE_LIST) {
        return take_list_key(view, key);
    } else if (view->page == PAGE_JOB && (key == 'n' || key == 'p')) {
        return open_job(view, key == 'n' ? 1 : -1);
    } else if (key == ESCAPE || key == 'q' || key == '\n' || key == KEY_LEFT || key == '?') {
        view->page = PAGE_LIST;
    } else {
        view->scroll = clamp(view->scroll + motion_of(key, LINES - FOOTER_ROWS), FAR);
    }
    return REACTION_DRAW;
}

bool view_run(struct view *view, struct client *client, int64_t delay_ms)
{
    static const int stop_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    if (!screen_open())
        return false;
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    client->timeout_ms = ANSWER_MS;
    client->quiet = true;
    view->selected_run_id = UNKNOWN;
    record_init(&view->job);

    int64_t due_ms = clock_steady_ms() + delay_ms;
    /* A terminal that has hung up is one no longer. */
    for (enum reaction reaction = REACTION_DRAW;
         reaction != REACTION_QUIT && !stop_signal && isatty(STDIN_FILENO);) {
        int64_t now_ms = clock_steady_ms();
        if (reaction == REACTION_ASK || now_ms >= due_ms) {
            ask_daemon(view, client);
            int64_t took_ms = clock_steady_ms() - now_ms;
            due_ms = now_ms + max_of(delay_ms, min_of(took_ms * REST_FACTOR, MOST_REST_MS));
        }
        draw(view);
        timeout((int)max_of(due_ms - clock_steady_ms(), 0));
        int key = getch();
        reaction = key == ERR || key == KEY_RESIZE ? REACTION_DRAW : take_key(view, key);
    }
    screen_close();
    record_free(&view->job);
    list_free(&view->rows);
    if (stop_signal && stop_signal != SIGINT) {
        signal(stop_signal, SIG_DFL);
        raise(stop_signal);
    }
    return true;
}
