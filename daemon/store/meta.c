/* The table `meta`: a row for each member of struct store_meta, and for each of the store's own
 * marks of how far its history has been cut or thinned. */
#include "daemon/store/database.h"

static const struct field meta_fields[] = {
    TEXT_FIELD(struct store_meta, boot_id),
    NUMBER_FIELD(struct store_meta, alive_steady_ms),
    NUMBER_FIELD(struct store_meta, alive_ms),
    NUMBER_FIELD(struct store_meta, log_sequence),
    NUMBER_FIELD(struct store_meta, unlogged_until_steady_ms),
    NUMBER_FIELD(struct store_meta, last_run_id),
    NUMBER_FIELD(struct store_meta, job_total),
    NUMBER_FIELD(struct store_meta, oom_kill_total),
    NUMBER_FIELD(struct store_meta, oom_limit_kill_total),
    NUMBER_FIELD(struct store_meta, oom_node_kill_total),
    NUMBER_FIELD(struct store_meta, outside_oom_kill_total),
};

void meta_read(struct store *store, struct store_meta *meta)
{
    *meta = STORE_META_EMPTY;
    for (size_t i = 0; i < COUNT_OF(meta_fields); i++) {
        struct shape one = {.fields = &meta_fields[i], .field_count = 1};
        sqlite3_stmt *row =
            database_bind(store, "SELECT value FROM meta WHERE name = ?", "s", one.fields->name);
        while (database_step(store, row))
            if (one.fields->kind != FIELD_NUMBER || known(database_number(row, 0)))
                database_read_fields(row, &one, meta);
    }
}

void meta_write(struct store *store, const struct store_meta *meta)
{
    for (size_t i = 0; i < COUNT_OF(meta_fields); i++) {
        struct shape one = {.fields = &meta_fields[i], .field_count = 1};
        sqlite3_stmt *insert =
            database_bind(store, "INSERT OR REPLACE INTO meta (name, value) VALUES (?, ?)", "s",
                          one.fields->name);
        database_finish(store, database_bind_fields(insert, &one, meta));
    }
}

static const char *const mark_names[] = {
    [MARK_RECORDS_CUT] = "cut_until_ms",
    [MARK_KILLS_CUT] = "kills_cut_until_ms",
    [MARK_NODE_THINNED] = "node_thinned_until_ms",
};

int64_t meta_mark_ms(struct store *store, enum meta_mark mark)
{
    return DATABASE_RUN(store, "SELECT value FROM meta WHERE name = ?", "s", mark_names[mark]);
}

void meta_raise_mark(struct store *store, enum meta_mark mark, int64_t until_ms)
{
    if (until_ms > or_zero(meta_mark_ms(store, mark)))
        DATABASE_RUN(store, "INSERT OR REPLACE INTO meta (name, value) VALUES (?, ?)", "si",
                     mark_names[mark], until_ms);
}
