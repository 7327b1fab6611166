#include "cli/own/job.h"

#include <fcntl.h>

#include "cli/client.h"
#include "lib/kernel/file.h"
#include "lib/kernel/proc.h"
#include "lib/sched/variables.h"

enum { MOST_ENVIRON_BYTES = 16 << 20, MOST_AD_BYTES = 4 << 20 };

const char *own_variable(const char *name)
{
    return getenv(name);
}

const char *own_job_id(const char **scheduler_name)
{
    static struct hook_facts facts;
    struct hook_input input = {own_variable, (char *[]){NULL}, NULL};
    const struct scheduler *scheduler = scheduler_read_hook(*scheduler_name, &input, &facts);
    if (!scheduler)
        return NULL;
    *scheduler_name = scheduler->name;
    return facts.job_id;
}

void own_cgroup(char path[PATH_MAX])
{
    AUTO_CLOSE int proc_fd = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (proc_read_own_cgroup(proc_fd, path, PATH_MAX) <= 0 || !*path)
        snprintf(path, PATH_MAX, "/");
}

static json_t *read_own_fields(const struct scheduler *scheduler, const char *block, size_t length)
{
    json_t *fields = allocated(json_object());
    variables_from_environ(block, length, scheduler->environment_keys, fields);
    const char *ad_path = scheduler->ad_variable ? getenv(scheduler->ad_variable) : NULL;
    AUTO_FREE char *ad = NULL;
    if (ad_path && file_read_all(AT_FDCWD, ad_path, MOST_AD_BYTES, &ad) >= 0)
        variables_from_ad(ad, scheduler->ad_keys, fields);
    return fields;
}

static int64_t requested_bytes(const struct scheduler *scheduler, const json_t *fields)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    bool described = scheduler->describe && scheduler->describe(fields, &record);
    return described ? record.requested_bytes : UNKNOWN;
}

static int64_t recorded_limit_bytes(const struct scheduler *scheduler, const char *job_id)
{
    AUTO_CLIENT struct client client = client_new(command_socket());
    AUTO_JSON json_t *arguments =
        allocated(json_pack("{ss ss}", "scheduler", scheduler->name, "job_id", job_id));
    AUTO_RECORD struct record record;
    bool found = client_get_job(&client, "job", arguments, &record) == EXIT_OK;
    return found && record.state == STATE_RUNNING ? record.limit_bytes : UNKNOWN;
}

int64_t own_job_limit_bytes(void)
{
    AUTO_FREE char *block = NULL;
    ssize_t length = file_read_all(AT_FDCWD, "/proc/self/environ", MOST_ENVIRON_BYTES, &block);
    for (const struct scheduler *const *each = schedulers; *each; each++) {
        AUTO_JSON json_t *fields = read_own_fields(*each, block ?: "", (size_t)max_of(length, 0));
        struct hook_input input = {own_variable, (char *[]){NULL}, fields};
        struct hook_facts facts;
        if (scheduler_read_hook((*each)->name, &input, &facts))
            return min_known(recorded_limit_bytes(*each, facts.job_id),
                             requested_bytes(*each, fields));
    }
    return UNKNOWN;
}
