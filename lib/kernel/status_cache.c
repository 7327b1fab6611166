#include "lib/kernel/status_cache.h"

#include "lib/base/cleanup.h"

int status_cache_read(struct status_cache *cache, int proc_fd, int keep_below_fd, int64_t pid,
                      struct process_status *status)
{
    struct kept_status *free_slot = NULL;
    for (struct kept_status *slot = cache->slots; slot < cache->slots + STATUS_CACHE_SIZE; slot++) {
        if (slot->pid == pid) {
            slot->used = true;
            if (proc_reread_status(slot->fd, pid, status) == 0)
                return 0;
            /* The pid may be another process's by now. */
            close(slot->fd);
            slot->pid = 0;
        }
        free_slot = slot->pid ? free_slot : slot;
    }
    AUTO_CLOSE int fd = proc_open_status(proc_fd, pid);
    int result = fd < 0 ? fd : proc_reread_status(fd, pid, status);
    if (result == 0 && free_slot && fd < keep_below_fd)
        *free_slot = (struct kept_status){(int32_t)pid, take_fd(&fd), true};
    return result;
}

void status_cache_expire(struct status_cache *cache)
{
    for (struct kept_status *slot = cache->slots; slot < cache->slots + STATUS_CACHE_SIZE; slot++) {
        if (slot->pid && !slot->used) {
            close(slot->fd);
            slot->pid = 0;
        }
        slot->used = false;
    }
}
