#include "table/mapped/position.h"

#include "table/mapped/resolve.h"

bool mapped_log_position(store_txn *txn, const mapped_history *mapping, int64_t limit_us, log_position *out,
                         silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    const int64_t limit = history_convert(mapping->zone, limit_us, true, mapped_is_instant(mapping, mapping->recorded));
    const store_query query = {mapping->versions.id, STORE_SEES_OWN, STORE_PRESENT};
    store_scan *scan;
    TRY(store_scan_open(txn, &query, false, &arena, &scan, err));
    *out = (log_position){INT64_MIN};
    for (size_t p = 0; p < store_piece_count(scan); p++) {
        SCOPED(arena_free) silt_arena scratch = {0};
        store_piece *piece;
        size_t count = 0;
        TRY(store_piece_open(scan, p, &scratch, &piece, &count, err));
        if (!count)
            continue;
        silt_column values;
        TRY(store_piece_column(piece, mapping->recorded, 0, NULL, count, &values, err));
        const int64_t *times =
            history_times_of(&scratch, mapping->versions.fields[mapping->recorded].type, &values, count);
        for (size_t i = 0; i < count; i++) {
            if (column_is_null(&values, i))
                continue;
            out->future_count += times[i] > limit;
            out->latest = times[i] > limit ? out->latest : MAX(out->latest, times[i]);
        }
    }
    return true;
}
