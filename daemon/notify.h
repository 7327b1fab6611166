/* Tells systemd how the daemon is doing. sd_notify() would block while PID 1 does not read. */
#pragma once

#include <stdbool.h>

/* `state` is as for sd_notify(3). False if it could not be sent now, and is worth sending again. */
bool notify_send(const char *state);
