/* function/wall_clock.h: any date, time or timestamp as the reading of a clock, so that calendar work is written once.
 * A DATE is its midnight, a TIME is on 1970-01-01, and an instant is seen in the session's zone. */
#pragma once

#include "column/calendar.h"
#include "function/function.h"

static inline timestamp_parts wall_clock_of(const silt_type *type, const silt_value *value, const silt_zone *zone) {
    if (type->id == TYPE_DATE)
        return (timestamp_parts){(int64_t)((uint64_t)value->i64 * US_PER_DAY), 0};
    timestamp_parts time = timestamp_split(type, value);
    if (type->id == TYPE_TIMESTAMP_LTZ)
        time.us = zone_to_local_us(zone, time.us);
    return time;
}

static inline timestamp_parts call_wall_clock(const silt_call *call, int arg, size_t row) {
    silt_value value = column_get(&call->args[arg], row);
    return wall_clock_of(call->args[arg].type, &value, call->zone);
}

/* Whether a column of this type already holds the microseconds of a wall clock. */
static inline bool is_wall_clock_us(const silt_type *type, const silt_zone *zone) {
    return type->storage == STORAGE_I64 && type->id != TYPE_DATE &&
           (type->id != TYPE_TIMESTAMP_LTZ || zone == zone_utc());
}

static inline const int64_t *call_wall_clock_us(const silt_call *call, int arg) {
    if (is_wall_clock_us(call->args[arg].type, call->zone))
        return call->args[arg].i64;
    int64_t *times = ARENA_ARRAY(call->arena, int64_t, call->row_count);
    for (size_t i = 0; i < call->row_count; i++)
        times[i] = call_wall_clock(call, arg, i).us;
    return times;
}

/* False if the result is outside the valid years. */
MUST_USE static inline bool wall_clock_to(const silt_type *type, timestamp_parts time, const silt_zone *zone,
                                          silt_value *out) {
    if (type->id == TYPE_TIME)
        time.us = timestamp_us_of_day(time.us);
    if (!calendar_us_in_range(time.us))
        return false;
    if (type->id == TYPE_TIMESTAMP_LTZ)
        time.us = zone_to_instant_us(zone, time.us);
    *out = type->id == TYPE_DATE ? (silt_value){.i64 = timestamp_days(time.us)} : timestamp_join(type, time);
    return calendar_us_in_range(time.us);
}
