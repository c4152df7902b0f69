/* The evaluator and the specialised kernels, against plain one-row-at-a-time models. */
#include "expressions.h"

#include "column/decimal.h"

static const silt_expr *random_integers(const silt_type *type, int64_t low, int64_t high, bool has_nulls) {
    silt_column column = column_new(&arena, type, batch.row_count);
    for (size_t i = 0; i < batch.row_count; i++) {
        silt_value value = value_from_wide(type, random_between(low, high));
        column_set(&arena, &column, batch.row_count, i, has_nulls && random_bits() % 4 == 0 ? NULL_VALUE : value);
    }
    return add_input(column);
}

static bool model(const silt_expr *expr, size_t row, silt_value *out);

static bool model_lazy(const silt_expr *expr, size_t row, silt_value *out) {
    if (expr_is_call(expr, "CASE")) {
        TRY(model(expr->args[0], row, out));
        return model(expr->args[!out->is_null && out->boolean ? 1 : 2], row, out);
    }
    bool has_null = false;
    for (int i = 0; i < expr->arg_count; i++) {
        TRY(model(expr->args[i], row, out));
        has_null |= out->is_null;
        if (!out->is_null && (expr_is_call(expr, "COALESCE") || out->boolean == expr_is_call(expr, "OR")))
            return true;
    }
    out->is_null = has_null;
    return true;
}

static bool model(const silt_expr *expr, size_t row, silt_value *out) {
    if (expr->kind != EXPR_CALL) {
        *out = expr->kind == EXPR_COLUMN ? column_get(&inputs[expr->column], row) : expr->value;
        return true;
    }
    if (!expr_is_call(expr, "+") && !expr_is_call(expr, "/") && !expr_is_call(expr, "<"))
        return model_lazy(expr, row, out);
    silt_value a;
    silt_value b;
    TRY(model(expr->args[0], row, &a) && model(expr->args[1], row, &b));
    if (a.is_null || b.is_null)
        *out = NULL_VALUE;
    else if (expr_is_call(expr, "<"))
        *out = (silt_value){.boolean = a.i64 < b.i64};
    else if (expr_is_call(expr, "+"))
        *out = (silt_value){.i64 = a.i64 + b.i64};
    else if (b.i64 != 0)
        *out = (silt_value){.i64 = a.i64 / b.i64};
    else
        return false;
    return true;
}

enum { POOL_SIZE = 12, ROOT_COUNT = 3 };

/* Each step takes its arguments from all the earlier ones, so that many are shared between branches. */
static void grow_expressions(const silt_expr **numbers) {
    const silt_expr *conditions[POOL_SIZE];
    for (int i = 0; i < ROOT_COUNT; i++) {
        numbers[i] = random_integers(&type_int, -3, 9, i > 0);
        conditions[i] = CALL("<", integer(0), numbers[i]);
    }
    for (int i = ROOT_COUNT; i < POOL_SIZE; i++) {
        const silt_expr *a = numbers[random_between(0, i - 1)];
        const silt_expr *b = numbers[random_between(0, i - 1)];
        const silt_expr *p = conditions[random_between(0, i - 1)];
        const silt_expr *guarded = CALL("CASE", CALL("<", integer(0), b), CALL("/", a, b), a);
        const silt_expr *choices[] = {CALL("+", a, b),
                                      CALL("/", a, b),
                                      CALL("COALESCE", a, b),
                                      CALL("CASE", p, a, b),
                                      CALL("CASE", p, guarded, b),
                                      guarded};
        numbers[i] = choices[random_bits() % COUNT_OF(choices)];
        conditions[i] = CALL(random_bits() % 2 ? "AND" : "OR", p, CALL("<", a, numbers[i]));
    }
}

static void check_against_model(silt_evaluator *evaluator, const silt_expr *const *roots) {
    silt_column out[ROOT_COUNT];
    bool has_run = evaluator_run(evaluator, &batch, &arena, out, &err);
    bool should_run = true;
    for (size_t i = 0; i < ROOT_COUNT * batch.row_count; i++) {
        silt_value expected = NULL_VALUE;
        should_run &= model(roots[i % ROOT_COUNT], i / ROOT_COUNT, &expected);
        if (has_run && should_run) {
            silt_value actual = column_get(&out[i % ROOT_COUNT], i / ROOT_COUNT);
            assert_int_equal(value_compare(&type_int, &actual, &expected), 0);
        }
    }
    assert_int_equal(has_run, should_run);
}

TEST(random_expressions_match_the_model) {
    for (int round = 0; round < 1500; round++) {
        start_test(NULL);
        batch.row_count = 40;
        const silt_expr *numbers[POOL_SIZE];
        grow_expressions(numbers);
        const silt_expr *const *roots = &numbers[POOL_SIZE - ROOT_COUNT];
        silt_evaluator *evaluator = evaluator_new(&arena, roots, ROOT_COUNT);
        for (int i = 0; i < 3; i++) {
            batch.row_count = (size_t)random_between(0, 40);
            check_against_model(evaluator, roots);
        }
    }
}

/* Each level uses the one below twice, on rows that overlap. */
static const silt_expr *tower(const silt_expr *x, const silt_expr *y) {
    const silt_expr *level = CALL("<", CALL("+", x, y), integer(5));
    for (int i = 0; i < 200; i++)
        level = CALL("OR", CALL("AND", CALL("<", x, integer(9)), level), CALL("AND", CALL("<", y, integer(9)), level));
    return level;
}

TEST(shared_arguments_are_visited_once) {
    batch.row_count = 200;
    const silt_expr *x = random_integers(&type_int, 0, 9, false);
    const silt_expr *y = random_integers(&type_int, 0, 9, false);
    const silt_expr *expr = tower(x, y);
    assert_true(expr_equal(expr, tower(x, y)));
    assert_false(expr_equal(expr, tower(y, x)));
    assert_true(expr_equal(expr_substitute(&arena, expr, (const silt_expr *const[]){y, x}), tower(y, x)));
    bool used[3] = {0};
    expr_mark_columns(expr, used);
    assert_true(used[0] && used[1] && !used[2]);
    SCOPED(buffer_free) silt_buffer text = {0};
    expr_print(&text, expr, (const silt_field[]){{"x", x->type}, {"y", y->type}});
    assert_non_null(strstr(buffer_string(&text), "(x < 9) AND"));
    silt_column out = results_of(expr);
    for (size_t i = 0; i < batch.row_count; i++)
        assert_int_equal(out.booleans[i], inputs[0].i64[i] + inputs[1].i64[i] < 5);
}

TEST(equal_expressions_share_a_column) {
    const silt_expr *x = random_integers(&type_int, 0, 9, true);
    const silt_expr *twins[] = {CALL("*", x, integer(3)), CALL("*", x, integer(3))};
    silt_column out[2];
    assert_true(evaluator_run(evaluator_new(&arena, twins, 2), &batch, &arena, out, &err));
    assert_ptr_equal(out[0].values, out[1].values);
}

TEST(a_changed_constant_is_bound_again) {
    const silt_expr *x = random_integers(&type_int, 12, 12, false);
    const silt_expr *call = expr_with_args(&arena, CALL("%", x, integer(5)), (const silt_expr *const[]){x, integer(7)});
    assert_int_equal(results_of(call).i64[0], 5);
}

TEST(constant_divisors_match_the_hardware) {
    for (int round = 0; round < 2000; round++) {
        start_test(NULL);
        batch.row_count = 16;
        const silt_expr *x = random_integers(&type_bigint, 0, 0, false);
        int64_t *values = inputs[0].i64;
        int64_t divisor = round < 62 ? INT64_C(2) << round : (int64_t)(random_bits() >> random_between(1, 63)) | 2;
        for (size_t i = 0; i < batch.row_count; i++)
            values[i] = (int64_t)random_bits() >> random_between(0, 63);
        memcpy(values, (int64_t[]){INT64_MIN, INT64_MAX, divisor, -divisor, divisor - 1}, 5 * sizeof *values);
        const silt_expr *constant = expr_constant(&arena, &type_bigint, (silt_value){.i64 = divisor}, NO_SPAN);
        silt_column quotients = results_of(CALL("/", x, constant));
        silt_column remainders = results_of(CALL("%", x, constant));
        for (size_t i = 0; i < batch.row_count; i++) {
            assert_int_equal(quotients.i64[i], values[i] / divisor);
            assert_int_equal(remainders.i64[i], values[i] % divisor);
        }
    }
}

static const silt_expr *random_decimals(void) {
    int precision = (int)random_between(1, DECIMAL_MAX_PRECISION);
    const silt_type *type = type_decimal(&arena, precision, (int)random_between(0, precision));
    int128 number =
        (int128)((uint128)random_bits() << 64 | random_bits()) % decimal_powers[random_between(1, precision)];
    return add_input(column_repeat(&arena, type, value_from_wide(type, number), batch.row_count));
}

TEST(decimal_kernels_match_exact_arithmetic) {
    for (int round = 0; round < 4000; round++) {
        start_test(NULL);
        const silt_expr *a = random_decimals();
        const silt_expr *b = random_decimals();
        silt_value left = column_get(&inputs[0], 0);
        silt_value right = column_get(&inputs[1], 0);
        bool is_product = round % 2;
        const silt_expr *call = CALL(is_product ? "*" : "-", a, b);
        int128 expected = 0;
        bool fits = (is_product ? decimal_multiply : decimal_add)(value_wide(a->type, &left), a->type->scale,
                                                                  value_wide(b->type, &right) * (is_product ? 1 : -1),
                                                                  b->type->scale, call->type->scale, &expected);
        silt_column out;
        assert_int_equal(run(call, &out), fits);
        if (fits) {
            silt_value actual = column_get(&out, 0);
            assert_true(value_wide(call->type, &actual) == expected);
        }
    }
}

TEST(decimal_casts_match_exact_arithmetic) {
    for (int round = 0; round < 4000; round++) {
        start_test(NULL);
        const silt_expr *x = random_decimals();
        const silt_type *type = random_decimals()->type;
        silt_value value = column_get(&inputs[0], 0);
        int128 expected = 0;
        bool fits = decimal_rescale(value_wide(x->type, &value), x->type->scale, type->scale, &expected) &&
                    decimal_fits(expected, type->precision);
        assert_true(expr_cast(&env, x, type, CAST_TRY, NO_SPAN, &x, &err));
        silt_column out = results_of(x);
        value = column_get(&out, 0);
        assert_int_equal(value.is_null, !fits);
        assert_true(!fits || value_wide(type, &value) == expected);
    }
}

TEST(long_in_lists_match_a_search) {
    for (int round = 0; round < 200; round++) {
        start_test(NULL);
        batch.row_count = 50;
        const silt_expr *args[42] = {random_integers(&type_bigint, 0, 63, true)};
        uint64_t members = 0;
        for (int64_t i = random_between(1, 40); i > 0; i--) {
            args[i] = integer(random_between(0, 63));
            members |= round % 2 && i == 1 ? 0 : UINT64_C(1) << args[i]->value.i64;
        }
        args[1] = round % 2 ? literal(&type_null, NULL) : args[1];
        silt_column out = results_of(accepted(try_call("IN", args)));
        for (size_t i = 0; i < batch.row_count; i++) {
            bool is_member = members >> inputs[0].i64[i] & 1;
            assert_int_equal(column_is_null(&out, i), column_is_null(&inputs[0], i) || (round % 2 && !is_member));
            assert_true(column_is_null(&out, i) || out.booleans[i] == is_member);
        }
    }
}

static const char *random_text(size_t alphabet_size) {
    static const char *const alphabet[] = {"a", "b", "é", "语", "%", "_"};
    const char *text = "";
    for (int64_t length = random_between(0, 6); length > 0; length--)
        text = arena_printf(&arena, "%s%s", text, alphabet[random_bits() % alphabet_size]);
    return text;
}

/* On such patterns the two mean the same, and one is matched by PCRE2. */
TEST(like_matches_similar_to) {
    for (int round = 0; round < 1000; round++) {
        start_test(NULL);
        batch.row_count = 40;
        silt_column texts = column_new(&arena, &type_string, batch.row_count);
        for (size_t i = 0; i < batch.row_count; i++)
            texts.texts[i] = literal(&type_string, random_text(4))->value.text;
        const silt_expr *text = add_input(texts);
        const silt_expr *pattern = literal(&type_string, random_text(6));
        silt_column like = results_of(CALL("LIKE", text, pattern));
        silt_column similar = results_of(CALL("SIMILAR TO", text, pattern));
        assert_memory_equal(like.booleans, similar.booleans, batch.row_count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EXPRESSION_TEST(random_expressions_match_the_model),
        EXPRESSION_TEST(shared_arguments_are_visited_once),
        EXPRESSION_TEST(equal_expressions_share_a_column),
        EXPRESSION_TEST(a_changed_constant_is_bound_again),
        EXPRESSION_TEST(constant_divisors_match_the_hardware),
        EXPRESSION_TEST(decimal_kernels_match_exact_arithmetic),
        EXPRESSION_TEST(decimal_casts_match_exact_arithmetic),
        EXPRESSION_TEST(long_in_lists_match_a_search),
        EXPRESSION_TEST(like_matches_similar_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
