/* Casts among dates, times and timestamps. */
#include "function/cast.h"
#include "function/wall_clock.h"

static inline parse_status convert_time(const silt_call *call, const silt_type *from, const silt_value *in,
                                        const silt_type *to, silt_value *out) {
    if (from->id == to->id) {
        *out = timestamp_join(to, timestamp_split(from, in));
        return PARSE_OK;
    }
    return wall_clock_to(to, wall_clock_of(from, in, call->zone), call->zone, out) ? PARSE_OK : PARSE_OUT_OF_RANGE;
}

static bool cast_time(const silt_call *call, silt_column *out) {
    return cast_each(call, out, convert_time);
}

static bool cast_timestamp_to_date(const silt_call *call, silt_column *out) {
    const int64_t *times = call->args[0].i64;
    int64_t *restrict days = out->i64;
    size_t count = call->row_count;
    for (size_t i = 0; i < count; i++)
        days[i] = timestamp_days(times[i]);
    return true;
}

void cast_choose_time(silt_bind *bind) {
    const silt_type *from = bind_type(bind, 0);
    const silt_type *to = bind->type;
    bool has_instant = from->id == TYPE_TIMESTAMP_LTZ || to->id == TYPE_TIMESTAMP_LTZ;
    bool is_shifted = has_instant && from->id != to->id && bind->env->zone != zone_utc();
    bool is_same_kind = from->id == to->id || (type_is_timestamp(from) && type_is_timestamp(to));
    if (is_same_kind && !is_shifted && from->storage == to->storage && from->precision <= to->precision) {
        bind->kernel = kernel_pass;
    } else if (to->id == TYPE_DATE && !is_shifted && from->storage == STORAGE_I64) {
        bind->kernel = cast_timestamp_to_date;
    } else {
        bind->kernel = cast_time;
        bind->flags = FUNCTION_COSTLY | (is_shifted ? FUNCTION_CAN_FAIL : 0);
    }
}
