#include "cli/source/missing.h"

#include <string.h>

#include "lib/base/units.h"

static bool is_narrowed(const struct source *source)
{
    return source->scheduler || source->cluster || source->host || known(source->uid);
}

static void tell_of_given(const struct source *source, const char *id)
{
    const char *path = *source->paths.items;
    complain("no job %s in the dumps of %s%s; 'jobmem jobs --from ...' lists them", id,
             strcmp(path, "-") ? path : "standard input",
             source->paths.count > 1 ? " and the other paths" : "");
}

static void tell_of_dump_dir(const struct source *source, const char *id)
{
    complain("no daemon answers at %s, and there is no dump of job %s in %s", command_socket(), id,
             source_dump_dir());
    int64_t interval_ms = command_config()->snapshot_interval_ms;
    if (!source->daemon_broken && known(interval_ms))
        complain(
            "a running job has its first snapshot after %s to %s; until then, or if it left no "
            "dump, it is known only on its node: ask there",
            duration_text(interval_ms).text, duration_text(2 * interval_ms + MINUTE_MS).text);
    else if (!source->daemon_broken)
        complain("a job that is still running, or left no dump, is known only on its node: ask "
                 "there; 'jobmem jobs' lists the dumps");
}

static void tell_of_daemon(const char *id, bool read_dumps)
{
    const char *dir = source_dump_dir();
    int problem = source_dump_dir_problem();
    if (dir && read_dumps && !problem)
        complain("no job %s on this node or in %s", id, dir);
    else
        complain("no job %s on this node", id);
    if (!dir)
        complain("no dump_dir is set, so other nodes' jobs are not in view");
    else if (problem)
        complain("the dumps in %s cannot be read: %s", dir, strerror(problem));
    else if (!read_dumps)
        complain("add --from %s for the jobs that ended on any node", dir);
    complain("if it ran elsewhere, ask on that node; 'jobmem jobs --all' lists the jobs here");
}

void source_tell_missing(const struct source *source, const char *id, bool read_dumps)
{
    if (source->paths.count)
        tell_of_given(source, id);
    else if (source->daemon_gone)
        tell_of_dump_dir(source, id);
    else
        tell_of_daemon(id, read_dumps);
    if (is_narrowed(source))
        complain("only jobs that fit --user, --scheduler, --cluster and --host were looked at");
    if (!source->paths.count && geteuid() != 0)
        complain("if it is someone else's, you may not be allowed to see it");
}

void source_fail_missing(const struct source *source, const char *id)
{
    source_tell_missing(source, id, true);
    exit(source->daemon_broken ? EXIT_NO_DAEMON : EXIT_NO_JOB);
}
