/* The daemon deals in uids; names are looked up here. */
#pragma once

#include "lib/base/units.h"

/* The login name, else the number, or "-" for UNKNOWN. */
struct label user_text(int64_t uid);

/* The uid of a name or number in an option's argument; a usage error if there is no such user. */
int64_t user_option(const char *option, const char *text);
