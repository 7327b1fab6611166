/* What the daemon says of itself, and what can be told from outside when it does not answer. */
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "cli/doctor/checks.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

enum { MISSED_TICKS_PERCENT = 1 };

struct proc_mount {
    bool hides;
    int64_t gid; /* of the group that sees all the same */
};

static struct proc_mount read_proc_mount(const char *sysroot)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/mounts", sysroot);
    struct proc_mount proc = {.gid = UNKNOWN};
    AUTO_FCLOSE FILE *mounts = fopen(path, "re");
    for (const struct mntent *entry; mounts && (entry = getmntent(mounts));) {
        if (!text_equal(entry->mnt_dir, "/proc") || !text_equal(entry->mnt_type, "proc"))
            continue;
        const char *option = hasmntopt(entry, "gid");
        const char *digits = option ? text_after(option, "gid=") : NULL;
        proc.gid = digits ? text_take_number(&digits) : UNKNOWN;
        proc.hides = hasmntopt(entry, "hidepid"); /* the kernel lists it only when it is on */
    }
    return proc;
}

static void check_hidepid(struct checkup *checkup)
{
    const struct daemon_status *daemon = checkup->daemon;
    struct proc_mount proc = read_proc_mount(checkup->sysroot);
    bool blind = daemon && daemon->unreadable_process_count > 0;
    if (!blind && (!proc.hides || (daemon && daemon->job_count > 0))) {
        checkup_add(checkup, "hidepid", GRADE_OK, NULL, "The processes of jobs can be seen.");
        return;
    }
    const struct group *group = known(proc.gid) ? getgrgid((gid_t)proc.gid) : NULL;
    struct label name = {"GROUP"};
    if (group)
        TEXT_SET(name.text, group->gr_name);
    else if (known(proc.gid))
        snprintf(name.text, sizeof name.text, "%" PRId64, proc.gid);
    char remedy[256];
    snprintf(remedy, sizeof remedy,
             "%sPut SupplementaryGroups=%s under [Service] with 'systemctl edit jobmemd', and "
             "restart it.",
             known(proc.gid) ? "" : "Mount /proc with gid=GROUP. ", name.text);
    if (blind)
        checkup_add(checkup, "hidepid", GRADE_PROBLEM, remedy,
                    "/proc hides the processes of jobs from the daemon, so owners, names and "
                    "process lists are missing.");
    else
        checkup_add(checkup, "hidepid", GRADE_WARNING, remedy,
                    "/proc is mounted with hidepid. Unless the daemon is in that mount's group, "
                    "owners, names and process lists will be missing.");
}

static void check_reader(struct checkup *checkup, const struct daemon_status *daemon)
{
    static const char remedy[] = "See 'systemctl status jobmem-reader.socket jobmem-reader'; if a "
                                 "unit is masked, unmask it.";
    if (!daemon->reader_connected)
        checkup_add(checkup, "helper", GRADE_WARNING, remedy,
                    "The reader helper is away (%s), so jobs get no name or request.",
                    *daemon->reader_error ? daemon->reader_error : "not yet started");
    else if (daemon->reader_timeout_count > 0)
        checkup_add(checkup, "helper", GRADE_NOTE, NULL,
                    "The reader helper answers. It gave up %" PRId64
                    " read%s of a stuck process, as on hung storage.",
                    daemon->reader_timeout_count, plural(daemon->reader_timeout_count));
    else
        checkup_add(checkup, "helper", GRADE_OK, NULL, "The reader helper answers.");

    if (daemon->kernel_log)
        checkup_add(checkup, "kernel_log", GRADE_OK, NULL,
                    "The kernel log is read, so each kill has its victim and cause.");
    else
        checkup_add(checkup, "kernel_log", GRADE_WARNING,
                    daemon->reader_connected
                        ? "The helper needs /dev/kmsg and CAP_SYSLOG, which a container may lack."
                        : "The helper opens it: mend that first.",
                    "The kernel log is not read (%s). Kills are counted, but name no victim.",
                    *daemon->kernel_log_error ? daemon->kernel_log_error : "no helper");
}

static void check_exit_records(struct checkup *checkup, const struct daemon_status *daemon)
{
    if (!daemon->exit_records)
        checkup_add(checkup, "exits", GRADE_WARNING,
                    daemon->reader_connected
                        ? "The helper needs CAP_NET_ADMIN and the host's namespaces, which a "
                          "container may lack."
                        : "The helper registers for them: mend that first.",
                    "The kernel's exit records are not read (%s). A Slurm job that completed then "
                    "looks like one that was cancelled, so a single run lowers no request; and a "
                    "script that exits 0 hides the death of its program.",
                    *daemon->exit_records_error ? daemon->exit_records_error : "no helper");
    else if (daemon->exit_overrun_count > 0)
        checkup_add(checkup, "exits", GRADE_NOTE, NULL,
                    "Exit records were lost %" PRId64 " time%s, in a storm of forks or a stall. "
                    "Slurm jobs that ran then cannot be shown to have completed.",
                    daemon->exit_overrun_count, plural(daemon->exit_overrun_count));
    else
        checkup_add(checkup, "exits", GRADE_OK, NULL,
                    "The kernel's exit records are read, so each job has its outcome.");
}

static void check_sampling(struct checkup *checkup, const struct daemon_status *daemon)
{
    int64_t missed = or_zero(daemon->missed_tick_count), due = or_zero(daemon->tick_count) + missed;
    bool many = missed > max_of(percent_of(due, MISSED_TICKS_PERCENT), 2);
    checkup_add(checkup, "ticks", many ? GRADE_WARNING : GRADE_OK,
                many ? "Raise interval in jobmem.conf, or see what starves the daemon." : NULL,
                "Jobs are sampled every %s; %" PRId64 " of %" PRId64 " ticks were missed.",
                duration_text(daemon->interval_ms).text, missed, due);
    if (daemon->untracked_job_count > 0)
        checkup_add(checkup, "capacity", GRADE_PROBLEM,
                    "Raise LimitNOFILE with 'systemctl edit jobmemd'; jobmemd(8) has the limits.",
                    "The daemon has no room to sample %" PRId64 " job%s.",
                    daemon->untracked_job_count, plural(daemon->untracked_job_count));
    if (daemon->unwatched_dir_count > 0)
        checkup_add(checkup, "capacity", GRADE_WARNING,
                    "Raise the sysctl fs.inotify.max_user_watches.",
                    "inotify watches have run out, so a very short job can be missed.");
    if (daemon->ownerless_job_count > 0)
        checkup_add(checkup, "owners", GRADE_NOTE, NULL,
                    "The owner of %" PRId64 " job%s is not known yet; only admins see such a job.",
                    daemon->ownerless_job_count, plural(daemon->ownerless_job_count));
}

static void check_store(struct checkup *checkup, const struct daemon_status *daemon)
{
    static const char *const remedies[] = {
        [STORE_LOCKED] =
            "Close the program that holds it, which fuser(1) names; the daemon keeps trying.",
        [STORE_FULL] = "Make room on its disk, or raise max_size; the daemon keeps trying.",
        [STORE_HUNG] = "See why its disk is frozen or stalled; the daemon goes on once it answers.",
        [STORE_FAILING] = "Make room on its disk, or make it writable; the daemon keeps trying.",
    };
    if (*daemon->store_error)
        checkup_add(checkup, "store", GRADE_PROBLEM,
                    remedies[daemon->store_state] ?: remedies[STORE_FAILING],
                    "%s is out of order (%s). Ended jobs that wait in memory: %" PRId64 ".",
                    daemon->store_path, daemon->store_error, or_zero(daemon->unsaved_job_count));
    else
        checkup_add(checkup, "store", GRADE_OK, NULL, "%s takes %s of at most %s.%s",
                    daemon->store_path, size_text(daemon->store_bytes).text,
                    size_text(daemon->store_max_bytes).text,
                    daemon->store_on_tmpfs ? " It is on tmpfs, so a reboot empties it." : "");
    if (daemon->lost_job_count > 0 || daemon->lost_point_count > 0)
        checkup_add(checkup, "store", GRADE_WARNING, "See 'journalctl -u jobmemd' for the cause.",
                    "Since the daemon started, %" PRId64 " records and %" PRId64
                    " samples could not be stored.",
                    or_zero(daemon->lost_job_count), or_zero(daemon->lost_point_count));
    if (daemon->store_set_aside_count > 0)
        checkup_add(checkup, "store", GRADE_WARNING,
                    "Check the disk, then remove the old file from the state directory.",
                    "A corrupt database was set aside, and its history is no longer served.");
    if (daemon->store_replaced_count > 0)
        checkup_add(checkup, "store", GRADE_WARNING,
                    "Stop the daemon before you touch its files. A restart clears this.",
                    "The database was deleted or replaced while the daemon ran, and the history "
                    "began anew.");
    if (daemon->store_damaged_count > 0)
        checkup_add(checkup, "store", GRADE_WARNING,
                    "Check the disk; 'journalctl -u jobmemd' names the jobs.",
                    "The daemon has skipped %" PRId64 " damaged record%s.",
                    daemon->store_damaged_count, plural(daemon->store_damaged_count));
    if (known(daemon->store_cut_until_ms))
        checkup_add(
            checkup, "store", GRADE_WARNING, "Raise max_size in jobmem.conf, or lower retention.",
            "max_size, not retention, limits the history: it is whole only for the last %s.",
            duration_text(max_of(clock_wall_ms() - daemon->store_cut_until_ms, 0)).text);
}

/* The two reasons of the disk's for which a daemon fails to start. */
static void check_state_dir(struct checkup *checkup)
{
    const char *path = checkup->config->state_dir;
    struct statfs system;
    if (statfs(path, &system) < 0)
        checkup_add(checkup, "store", GRADE_NOTE, NULL, "%s cannot be examined: %s.", path,
                    strerror(errno));
    else if (system.f_type == NFS_SUPER_MAGIC)
        checkup_add(checkup, "store", GRADE_PROBLEM, "Set state_dir to a local disk or a tmpfs.",
                    "%s is on NFS, which the daemon refuses.", path);
    else if (system.f_blocks && !system.f_bavail)
        checkup_add(checkup, "store", GRADE_PROBLEM, "Make room there.", "The disk of %s is full.",
                    path);
    else
        checkup_add(checkup, "store", GRADE_OK, NULL, "%s has %s free.", path,
                    size_text((int64_t)system.f_bavail * system.f_bsize).text);
}

static void check_kernel_log_device(struct checkup *checkup)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/dev/kmsg", checkup->sysroot);
    if (access(path, F_OK) == 0)
        checkup_add(checkup, "kernel_log", GRADE_NOTE, NULL,
                    "%s is there. Only the daemon can tell whether its helper reads it.", path);
    else
        checkup_add(checkup, "kernel_log", GRADE_WARNING, "In a container, pass the device in.",
                    "There is no %s. Kills will be counted, but name no victim.", path);
}

void check_service(struct checkup *checkup)
{
    check_hidepid(checkup);
    if (checkup->daemon) {
        check_reader(checkup, checkup->daemon);
        check_exit_records(checkup, checkup->daemon);
        check_sampling(checkup, checkup->daemon);
        check_store(checkup, checkup->daemon);
    } else {
        check_kernel_log_device(checkup);
        check_state_dir(checkup);
    }
}
