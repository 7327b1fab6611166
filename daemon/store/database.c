/* The database's life: its directory, its connection, and what happens when it cannot be used. */
#include "daemon/store/database.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "daemon/log.h"
#include "daemon/store/schema.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/kernel/file.h"
#include "lib/record/record_json.h"

#define FILE_NAME "jobmem.db"
#define SET_ASIDE_PREFIX FILE_NAME ".corrupt-"

enum { CACHE_KIB = 128, STEPS_PER_CLOCK_READ = 2000, BUSY_MS = 100 };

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

static int64_t inode_of(const struct store *store, const char *suffix)
{
    char path[PATH_MAX + 8];
    struct stat status;
    snprintf(path, sizeof path, "%s%s", store->path, suffix);
    return stat(path, &status) == 0 ? (int64_t)(status.st_ino & INT64_MAX) : UNKNOWN;
}

static void note_replaced(struct store *store)
{
    store->file_inode = UNKNOWN;
    store->health.replaced_count++;
    store->health.anew_count++;
    log_print(LOG_ERR,
              "%s was deleted or replaced: what it held is lost, and the history starts anew",
              store->path);
}

/* SQLite would go on writing to a file that no longer has a name, and all would seem well until the
 * next restart. */
static void check_files(struct store *store)
{
    if (known(store->file_inode) && inode_of(store, "") != store->file_inode) {
        /* The old WAL would corrupt a database that has been put in the file's place. */
        bool own_wal = store->db && inode_of(store, "-wal") == store->wal_inode;
        disconnect_untouched(store);
        if (own_wal) {
            unlinkat(store->dir_fd, FILE_NAME "-wal", 0);
            unlinkat(store->dir_fd, FILE_NAME "-shm", 0);
        }
        close_fd(&store->dir_fd); /* the directory may have gone with it */
        note_replaced(store);
    } else if (store->db && inode_of(store, "-wal") != store->wal_inode) {
        disconnect(store); /* this saves the deleted WAL's pages to the file */
    }
}

static int64_t count_set_aside(const struct store *store)
{
    AUTO_CLOSEDIR DIR *dir = file_open_dir(store->dir_fd, ".");
    int64_t count = 0;
    for (struct dirent *entry; dir && (entry = readdir(dir));)
        count += known(text_number(text_after(entry->d_name, SET_ASIDE_PREFIX)));
    return count;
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

static int claim_directory(struct store *store, struct error *error)
{
    const char *directory = store->directory;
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
    store->reserve_for_bytes = 0;
    return 0;
}

/* Returns the format of the file, which is left alone if that is a later one. */
static int64_t connect_database(struct store *store)
{
    struct error error;
    if (store->dir_fd < 0 && claim_directory(store, &error) < 0) {
        close_fd(&store->dir_fd);
        database_fail(store, SQLITE_CANTOPEN, error.text);
        return UNKNOWN;
    }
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
    if (!known(format))
        database_fail(store, SQLITE_NOTADB, "it has no valid format");
    if (format == 0 && known(store->file_inode))
        note_replaced(store);
    if (!store->failure)
        database_check(store, schema_migrate(store->db, schema_steps, format, STORE_FORMAT));
    DATABASE_RUN(store, "PRAGMA journal_mode = WAL", "");
    DATABASE_RUN(store, "PRAGMA synchronous = NORMAL", "");
    DATABASE_RUN(store, "PRAGMA temp_store = MEMORY", "");
    database_pragma(store, "cache_size", -CACHE_KIB);
    if (!store->failure)
        database_check(store, schema_add_columns(store->db, "points", &point_shape));
    if (!store->failure)
        database_check(store, schema_add_columns(store->db, "node_points", &node_point_shape));
    store->page_bytes = DATABASE_RUN(store, "PRAGMA page_size", "");
    if (!store->failure) {
        store->file_inode = inode_of(store, "");
        store->wal_inode = inode_of(store, "-wal");
    }
    return format;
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
    store->file_inode = UNKNOWN;
    store->health.set_aside_count++;
    store->health.anew_count++;
    log_print(LOG_ERR, "%s is corrupt (%s): it is set aside as %s, and the history starts anew",
              store->path, store->reason.text, to);
}

int database_end(struct store *store)
{
    int failure = store->failure;
    store->deadline_steady_ms = UNKNOWN;
    if (!failure)
        return 0;
    int result = failure == SQLITE_FULL || failure == SQLITE_IOERR ? -ENOSPC : -EIO;
    if (!store->db)
        return result;
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    if (failure == SQLITE_INTERRUPT)
        return -ETIMEDOUT;
    if (failure == SQLITE_CORRUPT || failure == SQLITE_NOTADB) {
        disconnect_untouched(store);
        set_aside(store);
    } else if (failure == SQLITE_READONLY || failure == SQLITE_ERROR || store->page_bytes <= 0) {
        /* Opened for reading only, not at all, or with a table missing: a new connection may fare
         * better. */
        disconnect_untouched(store);
    }
    return result;
}

void database_set_health(struct store *store, bool after_write)
{
    struct store_health *health = &store->health;
    int failure = store->failure;
    if (failure == SQLITE_INTERRUPT || (health->write_failed && !after_write))
        return;
    health->state = !failure                 ? STORE_OK
                    : failure == SQLITE_BUSY ? STORE_LOCKED
                    : failure == SQLITE_FULL ? STORE_FULL
                                             : STORE_FAILING;
    health->error = failure ? store->reason : (struct error){""};
    health->write_failed = failure && after_write;
}

/* The second try follows a corrupt file's being set aside, or the reserve's being given up. */
static int64_t reconnect(struct store *store)
{
    int64_t format = UNKNOWN;
    for (int try = 0; try < 2 && !store->db; try++) {
        store->failure = SQLITE_OK;
        store->page_bytes = 0;
        format = connect_database(store);
        int failure = store->failure;
        /* Even opening takes some room. */
        if (database_end(store) == -ENOSPC && unlinkat(store->dir_fd, RESERVE_NAME, 0) == 0)
            store->reserve_for_bytes = 0;
        else if (failure != SQLITE_CORRUPT && failure != SQLITE_NOTADB)
            break;
    }
    return format;
}

void database_begin(struct store *store, int64_t timeout_ms)
{
    store->failure = SQLITE_OK;
    check_files(store);
    reconnect(store);
    store->deadline_steady_ms =
        known(timeout_ms) && store->db ? clock_steady_ms() + timeout_ms : UNKNOWN;
}

int store_open(struct store **store, const char *directory, struct error *error)
{
    struct store *opened = malloc(sizeof *opened);
    if (!opened)
        return error_set(error, -ENOMEM, "out of memory");
    *opened = (struct store){.dir_fd = -1,
                             .file_inode = UNKNOWN,
                             .deadline_steady_ms = UNKNOWN,
                             .applied_max_bytes = UNKNOWN,
                             .health.max_bytes = UNKNOWN,
                             .health.cut_until_ms = UNKNOWN,
                             .health.has_chores = true};
    snprintf(opened->path, sizeof opened->path, "%s/" FILE_NAME, directory);
    snprintf(opened->directory, sizeof opened->directory, "%s", directory);
    int result = claim_directory(opened, error);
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
    database_set_health(opened, false);
    *store = opened;
    return 0;
}

void store_close(struct store *store)
{
    disconnect(store);
    close_fd(&store->dir_fd);
    list_free(&store->damaged_ids);
    free(store);
}

struct store_health store_health(struct store *store)
{
    static const char *const files[] = {FILE_NAME, FILE_NAME "-wal", FILE_NAME "-shm",
                                        RESERVE_NAME};
    store->health.damaged_count = (int64_t)store->damaged_ids.count;
    store->health.bytes = 0;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct stat status;
        if (fstatat(store->dir_fd, files[i], &status, 0) == 0)
            store->health.bytes += status.st_size;
    }
    return store->health;
}
