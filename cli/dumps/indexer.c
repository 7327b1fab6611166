#include "cli/dumps/indexer.h"

#include <fcntl.h>
#include <string.h>

#include "cli/command.h"
#include "cli/dumps/index.h"
#include "lib/base/text.h"

/* One name for all writers, so that none leaves a file for ever. If two meet, one may put the
 * other's in place too early, and readers ignore it until its header is written, which is last. */
static const char temporary[] = "new";

typedef LIST_OF(struct index_slot) slot_list;

struct indexing {
    const struct dump_user *user;
    FILE *out;
    int64_t begun_ns; /* by the file system's clock */
    slot_list folders, ids;
};

/* A second change within one tick of the file system's clock would leave a ctime as it is. So only
 * a ctime from before `begun_ns` is relied on, and this gives that of the user's directory, which
 * may just have got INDEX_DIR, a moment to become one. */
static int begin(struct indexing *indexing, struct index_header *header)
{
    enum { MOST_TRIES = 5, PAUSE_US = 10000 };
    for (int try = 0; try < MOST_TRIES && !header->user_changed_ns; try++) {
        struct stat file, dir;
        if (try)
            usleep(PAUSE_US);
        if (futimens(fileno(indexing->out), NULL) < 0 || fstat(fileno(indexing->out), &file) < 0 ||
            fstat(dirfd(indexing->user->folders), &dir) < 0)
            return -errno;
        indexing->begun_ns = changed_ns(&file);
        if (changed_ns(&dir) < indexing->begun_ns)
            header->user_changed_ns = changed_ns(&dir);
    }
    return 0;
}

static bool make_card(const struct indexing *indexing, const char *folder, struct card *card)
{
    struct stat status;
    dump_list dumps = {0};
    bool made =
        fstatat(dirfd(indexing->user->folders), folder, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        changed_ns(&status) < indexing->begun_ns &&
        dump_folder_read(indexing->user, folder, &dumps) &&
        card_make(card, folder, changed_ns(&status), &dumps);
    dump_list_free(&dumps);
    return made;
}

static void file_under(slot_list *slots, const char *text, int64_t offset)
{
    *MUST_ADD(slots) = (struct index_slot){index_hash(text), offset};
}

static int write_cards(struct indexing *indexing, struct index_counts *counts)
{
    const struct dump_user *user = indexing->user;
    AUTO_DUMP_INDEX struct dump_index old = dump_index_open(user);
    int64_t offset = sizeof(struct index_header);
    fseeko(indexing->out, offset, SEEK_SET);
    for (const char *folder; (folder = dump_user_next_name(user, user->folders));) {
        struct card card;
        bool is_current = dump_index_card(&old, user, folder, &card);
        counts->folder_count++;
        counts->read_count += !is_current;
        if (!is_current && !make_card(indexing, folder, &card)) {
            snprintf(card.text, sizeof card.text, "%s", folder);
            file_under(&indexing->ids, INDEX_ANY_ID, offset);
        }
        file_under(&indexing->folders, folder, offset);
        /* A folder is found by its own name without an index. */
        struct dump_name id;
        for (const char *cursor = card.text; card_next_id(&cursor, &id);)
            if (!text_equal(id.text, folder))
                file_under(&indexing->ids, id.text, offset);
        if (!fwrite(card.text, strlen(card.text) + 1, 1, indexing->out))
            return -errno;
        offset += (int64_t)strlen(card.text) + 1;
    }
    return -errno;
}

static int compare_hashes(const void *left, const void *right)
{
    const struct index_slot *a = left, *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static int write_table(FILE *out, slot_list *entries, struct index_table *table)
{
    size_t count = 2 * entries->count + 1;
    if (count > INDEX_MOST_SLOTS)
        return -EFBIG;
    *table = (struct index_table){ftello(out), (int64_t)count};
    AUTO_FREE struct index_slot *slots = allocated(calloc(count, sizeof *slots));
    LIST_SORT(entries, compare_hashes);
    uint64_t number = 0;
    LIST_EACH (entry, entries) {
        number = entry > entries->items && entry[-1].hash == entry->hash ? number + 1 : 0;
        uint64_t hash = index_slot_hash(entry->hash, number), at = hash % count;
        for (int probes = 1; slots[at].hash; at = (at + 1) % count)
            if (++probes > INDEX_MOST_PROBES)
                return -EOVERFLOW;
        slots[at] = (struct index_slot){hash, entry->card_offset};
    }
    return fwrite(slots, sizeof *slots, count, out) == count ? 0 : -errno;
}

static int write_index(const struct dump_user *user, FILE *out, struct index_counts *counts)
{
    struct indexing indexing = {.user = user, .out = out};
    struct index_header header = {.magic = INDEX_MAGIC};
    int result = begin(&indexing, &header);
    result = result ?: write_cards(&indexing, counts);
    result = result ?: write_table(out, &indexing.folders, &header.folders);
    result = result ?: write_table(out, &indexing.ids, &header.ids);
    list_free(&indexing.folders);
    list_free(&indexing.ids);
    header.file_bytes = ftello(out);
    /* After a power cut there must be no header without what it describes. */
    if (result == 0 && (fflush(out) != 0 || fsync(fileno(out)) < 0 ||
                        pwrite(fileno(out), &header, sizeof header, 0) < 0))
        return -errno;
    return result;
}

int indexer_update(const struct dump_user *user, struct index_counts *counts)
{
    /* A setgid directory passes on the admins' group. Any other group must not read. */
    int user_fd = dirfd(user->folders);
    struct stat status;
    bool for_admins = fstat(user_fd, &status) == 0 && status.st_mode & S_ISGID;
    if (mkdirat(user_fd, INDEX_DIR, for_admins ? 0750 : 0700) < 0 && errno != EEXIST)
        return -errno;
    AUTO_CLOSE int dir_fd =
        openat(user_fd, INDEX_DIR, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (dir_fd < 0 || fstat(dir_fd, &status) < 0)
        return -errno;
    for_admins = for_admins && status.st_mode & S_ISGID;

    unlinkat(dir_fd, temporary, 0);
    int fd = openat(dir_fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    for_admins ? 0640 : 0600);
    if (fd < 0)
        return -errno;
    FILE *out = allocated(fdopen(fd, "w"));
    int result = write_index(user, out, counts);
    if (fclose(out) != 0 && result == 0)
        result = -errno;
    if (result == 0 && renameat(dir_fd, temporary, dir_fd, INDEX_FILE) < 0)
        result = -errno;
    if (result < 0)
        unlinkat(dir_fd, temporary, 0);
    return result;
}
