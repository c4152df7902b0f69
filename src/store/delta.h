/* store/delta.h: recent versions in memory: a skip list of keys, each with its versions, newest first.
 * One thread at a time changes it, while any number read it without locks. Nothing is freed before the whole. */
#pragma once

#include "store/segment.h"

typedef struct store_delta store_delta;
typedef struct delta_version delta_version;

/* By key and start. */
typedef VECTOR(const delta_version *) delta_versions;

store_delta *delta_new(const store_layout *layout);
void delta_free(store_delta *delta);

/* Changing. `rows` has the delta's own columns. Their keys have no current version in it, and stamps never go back. */
void delta_add(store_delta *delta, const silt_batch *rows, const uint8_t *ops, store_stamp start);
void delta_end(store_delta *delta, segment_place place, store_stamp end, bool is_update);
/* Takes back the starts and ends after `txn`. */
void delta_undo(store_delta *delta, int64_t txn);
/* As rows_weight, with text. */
size_t delta_weight(const store_delta *delta);

/* Reading. These add the versions in view to `out`, whose items are in `arena`. */
void delta_select(const store_delta *delta, const segment_view *view, silt_arena *arena, delta_versions *out);
/* In no order, and at a cost that follows the commits since the window's. False, with nothing added, unless it asks
 * for the versions that started, or for those that ended, after some commit. */
bool delta_select_recent(const store_delta *delta, const segment_view *view, silt_arena *arena, delta_versions *out);
/* `prefix` is the first `width` columns of a key. */
void delta_find(const store_delta *delta, const segment_view *view, const silt_value *prefix, int width,
                silt_arena *arena, delta_versions *out);

/* By key, in place. No key may come twice. */
void delta_sort(const store_delta *delta, delta_versions versions);

segment_place delta_place(const delta_version *version);
/* For a place that delta_place has given. */
const delta_version *delta_version_at(const store_delta *delta, segment_place place);
/* Of versions[rows[i]], or of the first `count` if `rows` is NULL. Long text is borrowed from the delta. */
silt_column delta_column(const store_delta *delta, const segment_view *view, const delta_version *const *versions,
                         const uint32_t *rows, size_t count, int column, silt_arena *arena);
version_batch delta_read(const store_delta *delta, const segment_view *view, const delta_version *const *versions,
                         size_t count, silt_arena *arena);

static inline bool range_holds(store_range range, int64_t value) {
    return range.least <= value && value <= range.most;
}
