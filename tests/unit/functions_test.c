/* Types and results of functions and casts. Every input has a NULL row with troublesome leftovers. */
#include "expressions.h"

#include "function/signature.h"

#define DECIMAL(precision, scale) type_decimal(&arena, precision, scale)
#define SIZED(id, precision) type_sized(&arena, TYPE_##id, precision)

static const silt_expr *input(const silt_type *type, const char *text) {
    silt_column column = column_repeat(&arena, type, literal(type, text)->value, batch.row_count);
    column_set_null(&arena, &column, batch.row_count, 1);
    if (type->storage == STORAGE_I64)
        column.i64[1] = random_bits() % 2 ? INT64_MIN : INT64_MAX;
    return add_input(column);
}

static const silt_expr *string(const char *text) {
    return input(&type_string, text);
}

static const silt_expr *quoted(const char *text) {
    return literal(&type_string, text);
}

static const silt_expr *keyword(const char *text) {
    return literal(&type_symbol, text);
}

static const silt_expr *try_cast(const silt_expr *expr, const silt_type *type, cast_mode mode) {
    return expr_cast(&env, expr, type, mode, NO_SPAN, &expr, &err) ? expr : NULL;
}

static const silt_expr *cast(const silt_expr *expr, const silt_type *type) {
    return accepted(try_cast(expr, type, CAST_EXPLICIT));
}

/* `expected` is the value, " : " and the type. */
static void check(const silt_expr *expr, const char *expected) {
    silt_column out = results_of(accepted(expr));
    for (size_t row = 0; row < batch.row_count; row += 2) {
        silt_value value = column_get(&out, row);
        SCOPED(buffer_free) silt_buffer text = {0};
        print_value(&text, out.type, &value, env.zone);
        buffer_printf(&text, " : %s", type_name(&arena, out.type));
        assert_string_equal(buffer_string(&text), expected);
    }
}

/* Either binding or running must fail. */
static void check_error(const silt_expr *expr, const char *words) {
    silt_column out;
    if (expr) {
        assert_true(expr_can_fail(expr));
        assert_false(run(expr, &out));
    }
    if (!strstr(err.message, words) && !strstr(err.hint, words))
        fail_msg("\"%s\" lacks \"%s\"", err.message, words);
}

TEST(integers_keep_to_their_types) {
    check(CALL("+", input(&type_tinyint, "100"), input(&type_smallint, "100")), "200 : SMALLINT");
    check(CALL("%", input(&type_bigint, "-1000"), integer(127)), "-111 : INT");
    check(CALL("/", input(&type_int, "-7"), input(&type_int, "2")), "-3 : INT");
    check(CALL("%", input(&type_bigint, "-9223372036854775808"), integer(-1)), "0 : INT");
    check_error(CALL("+", input(&type_tinyint, "127"), input(&type_tinyint, "1")), "TINYINT");
    check_error(CALL("-", input(&type_bigint, "-9223372036854775808"), integer(1)), "BIGINT");
    check_error(CALL("*", input(&type_int, "65536"), integer(32768)), "INT");
    check_error(CALL("/", input(&type_int, "-2147483648"), integer(-1)), "INT");
    check_error(CALL("ABS", input(&type_smallint, "-32768")), "SMALLINT");
    check_error(CALL("ROUND", input(&type_tinyint, "127"), integer(-1)), "TINYINT");
    check_error(CALL("/", integer(1), integer(0)), "zero");
}

TEST(decimals_follow_flinks_scales) {
    const silt_expr *price = input(DECIMAL(10, 2), "12.34");
    const silt_expr *wide = input(DECIMAL(38, 18), "1.5");
    check(CALL("*", price, input(&type_bigint, "7")), "86.38 : DECIMAL(30, 2)");
    check(CALL("/", input(&type_int, "7"), price), "0.56726094003 : DECIMAL(23, 11)");
    check(CALL("MOD", price, literal(DECIMAL(2, 1), "0.7")), "0.44 : DECIMAL(3, 2)");
    check(CALL("+", wide, wide), "3.00000000000000000 : DECIMAL(38, 17)");
    check(CALL("*", wide, wide), "2.250000 : DECIMAL(38, 6)");
    check(CALL("ROUND", wide), "2 : DECIMAL(21, 0)");
    check(CALL("ROUND", price, input(&type_int, "1")), "12.30 : DECIMAL(10, 2)");
    check(CALL("FLOOR", CALL("-", price)), "-13 : DECIMAL(10, 0)");
    check(CALL("SIGN", input(DECIMAL(2, 2), "-0.25")), "-1.00 : DECIMAL(3, 2)");
    check(CALL("*", input(&type_float, "1.5"), price), "18.509999999999998 : DOUBLE");
    check(CALL("ROUND", input(&type_double, "1.005"), integer(2)), "1.01 : DOUBLE");
    check(CALL("TRUNCATE", input(&type_double, "-0.29"), integer(1)), "-0.2 : DOUBLE");
    const silt_expr *huge = input(DECIMAL(38, 0), "99999999999999999999999999999999999999");
    check_error(CALL("+", huge, integer(1)), "DECIMAL(38, 0)");
    check(CALL(">", huge, wide), "TRUE : BOOLEAN");
    check(CALL("=", input(DECIMAL(38, 0), "2"), wide), "FALSE : BOOLEAN");
}

TEST(comparisons_coerce) {
    check(CALL(">=", input(&type_date, "2026-05-01"), quoted("2026-05-01")), "TRUE : BOOLEAN");
    check(CALL("=", input(&type_int, "1"), quoted("1.5")), "FALSE : BOOLEAN");
    check(CALL("<", input(&type_int, "1"), literal(DECIMAL(2, 1), "1.5")), "TRUE : BOOLEAN");
    check(CALL("<=", input(&type_double, "NaN"), integer(1)), "FALSE : BOOLEAN");
    check(CALL("IS DISTINCT FROM", string(NULL), literal(&type_null, NULL)), "FALSE : BOOLEAN");
    check(CALL("=", CALL("MAP", string("a"), integer(1), quoted("b"), integer(2)),
               CALL("MAP", quoted("b"), integer(2), quoted("a"), integer(1))),
          "TRUE : BOOLEAN");
    check(CALL("IN", string("a rather long name"), quoted("a"), quoted("b"), quoted("c"), quoted("d"),
               quoted("a rather long name")),
          "TRUE : BOOLEAN");
    check_error(TRY_CALL("=", string("1"), integer(1)), "(STRING, INT)");
}

TEST(casts_cut_round_or_refuse) {
    check(cast(input(DECIMAL(8, 3), "-0.555"), DECIMAL(6, 2)), "-0.56 : DECIMAL(6, 2)");
    check(cast(input(DECIMAL(8, 3), "99.995"), &type_int), "99 : INT");
    check(cast(input(&type_int, "-128"), &type_tinyint), "-128 : TINYINT");
    check(cast(string(" 1.9 "), &type_int), "1 : INT");
    check(cast(string("2026-01-31 10:20:30"), &type_date), "2026-01-31 : DATE");
    check(cast(string("né"), SIZED(CHAR, 4)), "né   : CHAR(4)");
    check(cast(input(SIZED(TIMESTAMP, 9), "1969-12-31 23:59:59.999999999"), SIZED(TIMESTAMP, 3)),
          "1969-12-31 23:59:59.999 : TIMESTAMP(3)");
    check(try_cast(input(&type_int, "128"), &type_tinyint, CAST_TRY), "NULL : TINYINT");
    check_error(cast(input(&type_int, "128"), &type_tinyint), "128 is out of range for TINYINT");
    check_error(cast(input(&type_double, "NaN"), &type_bigint), "NaN");
    check_error(cast(string("twelve"), &type_int), "'twelve'");
    check_error(cast(input(&type_bytes, "\xff"), &type_string), "UTF-8");
    check_error(try_cast(string("abc"), SIZED(VARCHAR, 2), CAST_ASSIGN), "too long for VARCHAR(2)");
    check_error(try_cast(string("1"), &type_int, CAST_ASSIGN), "STRING cannot be assigned to INT");
    check_error(try_cast(input(SIZED(TIMESTAMP, 3), NULL), &type_bigint, CAST_EXPLICIT), "UNIX_TIMESTAMP");
    check_error(expr_not_null(&env, string("a"), "column \"id\""), "column \"id\" cannot be NULL");
}

TEST(nested_values_are_built_read_and_cast) {
    const silt_expr *array = CALL("ARRAY", string("1"), quoted(NULL), quoted("x"));
    const silt_expr *map =
        CALL("MAP", input(DECIMAL(2, 1), "1.1"), quoted("a"), literal(DECIMAL(2, 1), "1.2"), quoted("b"));
    check(CALL("ITEM", array, integer(3)), "x : STRING");
    check(CALL("ITEM", array, input(&type_int, "0")), "NULL : STRING");
    check(CALL("ITEM", map, literal(DECIMAL(3, 2), "1.20")), "b : STRING");
    check(cast(map, type_map(&arena, &type_int, &type_string)), "{1=b} : MAP<INT, STRING>");
    check(try_cast(array, type_array(&arena, &type_int), CAST_TRY), "NULL : ARRAY<INT>");
    check_error(cast(array, type_array(&arena, &type_int)), "'x'");
    const silt_field fields[] = {{"n", &type_string}, {"list", type_array(&arena, &type_double)}};
    const silt_expr *row =
        cast(CALL("ROW", integer(7), CALL("ARRAY", input(&type_int, "2"))), type_row(&arena, fields, 2));
    check(expr_field(&env, row, 1, NO_SPAN), "[2.0] : ARRAY<DOUBLE>");
}

TEST(strings_count_characters) {
    check(CALL("UPPER", string("Café Straße ﬁn")), "CAFÉ STRASSE FIN : STRING");
    check(CALL("LOWER", string("ΟΔΟΣ @AZ[")), "οδος @az[ : STRING");
    check(CALL("UPPER", string("`az{")), "`AZ{ : STRING");
    check(CALL("SUBSTRING", string("Новосибирск"), integer(-3), integer(2)), "рс : STRING");
    check(CALL("SUBSTRING", string("dock"), integer(1), integer(-1)), "NULL : STRING");
    check(CALL("||", input(SIZED(VARCHAR, 9), "warehouse"), literal(SIZED(CHAR, 5), " dock")),
          "warehouse dock : VARCHAR(14)");
    check(CALL("CONCAT_WS", string("-"), quoted(""), quoted(NULL), quoted("b")), "-b : STRING");
    check(CALL("TRIM", keyword("BOTH"), quoted("。x"), string("x。结束。")), "结束 : STRING");
    check(CALL("REPLACE", string("aé"), quoted(""), quoted("-")), "-a-é- : STRING");
    check(CALL("POSITION", quoted("数据"), string("数据流与数据表"), integer(3)), "5 : INT");
    check(CALL("LIKE", string("100%"), quoted("%!%"), quoted("!")), "TRUE : BOOLEAN");
    check(CALL("SIMILAR TO", string("ab$1"), string("[[:ALPHA:]]{2}$(1|2)")), "TRUE : BOOLEAN");
    check_error(TRY_CALL("SIMILAR TO", string("a"), quoted("(a")), "'(a' is not valid");
    check_error(CALL("SIMILAR TO", string("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"), quoted("(a+)+")),
                "too much work");
}

TEST(times_move_and_round) {
    const silt_expr *time = input(SIZED(TIMESTAMP, 3), "2026-01-31 10:20:30.123");
    const silt_expr *date = input(&type_date, "2026-01-31");
    check(CALL("+", time, literal(&type_interval_months, "1")), "2026-02-28 10:20:30.123 : TIMESTAMP(3)");
    check(CALL("-", date, literal(&type_interval_time, "3600000000")), "2026-01-31 : DATE");
    check(CALL("TIMESTAMPADD", keyword("HOUR"), integer(1), date), "2026-01-31 01:00:00.000000 : TIMESTAMP(6)");
    check(CALL("TIMESTAMPDIFF", keyword("MONTH"), time, literal(&type_date, "2026-02-28")), "0 : INT");
    check(CALL("FLOOR", time, keyword("WEEK")), "2026-01-25 00:00:00.000 : TIMESTAMP(3)");
    check(CALL("CEIL", date, keyword("CENTURY")), "2101-01-01 : DATE");
    check(CALL("HOUR", input(SIZED(TIMESTAMP, 0), "1969-12-31 23:30:00")), "23 : BIGINT");
    check(CALL("TO_DATE", string("20260308 14:05"), quoted("yyyyMMdd")), "2026-03-08 : DATE");
    check(CALL("TO_TIMESTAMP", string("soon")), "NULL : TIMESTAMP(3)");
    check_error(CALL("+", time, literal(&type_interval_months, "96000")), "TIMESTAMP(3)");
    check_error(CALL("TO_TIMESTAMP_LTZ", input(&type_bigint, "1772442000123"), integer(0)), "precision");
    check_error(TRY_CALL("EXTRACT", keyword("FORTNIGHT"), time), "FORTNIGHT");
}

TEST(instants_follow_the_zone) {
    assert_true(zone_find("Europe/Berlin", strlen("Europe/Berlin"), NO_SPAN, &env.zone, &err));
    const silt_expr *repeated = CALL("TO_TIMESTAMP_LTZ", input(&type_bigint, "1792891800000"), integer(3));
    check(CALL("DATE_FORMAT", CALL("FLOOR", repeated, keyword("HOUR")), quoted("HH:mm XXX")), "02:00 +01:00 : STRING");
    check(CALL("DATE_FORMAT", CALL("FLOOR", repeated, keyword("DAY")), string("HH:mm XXX")), "00:00 +02:00 : STRING");
    check(CALL("FROM_UNIXTIME", input(&type_int, "0")), "1970-01-01 01:00:00 : STRING");
    check(CALL("UNIX_TIMESTAMP", string("1970-01-01 01:00:00")), "0 : BIGINT");
}

TEST(wrong_calls_say_what_is_accepted) {
    check_error(TRY_CALL("upper", integer(1)), "function UPPER cannot be applied to (INT)");
    assert_string_equal(err.hint, "It takes (text STRING).");
    check_error(TRY_CALL("substrng", string("a")), "SUBSTRING");
    check_error(TRY_CALL("COALESCE", string("a"), integer(1)), "(STRING, INT)");
    check_error(TRY_CALL("CASE", literal(&type_boolean, "true"), string("a"), integer(1)), "STRING and INT");
}

/* Whatever a signature lets through must bind or be refused, and then run or fail, and nothing else. */
TEST(every_function_survives_every_mix_of_types) {
    const silt_expr *array = CALL("ARRAY", input(&type_int, "1"));
    const silt_expr *samples[] = {literal(&type_null, NULL),
                                  keyword("DAY"),
                                  keyword("MONTH"),
                                  keyword("BOTH"),
                                  input(&type_boolean, "true"),
                                  input(&type_tinyint, "-128"),
                                  input(&type_bigint, "9223372036854775807"),
                                  integer(2),
                                  input(DECIMAL(5, 5), "0.5"),
                                  input(DECIMAL(38, 10), "-1234567890123456789012345678.5"),
                                  input(&type_float, "1e30"),
                                  input(&type_double, "NaN"),
                                  string("2026-01-31"),
                                  quoted("é%"),
                                  input(&type_bytes, "ab"),
                                  input(&type_date, "9999-12-31"),
                                  input(SIZED(TIME, 3), "23:59:59.999"),
                                  input(SIZED(TIMESTAMP, 3), "0001-01-01 00:00:00"),
                                  input(SIZED(TIMESTAMP_LTZ, 9), "2026-01-31 10:20:30"),
                                  input(&type_interval_months, "13"),
                                  input(&type_interval_time, "-9223372036854775807"),
                                  array,
                                  CALL("MAP", string("a"), array),
                                  CALL("ROW", array, string("a"))};
    const int64_t last = COUNT_OF(samples) - 1;
    silt_column out;
    function_cursor cursor = {0};
    for (const silt_function *form = function_next(&cursor, NULL); form; form = function_next(&cursor, NULL)) {
        assert_true(form->summary && form->example);
        if (!form->example_result)
            continue; /* It needs a table. */
        for (int round = 0; round < 4000; round++) {
            const silt_expr *args[5] = {0};
            int count = (int)random_between(0, 4);
            for (int i = 0; i < count; i++)
                args[i] = samples[random_between(0, last)];
            const silt_expr *call = signature_accepts(form->signature, args, count) ? try_call(form->name, args) : NULL;
            if (call && !run(call, &out) && !expr_can_fail(call) && strcmp(err.sqlstate, SILT_LIMIT) != 0)
                fail_msg("%s says that it cannot fail, but: %s", form->name, err.message);
        }
    }
    for (int round = 0; round < 8000; round++) {
        const silt_type *type = samples[random_between(4, last)]->type;
        const silt_expr *call =
            try_cast(samples[random_between(4, last)], type, (cast_mode)random_between(0, CAST_ASSIGN));
        if (call && !run(call, &out))
            assert_true(expr_can_fail(call));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EXPRESSION_TEST(integers_keep_to_their_types),
        EXPRESSION_TEST(decimals_follow_flinks_scales),
        EXPRESSION_TEST(comparisons_coerce),
        EXPRESSION_TEST(casts_cut_round_or_refuse),
        EXPRESSION_TEST(nested_values_are_built_read_and_cast),
        EXPRESSION_TEST(strings_count_characters),
        EXPRESSION_TEST(times_move_and_round),
        EXPRESSION_TEST(instants_follow_the_zone),
        EXPRESSION_TEST(wrong_calls_say_what_is_accepted),
        EXPRESSION_TEST(every_function_survives_every_mix_of_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
