/* The accounts, such as flux and oar, that schedulers run their own processes as. */
#pragma once

#include "lib/sched/scheduler.h"

enum { MOST_OWN_USERS = 4 };

/* A zeroed one is empty. */
struct own_users {
    struct own_user {
        const struct scheduler *scheduler;
        int64_t uid;
    } items[MOST_OWN_USERS];
    size_t count;
};

/* Looks them up in a passwd file, never in a name service that could hang. */
struct own_users own_users_read(const char *passwd_path);

/* UNKNOWN if the scheduler has no account on this node. `scheduler` may be NULL. */
int64_t own_users_uid(const struct own_users *own_users, const struct scheduler *scheduler);
