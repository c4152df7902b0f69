#include "checks.h"

#include "column/print.h"
#include "column/time_pattern.h"

static silt_arena arena;

static const time_pattern *compiled(const char *text, pattern_dialect dialect) {
    const time_pattern *pattern = NULL;
    silt_error err;
    assert_true(time_pattern_compile(&arena, text, strlen(text), dialect, NO_SPAN, &pattern, &err));
    return pattern;
}

static const char *formatted(const time_pattern *pattern, timestamp_parts time, int64_t offset_us) {
    char *text = arena_zeroed(&arena, time_pattern_max_length(pattern) + 1);
    assert_true(time_pattern_format(pattern, text, time, offset_us) <= text + time_pattern_max_length(pattern));
    return text;
}

static const char *parsed(const char *pattern, const char *text) {
    const silt_type *type = type_sized(&arena, TYPE_TIMESTAMP, 3);
    silt_value value;
    parse_status status =
        time_pattern_parse_value(compiled(pattern, PATTERN_JAVA_TIME), type, text, strlen(text), zone_utc(), &value);
    if (status != PARSE_OK)
        return status == PARSE_MALFORMED ? "malformed" : "out of range";
    char *out = arena_zeroed(&arena, PRINT_MAX_SCALAR);
    *print_scalar(out, type, &value, zone_utc()) = '\0';
    return out;
}

TEST(letters_mean_what_they_mean_in_java) {
    timestamp_parts time = {calendar_days(2026, 12, 27) * US_PER_DAY + 5 * US_PER_MINUTE + 7012345, 678};
    static const char *const cases[][2] = {
        {"yyyy-MM-dd'T'HH:mm:ss.SSS", "2026-12-27T00:05:07.012"},
        {"EEE, d MMM yy h:m a", "Sun, 27 Dec 26 12:5 AM"},
        {"EEEE MMMM D QQQ k K", "Sunday December 361 Q4 24 0"},
        {"YYYY w W e", "2027 1 5 1"},
        {"yyyy年M月d日 'o''clock' S SSSSSSSSS", "2026年12月27日 o'clock 0 012345678"},
        {"X XX XXX Z", "-0330 -0330 -03:30 -0330"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(formatted(compiled(cases[i][0], PATTERN_JAVA_TIME), time, -210 * US_PER_MINUTE),
                            cases[i][1]);
    assert_string_equal(formatted(compiled("S u [X]", PATTERN_SIMPLE_DATE), time, 0), "12 7 [Z]");
}

TEST(parsing_forgives_zeros_but_not_impossible_times) {
    assert_string_equal(parsed("dd/MM/yyyy", " 3/10/2026 "), "2026-10-03 00:00:00.000");
    assert_string_equal(parsed("d MMM yy h:mm a", "3 OCTOBER 26 12:05 pm"), "2026-10-03 12:05:00.000");
    assert_string_equal(parsed("yyyy-MM-dd[ HH:mm[:ss.S]]", "2026-10-03 10:02"), "2026-10-03 10:02:00.000");
    assert_string_equal(parsed("HH:mm:ss.SSSXXX", "10:00:00.5+02:00"), "1970-01-01 08:00:00.500");
    assert_string_equal(parsed("dd/MM/yyyy", "03/10/26"), "malformed");
    assert_string_equal(parsed("dd/MM/yyyy", "03/10/2026 10:00"), "malformed");
    assert_string_equal(parsed("dd/MM/yyyy", "31/04/2026"), "out of range");
    assert_string_equal(parsed("HH:mm", "24:00"), "out of range");
}

TEST(what_is_formatted_parses_back) {
    static const char *const texts[] = {"yyyyMMddHHmmssSSSSSSSSS", "EEEE, MMMM d, y h:m:s a n", "yyyy-D k:mm:ss.n",
                                        "YYYY-ww-e HH:mm:ss n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const time_pattern *pattern = compiled(texts[i], PATTERN_JAVA_TIME);
        for (int round = 0; round < 5000; round++) {
            timestamp_parts time = {
                random_between(calendar_days(1000, 1, 9) * US_PER_DAY, CALENDAR_MAX_US - 7 * US_PER_DAY), round % 1000};
            const char *text = formatted(pattern, time, 0);
            parsed_time back;
            if (time_pattern_parse(pattern, text, strlen(text), &back) != PARSE_OK ||
                timestamp_to_ns(back.local) != timestamp_to_ns(time))
                fail_msg("%s as %s", text, texts[i]);
        }
    }
}

TEST(a_bad_pattern_says_what_is_wrong) {
    static const char *const cases[][2] = {
        {"yyyy-MM-ddTHH", "field \"T\""}, {"'open", "quote"}, {"HH]", "unmatched ]"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const time_pattern *pattern;
        silt_error err;
        assert_false(
            time_pattern_compile(&arena, cases[i][0], strlen(cases[i][0]), PATTERN_JAVA_TIME, NO_SPAN, &pattern, &err));
        assert_non_null(strstr(err.message, cases[i][1]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letters_mean_what_they_mean_in_java),
        cmocka_unit_test(parsing_forgives_zeros_but_not_impossible_times),
        cmocka_unit_test(what_is_formatted_parses_back),
        cmocka_unit_test(a_bad_pattern_says_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
