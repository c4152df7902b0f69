/* column/calendar.h: the proleptic Gregorian calendar. Days count from 1970-01-01. Nothing here knows of zones.
 * Values are valid from year 1 to 9999. Conversions stay right for 100,000 years either side, so a result can be
 * checked afterwards, and are harmless on the leftovers in a NULL row. */
#pragma once

#include "base/clock.h"
#include "column/value.h"

#define NS_PER_US INT64_C(1000)
#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_DAY (US_PER_DAY * NS_PER_US)

#define CALENDAR_MIN_DAYS INT64_C(-719162) /* 0001-01-01 */
#define CALENDAR_MAX_DAYS INT64_C(2932896) /* 9999-12-31 */
#define CALENDAR_MIN_US (CALENDAR_MIN_DAYS * US_PER_DAY)
#define CALENDAR_MAX_US ((CALENDAR_MAX_DAYS + 1) * US_PER_DAY - 1)

enum {
    CALENDAR_MAX_YEAR = 9999,
    CALENDAR_ERA_DAYS = 146097, /* The calendar repeats every 400 years. */
    /* The arithmetic counts unsigned, from 1 March of a year far back, so that a leap day ends its year. */
    CALENDAR_BIAS_YEARS = 400 * 300,
    CALENDAR_BIAS_DAYS = CALENDAR_ERA_DAYS * 300 + 719468,
};

typedef struct {
    int year, month, day; /* Months and days start at 1. */
} civil_date;

static inline bool calendar_days_in_range(int64_t days) {
    return days >= CALENDAR_MIN_DAYS && days <= CALENDAR_MAX_DAYS;
}

static inline bool calendar_us_in_range(int64_t us) {
    return us >= CALENDAR_MIN_US && us <= CALENDAR_MAX_US;
}

static inline bool calendar_is_leap(int year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static inline int calendar_month_length(int year, int month) {
    return month == 2 ? 28 + calendar_is_leap(year) : 30 + ((month + (month >> 3)) & 1);
}

/* Whether that day exists, within the valid years. */
static inline bool calendar_is_date(int year, int month, int day) {
    return year >= 1 && year <= CALENDAR_MAX_YEAR && month >= 1 && month <= 12 && day >= 1 &&
           day <= calendar_month_length(year, month);
}

static inline int64_t calendar_days(int year, int month, int day) {
    uint32_t years = (uint32_t)year + CALENDAR_BIAS_YEARS - (month <= 2);
    uint32_t months = (uint32_t)month + (month <= 2 ? 9U : -3U);
    uint32_t days = years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + (uint32_t)day - 1;
    return (int64_t)days - CALENDAR_BIAS_DAYS;
}

static inline civil_date calendar_date(int64_t days) {
    uint32_t quarter_days = 4 * ((uint32_t)days + CALENDAR_BIAS_DAYS) + 3;
    uint32_t century = quarter_days / CALENDAR_ERA_DAYS;
    uint32_t in_century = quarter_days % CALENDAR_ERA_DAYS | 3;
    uint32_t in_year = in_century % 1461 / 4;
    uint32_t months = (5 * in_year + 2) / 153;
    bool is_next_year = months >= 10;
    return (civil_date){.year = (int)(100 * century + in_century / 1461) - CALENDAR_BIAS_YEARS + is_next_year,
                        .month = (int)months + (is_next_year ? -9 : 3),
                        .day = (int)(in_year - (153 * months + 2) / 5 + 1)};
}

/* Monday is 1 and Sunday is 7. */
static inline int calendar_day_of_week(int64_t days) {
    return (int)((days % 7 + 10) % 7) + 1;
}

/* 1 January is 1. */
static inline int calendar_day_of_year(int64_t days) {
    return (int)((uint32_t)days - (uint32_t)calendar_days(calendar_date(days).year, 1, 1) + 1);
}

/* An ISO week belongs to the year of its Thursday. */
static inline int calendar_iso_year(int64_t days) {
    return calendar_date((uint32_t)days + 4 - (uint32_t)calendar_day_of_week(days)).year;
}

static inline int calendar_iso_week(int64_t days) {
    return (calendar_day_of_year((int32_t)((uint32_t)days + 4 - (uint32_t)calendar_day_of_week(days))) + 6) / 7;
}

/* A day that the new month lacks becomes its last. False if the result is outside the valid years. */
MUST_USE static inline bool calendar_add_months(int64_t days, int64_t months, int64_t *out) {
    civil_date date = calendar_date(days);
    int64_t total;
    if (__builtin_add_overflow(months, (int64_t)date.year * 12 + date.month - 1, &total) || total < 12 ||
        total / 12 > CALENDAR_MAX_YEAR)
        return false;
    int year = (int)(total / 12);
    int month = (int)(total % 12) + 1;
    *out = calendar_days(year, month, MIN(date.day, calendar_month_length(year, month)));
    return true;
}

/* A timestamp of either width, so that code which is not hot is written once. */
typedef struct {
    int64_t us;
    int extra_ns; /* From 0 to 999. */
} timestamp_parts;

static inline timestamp_parts timestamp_from_ns(int128 ns) {
    int128 us = ns == (int64_t)ns ? (int64_t)ns / NS_PER_US : ns / NS_PER_US;
    int rest = (int)(ns - us * NS_PER_US);
    return (timestamp_parts){(int64_t)(us - (rest < 0)), rest < 0 ? rest + (int)NS_PER_US : rest};
}

static inline int128 timestamp_to_ns(timestamp_parts time) {
    return (int128)time.us * NS_PER_US + time.extra_ns;
}

static inline timestamp_parts timestamp_split(const silt_type *type, const silt_value *value) {
    return type->storage == STORAGE_I128 ? timestamp_from_ns(value->i128) : (timestamp_parts){value->i64, 0};
}

/* Cuts the fraction to the precision of `type`: a TIME or either timestamp. */
static inline silt_value timestamp_join(const silt_type *type, timestamp_parts time) {
    static const int units[] = {1000000, 100000, 10000, 1000, 100, 10, 1, 100, 10, 1};
    int unit = units[type->precision];
    if (type->storage != STORAGE_I128)
        return (silt_value){.i64 = unit == 1 ? time.us : floor_divide(time.us, unit) * unit};
    time.extra_ns -= time.extra_ns % unit;
    return (silt_value){.i128 = timestamp_to_ns(time)};
}

static inline int64_t timestamp_days(int64_t us) {
    return floor_divide(us, US_PER_DAY);
}

static inline int64_t timestamp_us_of_day(int64_t us) {
    int64_t rest = us % US_PER_DAY;
    return rest < 0 ? rest + US_PER_DAY : rest;
}
