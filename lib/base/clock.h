/* The two clocks, in milliseconds. The job model never reads them: it is told the time. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_ms_of(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static inline int64_t clock_read_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return clock_ms_of(now);
}

/* Unix time. It can step either way. */
static inline int64_t clock_wall_ms(void)
{
    return clock_read_ms(CLOCK_REALTIME);
}

/* Time since boot. It never steps, and the kernel log counts from the same origin. */
static inline int64_t clock_steady_ms(void)
{
    return clock_read_ms(CLOCK_MONOTONIC);
}
