/* Names the storage that a command is stuck on. No signal handler runs during a wait on a hard NFS
 * mount, so a thread does the telling. The command goes on waiting, as the mount means it to. */
#pragma once

/* From now on, a long time without progress is blamed on `path`, which must last as long as the
 * program; NULL blames nothing. Returns the path that was watched until now. */
const char *stall_watch(const char *path);

void stall_note_progress(void);

static inline void stall_restore(const char *const *earlier)
{
    stall_watch(*earlier);
}

/* Watches `path` until the end of the block. */
#define STALL_WATCH(path)                                                                          \
    __attribute__((cleanup(stall_restore), unused)) const char *earlier_watch = stall_watch(path)
