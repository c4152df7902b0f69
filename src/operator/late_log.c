#include "operator/late_log.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "column/print.h"
#include "operator/operator.h"

enum { MOST_VALUE_BYTES = 1000 };

static void late_log_free(void *untyped) {
    late_log *log = untyped;
    for (size_t i = 0; i < LATE_LOG_ROWS; i++)
        buffer_free(&log->entries[i].text);
    pthread_mutex_destroy(&log->lock);
}

late_log *late_log_new(silt_arena *arena) {
    late_log *log = ARENA_NEW(arena, late_log);
    pthread_mutex_init(&log->lock, NULL);
    arena_defer(arena, late_log_free, log);
    return log;
}

void row_describe(silt_buffer *out, const silt_batch *rows, size_t row) {
    for (int c = 0; c < rows->column_count; c++) {
        buffer_puts(out, c ? ", " : "");
        size_t most = out->length + MOST_VALUE_BYTES;
        silt_value value = column_get(&rows->columns[c], row);
        if (value.is_null)
            buffer_puts(out, "NULL");
        else
            print_value(out, rows->columns[c].type, &value, zone_utc());
        if (out->length <= most)
            continue;
        out->length = most;
        while (byte_continues_character(out->data[out->length]))
            out->length--;
        buffer_puts(out, "...");
    }
}

void operator_note_late(const operator_context *context, const char *table, const char *fate, const silt_batch *rows,
                        size_t row, int64_t time_us, int64_t watermark) {
    late_log *log = context->late_log;
    if (!log)
        return;
    pthread_mutex_lock(&log->lock);
    late_entry *entry = &log->entries[log->count++ % LATE_LOG_ROWS];
    *entry = (late_entry){table, fate, entry->text, time_us, watermark, clock_wall_us()};
    entry->text.length = 0;
    row_describe(&entry->text, rows, row);
    pthread_mutex_unlock(&log->lock);
}
