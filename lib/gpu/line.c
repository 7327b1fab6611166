#include "lib/gpu/line.h"

#include <string.h>
#include <sys/socket.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"

enum {
    /* A busy driver takes its time. */
    SLACK_MS = 2000,
    /* The first census wakes idle cards, for which a job that wants them has to wait as well. */
    FIRST_CENSUS_MS = 10000,
    FIRST_PAUSE_MS = 1000,
    LONGEST_PAUSE_MS = 5 * 60 * 1000,
};

void gpu_line_init(struct gpu_line *line, const struct gpu_vendor *vendor)
{
    *line = (struct gpu_line){.vendor = vendor,
                              .fd = -1,
                              .asked_ms = UNKNOWN,
                              .resting = true,
                              .source = {.state = GPU_IDLE, .device_count = UNKNOWN}};
    TEXT_SET(line->source.vendor, vendor->name);
}

void gpu_line_free(struct gpu_line *line)
{
    census_free(&line->census);
}

static void set_state(struct gpu_line *line, enum gpu_state state, const char *reason)
{
    line->source.state = state;
    TEXT_SET(line->source.error, reason);
}

static void give_up(struct gpu_line *line, enum gpu_state state, const char *reason, int64_t now_ms)
{
    set_state(line, state, reason);
    census_unlist_all(&line->census);
    line->spent = line->fd >= 0;
    line->asked_ms = UNKNOWN;
    line->pause_ms = min_of(max_of(2 * line->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    line->retry_ms = now_ms + line->pause_ms;
}

bool gpu_line_wants_helper(const struct gpu_line *line, int64_t now_ms)
{
    return line->fd < 0 && now_ms >= line->retry_ms;
}

void gpu_line_open(struct gpu_line *line, int fd_or_error, int64_t now_ms)
{
    /* A fault from before a rest may have been mended since. */
    if (line->resting)
        set_state(line, GPU_IDLE, "");
    line->resting = line->answered = false;
    if (fd_or_error < 0)
        give_up(line, GPU_NO_HELPER, strerror(-fd_or_error), now_ms);
    else
        line->fd = fd_or_error;
}

int64_t gpu_line_patience_ms(int64_t interval_ms)
{
    return 2 * interval_ms + SLACK_MS;
}

void gpu_line_note_delay(struct gpu_line *line, int64_t now_ms)
{
    int64_t allowed_ms = line->answered ? SLACK_MS : FIRST_CENSUS_MS;
    if (!known(line->asked_ms) || now_ms - line->asked_ms <= allowed_ms ||
        line->source.state == GPU_HUNG)
        return;
    line->source.timeout_count++;
    set_state(line, GPU_HUNG, "a call into the driver has not returned");
    census_unlist_all(&line->census);
}

void gpu_line_ask(struct gpu_line *line, int64_t now_ms)
{
    if (line->fd < 0 || line->spent)
        return;
    line->resting = false;
    gpu_line_note_delay(line, now_ms);
    if (known(line->asked_ms))
        return;
    line->asked_ms = now_ms;
    const char *name = line->vendor->name;
    if (send(line->fd, name, strlen(name), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        give_up(line, GPU_NO_HELPER, "it has exited", now_ms);
}

/* A card that has been lost is no longer in the census, but it is still in the node. */
static void keep_missing(struct gpu_census *census, const struct gpu_census *old)
{
    LIST_EACH (device, &old->devices) {
        struct gpu_device *kept =
            census_find(census, device->uuid) ? NULL : census_add_device(census, device->uuid);
        if (!kept)
            continue;
        TEXT_SET(kept->name, device->name);
        kept->total_bytes = device->total_bytes;
        census_unlist(kept);
    }
}

static void take_census(struct gpu_line *line, struct gpu_census *census, int64_t now_ms)
{
    bool failed = *census->error, useless = failed && !census->devices.count;
    if (failed)
        keep_missing(census, &line->census);
    struct gpu_census old = line->census;
    line->census = *census;
    *census = old;
    line->asked_ms = UNKNOWN;
    line->answered = true;
    /* Only a new helper loads the library anew. */
    if (useless) {
        give_up(line, GPU_FAILING, line->census.error, now_ms);
        return;
    }
    line->source.device_count = (int64_t)line->census.devices.count;
    line->pause_ms = 0;
    set_state(line, failed ? GPU_FAILING : GPU_OK, line->census.error);
}

bool gpu_line_receive(struct gpu_line *line, int64_t now_ms)
{
    if (line->fd < 0 || line->spent)
        return false;
    ssize_t length = recv(line->fd, NULL, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    if (length <= 0) {
        if (line->source.state == GPU_HUNG)
            give_up(line, GPU_HUNG, "a call into the driver never returned", now_ms);
        else
            give_up(line, GPU_NO_HELPER, "it has exited", now_ms);
        return true;
    }
    AUTO_FREE char *text = length <= CENSUS_MAX_BYTES ? malloc((size_t)length) : NULL;
    bool whole = text && recv(line->fd, text, (size_t)length, MSG_DONTWAIT) == length;
    AUTO_JSON json_t *json = whole ? json_loadb(text, (size_t)length, 0, NULL) : NULL;
    AUTO_CENSUS struct gpu_census census = {0};
    struct error error;
    if (json && fields_from_json(&census_shape, &census, json, &error) == 0)
        take_census(line, &census, now_ms);
    else
        give_up(line, GPU_FAILING, "the helper's reply makes no sense", now_ms);
    return true;
}

void gpu_line_rest(struct gpu_line *line)
{
    line->resting = true;
    line->retry_ms = line->pause_ms = 0;
    line->spent = line->fd >= 0 && !known(line->asked_ms);
    census_unlist_all(&line->census);
    /* A fault stays on show, since a node is often examined after it has been drained. */
    if (line->source.state == GPU_OK)
        set_state(line, GPU_IDLE, "");
}

bool gpu_line_take_closing(struct gpu_line *line)
{
    bool spent = line->spent;
    if (spent)
        line->fd = -1;
    line->spent = false;
    return spent;
}

bool gpu_line_is_down(const struct gpu_line *line)
{
    return line->fd < 0 || line->source.state == GPU_HUNG ||
           (!line->answered && *line->source.error);
}

void gpu_line_add_to_view(const struct gpu_line *line, struct gpu_view *view)
{
    view->censuses[view->count++] = &line->census;
    view->blind |= *line->source.error != '\0';
    view->waiting |= line->source.state == GPU_IDLE;
}

const struct gpu_source_state *gpu_line_state(const struct gpu_line *line)
{
    return &line->source;
}
