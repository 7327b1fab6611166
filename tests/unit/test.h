/* TEST(name) { ... } defines a Check test. Each file is a suite, named by its path. */
#pragma once

#include <check.h>
#include <stdint.h>

void test_register(const char *file, const TTest *test);

#define TEST(name)                                                                                 \
    static void name##_body(void);                                                                 \
    START_TEST(name)                                                                               \
    {                                                                                              \
        name##_body();                                                                             \
    }                                                                                              \
    END_TEST                                                                                       \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        test_register(__FILE__, name);                                                             \
    }                                                                                              \
    static void name##_body(void)

/* A number from `least` to `most`, the same on every run for the same *seed. */
int64_t test_random(uint64_t *seed, int64_t least, int64_t most);

/* A directory of this test's own, removed when it ends. */
const char *test_dir(void);

/* Writes a file below test_dir(), with its parents. */
__attribute__((format(printf, 2, 3))) void test_write(const char *path, const char *format, ...);
