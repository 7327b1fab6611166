/* Who is at the other end of a connection, and what they may see and say. */
#pragma once

#include "daemon/parts.h"

struct caller {
    int64_t uid;
    bool sees_all;
    bool is_admin;   /* it also sees what lies outside jobs, which `visibility` shows nobody */
    bool is_trusted; /* root, or the daemon's own user, who could as well edit the database */
};

/* False if the kernel does not tell. Call it at each request, so that a reload takes effect on open
 * connections. */
bool caller_identify(const struct parts *parts, int fd, struct caller *caller);

/* A job whose owner is not known is the admins' alone. */
bool caller_sees(const struct caller *caller, const struct record *record);
