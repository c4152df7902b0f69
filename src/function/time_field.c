/* EXTRACT and its shorthands, and FLOOR and CEIL of times. */
#include "function/divisor.h"
#include "function/time_unit.h"
#include "function/wall_clock.h"

/* How many of a unit, up to HOUR, make the next part of a time. Fractions are all parts of a second. */
static int64_t units_in_next(time_unit unit) {
    return time_unit_ns(unit < UNIT_SECOND ? UNIT_SECOND : unit + 1) / time_unit_ns(unit);
}

static bool extract_clock_part(const silt_call *call, silt_column *out) {
    time_unit unit = call_time_unit(call);
    const int64_t *times = call_wall_clock_us(call, 1);
    int64_t *restrict result = out->i64;
    fixed_divisor length = divisor_new((uint64_t)(time_unit_ns(unit) / NS_PER_US));
    fixed_divisor cycle = divisor_new((uint64_t)units_in_next(unit));
    size_t count = call->row_count;
    for (size_t i = 0; i < count; i++) {
        int64_t units = divisor_floor(length, times[i]);
        result[i] = units - divisor_floor(cycle, units) * (int64_t)cycle.value;
    }
    return true;
}

static bool extract_fine_part(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        timestamp_parts time = call_wall_clock(call, 1, i);
        int64_t us = timestamp_us_of_day(time.us) % US_PER_SECOND;
        out->i64[i] = call_time_unit(call) == UNIT_MICROSECOND ? us : us * NS_PER_US + time.extra_ns;
    }
    return true;
}

static inline int date_part(time_unit unit, int64_t days) {
    switch (unit) {
    case UNIT_DAY:
        return calendar_date(days).day;
    case UNIT_WEEK:
        return calendar_iso_week(days);
    case UNIT_MONTH:
        return calendar_date(days).month;
    case UNIT_QUARTER:
        return (calendar_date(days).month + 2) / 3;
    case UNIT_DECADE:
        return calendar_date(days).year / 10;
    case UNIT_CENTURY:
        return (calendar_date(days).year + 99) / 100;
    case UNIT_MILLENNIUM:
        return (calendar_date(days).year + 999) / 1000;
    case UNIT_DOW:
        return calendar_day_of_week(days) % 7 + 1;
    case UNIT_ISODOW:
        return calendar_day_of_week(days);
    case UNIT_DOY:
        return calendar_day_of_year(days);
    case UNIT_ISOYEAR:
        return calendar_iso_year(days);
    default:
        return calendar_date(days).year;
    }
}

static bool extract_date_part(const silt_call *call, silt_column *out) {
    time_unit unit = call_time_unit(call);
    bool is_date = call->args[1].type->id == TYPE_DATE;
    const int64_t *times = is_date ? call->args[1].i64 : call_wall_clock_us(call, 1);
    int64_t *restrict result = out->i64;
    size_t count = call->row_count;
    for (size_t i = 0; i < count; i++)
        result[i] = date_part(unit, is_date ? times[i] : timestamp_days(times[i]));
    return true;
}

static bool extract_epoch(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        silt_value value = column_get(&call->args[1], i);
        out->i64[i] = floor_divide(wall_clock_of(call->args[1].type, &value, zone_utc()).us, US_PER_SECOND);
    }
    return true;
}

static int64_t interval_part(time_unit unit, int64_t interval) {
    if (unit == UNIT_EPOCH)
        return interval / US_PER_SECOND;
    if (unit == UNIT_MONTH || unit == UNIT_QUARTER)
        return unit == UNIT_MONTH ? interval % 12 : interval % 12 / 3 + 1;
    if (unit > UNIT_MONTH)
        return interval / time_unit_months(unit);
    int128 units = (int128)interval * NS_PER_US / time_unit_ns(unit);
    return (int64_t)(unit < UNIT_DAY ? units % units_in_next(unit) : units);
}

static bool extract_interval_part(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++)
        out->i64[i] = interval_part(call_time_unit(call), call->args[1].i64[i]);
    return true;
}

static bool has_part(const silt_type *type, time_unit unit) {
    if (type->id == TYPE_INTERVAL_MONTHS)
        return unit >= UNIT_MONTH && unit <= UNIT_MILLENNIUM;
    if (type->id == TYPE_INTERVAL_TIME || type->id == TYPE_TIME)
        return unit == UNIT_EPOCH || unit <= (type->id == TYPE_TIME ? UNIT_HOUR : UNIT_DAY);
    return true;
}

static bool require_part(const silt_bind *bind, const silt_type *type, time_unit unit) {
    if (has_part(type, unit))
        return true;
    return silt_fail(bind->err, SILT_BAD_PARAMETER, bind->at, "a value of type %s has no %s",
                     type_name(bind->arena, type), time_unit_name(unit));
}

static bool bind_extract(silt_bind *bind) {
    const silt_type *type = bind_type(bind, 1);
    time_unit unit;
    TRY(bind_time_unit(bind, 0, UNIT_EPOCH, &unit) && require_part(bind, type, unit));
    if (type_is_interval(type))
        bind->kernel = extract_interval_part;
    else if (unit == UNIT_EPOCH)
        bind->kernel = extract_epoch;
    else if (unit < UNIT_MILLISECOND)
        bind->kernel = extract_fine_part;
    else
        bind->kernel = unit < UNIT_DAY ? extract_clock_part : extract_date_part;
    bind->flags |= type->id == TYPE_DATE || is_wall_clock_us(type, bind->env->zone) ? 0 : FUNCTION_COSTLY;
    return true;
}

static bool bind_shorthand(silt_bind *bind) {
    const char *unit = time_unit_name((time_unit)bind->function->variant);
    silt_value keyword = {.text = text_view(unit, strlen(unit))};
    const silt_expr *args[] = {expr_constant(bind->arena, &type_symbol, keyword, NO_SPAN), bind->args[0]};
    return expr_call(bind->env, "EXTRACT", args, 2, bind->at, &bind->replacement, bind->err);
}

enum { DOWN, UP };

/* The start of the unit that holds `us`, or of the next one. Weeks start on Sunday, and centuries in year 1. */
static int64_t unit_start(time_unit unit, int64_t us, bool is_next) {
    if (unit <= UNIT_WEEK) {
        int64_t length = MAX(time_unit_ns(unit) / NS_PER_US, 1);
        int64_t origin = unit == UNIT_WEEK ? 3 * US_PER_DAY : 0;
        return (floor_divide(us - origin, length) + is_next) * length + origin;
    }
    civil_date date = calendar_date(timestamp_days(us));
    int length = time_unit_months(unit);
    int origin = unit >= UNIT_CENTURY ? 12 : 0;
    int months = ((date.year * 12 + date.month - 1 - origin) / length + is_next) * length + origin;
    return calendar_days(months / 12, months % 12 + 1, 1) * US_PER_DAY;
}

static bool round_time(const silt_call *call, silt_column *out) {
    time_unit unit = call_time_unit(call);
    const silt_type *type = out->type;
    for (size_t i = 0; i < call->row_count; i++) {
        silt_value value = column_get(&call->args[0], i);
        timestamp_parts local = wall_clock_of(type, &value, call->zone);
        int64_t start = unit_start(unit, local.us, false);
        if (call_variant(call) == UP && (start != local.us || local.extra_ns))
            start = unit_start(unit, local.us, true);
        if (type->id == TYPE_TIMESTAMP_LTZ && unit < UNIT_DAY) {
            /* The offset is kept, because a repeated hour has two instants for each reading of the clock. */
            start += timestamp_split(type, &value).us - local.us;
            value = timestamp_join(type, (timestamp_parts){start, 0});
        } else if (!wall_clock_to(type, (timestamp_parts){start, 0}, call->zone, &value)) {
            return call_overflow(call);
        }
        call_set(call, out, i, value);
    }
    return true;
}

static bool floor_to_fixed_unit(const silt_call *call, silt_column *out) {
    const int64_t *times = call->args[0].i64;
    int64_t *restrict result = out->i64;
    fixed_divisor length = divisor_new((uint64_t)(time_unit_ns(call_time_unit(call)) / NS_PER_US));
    size_t count = call->row_count;
    for (size_t i = 0; i < count; i++)
        result[i] = (int64_t)((uint64_t)divisor_floor(length, times[i]) * length.value);
    return true;
}

static bool bind_round_time(silt_bind *bind) {
    time_unit unit;
    TRY(bind_time_unit(bind, 1, UNIT_MILLENNIUM, &unit) && require_part(bind, bind->type, unit));
    bind->absorbed_count = 1;
    if (unit == UNIT_NANOSECOND) {
        bind->replacement = bind->args[0];
    } else if (bind->function->variant == DOWN && unit >= UNIT_MILLISECOND && unit <= UNIT_DAY &&
               is_wall_clock_us(bind->type, bind->env->zone)) {
        bind->kernel = floor_to_fixed_unit;
    } else {
        bind->kernel = round_time;
        bind->flags |= FUNCTION_COSTLY | FUNCTION_CAN_FAIL;
    }
    return true;
}

#define SHORTHAND(unit)                                                                                                \
    .signature = "(x TIMESTAMP|DATE|TIME|INTERVAL) -> BIGINT", .bind = bind_shorthand, .variant = (unit)
#define ROUNDING(way)                                                                                                  \
    .signature = "(x TIMESTAMP|DATE|TIME, unit KEYWORD) -> x", .bind = bind_round_time, .variant = (way)

const silt_function time_field_functions[] = {
    {.name = "EXTRACT",
     .signature = "(unit KEYWORD, x TIMESTAMP|DATE|TIME|INTERVAL) -> BIGINT",
     .bind = bind_extract,
     .summary = "One part of x: a unit from NANOSECOND to MILLENNIUM, or DOW, ISODOW, DOY, ISOYEAR or EPOCH.",
     .example = "EXTRACT(DAY FROM DATE '2026-03-08')",
     .example_result = "8"},
    {.name = "YEAR",
     SHORTHAND(UNIT_YEAR),
     .summary = "The year.",
     .example = "YEAR(DATE '2026-03-08')",
     .example_result = "2026"},
    {.name = "QUARTER",
     SHORTHAND(UNIT_QUARTER),
     .summary = "The quarter, from 1 to 4.",
     .example = "QUARTER(DATE '2026-03-08')",
     .example_result = "1"},
    {.name = "MONTH",
     SHORTHAND(UNIT_MONTH),
     .summary = "The month, from 1 to 12.",
     .example = "MONTH(DATE '2026-03-08')",
     .example_result = "3"},
    {.name = "WEEK",
     SHORTHAND(UNIT_WEEK),
     .summary = "The ISO week, from 1 to 53.",
     .example = "WEEK(DATE '2027-01-03')",
     .example_result = "53"},
    {.name = "DAYOFYEAR",
     SHORTHAND(UNIT_DOY),
     .summary = "The day of the year, from 1 to 366.",
     .example = "DAYOFYEAR(DATE '2026-03-08')",
     .example_result = "67"},
    {.name = "DAYOFMONTH",
     .alias = "DAY",
     SHORTHAND(UNIT_DAY),
     .summary = "The day of the month, from 1 to 31.",
     .example = "DAYOFMONTH(DATE '2026-03-08')",
     .example_result = "8"},
    {.name = "DAYOFWEEK",
     SHORTHAND(UNIT_DOW),
     .summary = "The day of the week, from 1 for Sunday to 7.",
     .example = "DAYOFWEEK(DATE '2026-03-08')",
     .example_result = "1"},
    {.name = "HOUR",
     SHORTHAND(UNIT_HOUR),
     .summary = "The hour, from 0 to 23.",
     .example = "HOUR(TIME '14:05:09')",
     .example_result = "14"},
    {.name = "MINUTE",
     SHORTHAND(UNIT_MINUTE),
     .summary = "The minute, from 0 to 59.",
     .example = "MINUTE(TIME '14:05:09')",
     .example_result = "5"},
    {.name = "SECOND",
     SHORTHAND(UNIT_SECOND),
     .summary = "The second, from 0 to 59.",
     .example = "SECOND(TIME '14:05:09')",
     .example_result = "9"},
    {.name = "FLOOR",
     ROUNDING(DOWN),
     .summary = "The start of the unit that holds x. Weeks start on Sunday.",
     .example = "FLOOR(TIME '14:05:09' TO HOUR)",
     .example_result = "14:00:00"},
    {.name = "CEIL",
     .alias = "CEILING",
     ROUNDING(UP),
     .summary = "The first start of a unit that is not before x.",
     .example = "CEIL(DATE '2026-03-08' TO MONTH)",
     .example_result = "2026-04-01"},
    {0},
};
