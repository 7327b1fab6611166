/* The keys, their defaults and their values. config_file.c reads the files. */
#include "lib/config/config.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/record/protocol.h"

enum value_kind { DURATION, SIZE, COUNT, PERCENT, SWITCH, CHOICE, PATH, WORD };

struct key {
    const char *name;
    enum value_kind kind;
    size_t offset;
    int64_t least, most;  /* of a number; `most` is also the size of a text */
    const char *none;     /* the word for UNKNOWN, if the key allows it */
    const char *words[2]; /* of a choice */
};

#define AT(member) .offset = offsetof(struct config, member)

static const struct key keys[] = {
    {"interval", DURATION, AT(interval_ms), .least = 100, .most = HOUR_MS},
    {"quick_interval", DURATION, AT(quick_interval_ms), .least = 10, .most = HOUR_MS,
     .none = "off"},
    {"flush_interval", DURATION, AT(flush_interval_ms), .least = 100, .most = 10 * MINUTE_MS},
    {"retention", DURATION, AT(retention_ms), .least = MINUTE_MS, .most = 3650 * DAY_MS},
    {"max_size", SIZE, AT(max_size_bytes), .least = 2 * MIB, .most = 1024 * GIB, .none = "auto"},
    {"socket", PATH, AT(socket), .most = 108},
    {"state_dir", PATH, AT(state_dir), .most = CONFIG_PATH_SIZE},
    {"cluster", WORD, AT(cluster), .most = WORD_SIZE},
    {"visibility", CHOICE, AT(visibility), .words = {"owner", "all"}},
    {"admin_group", WORD, AT(admin_group), .most = WORD_SIZE},
    {"command_lines", SWITCH, AT(command_lines)},
    {"gpus", SWITCH, AT(gpus)},
    {"program_labels", CHOICE, AT(program_labels), .words = {"full", "command"}},
    {"tight_percent", PERCENT, AT(rules.tight_percent), .least = 1, .most = 100},
    {"oversized_percent", PERCENT, AT(rules.oversized_percent), .most = 100},
    {"margin_percent", PERCENT, AT(rules.margin_percent), .most = 1000},
    {"dump_dir", PATH, AT(dump_dir), .most = CONFIG_PATH_SIZE, .none = ""},
    {"dump_points", COUNT, AT(dump_points), .least = 2, .most = 100000},
    {"dump_keep", CHOICE, AT(dump_keep), .words = {"all", "kills"}},
    {"dump_min_duration", DURATION, AT(dump_min_duration_ms), .most = 365 * DAY_MS, .none = "off"},
    {"dump_retention", DURATION, AT(dump_retention_ms), .least = MINUTE_MS, .most = 3650 * DAY_MS,
     .none = "off"},
    {"snapshot_interval", DURATION, AT(snapshot_interval_ms), .least = SECOND_MS, .most = DAY_MS,
     .none = "off"},
    {"epilog_timeout", DURATION, AT(epilog_timeout_ms), .least = 100, .most = 10 * MINUTE_MS},
    {"epilog_summary", SWITCH, AT(epilog_summary)},
    {"metrics_jobs", SWITCH, AT(metrics_jobs)},
};

void config_init(struct config *config)
{
    *config = (struct config){
        .interval_ms = SECOND_MS,
        .quick_interval_ms = 100,
        .gpus = true,
        .flush_interval_ms = 5 * SECOND_MS,
        .retention_ms = 30 * DAY_MS,
        .max_size_bytes = UNKNOWN,
        .socket = DEFAULT_SOCKET,
        .state_dir = "/var/lib/jobmem",
        .rules = ADVICE_RULES_DEFAULT,
        .dump_points = 2000,
        .dump_min_duration_ms = UNKNOWN,
        .dump_retention_ms = UNKNOWN,
        .snapshot_interval_ms = UNKNOWN,
        .epilog_timeout_ms = 5 * SECOND_MS,
    };
}

void config_free(struct config *config)
{
    LIST_EACH (match, &config->matches) {
        if (match->path)
            regfree(match->path);
        free(match->path);
    }
    list_free(&config->matches);
}

static int64_t parse_number(const struct key *key, const char *value)
{
    if (key->kind == DURATION)
        return duration_parse(value);
    if (key->kind == SIZE)
        return size_parse(value, 1);
    int64_t number = text_take_number(&value);
    value += strspn(value, " ");
    return !*value || (key->kind == PERCENT && text_equal(value, "%")) ? number : UNKNOWN;
}

static struct label number_text(const struct key *key, int64_t number)
{
    if (key->kind == DURATION)
        return duration_text(number);
    if (key->kind == SIZE)
        return size_text(number);
    struct label label;
    snprintf(label.text, sizeof label.text, "%" PRId64, number);
    return label;
}

static int set_number(const struct key *key, int64_t *setting, const char *value,
                      struct error *error)
{
    static const char *const expected[] = {
        [DURATION] = "a duration such as 500ms, 10s or 7d",
        [SIZE] = "a size such as 64M or 2G",
        [COUNT] = "a whole number",
        [PERCENT] = "a whole percentage",
    };
    if (key->none && strcasecmp(value, key->none) == 0) {
        *setting = UNKNOWN;
        return 0;
    }
    int64_t number = parse_number(key, value);
    if (!known(number))
        return error_set(error, -EINVAL, "%s: '%s' is not %s%s%s", key->name, value,
                         expected[key->kind], key->none ? ", or " : "", key->none ? key->none : "");
    if (number < key->least || number > key->most)
        return error_set(error, -ERANGE, "%s: '%s' is not between %s and %s", key->name, value,
                         number_text(key, key->least).text, number_text(key, key->most).text);
    *setting = number;
    return 0;
}

static int set_switch(const struct key *key, bool *setting, const char *value, struct error *error)
{
    static const char *const words[] = {"no", "yes", "off", "on", "false", "true", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(value, words[i]) == 0) {
            *setting = i % 2;
            return 0;
        }
    return error_set(error, -EINVAL, "%s: '%s' is neither yes nor no", key->name, value);
}

static int set_choice(const struct key *key, unsigned *setting, const char *value,
                      struct error *error)
{
    for (unsigned i = 0; i < COUNT_OF(key->words); i++)
        if (strcasecmp(value, key->words[i]) == 0) {
            *setting = i;
            return 0;
        }
    return error_set(error, -EINVAL, "%s: '%s' is neither %s nor %s", key->name, value,
                     key->words[0], key->words[1]);
}

static int set_text(const struct key *key, char *setting, const char *value, struct error *error)
{
    if (strlen(value) >= (size_t)key->most)
        return error_set(error, -ENAMETOOLONG, "%s: longer than %" PRId64 " bytes", key->name,
                         key->most - 1);
    if (key->kind == PATH && !*value && !key->none)
        return error_set(error, -EINVAL, "%s: the path is empty", key->name);
    if (key->kind == PATH)
        memcpy(setting, value, strlen(value) + 1);
    else
        text_clean(setting, (size_t)key->most, value, SIZE_MAX);
    return 0;
}

int config_set(struct config *config, const char *key, const char *value, struct error *error)
{
    for (const struct key *each = keys; each < keys + COUNT_OF(keys); each++) {
        if (strcasecmp(each->name, key) != 0)
            continue;
        void *setting = (char *)config + each->offset;
        if (each->kind == SWITCH)
            return set_switch(each, setting, value, error);
        if (each->kind == CHOICE)
            return set_choice(each, setting, value, error);
        if (each->kind == PATH || each->kind == WORD)
            return set_text(each, setting, value, error);
        int result = set_number(each, setting, value, error);
        config->rules.margin_is_set |= result == 0 && setting == &config->rules.margin_percent;
        return result;
    }
    return error_set(error, -ENOENT, "unknown key '%s': jobmem.conf(5) lists the keys", key);
}

bool config_keeps_dump(const struct config *config, const struct record *record)
{
    if (record->oom_kill_count > 0)
        return true;
    if (config->dump_keep != DUMP_KEEP_ALL)
        return false;
    /* A job that was found running may be older than anything that we know of it. */
    return !known(config->dump_min_duration_ms) || !record->seen_from_start ||
           or_zero(record_duration_ms(record)) >= config->dump_min_duration_ms;
}
