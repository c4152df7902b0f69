/* table/source_limits.c: from the values that a filter compares a column with, to limits on what is stored. A limit may
 * be too wide, as the filter is still applied, but never too narrow. */
#include "table/source_parts.h"

#include "column/calendar.h"
#include "column/decimal.h"
#include "function/coerce.h"

#include <math.h>

/* No number that is stored lies outside these. */
#define WIDE_MOST ((int128)(~(uint128)0 >> 1))
#define WIDE_LEAST (-WIDE_MOST)

typedef struct {
    int128 least, most;
} wide_range;

static bool is_point_in_time(const silt_type *type) {
    return type->id == TYPE_DATE || type_is_timestamp(type);
}

static bool differ_in_zone(const silt_type *a, const silt_type *b) {
    return (a->id == TYPE_TIMESTAMP_LTZ) != (b->id == TYPE_TIMESTAMP_LTZ);
}

bool limit_can_follow(const silt_type *column, const silt_type *value, bool *pins) {
    *pins = !type_is_floating(column) && !type_is_floating(value) && !differ_in_zone(column, value);
    if (type_is_nested(column))
        return false;
    return types_held_alike(column, value) || (type_is_exact(column) && type_is_numeric(value)) ||
           (is_point_in_time(column) && is_point_in_time(value));
}

/* The whole numbers next to number / divisor, above and then below it. */
static wide_range quotient_range(int128 number, int128 divisor) {
    int128 quotient = number / divisor;
    int128 rest = number % divisor;
    return (wide_range){quotient + (rest > 0), quotient - (rest < 0)};
}

static wide_range exact_range(int128 number, int from_scale, int to_scale) {
    int128 factor = 1;
    for (int i = MIN(from_scale, to_scale); i < MAX(from_scale, to_scale); i++)
        factor *= 10;
    if (from_scale > to_scale)
        return quotient_range(number, factor);
    int128 scaled;
    if (__builtin_mul_overflow(number, factor, &scaled))
        scaled = number < 0 ? WIDE_LEAST : WIDE_MOST;
    return (wide_range){scaled, scaled};
}

/* The column is rounded before it is compared, at worst to a FLOAT. */
static wide_range rounded_range(double value, int scale) {
    double scaled = value * pow(10, scale);
    if (!(fabs(scaled) < 1e37))
        return (wide_range){WIDE_LEAST, WIDE_MOST};
    double slack = fabs(scaled) * 0x1p-22 + 2;
    return (wide_range){(int128)(scaled - slack), (int128)(scaled + slack)};
}

static int64_t unit_ns(const silt_type *type) {
    if (type->id == TYPE_DATE)
        return NS_PER_DAY;
    return type->storage == STORAGE_I64 ? NS_PER_US : 1;
}

static wide_range time_range(const silt_type *column, const silt_type *type, silt_value value, const silt_zone *zone) {
    int128 ns = value_wide(type, &value) * unit_ns(type);
    int128 slack = differ_in_zone(column, type) && zone != zone_utc() ? NS_PER_DAY : 0;
    return (wide_range){quotient_range(ns - slack, unit_ns(column)).least,
                        quotient_range(ns + slack, unit_ns(column)).most};
}

static silt_value clamped(const silt_type *column, int128 number) {
    return value_from_wide(column, column->storage == STORAGE_I64 ? MAX(MIN(number, INT64_MAX), INT64_MIN) : number);
}

store_bound limit_bound(const stored_read *read, const read_limit *limit, const silt_type *type, silt_value value) {
    const silt_type *column = read->table.columns[limit->column].type;
    store_bound bound = {limit->column, value, value};
    bool is_whole = column->storage == STORAGE_I64 || column->storage == STORAGE_I128;
    bool is_alike = types_held_alike(column, type);
    if (is_whole && (limit->is_strict || !is_alike)) {
        wide_range range;
        if (type_is_floating(type))
            range = rounded_range(value.f64, column->scale);
        else if (is_point_in_time(type))
            range = time_range(column, type, value, read->table.zone);
        else
            range = exact_range(value_wide(type, &value), type->scale, column->scale);
        int step = limit->is_strict && is_alike;
        bound.least = clamped(column, range.least + step);
        bound.most = clamped(column, range.most - step);
    }
    if (!(limit->kind & LIMIT_FROM_BELOW))
        bound.least = NULL_VALUE;
    if (!(limit->kind & LIMIT_FROM_ABOVE))
        bound.most = NULL_VALUE;
    return bound;
}

/* What any of the limit's values lets through. False if one cannot be computed, which is for the filter to report. */
static bool whole_bound(read_opening *opening, const read_limit *limit, store_bound *out) {
    const silt_type *column = opening->read->table.columns[limit->column].type;
    bool has_value = false;
    for (size_t i = 0; i < limit->values.count; i++) {
        silt_value value;
        silt_error ignored;
        TRY(read_evaluate(opening, limit->values.items[i], &value, &ignored));
        if (value.is_null)
            continue;
        store_bound bound = limit_bound(opening->read, limit, limit->values.items[i]->type, value);
        if (!has_value)
            *out = bound;
        if (value_compare(column, &bound.least, &out->least) < 0)
            out->least = bound.least;
        if (value_compare(column, &bound.most, &out->most) > 0)
            out->most = bound.most;
        has_value = true;
    }
    opening->is_empty |= !has_value;
    return has_value;
}

/* The instants whose local times may lie in the range. The open end is the same in every zone. */
static store_range instants_of(const silt_zone *zone, store_range local) {
    int64_t slack = zone_is_fixed(zone) ? 0 : US_PER_DAY;
    int64_t offset = zone_is_fixed(zone) ? zone_to_local_us(zone, 0) : 0;
    store_range instants = local;
    if (local.least > CALENDAR_MIN_US && local.least < STORE_OPEN_END_US)
        instants.least = MIN(local.least - offset - slack, STORE_OPEN_END_US);
    if (local.most > CALENDAR_MIN_US && local.most < STORE_OPEN_END_US)
        instants.most = MIN(local.most - offset + slack, STORE_OPEN_END_US - 1);
    return instants;
}

static void narrow_window(read_opening *opening, hidden_column column, store_bound bound) {
    store_window *window = &opening->query.window;
    store_range range = {bound.least.is_null ? INT64_MIN : bound.least.i64,
                         bound.most.is_null ? INT64_MAX : bound.most.i64};
    if (column == HIDDEN_ROW_START || column == HIDDEN_ROW_END)
        range = instants_of(opening->read->table.zone, range);
    switch (column) {
    case HIDDEN_ROW_START:
    case HIDDEN_START_US:
        range_narrow(&window->start_us, range.least, INT64_MAX);
        opening->latest_start_us = MIN(opening->latest_start_us, range.most);
        break;
    case HIDDEN_START_TXN:
        range_narrow(&window->start_txn, range.least, INT64_MAX);
        opening->latest_start_txn = MIN(opening->latest_start_txn, range.most);
        break;
    case HIDDEN_ROW_END:
    case HIDDEN_END_US:
        range_narrow(&window->end_us, range.least, range.most);
        break;
    case HIDDEN_END_TXN:
        range_narrow(&window->end_txn, range.least, range.most);
        break;
    default:
        break;
    }
}

static void add_bound(const silt_type *type, store_bound bound, store_bound *bounds, int *count) {
    int found = 0;
    while (found < *count && bounds[found].column != bound.column)
        found++;
    store_bound *known = &bounds[found];
    if (found == *count)
        bounds[(*count)++] = bound;
    if (value_compare(type, &bound.least, &known->least) > 0)
        known->least = bound.least;
    if (known->most.is_null || (!bound.most.is_null && value_compare(type, &bound.most, &known->most) < 0))
        known->most = bound.most;
}

void read_apply_limits(read_opening *opening) {
    const stored_read *read = opening->read;
    const read_access *access = read->access;
    store_bound *bounds = ARENA_ARRAY(opening->arena, store_bound, access->limits.count);
    opening->query.bounds = bounds;
    for (size_t i = 0; i < access->limits.count; i++) {
        const read_limit *limit = &access->limits.items[i];
        store_bound bound;
        if (!whole_bound(opening, limit, &bound))
            continue;
        if (limit->column < read->stored->width)
            add_bound(read->table.columns[limit->column].type, bound, bounds, &opening->query.bound_count);
        else
            narrow_window(opening, (hidden_column)(limit->column - read->stored->width), bound);
    }
    store_window *window = &opening->query.window;
    if (access->reads_current)
        range_narrow(&window->end_txn, STORE_OPEN_TXN - 1, STORE_OPEN_TXN); /* Also an end that is not yet committed. */
    /* There the latest start also says which commits to wait for. */
    if (opening->query.sight != STORE_SEES_PAST) {
        range_narrow(&window->start_txn, INT64_MIN, opening->latest_start_txn);
        range_narrow(&window->start_us, INT64_MIN, opening->latest_start_us);
    }
}
