/* jobmem index: brings the index in each user's directory of dumps up to date. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "cli/base/numbers.h"
#include "cli/base/stall.h"
#include "cli/commands.h"
#include "cli/dumps/indexer.h"
#include "cli/epilog/dump_dir.h"
#include "cli/epilog/identity.h"
#include "lib/kernel/file.h"

enum { OPTION_DIR = FIRST_LONG_OPTION };

static int index_user(const struct dump_tree *tree, int64_t uid, struct index_counts *counts,
                      struct error *error)
{
    struct dump_dir dir = {.path = tree->path, .admin_gid = UNKNOWN};
    AUTO_CLOSE int path_fd = dump_dir_enter(&dir, uid, UNKNOWN, false, error);
    /* A user who has no dumps yet has nothing to index. */
    if (path_fd < 0)
        return path_fd == -ENOENT ? 0 : path_fd;
    AUTO_DUMP_USER struct dump_user user = {tree, uid, file_open_dir(path_fd, ".")};
    int result = user.folders ? indexer_update(&user, counts) : -errno;
    return result < 0
               ? error_set(error, result, "%s/%" PRId64 ": %s", tree->path, uid, strerror(-result))
               : 0;
}

static int run(int argc, char **argv)
{
    struct dump_tree tree = {0};
    bool verbose = false;
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        tree.path = option == OPTION_DIR ? optarg : tree.path;
        verbose |= option == 'v';
    }
    if (optind < argc)
        fail_usage("index takes no argument; --dir names another directory");
    if (!tree.path && command_config_error())
        fail(EXIT_FAILED, "%s", command_config_error());
    tree.path = tree.path ?: command_config()->dump_dir;
    if (!*tree.path)
        fail_usage("no dump_dir is set; --dir names a directory");

    STALL_WATCH(tree.path);
    AUTO_LIST number_list uids = {0};
    int result = dump_tree_list_users(&tree, geteuid() ? (int64_t)geteuid() : UNKNOWN, &uids, NULL);
    if (result < 0)
        fail(EXIT_FAILED, "cannot read %s: %s", tree.path, strerror(-result));
    int status = EXIT_OK;
    struct index_counts counts = {0};
    LIST_EACH (uid, &uids) {
        struct error error;
        if (index_user(&tree, *uid, &counts, &error) < 0) {
            complain("not indexed: %s", error.text);
            status = EXIT_FAILED;
        }
        identity_restore();
    }
    if (verbose)
        printf("Jobs: %" PRId64 ", of which new or changed: %" PRId64 "\n", counts.folder_count,
               counts.read_count);
    return status;
}

const struct command index_command = {
    .name = "index",
    .summary = "make searches of a large dump directory quick",
    .help = "Usage: jobmem index [OPTION]...\n"
            "Bring the index of the dump directory up to date: as root every user's, and\n"
            "else your own. Jobs that it lacks are still found, only more slowly.\n\n"
            "      --dir DIR       this directory, and not dump_dir\n"
            "  -v, --verbose       say how many jobs there are, and how many were read\n\n"
            "Example:\n"
            "  jobmem index --verbose\n",
    .short_options = "v",
    .long_options = (const struct option[]){{"dir", required_argument, NULL, OPTION_DIR},
                                            {"verbose", no_argument, NULL, 'v'},
                                            {0}},
    .run = run,
};
