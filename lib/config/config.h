/* The settings of jobmem.conf(5), shared by the daemon and the CLI. */
#pragma once

#include <regex.h>

#include "lib/base/error.h"
#include "lib/record/record.h"

#define DEFAULT_CONFIG "/etc/jobmem/jobmem.conf"

enum { CONFIG_PATH_SIZE = 200, CONFIG_MAX_MATCHES = 32 };

enum visibility { VISIBILITY_OWNER, VISIBILITY_ALL };
enum program_labels { LABELS_FULL, LABELS_COMMAND };
enum dump_keep { DUMP_KEEP_ALL, DUMP_KEEP_KILLS };

/* A [match NAME] section: a site's own cgroup layout. */
struct site_match {
    char name[WORD_SIZE];
    regex_t *path;
};

struct config {
    int64_t interval_ms;
    int64_t quick_interval_ms; /* UNKNOWN: off */
    int64_t flush_interval_ms;
    int64_t retention_ms;
    int64_t max_size_bytes; /* UNKNOWN: chosen by the file system of state_dir */
    char socket[CONFIG_PATH_SIZE], state_dir[CONFIG_PATH_SIZE];
    char cluster[WORD_SIZE];
    enum visibility visibility;
    char admin_group[WORD_SIZE];
    bool command_lines;
    bool gpus;
    enum program_labels program_labels;
    struct advice_rules rules;

    char dump_dir[CONFIG_PATH_SIZE];
    int64_t dump_points;
    enum dump_keep dump_keep;
    int64_t dump_min_duration_ms; /* UNKNOWN: off. Longer jobs and kills are kept. */
    int64_t dump_retention_ms;    /* UNKNOWN: off */
    int64_t snapshot_interval_ms; /* UNKNOWN: off */
    int64_t epilog_timeout_ms;
    bool epilog_summary;
    bool metrics_jobs;

    LIST_OF(struct site_match) matches;
};

/* Sets the defaults. */
void config_init(struct config *config);
void config_free(struct config *config);

/* Reads `path`, then each .conf file in the conf.d beside it, over what `config` holds. With a NULL
 * path it reads DEFAULT_CONFIG, which may be missing. An error names the file, line and cause. */
int config_load(struct config *config, const char *path, struct error *error);

/* Reads one file's text; `name` is for messages. */
int config_parse(struct config *config, const char *name, const char *text, size_t length,
                 struct error *error);

/* Sets one key, as a command-line option does. */
int config_set(struct config *config, const char *key, const char *value, struct error *error);

/* Whether dump_keep and dump_min_duration let this record through. */
bool config_keeps_dump(const struct config *config, const struct record *record);
