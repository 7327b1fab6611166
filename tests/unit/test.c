/* Runs every TEST. CK_RUN_SUITE=model/peak picks one file's. */
#include "tests/unit/test.h"

#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/kernel/page.h"

enum { TIMEOUT_SECONDS = 120 };

static SRunner *runner;
static char directory[PATH_MAX];

void test_register(const char *file, const TTest *test)
{
    static const char *last_file;
    static TCase *tests;
    static char names[256][64];
    static size_t suite_count;
    if (!runner)
        runner = srunner_create(NULL);
    if (!last_file || strcmp(last_file, file) != 0) {
        char *name = names[suite_count++];
        const char *below = file + strlen("tests/unit/");
        snprintf(name, sizeof names[0], "%.*s", (int)(strlen(below) - strlen("_test.c")), below);
        Suite *suite = suite_create(name);
        tests = tcase_create(name);
        tcase_set_timeout(tests, TIMEOUT_SECONDS);
        suite_add_tcase(suite, tests);
        srunner_add_suite(runner, suite);
        last_file = file;
    }
    tcase_add_test(tests, test);
}

int64_t test_random(uint64_t *seed, int64_t least, int64_t most)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return least + (int64_t)((*seed >> 20) % (uint64_t)(most - least + 1));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_directory(void)
{
    nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_dir(void)
{
    if (!*directory) {
        snprintf(directory, sizeof directory, "/tmp/jobmem-test-XXXXXX");
        ck_assert_ptr_nonnull(mkdtemp(directory));
        atexit(remove_directory);
    }
    return directory;
}

void test_write(const char *path, const char *format, ...)
{
    char full[PATH_MAX];
    snprintf(full, sizeof full, "%s/%s", test_dir(), path);
    for (char *slash = strchr(full + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(full, 0755);
        *slash = '/';
    }
    FILE *file = fopen(full, "w");
    ck_assert_ptr_nonnull(file);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    ck_assert_int_eq(fclose(file), 0);
}

int main(void)
{
    /* The recordings and the made-up readings are those of x86, whatever runs the tests. */
    page_sizes_assume((struct page_sizes){4 << 10, 2 << 20});
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner), run = srunner_ntests_run(runner);
    srunner_free(runner);
    return failed || !run ? EXIT_FAILURE : EXIT_SUCCESS;
}
