/* What the tests of expressions share: one arena, one input batch that grows by columns, and short ways to build. */
#pragma once

#include "checks.h"
#include "column/parse.h"
#include "column/print.h"
#include "function/evaluate.h"

enum { MAX_INPUTS = 256 };

static silt_arena arena;
static expr_env env;
static silt_column inputs[MAX_INPUTS];
static silt_batch batch;
static silt_error err;

static inline int start_test(__attribute__((unused)) void **unused) {
    arena_reset(&arena);
    env = (expr_env){&arena, zone_utc()};
    batch = (silt_batch){.row_count = 3, .columns = inputs};
    return 0;
}

#define EXPRESSION_TEST(name) cmocka_unit_test_setup(name, start_test)

static inline const silt_expr *add_input(silt_column column) {
    assert_true(batch.column_count < MAX_INPUTS);
    inputs[batch.column_count] = column;
    return expr_column(&arena, batch.column_count++, column.type, NO_SPAN);
}

static inline const silt_expr *integer(int64_t number) {
    return expr_constant(&arena, &type_int, (silt_value){.i64 = number}, NO_SPAN);
}

/* A null pointer is NULL. */
static inline const silt_expr *literal(const silt_type *type, const char *text) {
    silt_value value = NULL_VALUE;
    if (text && type->storage == STORAGE_TEXT)
        value = (silt_value){.text = text_view(text, strlen(text))};
    else if (text && type_is_interval(type))
        value = (silt_value){.i64 = strtoll(text, NULL, 10)};
    else if (text)
        assert_int_equal(parse_value(type, text, strlen(text), env.zone, &value), PARSE_OK);
    return expr_constant(&arena, type, value, NO_SPAN);
}

/* The arguments end with a null pointer. Gives one if the call is refused. */
static inline const silt_expr *try_call(const char *name, const silt_expr *const *args) {
    int count = 0;
    while (args[count])
        count++;
    const silt_expr *result;
    return expr_call(&env, name, args, count, NO_SPAN, &result, &err) ? result : NULL;
}

static inline const silt_expr *accepted(const silt_expr *expr) {
    if (!expr) {
        fail_msg("%s", err.message);
        abort();
    }
    return expr;
}

#define TRY_CALL(name, ...) try_call(name, (const silt_expr *const[]){__VA_ARGS__, NULL})
#define CALL(name, ...) accepted(TRY_CALL(name, __VA_ARGS__))

static inline bool run(const silt_expr *expr, silt_column *out) {
    return evaluator_run(evaluator_new(&arena, &expr, 1), &batch, &arena, out, &err);
}

static inline silt_column results_of(const silt_expr *expr) {
    silt_column out;
    accepted(run(expr, &out) ? expr : NULL);
    return out;
}
