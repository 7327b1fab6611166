/* Whether this node's HTCondor survives a starter hook. jobmem never runs a scheduler's commands,
 * so the version comes from the name of HTCondor's library. A node without it gets no finding. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cli/doctor/checks.h"
#include "lib/base/text.h"

static const char check[] = "htcondor";
static const char fatal_versions[] =
    "Any hook is fatal in 10.2 to 23.10.20, 24.0.1 to 24.0.4, and 24.1 to 24.4. With those, "
    "leave the hook off, and enable jobmem-catch-up.timer for the dumps.";

struct version {
    int64_t major, minor, patch;
};

/* Reads ".../libcondor_utils_23_9_6.so". */
static bool version_of_library(const char *path, struct version *version)
{
    char major[8], minor[8], patch[8];
    if (sscanf(basename(path), "libcondor_utils_%7[0-9]_%7[0-9]_%7[0-9]", major, minor, patch) != 3)
        return false;
    *version = (struct version){text_number(major), text_number(minor), text_number(patch)};
    return true;
}

static bool at_least(struct version version, int major, int minor, int patch)
{
    if (version.major != major)
        return version.major > major;
    return version.minor != minor ? version.minor > minor : version.patch >= patch;
}

/* Each series had its own fix of HTCONDOR-2871, and 23.0 had none. */
static bool is_fixed(struct version version)
{
    if (version.major == 23)
        return at_least(version, 23, 10, 21);
    if (version.major == 24 && version.minor == 0)
        return at_least(version, 24, 0, 5);
    return at_least(version, 24, 5, 1);
}

static void report_version(struct checkup *checkup, struct version version)
{
    char name[64];
    snprintf(name, sizeof name, "HTCondor %d.%d.%d", (int)version.major, (int)version.minor,
             (int)version.patch);
    if (is_fixed(version))
        checkup_add(checkup, check, GRADE_OK, NULL, "%s can run the exit hook safely.", name);
    else if (!at_least(version, 10, 2, 0))
        checkup_add(checkup, check, GRADE_NOTE, fatal_versions,
                    "%s is older than the fault in starter hooks, but an upgrade can bring it.",
                    name);
    else
        checkup_add(checkup, check, GRADE_NOTE, fatal_versions,
                    "Give %s no starter hook, jobmem's or any other: when one exits, this version "
                    "can kill processes outside the job, or the whole node.",
                    name);
}

static bool has_run_jobs(const struct checkup *checkup)
{
    if (checkup->daemon)
        LIST_EACH (layout, &checkup->daemon->layouts)
            if (text_equal(layout->scheduler, "htcondor"))
                return true;
    return false;
}

void check_htcondor(struct checkup *checkup)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/usr/lib{,64}/libcondor_utils_*.so", checkup->sysroot);
    glob_t libraries = {0};
    glob(pattern, GLOB_BRACE, NULL, &libraries);
    bool found = false;
    for (size_t i = 0; i < libraries.gl_pathc; i++) {
        struct version version;
        if (!version_of_library(libraries.gl_pathv[i], &version))
            continue;
        report_version(checkup, version);
        found = true;
    }
    globfree(&libraries);
    if (!found && has_run_jobs(checkup))
        checkup_add(checkup, check, GRADE_NOTE, fatal_versions,
                    "HTCondor's version is not known, since its library is not in /usr/lib or "
                    "/usr/lib64. Ask condor_version before you set up the exit hook.");
}
