#include "lib/model/members.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/record/warning.h"

void members_free(struct members *members)
{
    list_free(&members->list);
    list_free(&members->former);
    *members = (struct members){0};
}

const struct member *members_find(const struct members *members, int64_t pid)
{
    if (!members->list.count || pid > INT32_MAX)
        return NULL;
    struct source_process key = {.pid = (int32_t)pid};
    return bsearch(&key, members->list.items, members->list.count, sizeof(struct member),
                   compare_leading_pids);
}

bool members_sweeping(const struct members *members)
{
    return members->cursor < members->list.count;
}

static bool has_schedulers_uid(const struct members *members, const struct member *member)
{
    return members->scheduler_uid > 0 && member->status.uid == members->scheduler_uid;
}

static bool is_schedulers(const struct members *members, const struct member *member)
{
    return has_schedulers_uid(members, member) || member->is_wrapper;
}

static bool is_wrapper(const struct members *members, const struct member *member,
                       const char *wrapper)
{
    if (!wrapper || !text_equal(member->status.command, wrapper) ||
        has_schedulers_uid(members, member))
        return false;
    const struct member *parent = members_find(members, member->status.parent_pid);
    return parent && has_schedulers_uid(members, parent) &&
           text_equal(parent->status.command, wrapper);
}

/* The kernel log may know a victim only by its pid, and tells of it after it has left. */
static void remember_leaver(struct members *members, const struct member *member, int64_t now_ms)
{
    enum { MAX_FORMER_MEMBERS = 128 };
    if (members->former.count == MAX_FORMER_MEMBERS)
        LIST_REMOVE(&members->former, 0);
    struct former_member *former = LIST_ADD(&members->former);
    if (former)
        *former = (struct former_member){member->place, now_ms};
}

void members_clear(struct members *members, int64_t now_ms)
{
    LIST_EACH (member, &members->list)
        remember_leaver(members, member, now_ms);
    list_free(&members->list);
    members->cursor = 0;
}

const struct source_process *members_place(const struct members *members, int64_t pid,
                                           int64_t since_ms)
{
    const struct member *member = members_find(members, pid);
    if (member)
        return &member->place;
    LIST_EACH (former, &members->former)
        if (former->place.pid == pid && former->left_ms >= since_ms)
            return &former->place;
    return NULL;
}

void members_shift(struct members *members, int64_t shift_ms)
{
    LIST_EACH (former, &members->former)
        former->left_ms += shift_ms;
}

int members_list(struct members *members, struct source *source, int64_t now_ms)
{
    source_process_list places = {0};
    int result = source->list_processes(source, &places);
    struct member *items =
        result == 0 ? calloc(places.count ? places.count : 1, sizeof *items) : NULL;
    if (!items) {
        list_free(&places);
        return result < 0 ? result : -ENOMEM;
    }
    LIST_SORT(&places, compare_leading_pids);

    /* A process that is listed again keeps its status, and the sweep resumes at the same pid. */
    int32_t next_pid =
        members_sweeping(members) ? members->list.items[members->cursor].place.pid : 0;
    size_t count = 0, cursor = 0;
    LIST_EACH (place, &places) {
        /* A process that moved while the directories were read is listed twice. */
        if (count && items[count - 1].place.pid == place->pid)
            continue;
        const struct member *old = members_find(members, place->pid);
        if (old)
            items[count] = *old;
        items[count].place = *place;
        items[count++].place.scheduler_only |= old && is_schedulers(members, old);
        cursor += place->pid < next_pid;
    }
    LIST_EACH (old, &members->list)
        if (!bsearch(old, items, count, sizeof *items, compare_leading_pids))
            remember_leaver(members, old, now_ms);
    list_free(&places);
    list_free(&members->list);
    members->list.items = items;
    members->list.count = members->list.capacity = count;
    members->cursor = cursor;
    if (!cursor)
        members->hidden_count = 0;
    return 0;
}

bool members_skip(struct members *members)
{
    LIST_EACH (member, &members->list)
        if (!member->read)
            return false;
    members->fresh_from = members->cursor = members->list.count;
    return true;
}

bool member_mark_restarted(int64_t bytes, int64_t before_bytes)
{
    /* The mark wavers a little in one program, as the kernel derives it from counters that lag. */
    enum { WAVER_BYTES = MIB };
    return bytes < before_bytes - WAVER_BYTES;
}

void members_read(struct members *members, struct source *source, member_visitor *visit,
                  void *context)
{
    members->fresh_from = members->cursor;
    for (size_t done = 0; done < MEMBERS_PER_LOOK && members_sweeping(members); done++) {
        struct member *member = &members->list.items[members->cursor++];
        struct process_status now, before = member->status;
        /* The scheduler's process may have become the user's since it was last read. */
        member->place.scheduler_only &= !is_schedulers(members, member);
        member->read = source->read_process(source, member->place.pid, &now) == 0;
        member->status = member->read ? now : (struct process_status){0};
        member->is_wrapper = is_wrapper(members, member, source->wrapper);
        if (!member->read) {
            members->hidden_count++;
            continue;
        }
        member->place.scheduler_only |= is_schedulers(members, member);
        if (member_mark_restarted(now.peak_rss_bytes, before.peak_rss_bytes))
            before = (struct process_status){0};
        visit(context, member, &before);
    }
}

int64_t members_rss_bytes(const struct members *members)
{
    int64_t bytes = 0;
    bool any = !members->list.count;
    LIST_EACH (member, &members->list) {
        bytes = min_of(bytes + or_zero(member->status.rss_bytes), NUMBER_MAX);
        any |= member->read;
    }
    return any ? bytes : UNKNOWN;
}

bool member_is_users(const struct member *member)
{
    return member->read && member->status.uid != 0 && !member->place.scheduler_only;
}

bool member_is_waiter(const struct member *member)
{
    return text_equal(member->status.command, WAITER_COMMAND);
}

bool member_is_work(const struct member *member, bool roots_job)
{
    if (member_is_waiter(member))
        return false;
    return member_is_users(member) || (roots_job && member->read && !member->place.scheduler_only);
}

const struct member *members_leader(const struct members *members)
{
    LIST_EACH (member, &members->list) {
        if (!member_is_users(member))
            continue;
        /* Climb past root too: sudo can stand between the user and another account. The climb is
         * bounded, because parents that were read at different times can form a loop. */
        const struct member *leader = member, *above = member;
        for (size_t steps = 0; above && steps < members->list.count; steps++) {
            if (member_is_users(above))
                leader = above;
            above = members_find(members, above->status.parent_pid);
        }
        return leader;
    }
    return NULL;
}
