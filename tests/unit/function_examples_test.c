/* Runs the example in each function's declaration. */
#include "checks.h"
#include "function/function.h"
#include "silt.h"

static bool collect(void *context, const char *lines, size_t length) {
    buffer_append(context, lines, length);
    return true;
}

TEST(examples_give_their_results) {
    SCOPED(arena_free) silt_arena arena = {0};
    SCOPED(buffer_free) silt_buffer output = {0};
    silt_config config = {
        .form = SILT_FORM_CHANGELOG, .threads = 1, .callbacks = {.context = &output, .on_text = collect}};
    silt_session *session = silt_open(&config);
    int wrong_count = 0;
    function_cursor cursor = {0};
    for (const silt_function *form = function_next(&cursor, NULL); form; form = function_next(&cursor, NULL)) {
        if (!form->example_result)
            continue; /* It needs a table. */
        const char *query = arena_printf(&arena, "SELECT COALESCE(CAST((%s) AS STRING), 'NULL')", form->example);
        output.length = 0;
        silt_status status = silt_run(session, &(silt_script){.text = query, .length = strlen(query)});
        const char *result = status == SILT_FAILED ? silt_last_problem(session)->message : buffer_string(&output);
        if (strcmp(result, arena_printf(&arena, "+I[%s]\n", form->example_result)) != 0) {
            print_error("%s should give %s, not: %s\n", form->example, form->example_result, result);
            wrong_count++;
        }
    }
    silt_close(session);
    assert_int_equal(wrong_count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(examples_give_their_results)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
