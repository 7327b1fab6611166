/* An exit code is how a process ended as a shell reports it: its status, or 128 plus its signal. */
#pragma once

#include "lib/base/number.h"

enum { EXIT_CODE_SIGNALLED = 128 };

/* From a wait status, which may be UNKNOWN. */
static inline int64_t exit_code_of_status(int64_t wait_status)
{
    if (!known(wait_status))
        return UNKNOWN;
    int64_t signal_number = wait_status & 0x7f;
    return signal_number ? EXIT_CODE_SIGNALLED + signal_number : wait_status >> 8 & 0xff;
}
