/* Functions of the present moment. The clock is read once for each batch. */
#include "function/wall_clock.h"

static bool now(const silt_call *call, silt_column *out) {
    int64_t instant = floor_divide(clock_wall_us(), US_PER_MS) * US_PER_MS;
    silt_value value = {.i64 = out->type->id == TYPE_BIGINT ? instant / US_PER_SECOND : instant};
    bool is_local = out->type->id != TYPE_BIGINT && out->type->id != TYPE_TIMESTAMP_LTZ;
    if (is_local &&
        !wall_clock_to(out->type, (timestamp_parts){zone_to_local_us(call->zone, instant), 0}, call->zone, &value))
        return call_overflow(call);
    *out = column_repeat(call->arena, out->type, value, call->row_count);
    return true;
}

/* The planner puts a column in the place of the call, wherever there is a watermark to read. */
static bool no_watermark(const silt_call *call, silt_column *out) {
    (void)out;
    return call_fail(call, SILT_UNSUPPORTED, "CURRENT_WATERMARK can be used only in a select list or in WHERE");
}

#define CLOCK(result) .signature = "() -> " result, .flags = FUNCTION_VOLATILE, .kernel = now

const silt_function clock_functions[] = {
    {.name = "CURRENT_TIMESTAMP",
     .alias = "NOW",
     CLOCK("TIMESTAMP_LTZ(3)"),
     .summary = "The present instant.",
     .example = "YEAR(CURRENT_TIMESTAMP) > 2000",
     .example_result = "TRUE"},
    {.name = "CURRENT_ROW_TIMESTAMP",
     CLOCK("TIMESTAMP_LTZ(3)"),
     .summary = "The instant at which the row is computed.",
     .example = "YEAR(CURRENT_ROW_TIMESTAMP()) > 2000",
     .example_result = "TRUE"},
    {.name = "CURRENT_WATERMARK",
     .signature = "(event_time TIMESTAMP) -> event_time",
     .flags = FUNCTION_VOLATILE,
     .kernel = no_watermark,
     .summary = "The watermark just before the row, or NULL while there is none.",
     .example = "ts > CURRENT_WATERMARK(ts)"},
    {.name = "PROCTIME",
     CLOCK("TIMESTAMP_LTZ(3)"),
     .summary = "The present instant. As a computed column, it gives a table its processing time.",
     .example = "YEAR(PROCTIME()) > 2000",
     .example_result = "TRUE"},
    {.name = "LOCALTIMESTAMP",
     CLOCK("TIMESTAMP(3)"),
     .summary = "The date and time in the session's zone.",
     .example = "YEAR(LOCALTIMESTAMP) > 2000",
     .example_result = "TRUE"},
    {.name = "CURRENT_DATE",
     CLOCK("DATE"),
     .summary = "The date in the session's zone.",
     .example = "YEAR(CURRENT_DATE) > 2000",
     .example_result = "TRUE"},
    {.name = "CURRENT_TIME",
     .alias = "LOCALTIME",
     CLOCK("TIME(0)"),
     .summary = "The time of day in the session's zone.",
     .example = "HOUR(CURRENT_TIME) < 24",
     .example_result = "TRUE"},
    {.name = "UNIX_TIMESTAMP",
     CLOCK("BIGINT"),
     .summary = "The seconds since 1970.",
     .example = "UNIX_TIMESTAMP() > 0",
     .example_result = "TRUE"},
    {0},
};
