/* What jobmem knows of each batch scheduler, behind one interface. A scheduler is pure text
 * handling: it is given paths and variables, and opens nothing. */
#pragma once

#include <jansson.h>

#include "lib/base/units.h"
#include "lib/record/record.h"

/* What a job's cgroup path tells. The scheduler made the path, so all of it is trusted. */
struct job_match {
    char job_id[ID_SIZE]; /* the id, or what stands for it until describe() learns better */
    char alias[ID_SIZE];
    char array_job_id[ID_SIZE];
    int64_t uid;
};

/* What a directory inside a job is. */
struct job_part {
    char step[WORD_SIZE]; /* the step that it belongs to; empty if none */
    int64_t task;
    bool limits_step;    /* the step's limit is set here, not on the step's own directory */
    bool scheduler_only; /* holds the scheduler's processes, never the user's */
};

/* What the scheduler started a process as. */
enum launch {
    LAUNCH_SCRIPT, /* it stands for the whole job */
    LAUNCH_TASK,   /* one of a step that was started from elsewhere, as by srun */
    LAUNCH_ASIDE,  /* none of the job's work, such as a login to the node */
};

/* What an end-of-job hook was started with. */
struct hook_input {
    const char *(*variable)(const char *name); /* NULL if it is not set */
    char *const *arguments;                    /* the hook's own, ended by NULL */
    const json_t *ad;                          /* the ad_keys of an ad on its input, or NULL */
};

/* What a hook, or the environment inside a job, says about the job. */
struct hook_facts {
    char job_id[ID_SIZE], alias[ID_SIZE], cluster[WORD_SIZE];
    char account[LABEL_SIZE], partition[LABEL_SIZE], comment[NAME_SIZE];
    int64_t uid, gid, exit_code, restart_count, node_count;
    enum outcome outcome;     /* where it is told more than a status, such as a signal, */
    enum end_cause end_cause; /* or the limit that the scheduler ended the job for */
    char user[ID_SIZE];       /* the owner's name, where the hook is not told the uid */
    char output_path[4096];   /* the job's error file, or else its output, if known */
};

enum request_source {
    REQUEST_NOT_IN_CGROUP,
    REQUEST_IS_SOFT_LIMIT,  /* memory.high, or v1's soft limit */
    REQUEST_IS_LIMIT,       /* the job's own hard limit, or the soft one where it has only that */
    REQUEST_IS_LOWER_LIMIT, /* a site may enforce it softly, below a far higher hard limit */
};

struct scheduler {
    const char *name;
    const char *layout; /* where its jobs are, in words for `jobmem doctor` */

    /* Whether `path`, below the mount and with no leading slash, is a job's directory. */
    bool (*match)(const char *path, struct job_match *match);

    /* Optional. `path` is below the job's directory. `part` starts out empty. */
    void (*classify)(const char *path, struct job_part *part);

    /* All that the reader helper may return about a user's process. Each list ends with NULL and
     * may be absent. */
    const char *const *environment_keys;
    const char *ad_variable; /* names a file of "Key = value" lines */
    const char *const *ad_keys;

    /* Optional. Fills name, aliases and request from `fields`, an object of those keys' strings,
     * which the job controls. Returns false if they do not describe a job, and another process is
     * then tried. It never sets the owner, and sets the id only together with id_from_job. */
    bool (*describe)(const json_t *fields, struct record *record);

    /* Optional. Where needs_title() says that the path lacks the id, read_title() takes it from the
     * command line of a root process in a scheduler_only directory. */
    bool (*needs_title)(const char *job_id);
    bool (*read_title)(const char *title, char job_id[ID_SIZE]);

    /* Optional. Whether `input` names a job of this scheduler. `facts` starts out unknown. */
    bool (*read_hook)(const struct hook_input *input, struct hook_facts *facts);

    /* Optional. How to ask for `bytes` on each node, in the form that this job used. */
    struct label (*format_request)(const struct record *record, int64_t bytes);

    /* Optional, where a plain job has an array's id too. Whether this job could be a plain one. */
    bool (*may_be_plain)(const struct record *record);

    /* Optional. Whether a job with these steps is over once its cgroup goes. Without it, a job
     * that lost its cgroup never comes back. */
    bool (*ends_with_cgroup)(const struct record *record);

    /* Optional. What a step holds. Without it, the first process of a job is its script. */
    enum launch (*launch_of_step)(const char *step);
    const char *launcher; /* the command of root's that starts each step, if that is known */
    bool hook_gives_0_when_cut_short;

    /* Optional. A command of the scheduler's `own_user` that runs a second one of its name as the
     * user. Only that one starts the script, and it does not pass the script's status on. */
    const char *wrapper;

    enum request_source request_source; /* used until describe() gives a request */
    bool reuses_cgroup;                 /* the path names a slot that serves job after job */
    const char *own_user;               /* whose processes in a job are the scheduler's, if any */
    bool jobs_are_delegated;            /* to that user: they are in its user@UID.service */
};

/* Every built-in scheduler, ended by NULL. */
extern const struct scheduler *const schedulers[];

/* NULL for a name that is not built in. */
const struct scheduler *scheduler_find(const char *name);

/* The scheduler whose job lives at `path`, or NULL. */
const struct scheduler *scheduler_match(const char *path, struct job_match *match);

/* What the directory `path` inside a job is. `scheduler` may be NULL. */
void scheduler_classify(const struct scheduler *scheduler, const char *path, struct job_part *part);

/* Whose limit one on that directory is: the job's, a step's, or one that the job set itself. */
enum kill_scope scheduler_limit_scope(const struct scheduler *scheduler, const char *path);

/* The scheduler whose job `input` names, or NULL. With a `name`, only that one is asked. */
const struct scheduler *scheduler_read_hook(const char *name, const struct hook_input *input,
                                            struct hook_facts *facts);

/* Whether the job is known to be a task of an array. */
bool scheduler_is_task(const struct record *record);

/* "--mem=218G", or a plain size where the scheduler has no syntax for it. */
struct label scheduler_format_request(const struct record *record, int64_t bytes);
