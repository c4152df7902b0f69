/* The direct runner kept open from one run to the next, with no end of input. */
#include "library.h"

#include "session/prepared.h"
#include "state/pager.h"

typedef struct {
    silt_sink sink;
    int64_t latest;
} latest_sink;

static bool keep_latest(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    (void)err;
    ((latest_sink *)sink)->latest = changes->columns[0].i64[changes->row_count - 1];
    return true;
}

typedef enum { KEEP, UNDO } fate;

/* Feeds one row, and gives the new total, or -1 if that fails. */
static int64_t add(silt_statement *statement, silt_direct *direct, int64_t number, fate then) {
    DONE(silt_bind_integer(statement, 1, number));
    latest_sink results = {{.write = keep_latest}};
    silt_error err;
    assert_true(direct_begin(direct, &(job_options){.result_sink = &results.sink}, &err));
    assert_true(direct_open_operators(direct, &err));
    for (size_t i = 0; direct_heap_at(direct, i); i++)
        heap_savepoint(direct_heap_at(direct, i));
    bool is_done = direct_feed(direct, &err) && direct_advance(direct, false, &err);
    for (size_t i = 0; direct_heap_at(direct, i); i++)
        (then == UNDO ? heap_undo : heap_keep_changes)(direct_heap_at(direct, i));
    direct_end(direct);
    return is_done ? results.latest : -1;
}

TEST(state_is_kept_undone_and_forgotten) {
    silt_statement *statement = prepare("SELECT SUM(DISTINCT 100 / n) FROM (VALUES ($1)) AS t(n)");
    DONE(silt_bind_integer(statement, 1, 1));
    const silt_result *result = NULL;
    DONE(silt_describe(statement, &result));
    silt_direct *direct =
        direct_new(&statement->planned.plan.dataflow, &(job_options){.reporter = session->reporter}, NULL);
    assert_int_equal(add(statement, direct, 1, KEEP), 100);
    assert_int_equal(add(statement, direct, 2, KEEP), 150);
    assert_int_equal(add(statement, direct, 4, UNDO), 175);
    assert_int_equal(add(statement, direct, 10, KEEP), 160);
    assert_int_equal(add(statement, direct, 4, KEEP), 185);
    direct_forget(direct);
    assert_int_equal(add(statement, direct, 4, KEEP), 25);
    assert_int_equal(add(statement, direct, 0, UNDO), -1);
    assert_int_equal(add(statement, direct, 5, KEEP), 20);
    direct_free(&direct);
    silt_finalize(statement);
}

int main(void) {
    const struct CMUnitTest tests[] = {SESSION_TEST(state_is_kept_undone_and_forgotten)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
