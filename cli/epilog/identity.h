/* Touching a user's files as that user. Only the effective ids change, so the user cannot signal or
 * trace us meanwhile, and storage that squashes root sees an ordinary user. */
#pragma once

#include <stdint.h>

#include "lib/base/error.h"

/* Takes on the user's uid and groups. `gid` serves for a uid that has no account, and may be
 * UNKNOWN. Anyone but root can be only themselves. Returns 0 or a negative errno. */
int identity_assume(int64_t uid, int64_t gid, struct error *error);

/* Goes back to the identity that the process started with. */
void identity_restore(void);
