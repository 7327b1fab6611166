#include "daemon/store/store.h"
#include "tests/unit/test.h"

#define EPOCH_MS INT64_C(1700000000000)

static struct store *store;
static struct store_batch batch;

static void commit(int64_t now_ms, int64_t max_size_bytes)
{
    struct error error;
    ck_assert_msg(store || store_open(&store, test_dir(), &error) == 0, "%s", error.text);
    do {
        batch.now_ms = now_ms;
        batch.retention_ms = 30 * DAY_MS;
        batch.max_size_bytes = max_size_bytes;
        ck_assert_int_eq(store_write(store, &batch), STORE_WROTE_ALL);
        store_batch_free(&batch);
    } while (store_health(store).has_chores);
}

static struct node_spans read_spans(const struct node_window *window)
{
    struct node_spans all = {0};
    while ((int64_t)all.spans.count < window->span_count) {
        struct store_found found = {0};
        ck_assert_int_eq(
            store_read_node_spans(store, window, (int64_t)all.spans.count, UNKNOWN, &found), 0);
        fold_finish(&found.fold);
        LIST_EACH (span, &found.fold.result.spans)
            *LIST_ADD(&all.spans) = *span;
        all.thinned_until_ms = found.fold.result.thinned_until_ms;
        store_found_free(&found);
    }
    return all;
}

TEST(thinning_loses_no_dip_and_neither_makes_nor_hides_a_gap)
{
    uint64_t seed = 9;
    int64_t start_ms = EPOCH_MS - EPOCH_MS % NODE_THINNED_MS, end_ms = start_ms + 12 * HOUR_MS;
    for (int64_t time_ms = start_ms; time_ms < end_ms; time_ms += SECOND_MS) {
        bool gap = test_random(&seed, 0, 2000) == 0;
        int64_t total_bytes = gap ? UNKNOWN : 64 * GIB;
        *LIST_ADD(&batch.node_points) = (struct node_point){
            time_ms, total_bytes, gap ? UNKNOWN : test_random(&seed, 0, 64 * GIB), GIB, GIB, GIB,
            0};
        time_ms += test_random(&seed, 0, 3000) ? 0 : test_random(&seed, 5, 15) * MINUTE_MS / 2;
        time_ms += test_random(&seed, 0, 9000) ? 0 : 15 * MINUTE_MS;
    }
    struct node_window window = {start_ms, end_ms, 12 * HOUR_MS / NODE_THINNED_MS};
    commit(end_ms, UNKNOWN);
    struct node_spans before = read_spans(&window);
    commit(end_ms, MIB);
    struct node_spans after = read_spans(&window);
    ck_assert(!known(before.thinned_until_ms) && after.thinned_until_ms > start_ms + HOUR_MS);
    for (size_t i = 0; i < before.spans.count; i++) {
        ck_assert_int_eq(after.spans.items[i].available_bytes,
                         before.spans.items[i].available_bytes);
        ck_assert_int_eq(after.spans.items[i].time_ms, before.spans.items[i].time_ms);
        ck_assert_int_eq(after.spans.items[i].unobserved_ms, before.spans.items[i].unobserved_ms);
    }

    /* A thinned point no longer tells of the moments after it. */
    struct store_found found = {0};
    ck_assert_int_eq(store_read_moment(store, start_ms + MINUTE_MS, &found), 0);
    ck_assert(!known(found.node.time_ms));
    list_free(&before.spans);
    list_free(&after.spans);
}

static void add_kill(int64_t time_ms, enum kill_cause cause)
{
    struct node_kill *kill = LIST_ADD(&batch.node_news.kills);
    fields_init(&node_kill_shape, kill);
    kill->time_ms = time_ms;
    kill->place = VICTIM_OUTSIDE;
    kill->cause = cause;
}

static const struct node_events *read_events(void)
{
    static struct store_found found;
    store_found_free(&found);
    struct node_window window = {EPOCH_MS, EPOCH_MS + DAY_MS, 1};
    ck_assert_int_eq(
        store_read_node_events(store, &window, (struct node_tally_view){UNKNOWN, true}, &found), 0);
    return &found.tally.result;
}

TEST(a_flood_of_kills_is_cut_says_so_and_hides_no_kill_for_the_node)
{
    add_kill(EPOCH_MS, CAUSE_NODE);
    LIST_ADD(&batch.node_news.shortages)->time_ms = EPOCH_MS;
    commit(EPOCH_MS, UNKNOWN);
    ck_assert(!known(read_events()->incomplete_until_ms));
    for (int i = 1; i <= 2500; i++)
        add_kill(EPOCH_MS + i, CAUSE_LIMIT);
    commit(EPOCH_MS, UNKNOWN);
    const struct node_events *events = read_events();
    ck_assert_int_eq(events->outside_kill_count, 2001);
    ck_assert_int_eq(events->incomplete_until_ms, EPOCH_MS + 500);
    ck_assert_uint_eq(events->oom_kills.count, NODE_MAX_KILLS);
    ck_assert(events->oom_kills.items->cause == CAUSE_NODE && events->shortage_count == 1);

    commit(EPOCH_MS + 31 * DAY_MS, UNKNOWN);
    events = read_events();
    ck_assert(!events->outside_kill_count && !events->shortage_count);
    ck_assert(known(events->incomplete_until_ms));
}
