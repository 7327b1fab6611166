/* The input is a run of /dev/kmsg records, one on each line. */
#include "lib/kernel/kmsg.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = input_text(data, size);
    struct kmsg_parser parser = {0};
    for (char *rest = text; rest;) {
        AUTO_FREE char *record = strdup(strsep(&rest, "\n"));
        struct logged_kill kill;
        if (!kmsg_parse(&parser, record, &kill))
            continue;
        require_clean(kill.command);
        require_number(kill.pid);
        require_number(kill.rss_bytes);
        require_number(kill.uptime_ms);
    }
    return 0;
}
