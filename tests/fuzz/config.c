/* The input is a configuration file. */
#include "lib/config/config.h"
#include "tests/fuzz/fuzz.h"

/* glibc's regcomp copies what is repeated, and takes minutes or gigabytes over "(a+++++++)" or
 * "a{999}{999}". The file is root's, and that library is not what is being tested. */
static bool repeats_much(const char *text)
{
    size_t count = 0;
    for (; *text && count <= 4; text++)
        count = *text == '\n' ? 0 : count + (strchr("+*?\\", *text) ? 1 : *text == '{' ? 5 : 0);
    return count > 4;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = input_text(data, size);
    if (repeats_much(text))
        return 0;
    struct config config;
    struct error error = {""};
    config_init(&config);
    if (config_parse(&config, "fuzz.conf", text, size, &error) < 0) {
        REQUIRE(text_after(error.text, "fuzz.conf:"));
        require_clean(error.text);
    } else {
        REQUIRE(config.interval_ms >= 100 && config.interval_ms <= HOUR_MS);
        REQUIRE(*config.socket == '/' && *config.state_dir == '/');
        LIST_EACH (match, &config.matches)
            REQUIRE(*match->name && match->path && match->path->re_nsub > 0);
    }
    config_free(&config);
    return 0;
}
