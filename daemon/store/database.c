/* The database's life: its directory, its schema, and what happens when it cannot be used. */
#include "daemon/store/database.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "daemon/log.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"

#define FILE_NAME "jobmem.db"
#define SET_ASIDE_PREFIX FILE_NAME ".corrupt-"

enum { CACHE_KIB = 256, STEPS_PER_CLOCK_READ = 2000, BUSY_MS = 100 };

/* auto_vacuum must come before the first table and before WAL, or it silently stays off.
 * `span` is the number of bits in a run's duration: it bounds how long before a given moment a run
 * that was alive then can have started. */
static const char schema[] =
    "PRAGMA auto_vacuum = INCREMENTAL;"
    "BEGIN;"
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;"
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, scheduler TEXT, job_id TEXT, uid INTEGER,"
    "  start_ms INTEGER NOT NULL, end_ms INTEGER, span INTEGER, kills INTEGER,"
    "  stage INTEGER NOT NULL, resume TEXT, record TEXT NOT NULL);"
    "CREATE INDEX runs_by_start ON runs (start_ms);"
    "CREATE INDEX runs_by_uid ON runs (uid, start_ms);"
    "CREATE INDEX runs_by_span ON runs (span, start_ms, end_ms);"
    "CREATE INDEX runs_by_stage ON runs (stage, end_ms, kills);"
    "CREATE INDEX runs_to_resume ON runs (id) WHERE resume IS NOT NULL;"
    "CREATE TABLE names (name TEXT, run INTEGER, rank INTEGER NOT NULL,"
    "  PRIMARY KEY (name, run)) WITHOUT ROWID;"
    "CREATE INDEX names_by_run ON names (run);"
    "CREATE TABLE points (run INTEGER, " POINT_COLUMNS
    ", PRIMARY KEY (run, time_ms)) WITHOUT ROWID;"
    "CREATE TABLE node_points (time_ms INTEGER PRIMARY KEY, total_bytes, available_bytes,"
    "  swap_total_bytes, swap_free_bytes, cap_bytes);"
    "PRAGMA user_version = 1;"
    "COMMIT;";

static void disconnect(struct store *store)
{
    LIST_EACH (kept, &store->statements)
        sqlite3_finalize(kept->statement);
    list_free(&store->statements);
    sqlite3_close(store->db);
    store->db = NULL;
    store->applied_max_bytes = UNKNOWN;
}

/* Closing would otherwise copy the WAL into the file. */
static void disconnect_untouched(struct store *store)
{
    if (store->db)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    disconnect(store);
}

static int is_past_deadline(void *context)
{
    const struct store *store = context;
    return known(store->deadline_steady_ms) && clock_steady_ms() > store->deadline_steady_ms;
}

/* Returns the format of the file, which is left alone if that is a later one. */
static int64_t connect_database(struct store *store)
{
    int code =
        sqlite3_open_v2(store->path, &store->db,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code != SQLITE_OK) {
        database_fail(store, code, sqlite3_errstr(code));
        return UNKNOWN;
    }
    sqlite3_busy_timeout(store->db, BUSY_MS);
    sqlite3_progress_handler(store->db, STEPS_PER_CLOCK_READ, is_past_deadline, store);
    int64_t format = DATABASE_RUN(store, "PRAGMA user_version", "");
    if (format > STORE_FORMAT) {
        database_fail(store, SQLITE_CANTOPEN, "the database has a later format");
        return format;
    }
    code = format == 0 ? sqlite3_exec(store->db, schema, NULL, NULL, NULL) : SQLITE_OK;
    if (code != SQLITE_OK)
        database_fail(store, code, sqlite3_errmsg(store->db));
    DATABASE_RUN(store, "PRAGMA journal_mode = WAL", "");
    DATABASE_RUN(store, "PRAGMA synchronous = NORMAL", "");
    DATABASE_RUN(store, "PRAGMA temp_store = MEMORY", "");
    database_pragma(store, "cache_size", -CACHE_KIB);
    store->page_bytes = DATABASE_RUN(store, "PRAGMA page_size", "");
    return format;
}

static int64_t count_set_aside(const struct store *store)
{
    AUTO_CLOSEDIR DIR *dir = file_open_dir(store->dir_fd, ".");
    int64_t count = 0;
    for (struct dirent *entry; dir && (entry = readdir(dir));)
        count += known(text_number(text_after(entry->d_name, SET_ASIDE_PREFIX)));
    return count;
}

static void set_aside(struct store *store)
{
    static const char *const suffixes[] = {"-wal", "-shm", ""};
    char from[64], to[64];
    int64_t stamp = clock_wall_ms();
    do
        snprintf(to, sizeof to, SET_ASIDE_PREFIX "%lld", (long long)++stamp);
    while (faccessat(store->dir_fd, to, F_OK, 0) == 0);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        snprintf(from, sizeof from, FILE_NAME "%s", suffixes[i]);
        snprintf(to, sizeof to, SET_ASIDE_PREFIX "%lld%s", (long long)stamp, suffixes[i]);
        if (renameat(store->dir_fd, from, store->dir_fd, to) < 0 && errno != ENOENT)
            return;
    }
    store->health.set_aside_count++;
    log_print(LOG_ERR, "%s is corrupt (%s): it is set aside as %s, and the history starts anew",
              store->path, store->reason.text, to);
}

int database_end(struct store *store)
{
    int failure = store->failure;
    store->deadline_steady_ms = UNKNOWN;
    if (!failure)
        return 0;
    if (store->db && !sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    if (failure == SQLITE_INTERRUPT)
        return -ETIMEDOUT;
    if (failure == SQLITE_CORRUPT || failure == SQLITE_NOTADB) {
        disconnect_untouched(store);
        set_aside(store);
    } else if (failure == SQLITE_READONLY || failure == SQLITE_CANTOPEN || store->page_bytes <= 0) {
        /* Opened for reading only, or not at all: a new connection may fare better. */
        disconnect_untouched(store);
    }
    return failure == SQLITE_FULL || failure == SQLITE_IOERR ? -ENOSPC : -EIO;
}

/* The second try follows a corrupt file's being set aside. */
static int64_t reconnect(struct store *store)
{
    int64_t format = UNKNOWN;
    for (int try = 0; try < 2 && !store->db; try++) {
        store->failure = SQLITE_OK;
        store->page_bytes = 0;
        format = connect_database(store);
        int failure = store->failure;
        database_end(store);
        if (failure != SQLITE_CORRUPT && failure != SQLITE_NOTADB)
            break;
    }
    return format;
}

bool database_begin(struct store *store, int64_t timeout_ms)
{
    store->failure = SQLITE_OK;
    reconnect(store);
    store->deadline_steady_ms =
        known(timeout_ms) && store->db ? clock_steady_ms() + timeout_ms : UNKNOWN;
    return store->db;
}

static bool is_network_file_system(const struct statfs *system)
{
    /* NFS, CIFS, SMB2, Ceph, Lustre, GPFS and BeeGFS. WAL needs memory shared through the file. */
    static const uint32_t kinds[] = {NFS_SUPER_MAGIC, 0xff534d42, 0xfe534d42, 0x00c36400,
                                     0x0bd00bd0,      0x47504653, 0x19830326};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)system->f_type == kinds[i])
            return true;
    return false;
}

static int claim_directory(struct store *store, const char *directory, struct error *error)
{
    struct statfs system;
    if (mkdir(directory, 0700) == 0 || errno == EEXIST || errno == EROFS)
        store->dir_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->dir_fd < 0 || fstatfs(store->dir_fd, &system) < 0)
        return error_set(error, -errno, "state directory %s: %s", directory, strerror(errno));
    if (is_network_file_system(&system))
        return error_set(error, -EREMOTE,
                         "%s is on NFS or another network file system, where SQLite is not safe: "
                         "set state_dir to a local disk or a tmpfs",
                         directory);
    if (flock(store->dir_fd, LOCK_EX | LOCK_NB) < 0)
        return error_set(error, -EBUSY, "%s is in use by another jobmemd", directory);
    store->health.on_tmpfs = system.f_type == TMPFS_MAGIC || (uint32_t)system.f_type == RAMFS_MAGIC;
    store->health.set_aside_count = count_set_aside(store);
    return 0;
}

int store_open(struct store **store, const char *directory, struct error *error)
{
    struct store *opened = malloc(sizeof *opened);
    if (!opened)
        return error_set(error, -ENOMEM, "out of memory");
    *opened = (struct store){.dir_fd = -1,
                             .deadline_steady_ms = UNKNOWN,
                             .applied_max_bytes = UNKNOWN,
                             .health.max_bytes = UNKNOWN,
                             .health.has_chores = true};
    snprintf(opened->path, sizeof opened->path, "%s/" FILE_NAME, directory);
    int result = claim_directory(opened, directory, error);
    int64_t format = result == 0 ? reconnect(opened) : UNKNOWN;
    if (format > STORE_FORMAT)
        result = error_set(error, -EPROTONOSUPPORT,
                           "%s has format %lld, from a newer jobmem; this one reads up to %d and "
                           "leaves it untouched",
                           opened->path, (long long)format, STORE_FORMAT);
    if (result < 0) {
        store_close(opened);
        return result;
    }
    *store = opened;
    return 0;
}

void store_close(struct store *store)
{
    disconnect(store);
    close_fd(&store->dir_fd);
    free(store);
}

struct store_health store_health(struct store *store)
{
    static const char *const files[] = {FILE_NAME, FILE_NAME "-wal", FILE_NAME "-shm",
                                        RESERVE_NAME};
    store->health.bytes = 0;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct stat status;
        if (fstatat(store->dir_fd, files[i], &status, 0) == 0)
            store->health.bytes += status.st_size;
    }
    return store->health;
}
