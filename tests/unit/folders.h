/* A folder for each test, which is removed after it. */
#pragma once

#include "checks.h"
#include "kv/folder.h"

#include <signal.h>
#include <sys/resource.h>

static char test_folder[PATH_MAX];

static inline int make_test_folder(__attribute__((unused)) void **unused) {
    const char *parent = getenv("TMPDIR");
    snprintf(test_folder, sizeof test_folder, "%s/silt-test-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(test_folder) ? 0 : -1;
}

static inline int remove_test_folder(__attribute__((unused)) void **unused) {
    folder_remove_tree(test_folder);
    return 0;
}

/* Lasts until the next call. */
static inline const char *inside(const char *name) {
    static char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", test_folder, name);
    return path;
}

/* Writes past this size fail, much as on a full disk. */
static inline void limit_files(rlim_t bytes) {
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}), 0);
}

#define FOLDER_TEST(name) cmocka_unit_test_setup_teardown(name, make_test_folder, remove_test_folder)

__attribute__((unused)) static silt_error err;

#define SUCCEEDS(call)                                                                                                 \
    do {                                                                                                               \
        if (!(call))                                                                                                   \
            fail_msg("%s: %s", #call, err.message);                                                                    \
    } while (0)
