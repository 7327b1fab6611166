#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "lib/config/config.h"
#include "tests/unit/test.h"

static struct config config;
static struct error error;

static int parse(const char *text)
{
    config_free(&config);
    config_init(&config);
    return config_parse(&config, "a.conf", text, strlen(text), &error);
}

static int load(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", test_dir(), name);
    config_free(&config);
    config_init(&config);
    return config_load(&config, path, &error);
}

static void assert_refused(int result, const char *message)
{
    ck_assert_msg(result < 0, "no error where '%s' was due", message);
    ck_assert_msg(strstr(error.text, message), "'%s' lacks '%s'", error.text, message);
}

TEST(every_key_reaches_its_setting)
{
    ck_assert_int_eq(
        parse("interval = 2s\nquick_interval = 50ms\nflush_interval = 1min\nretention = 7d\n"
              "max_size = 1.5G\nsocket = /run/a.sock\nstate_dir = /srv/state\ncluster = lofar\n"
              "visibility = all\nadmin_group = domain admins\ncommand_lines = yes\n"
              "tight_percent = 95\noversized_percent = 25%\nmargin_percent = 0\n"
              "dump_dir = /srv/dumps\ndump_points = 500\ndump_keep = kills\n"
              "dump_min_duration = 10m\ndump_retention = 2 weeks\nepilog_timeout = 3\n"
              "epilog_summary = true\nmetrics_jobs = 1\n"),
        0);
    ck_assert_int_eq(config.interval_ms, 2000);
    ck_assert_int_eq(config.quick_interval_ms, 50);
    ck_assert_int_eq(config.flush_interval_ms, MINUTE_MS);
    ck_assert_int_eq(config.retention_ms, 7 * DAY_MS);
    ck_assert_int_eq(config.max_size_bytes, 1536 * MIB);
    ck_assert_str_eq(config.socket, "/run/a.sock");
    ck_assert_str_eq(config.state_dir, "/srv/state");
    ck_assert_str_eq(config.cluster, "lofar");
    ck_assert_int_eq(config.visibility, VISIBILITY_ALL);
    ck_assert_str_eq(config.admin_group, "domain admins");
    ck_assert_int_eq(config.rules.tight_percent, 95);
    ck_assert_int_eq(config.rules.oversized_percent, 25);
    ck_assert_int_eq(config.rules.margin_percent, 0);
    ck_assert(config.rules.margin_is_set);
    ck_assert_str_eq(config.dump_dir, "/srv/dumps");
    ck_assert_int_eq(config.dump_points, 500);
    ck_assert_int_eq(config.dump_keep, DUMP_KEEP_KILLS);
    ck_assert_int_eq(config.dump_min_duration_ms, 10 * MINUTE_MS);
    ck_assert_int_eq(config.dump_retention_ms, 14 * DAY_MS);
    ck_assert_int_eq(config.epilog_timeout_ms, 3000);
    ck_assert(config.command_lines && config.epilog_summary && config.metrics_jobs);
}

TEST(an_empty_file_keeps_the_private_defaults)
{
    ck_assert_int_eq(parse(""), 0);
    ck_assert_int_eq(config.interval_ms, 1000);
    ck_assert_int_eq(config.visibility, VISIBILITY_OWNER);
    ck_assert(!config.command_lines && !config.metrics_jobs && !*config.dump_dir);
}

TEST(words_turn_settings_off)
{
    ck_assert_int_eq(parse("quick_interval = OFF\nmax_size = 2G\nmax_size = Auto\n"
                           "dump_dir = /a\ndump_dir =\ncommand_lines = on\ncommand_lines = No\n"),
                     0);
    ck_assert(!known(config.quick_interval_ms) && !known(config.max_size_bytes));
    ck_assert(!*config.dump_dir && !config.command_lines);
}

TEST(a_file_reads_the_same_however_it_was_saved)
{
    static const char *const texts[] = {
        "interval=2s\nvisibility=all\n[match u]\npath=^a-(.*)$",
        "\xef\xbb\xbfinterval = 2s\r\nvisibility = all\r\n[match u]\r\npath = ^a-(.*)$\r\n",
        "interval = 2s\rvisibility = all\r[match u]\rpath = ^a-(.*)$\r",
        "interval\u00a0=\u00a02s\n\u00a0visibility = all\n[match u]\npath = ^a-(.*)$\n",
        "[JobMem]\nINTERVAL = 2S\nVisibility = ALL\n[MATCH u]\nPath = ^a-(.*)$\n",
        "\n  interval\t= 2 s  \n\tvisibility = all\n\n  [ match  u ] \n    path = ^a-(.*)$ \n",
        "interval = \"2s\"\nvisibility = 'all'\n[match u]\npath = \"^a-(.*)$\"\n",
        "# a\n; b\ninterval = 2s # c\nvisibility: all ; d\n[match u] # e\npath = ^a-(.*)$\n",
        "[match u]\npath = ^a-(.*)$\n[jobmem]\ninterval = 2s\nvisibility = all\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        ck_assert_msg(parse(texts[i]) == 0, "text %zu: %s", i, error.text);
        ck_assert_int_eq(config.interval_ms, 2000);
        ck_assert_int_eq(config.visibility, VISIBILITY_ALL);
        ck_assert_uint_eq(config.matches.count, 1);
        ck_assert_str_eq(config.matches.items[0].name, "u");
        ck_assert_int_eq(regexec(config.matches.items[0].path, "a-7", 0, NULL, 0), 0);
    }
}

TEST(an_error_names_file_line_and_cause)
{
    static const char *const cases[][2] = {
        {"\r\n# a\r\nintervall = 1s", "a.conf:3: unknown key 'intervall'"},
        {"interval = fast", "a.conf:1: interval: 'fast' is not a duration"},
        {"interval =", "interval: '' is not a duration"},
        {"interval = 99ms", "'99ms' is not between 0.1s and 1h"},
        {"interval = 61min", "is not between"},
        {"quick_interval = never", "10s or 7d, or off"},
        {"max_size = 1,5G", "'1,5G' is not a size"},
        {"max_size = 512", "'512' is not between 2.0 MiB and 1.0 TiB"},
        {"dump_points = 2k", "is not a whole number"},
        {"dump_points = 20%", "is not a whole number"},
        {"tight_percent = 0.9", "is not a whole percentage"},
        {"tight_percent = 101", "is not between 1 and 100"},
        {"command_lines = maybe", "'maybe' is neither yes nor no"},
        {"visibility = \x1b[2J", "'?[2J' is neither owner nor all"},
        {"cluster = \"a #1\"", "cluster: the quote is not closed"},
        {"socket =", "socket: the path is empty"},
        {"state_dir = state", "'state' is not an absolute path"},
        {"cluster = 123456789012345678901234567890123456789012345678", "longer than 47 bytes"},
        {"\ninterval 1s", "a.conf:2: expected 'key = value'"},
        {"nonsense\ninterval = x", "a.conf:1: expected"},
        {"interval = x\nnonsense", "a.conf:1: interval"},
        {"[daemon]", "a.conf:1: unknown section [daemon]"},
        {"[", "unknown section"},
        {"[jobmem] interval = 5s", "a.conf:1: text after the section's ]"},
        {"[match]", "write [match NAME]"},
        {"[match a/b]", "write [match NAME]"},
        {"[match a", "write [match NAME]"},
        {"\n[match a]\n\n[match b]\npath = (b)", "a.conf:2: [match a] has no path"},
        {"[match a]", "a.conf:1: [match a] has no path"},
        {"[match a]\npath = (a)\ninterval = 1s", "a.conf:3: unknown key 'interval' in [match a]"},
        {"[match a]\npath = (a)\npath = (b)", "a.conf:3: a second path"},
        {"[match a]\npath = ^/a/(.*)", "no leading slash"},
        {"[match a]\npath = a/(.*", "a.conf:2: path: Unmatched"},
        {"[match a]\npath = a/.*", "needs a (group)"},
        {"[match a]\npath = a/(\\d+)", "has no \\d: write [0-9]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(parse(cases[i][0]), cases[i][1]);
    assert_refused(config_parse(&config, "a.conf", "\xff\xfei\0n\0", 6, &error), "not UTF-16");
}

TEST(input_past_a_limit_is_refused)
{
    char text[4096] = "";
    for (int i = 0; i < CONFIG_MAX_MATCHES; i++)
        snprintf(text + strlen(text), 32, "[match m%d]\npath = (a)\n", i);
    ck_assert_int_eq(parse(text), 0);
    snprintf(text + strlen(text), 32, "[match last]\n");
    assert_refused(parse(text), "a.conf:65: more than 32 match sections");

    snprintf(text, sizeof text, "# %01000d\ndump_dir = /%0300d\n", 0, 0);
    assert_refused(parse(text), "a.conf:2: the line is longer than");
    test_write("large.conf", "#%0*d", 256 << 10, 0);
    assert_refused(load("large.conf"), "large.conf: larger than 256 KiB");
}

TEST(the_default_file_may_be_absent_and_leaves_no_complaint)
{
    config_init(&config);
    int result = config_load(&config, NULL, &error);
    ck_assert_int_eq(result < 0, *error.text != '\0');
}

TEST(conf_d_is_read_in_order_after_the_main_file)
{
    /* The directory's name is no pattern. */
    test_write("e[1]/jobmem.conf", "interval = 2s\ncluster = main\n[match a]\npath = (a)\n");
    test_write("e[1]/conf.d/20-b.conf", "interval = 4s\n[match b]\npath = (b)\n");
    test_write("e[1]/conf.d/10-a.conf", "interval = 3s\nretention = 1d\n");
    test_write("e[1]/conf.d/30-c.conf.rpmsave", "nonsense");
    test_write("e[1]/conf.d/.#30-c.conf", "nonsense");
    ck_assert_msg(load("e[1]/jobmem.conf") == 0, "%s", error.text);
    ck_assert_int_eq(config.interval_ms, 4000);
    ck_assert_int_eq(config.retention_ms, DAY_MS);
    ck_assert_str_eq(config.cluster, "main");
    ck_assert_uint_eq(config.matches.count, 2);

    test_write("e[1]/conf.d/15-bad.conf", "\nnonsense");
    assert_refused(load("e[1]/jobmem.conf"), "conf.d/15-bad.conf:2: expected");
}

TEST(a_file_that_was_named_must_be_readable)
{
    assert_refused(load("missing.conf"), "missing.conf: No such file");
    assert_refused(load("."), "Is a directory");
    test_write("jobmem.conf", "\n");
    ck_assert_int_eq(load("jobmem.conf"), 0);
    test_write("conf.d", "\n");
    assert_refused(load("jobmem.conf"), "conf.d: Not a directory");
}
