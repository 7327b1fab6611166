#include "cli/dumps/index.h"

#include <fcntl.h>
#include <string.h>

#include "cli/base/stall.h"
#include "cli/command.h"

static bool read_at(int fd, void *into, size_t bytes, int64_t offset)
{
    stall_note_progress();
    return pread(fd, into, bytes, offset) == (ssize_t)bytes;
}

static bool is_sound(const struct index_table *table, int64_t file_bytes)
{
    return table->slot_count > 0 && table->slot_count <= INDEX_MOST_SLOTS && table->offset > 0 &&
           table->offset <= file_bytes - table->slot_count * (int64_t)sizeof(struct index_slot);
}

struct dump_index dump_index_open(const struct dump_user *user)
{
    struct dump_index index = {.fd = -1};
    AUTO_CLOSE int dir_fd =
        user->folders ? dump_user_open_below(user, dirfd(user->folders), INDEX_DIR, S_IFDIR) : -1;
    AUTO_CLOSE int fd = dir_fd < 0 ? -1 : dump_user_open_below(user, dir_fd, INDEX_FILE, S_IFREG);
    const struct index_header *header = &index.header;
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && read_at(fd, &index.header, sizeof *header, 0) &&
        header->magic == INDEX_MAGIC && header->file_bytes == status.st_size &&
        is_sound(&header->folders, status.st_size) && is_sound(&header->ids, status.st_size))
        index.fd = take_fd(&fd);
    return index;
}

void dump_index_close(struct dump_index *index)
{
    close_fd(&index->fd);
    free(index->folder_slots);
    index->folder_slots = NULL;
}

/* The offset of a card, or 0. `loaded` is the table in memory, or NULL. */
static int64_t look_up(const struct dump_index *index, const struct index_table *table,
                       const struct index_slot *loaded, const char *text, size_t number)
{
    uint64_t hash = index_slot_hash(index_hash(text), number);
    for (uint64_t probe = 0; index->fd >= 0 && probe < INDEX_MOST_PROBES; probe++) {
        uint64_t at = (hash % (uint64_t)table->slot_count + probe) % (uint64_t)table->slot_count;
        struct index_slot slot;
        if (loaded)
            slot = loaded[at];
        else if (!read_at(index->fd, &slot, sizeof slot,
                          table->offset + (int64_t)(at * sizeof slot)))
            return 0;
        if (slot.hash == hash || !slot.hash)
            return slot.hash ? slot.card_offset : 0;
    }
    return 0;
}

static bool read_card(const struct dump_index *index, int64_t offset, struct card *card)
{
    ssize_t got = offset > 0 ? pread(index->fd, card->text, sizeof card->text, offset) : 0;
    return got > 0 && memchr(card->text, '\0', (size_t)got);
}

bool dump_index_card(const struct dump_index *index, const struct dump_user *user,
                     const char *folder, struct card *card)
{
    struct stat status;
    return read_card(index, look_up(index, &index->header.folders, NULL, folder, 0), card) &&
           fstatat(dirfd(user->folders), folder, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           card_is_current(card, folder, changed_ns(&status));
}

bool dump_index_is_complete(const struct dump_index *index, const struct dump_user *user)
{
    struct stat status;
    return index->fd >= 0 && fstat(dirfd(user->folders), &status) == 0 &&
           changed_ns(&status) == index->header.user_changed_ns;
}

bool dump_index_has_folder(struct dump_index *index, const char *folder)
{
    const struct index_table *table = &index->header.folders;
    if (index->fd >= 0 && !index->folder_slots) {
        size_t bytes = (size_t)table->slot_count * sizeof *index->folder_slots;
        index->folder_slots = allocated(malloc(bytes));
        if (!read_at(index->fd, index->folder_slots, bytes, table->offset))
            dump_index_close(index);
    }
    return look_up(index, table, index->folder_slots, folder, 0);
}

bool dump_index_folder_of_id(const struct dump_index *index, const char *id, size_t number,
                             char folder[NAME_MAX + 1])
{
    struct card card;
    if (!read_card(index, look_up(index, &index->header.ids, NULL, id, number), &card))
        return false;
    /* A forged name must not lead out of the user's directory. */
    snprintf(folder, NAME_MAX + 1, "%.*s", (int)strcspn(card.text, "\t"), card.text);
    return *folder && *folder != '.' && !strchr(folder, '/');
}
