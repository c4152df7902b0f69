/* Zones and the calendar against the C library's. */
#include "checks.h"

#include "column/calendar.h"
#include "column/zone.h"
#include "column/zone_rules.h"

static const silt_zone *zone_named(const char *name) {
    const silt_zone *zone = NULL;
    silt_error err;
    if (!zone_find(name, strlen(name), NO_SPAN, &zone, &err))
        fail_msg("%s", err.message);
    return zone;
}

TEST(the_calendar_agrees_with_gmtime) {
    for (int64_t days = CALENDAR_MIN_DAYS; days <= CALENDAR_MAX_DAYS; days += random_between(1, 30)) {
        struct tm wanted;
        gmtime_r(&(time_t){days * 86400}, &wanted);
        civil_date date = calendar_date(days);
        assert_true(date.year == wanted.tm_year + 1900 && date.month == wanted.tm_mon + 1 &&
                    date.day == wanted.tm_mday);
        assert_true(calendar_is_date(date.year, date.month, date.day));
        assert_int_equal(calendar_days(date.year, date.month, date.day), days);
        assert_int_equal(calendar_day_of_week(days), (wanted.tm_wday + 6) % 7 + 1);
        assert_int_equal(calendar_day_of_year(days), wanted.tm_yday + 1);
        char week[16];
        strftime(week, sizeof week, "%G%V", &wanted);
        assert_int_equal(calendar_iso_year(days) * 100 + calendar_iso_week(days), strtol(week, NULL, 10));
    }
}

TEST(adding_months_stops_at_the_end_of_the_month_and_of_time) {
    int64_t days;
    assert_true(calendar_add_months(calendar_days(2024, 3, 31), -1, &days) && days == calendar_days(2024, 2, 29));
    assert_false(calendar_add_months(CALENDAR_MAX_DAYS, 1, &days));
    assert_false(calendar_add_months(CALENDAR_MIN_DAYS, -1, &days));
    assert_false(calendar_add_months(0, INT64_MAX, &days));
}

TEST(offsets_agree_with_localtime) {
    static const char *const names[] = {
        "America/New_York",  "Europe/Dublin", "Australia/Lord_Howe", "Asia/Shanghai",    "Pacific/Apia",
        "Africa/Casablanca", "America/Nuuk",  "Asia/Jerusalem",      "America/Santiago", "Etc/GMT+8"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const silt_zone *zone = zone_named(names[i]);
        setenv("TZ", names[i], 1);
        tzset();
        for (int round = 0; round < 30000; round++) {
            int64_t us = round % 2 ? random_between(CALENDAR_MIN_US, CALENDAR_MAX_US)
                                   : random_between(-US_PER_DAY * 30000, US_PER_DAY * 30000);
            struct tm wanted;
            localtime_r(&(time_t){floor_divide(us, US_PER_SECOND)}, &wanted);
            int64_t local_us = zone_to_local_us(zone, us);
            assert_int_equal(local_us - us, wanted.tm_gmtoff * US_PER_SECOND);
            int64_t first_us = zone_to_instant_us(zone, local_us);
            assert_true(first_us <= us && zone_to_local_us(zone, first_us) == local_us);
        }
    }
}

TEST(skipped_times_move_on_and_repeated_times_come_first) {
    const silt_zone *zone = zone_named("America/New_York");
    for (int year = 2026; year < 9999; year += 400) {
        int64_t spring = calendar_days(year, 3, 8) * US_PER_DAY;
        int64_t autumn = calendar_days(year, 11, 1) * US_PER_DAY;
        assert_int_equal(zone_to_local_us(zone, spring + 7 * US_PER_HOUR - 1), spring + 2 * US_PER_HOUR - 1);
        assert_int_equal(zone_to_local_us(zone, spring + 7 * US_PER_HOUR), spring + 3 * US_PER_HOUR);
        assert_int_equal(zone_to_instant_us(zone, spring + 2 * US_PER_HOUR), spring + 7 * US_PER_HOUR);
        assert_int_equal(zone_to_instant_us(zone, autumn + US_PER_HOUR), autumn + 5 * US_PER_HOUR);
        assert_int_equal(zone_to_instant_us(zone, autumn + 2 * US_PER_HOUR), autumn + 7 * US_PER_HOUR);
    }
}

TEST(names_are_regions_or_offsets_and_never_paths) {
    assert_int_equal(zone_to_local_us(zone_named("GMT+08:00"), 0), 8 * US_PER_HOUR);
    assert_int_equal(zone_to_local_us(zone_named("-03:30"), 0), -210 * US_PER_MINUTE);
    assert_true(zone_is_fixed(zone_named("Etc/UTC")) && !zone_is_fixed(zone_named("Europe/Paris")));
    static const char *const refused[] = {"",       "Europe",       "Europe/../UTC", "/usr/share/zoneinfo/UTC",
                                          "+19:00", "europe/pariss"};
    const silt_zone *zone;
    silt_error err;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(zone_find(refused[i], strlen(refused[i]), NO_SPAN, &zone, &err));
    assert_string_equal(err.hint, "Did you mean \"Europe/Paris\"?");
}

TEST(the_local_zone_may_be_a_posix_rule) {
    setenv("TZ", "AAA-10BBB,J280,90/3", 1);
    assert_int_equal(zone_to_local_us(zone_local(), 0), 11 * US_PER_HOUR);
    assert_int_equal(zone_to_instant_us(zone_local(), 200 * US_PER_DAY), 200 * US_PER_DAY - 10 * US_PER_HOUR);
}

TEST(a_file_that_is_cut_short_is_refused) {
    char bytes[8192];
    FILE *file = fopen("/usr/share/zoneinfo/Europe/Paris", "rb");
    assert_non_null(file);
    size_t length = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    size_t footer = (size_t)((char *)memrchr(bytes, '\n', length - 1) - bytes);
    for (size_t kept = 0; kept < footer; kept++) {
        zone_rules rules;
        assert_false(zone_rules_from_tzif(bytes, kept, &rules));
        free(rules.changes.items);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_calendar_agrees_with_gmtime),
        cmocka_unit_test(adding_months_stops_at_the_end_of_the_month_and_of_time),
        cmocka_unit_test(offsets_agree_with_localtime),
        cmocka_unit_test(skipped_times_move_on_and_repeated_times_come_first),
        cmocka_unit_test(names_are_regions_or_offsets_and_never_paths),
        cmocka_unit_test(the_local_zone_may_be_a_posix_rule),
        cmocka_unit_test(a_file_that_is_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
