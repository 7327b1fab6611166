#include "lib/kernel/status_cache.h"

#include "lib/base/cleanup.h"
#include "lib/kernel/file.h"
#include "lib/kernel/page.h"

/* Any job may keep this many. */
enum { FEW_FILES = 8 };

static struct kept_status *find(struct status_cache *cache, int64_t pid)
{
    for (size_t tried = 0; tried < cache->kept.count; tried++) {
        struct kept_status *kept = &cache->kept.items[cache->next++ % cache->kept.count];
        if (kept->pid == pid)
            return kept;
    }
    return NULL;
}

int status_cache_read(struct status_cache *cache, int proc_fd, int keep_below_fd, int64_t pid,
                      struct process_status *status)
{
    struct kept_status *kept = find(cache, pid);
    if (kept) {
        kept->used = true;
        if (proc_reread_status(kept->fd, pid, status) == 0)
            return 0;
        /* The pid may be another process's by now. */
        close(kept->fd);
        LIST_REMOVE(&cache->kept, (size_t)(kept - cache->kept.items));
    }
    AUTO_CLOSE int fd = proc_open_status(proc_fd, pid);
    int result = fd < 0 ? fd : proc_reread_status(fd, pid, status);
    bool has_room =
        fd < keep_below_fd && (cache->kept.count < FEW_FILES || fd < pages_in(FILE_FEW_BYTES));
    if (result == 0 && has_room && (kept = LIST_ADD(&cache->kept)))
        *kept = (struct kept_status){(int32_t)pid, take_fd(&fd), true};
    return result;
}

void status_cache_expire(struct status_cache *cache)
{
    size_t count = 0;
    LIST_EACH (kept, &cache->kept) {
        if (kept->used)
            cache->kept.items[count++] = (struct kept_status){kept->pid, kept->fd, false};
        else
            close(kept->fd);
    }
    cache->kept.count = count;
    cache->next = 0;
}

void status_cache_free(struct status_cache *cache)
{
    LIST_EACH (kept, &cache->kept)
        close(kept->fd);
    list_free(&cache->kept);
}
