/* Writing a file that another program may read at any moment. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Puts `text` under `name` in one step, through a hidden file that ends in ".tmp". A symlink of
 * that name is replaced, not followed. `modified_ms` is UNKNOWN for now. Returns 0, or a negative
 * errno with the directory left as it was. */
int replace_file(int dir_fd, const char *name, const char *text, mode_t mode, int64_t modified_ms);
