/* Moving times by intervals, and measuring between them. Months move the wall clock, and shorter units the instant. */
#include "function/time_unit.h"
#include "function/wall_clock.h"

#include <math.h>

/* The variant of + and - is the sign of the second argument. */
enum { PLUS = 1, MINUS = -1 };

static bool add_months(const silt_call *call, const silt_type *type, silt_value *time, int128 months) {
    timestamp_parts local = wall_clock_of(type, time, call->zone);
    int64_t days;
    if (months != (int64_t)months || !calendar_add_months(timestamp_days(local.us), (int64_t)months, &days))
        return false;
    local.us = days * US_PER_DAY + timestamp_us_of_day(local.us);
    return months == 0 || wall_clock_to(type, local, call->zone, time);
}

/* A DATE moves by whole days, and a TIME goes round the clock. As in Flink, the fraction is not cut to the type's. */
static bool add_nanoseconds(const silt_type *type, silt_value *time, int128 ns) {
    if (type->id == TYPE_TIME) {
        time->i64 = timestamp_us_of_day(time->i64 + (int64_t)(ns % NS_PER_DAY) / NS_PER_US);
        return true;
    }
    int128 limit = (int128)(CALENDAR_MAX_US - CALENDAR_MIN_US) * NS_PER_US;
    if (ns > limit || ns < -limit)
        return false;
    timestamp_parts step = timestamp_from_ns(ns < 0 ? -ns : ns);
    int64_t us = ns < 0 ? -step.us : step.us;
    if (type->id == TYPE_DATE) {
        time->i64 += us / US_PER_DAY;
        return calendar_days_in_range(time->i64);
    }
    *time = value_from_wide(type, value_wide(type, time) + (type->storage == STORAGE_I128 ? ns : us));
    return calendar_us_in_range(timestamp_split(type, time).us);
}

static bool move_times(const silt_call *call, const silt_column *times, const int64_t *amounts, int sign,
                       time_unit unit, silt_column *out) {
    int128 length = (int128)sign * (unit < UNIT_MONTH ? time_unit_ns(unit) : time_unit_months(unit));
    for (size_t i = 0; i < call->row_count; i++) {
        silt_value time = column_get(times, i);
        int128 amount = amounts[i] * length;
        if (!(unit < UNIT_MONTH ? add_nanoseconds(out->type, &time, amount)
                                : add_months(call, out->type, &time, amount)))
            return call_overflow(call);
        call_set(call, out, i, time);
    }
    return true;
}

static bool add_interval(const silt_call *call, silt_column *out) {
    time_unit unit = call->args[1].type->id == TYPE_INTERVAL_MONTHS ? UNIT_MONTH : UNIT_MICROSECOND;
    return move_times(call, &call->args[0], call->args[1].i64, call_variant(call), unit, out);
}

/* A valid timestamp is so far inside 64 bits that a sum which wraps is out of range too. */
VECTORISED static bool add_microseconds(const silt_call *call, silt_column *out) {
    const uint64_t *times = call->args[0].values;
    const uint64_t *intervals = call->args[1].values;
    int64_t *restrict result = out->i64;
    bool is_sum = call_variant(call) == PLUS;
    size_t count = call->row_count;
    int64_t overflow = 0;
    for (size_t i = 0; i < count; i++) {
        result[i] = (int64_t)(is_sum ? times[i] + intervals[i] : times[i] - intervals[i]);
        overflow |= (result[i] < CALENDAR_MIN_US) | (result[i] > CALENDAR_MAX_US);
    }
    return !overflow || call_overflow(call);
}

static bool bind_add_interval(silt_bind *bind) {
    bool is_months = bind_type(bind, 1)->id == TYPE_INTERVAL_MONTHS;
    if (is_months && bind->type->id == TYPE_TIME)
        return bind_mismatch(bind);
    bool is_plain = !is_months && type_is_timestamp(bind->type) && bind->type->storage == STORAGE_I64;
    bind->kernel = is_plain ? add_microseconds : add_interval;
    bind->flags |= is_plain ? 0 : FUNCTION_COSTLY;
    return true;
}

static bool bind_swapped(silt_bind *bind) {
    const silt_expr *args[] = {bind->args[1], bind->args[0]};
    return expr_call(bind->env, bind->function->name, args, 2, bind->at, &bind->replacement, bind->err);
}

static bool add_intervals(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        int128 sum = call->args[0].i64[i] + (int128)call_variant(call) * call->args[1].i64[i];
        out->i64[i] = (int64_t)sum;
        if (out->i64[i] != sum)
            return call_overflow(call);
    }
    return true;
}

static bool bind_add_intervals(silt_bind *bind) {
    return bind_type(bind, 0)->id == bind_type(bind, 1)->id || bind_mismatch(bind);
}

enum { MULTIPLY, DIVIDE };

/* A long double holds every 64-bit number exactly. */
static bool scale_interval(const silt_call *call, silt_column *out) {
    const silt_column *factors = &call->args[1];
    for (size_t i = 0; i < call->row_count; i++) {
        long double factor = type_is_integer(factors->type) ? (long double)factors->i64[i] : factors->f64[i];
        if (call_variant(call) == DIVIDE && factor == 0)
            return call_division_by_zero(call);
        long double interval = (long double)call->args[0].i64[i];
        long double result = call_variant(call) == DIVIDE ? interval / factor : roundl(interval * factor);
        if (!(fabsl(result) < 0x1p63L))
            return call_overflow(call);
        out->i64[i] = (int64_t)result;
    }
    return true;
}

static bool bind_scale_interval(silt_bind *bind) {
    return type_is_integer(bind_type(bind, 1)) || bind_cast(bind, 1, &type_double);
}

static bool timestamp_add(const silt_call *call, silt_column *out) {
    return move_times(call, &call->args[2], call->args[1].i64, PLUS, call_time_unit(call), out);
}

static bool bind_timestamp_add(silt_bind *bind) {
    const silt_type *type = bind->type;
    time_unit unit;
    TRY(bind_time_unit(bind, 0, type->id == TYPE_TIME ? UNIT_WEEK : UNIT_MILLENNIUM, &unit));
    int precision = unit < UNIT_SECOND ? 3 * (UNIT_SECOND - (int)unit) : 0;
    if (type->id == TYPE_DATE && unit < UNIT_DAY)
        bind->type = type_sized(bind->arena, TYPE_TIMESTAMP, MAX(precision, TIMESTAMP_I64_PRECISION));
    else if (type_is_timestamp(type) && precision > type->precision)
        bind->type = type_sized(bind->arena, type->id, precision);
    return bind_cast(bind, 2, bind->type);
}

/* The most months that can be added to `start` without passing `end`, which is not before it. */
static int64_t months_between(timestamp_parts start, timestamp_parts end) {
    civil_date from = calendar_date(timestamp_days(start.us));
    civil_date to = calendar_date(timestamp_days(end.us));
    int day = MIN(from.day, calendar_month_length(to.year, to.month));
    start.us = calendar_days(to.year, to.month, day) * US_PER_DAY + timestamp_us_of_day(start.us);
    return (to.year - from.year) * 12 + to.month - from.month - (timestamp_to_ns(start) > timestamp_to_ns(end));
}

static bool timestamp_diff(const silt_call *call, silt_column *out) {
    time_unit unit = call_time_unit(call);
    const silt_type *type = call->args[1].type;
    const silt_zone *zone = unit < UNIT_MONTH ? zone_utc() : call->zone;
    for (size_t i = 0; i < call->row_count; i++) {
        silt_value first = column_get(&call->args[1], i);
        silt_value second = column_get(&call->args[2], i);
        timestamp_parts start = wall_clock_of(type, &first, zone);
        timestamp_parts end = wall_clock_of(type, &second, zone);
        int128 ns = timestamp_to_ns(end) - timestamp_to_ns(start);
        int128 count;
        if (unit >= UNIT_MONTH)
            count = (ns < 0 ? -months_between(end, start) : months_between(start, end)) / time_unit_months(unit);
        else
            count = ns == (int64_t)ns ? (int64_t)ns / time_unit_ns(unit) : ns / time_unit_ns(unit);
        if (count > type_integer_max(out->type) || count < -type_integer_max(out->type) - 1)
            return call_overflow(call);
        out->i64[i] = (int64_t)count;
    }
    return true;
}

static bool bind_timestamp_diff(silt_bind *bind) {
    time_unit unit;
    const silt_type *common;
    TRY(bind_time_unit(bind, 0, UNIT_MILLENNIUM, &unit) && bind_unify(bind, 1, 1, &common));
    bind->type = unit < UNIT_SECOND ? &type_bigint : &type_int;
    return true;
}

static bool call_on_pair(const silt_bind *bind, const char *name, const silt_expr *a, const silt_expr *b,
                         const silt_expr **out) {
    return expr_call(bind->env, name, (const silt_expr *const[]){a, b}, 2, bind->at, out, bind->err);
}

static bool bind_overlaps(silt_bind *bind) {
    const silt_expr *starts[2];
    const silt_expr *ends[2];
    for (size_t i = 0; i < 2; i++) {
        const silt_expr *from = bind->args[2 * i];
        const silt_expr *to = bind->args[2 * i + 1];
        if (type_is_interval(to->type))
            TRY(call_on_pair(bind, "+", from, to, &to));
        TRY(call_on_pair(bind, "LEAST", from, to, &starts[i]) && call_on_pair(bind, "GREATEST", from, to, &ends[i]));
    }
    const silt_expr *tests[2];
    TRY(call_on_pair(bind, ">=", ends[0], starts[1], &tests[0]) &&
        call_on_pair(bind, ">=", ends[1], starts[0], &tests[1]));
    return call_on_pair(bind, "AND", tests[0], tests[1], &bind->replacement);
}

#define CHECKED_OPERATOR (FUNCTION_OPERATOR | FUNCTION_CAN_FAIL)
#define MOVING(sign)                                                                                                   \
    .signature = "(time TIMESTAMP|DATE|TIME, by INTERVAL) -> time", .flags = CHECKED_OPERATOR,                         \
    .bind = bind_add_interval, .variant = (sign)
#define SUMMING(sign)                                                                                                  \
    .signature = "(a INTERVAL, b INTERVAL) -> a", .flags = CHECKED_OPERATOR, .kernel = add_intervals,                  \
    .bind = bind_add_intervals, .variant = (sign)
#define SCALING(how)                                                                                                   \
    .signature = "(interval INTERVAL, by NUMERIC) -> interval", .flags = CHECKED_OPERATOR | FUNCTION_COSTLY,           \
    .kernel = scale_interval, .bind = bind_scale_interval, .variant = (how)

const silt_function time_arithmetic_functions[] = {
    {.name = "+",
     MOVING(PLUS),
     .summary = "A later time. A day that the new month lacks becomes its last.",
     .example = "DATE '2026-01-31' + INTERVAL '1' MONTH",
     .example_result = "2026-02-28"},
    {.name = "-",
     MOVING(MINUS),
     .summary = "An earlier time.",
     .example = "TIME '00:10:00' - INTERVAL '1' HOUR",
     .example_result = "23:10:00"},
    {.name = "+",
     .signature = "(by INTERVAL, time TIMESTAMP|DATE|TIME) -> time",
     .flags = FUNCTION_OPERATOR,
     .bind = bind_swapped,
     .summary = "A later time.",
     .example = "INTERVAL '1' DAY + DATE '2026-01-31'",
     .example_result = "2026-02-01"},
    {.name = "+",
     SUMMING(PLUS),
     .summary = "The sum of two intervals of one kind.",
     .example = "HOUR(INTERVAL '1' HOUR + INTERVAL '2' HOUR)",
     .example_result = "3"},
    {.name = "-",
     SUMMING(MINUS),
     .summary = "The difference of two intervals of one kind.",
     .example = "HOUR(INTERVAL '1' DAY - INTERVAL '2' HOUR)",
     .example_result = "22"},
    {.name = "*",
     SCALING(MULTIPLY),
     .summary = "A multiple of the interval.",
     .example = "HOUR(INTERVAL '2' HOUR * 3)",
     .example_result = "6"},
    {.name = "*",
     .signature = "(by NUMERIC, interval INTERVAL) -> interval",
     .flags = FUNCTION_OPERATOR,
     .bind = bind_swapped,
     .summary = "A multiple of the interval.",
     .example = "HOUR(3 * INTERVAL '2' HOUR)",
     .example_result = "6"},
    {.name = "/",
     SCALING(DIVIDE),
     .summary = "A fraction of the interval.",
     .example = "HOUR(INTERVAL '1' DAY / 2)",
     .example_result = "12"},
    {.name = "TIMESTAMPADD",
     .signature = "(unit KEYWORD, count INTEGER, time TIMESTAMP|DATE|TIME) -> time",
     .flags = FUNCTION_CAN_FAIL | FUNCTION_COSTLY,
     .kernel = timestamp_add,
     .bind = bind_timestamp_add,
     .summary = "The time that many units later.",
     .example = "TIMESTAMPADD(WEEK, 1, DATE '2026-01-31')",
     .example_result = "2026-02-07"},
    {.name = "TIMESTAMPDIFF",
     .signature = "(unit KEYWORD, start TIMESTAMP|DATE|TIME, end TIMESTAMP|DATE|TIME) -> INT",
     .flags = FUNCTION_CAN_FAIL | FUNCTION_COSTLY,
     .kernel = timestamp_diff,
     .bind = bind_timestamp_diff,
     .summary = "The whole units from start to end. A BIGINT for units below SECOND.",
     .example = "TIMESTAMPDIFF(DAY, DATE '2026-01-31', DATE '2026-03-01')",
     .example_result = "29"},
    {.name = "OVERLAPS",
     .signature = "(start TIMESTAMP|DATE|TIME, end TIMESTAMP|DATE|TIME|INTERVAL, other_start TIMESTAMP|DATE|TIME, "
                  "other_end TIMESTAMP|DATE|TIME|INTERVAL) -> BOOLEAN",
     .bind = bind_overlaps,
     .summary = "Whether two periods, with their ends, share a moment. An interval gives a period's length.",
     .example = "(TIME '09:00:00', INTERVAL '2' HOUR) OVERLAPS (TIME '10:00:00', TIME '12:00:00')",
     .example_result = "TRUE"},
    {0},
};
