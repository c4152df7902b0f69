#include "operator/operator.h"

#include "base/clock.h"
#include "column/print.h"

void operator_label_due(const operator_context *context, silt_batch *out, const int64_t *due_us,
                        const uint64_t *arrivals) {
    if (context->emits_watermarks) {
        out->watermarks = ARENA_ARRAY(context->scratch, int64_t, out->row_count);
        for (size_t i = 0; i < out->row_count; i++)
            out->watermarks[i] = due_us[i] - (due_us[i] != WATERMARK_NONE);
    }
    if (context->emits_places) {
        out->places = ARENA_ARRAY(context->scratch, silt_place, out->row_count);
        for (size_t i = 0; i < out->row_count; i++)
            out->places[i] = (silt_place){ORIGIN_TIMER, arrivals[i]};
    }
}

static void print_event_time(silt_buffer *out, int64_t time_us) {
    const silt_type type = {TYPE_TIMESTAMP, STORAGE_I64, 3};
    print_value(out, &type, &(silt_value){.i64 = time_us}, zone_utc());
}

bool operator_count_late(const operator_context *context, const char *table, const char *fate, uint64_t count,
                         int64_t time_us, int64_t watermark, silt_error *err) {
    if (count == 0)
        return true;
    *context->late_rows += count;
    SCOPED(buffer_free) silt_buffer example = {0};
    buffer_puts(&example, "time ");
    print_event_time(&example, time_us);
    buffer_puts(&example, " when the watermark was ");
    print_event_time(&example, watermark);

    const char *remedy = "To wait longer for such rows, lengthen the delay in the table's WATERMARK.";
    if (context->fails_on_late) {
        error_set(err, SILT_BAD_DATA, NO_SPAN, "table \"%s\" has a late row: %s", table, buffer_string(&example));
        return silt_hint(err, "%s To go on without them, SET 'silt.late-rows' = 'drop'.", remedy);
    }
    const char *what = arena_printf(context->scratch, "late rows of table \"%s\" %s", table, fate);
    tally_add(report_tally(context->reporter, what, remedy), count, buffer_string(&example));
    return true;
}
