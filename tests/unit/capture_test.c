/* Scheduled captures, which only a server starts. */
#include "folders.h"
#include "library.h"

#include "session/capture.h"

#include <stdatomic.h>
#include <unistd.h>

enum { PAUSE_US = 5000, MOST_PAUSES = 12000 };

static atomic_bool has_asked;

static void note_question(__attribute__((unused)) void *context, const char *message) {
    if (strstr(message, "2 of the 3 keys") && strstr(message, "CAPTURE TABLE t FULL"))
        has_asked = true;
}

/* Replaces the file whole, so that no capture sees a part of it. */
static void save_keys(int count) {
    char staged[2 * PATH_MAX];
    snprintf(staged, sizeof staged, "%s", inside("staged"));
    FILE *file = fopen(staged, "w");
    for (int key = 0; key < count; key++)
        fprintf(file, "%d,2026-01-01\n", key);
    fclose(file);
    assert_int_equal(rename(staged, inside("t.csv")), 0);
}

static bool log_holds(const char *count) {
    return strcmp(answer("SELECT COUNT(*) FROM t FOR VALID_TIME AS OF DATE '2026-02-01'"), count) == 0;
}

static void a_schedule_captures_but_asks_before_it_tombstones_most_keys(__attribute__((unused)) void **unused) {
    session = silt_open(&(silt_config){.callbacks.on_notice = note_question});
    save_keys(4);
    char create[3 * PATH_MAX];
    snprintf(create, sizeof create,
             "CREATE TABLE t (id INT, d DATE) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = 'csv', "
             "'history.business-key' = 'id', 'history.valid-time' = 'd', 'history.recorded-time' = 'd', "
             "'history.kind' = 'events', 'history.full-capture-interval' = '10 ms')",
             inside("t.csv"));
    DONE(try_sql(create));
    SUCCEEDS(capture_schedule_all(session, &err));
    save_keys(3);
    for (int i = 0; i < MOST_PAUSES && !log_holds("3;"); i++)
        usleep(PAUSE_US);
    save_keys(1);
    for (int i = 0; i < MOST_PAUSES && !has_asked; i++)
        usleep(PAUSE_US);
    assert_true(has_asked && log_holds("3;"));
    DONE(try_sql("CAPTURE TABLE t FULL"));
    assert_true(log_holds("1;"));
    silt_close(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {FOLDER_TEST(a_schedule_captures_but_asks_before_it_tombstones_most_keys)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
