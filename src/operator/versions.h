/* operator/versions.h: the versions of a temporal join: for each key, its rows in order of time.
 * A version holds from its own time until the next, and the last change at one time wins. */
#pragma once

#include "state/list.h"
#include "state/table.h"
#include "state/timers.h"

typedef struct {
    state_table keys;
    list_shape shape;
    row_layout row;
    state_timers deletions; /* At most one for each key. */
} version_store;

typedef struct {
    const silt_column *keys, *values;
    const int64_t *times_us;
    const uint8_t *kinds; /* A delete ends its key. May be NULL. */
    size_t count;
} version_changes;

version_store versions_open(state_heap *heap, row_layout key, row_layout row);

/* Of the keys that it changes, it may forget the versions that were replaced at or before `forget_us`. A key that was
 * deleted by then starts afresh. */
void versions_apply(const version_store *store, const version_changes *changes, int64_t forget_us, silt_arena *scratch);

/* Gives each key's entry, and its row at that time or NULL. The rows are good until the store changes. */
void versions_find(const version_store *store, const silt_column *keys, const int64_t *times_us, size_t count,
                   silt_arena *scratch, state_ref *entries, const char **rows);

/* The time of the key's first version after that time, or INT64_MAX. `entry` may be 0. */
int64_t versions_next_time(const version_store *store, state_ref entry, int64_t time_us);
/* For two rows, each of which may be NULL. */
bool versions_are_same(const version_store *store, const char *a, const char *b);

/* For a time before `forget_us`: whether the key has a version that holds from then to that time, and so has been kept.
 * `entry` may be 0. The answer does not depend on what has in fact been forgotten. */
bool versions_reach_back(const version_store *store, state_ref entry, int64_t time_us, int64_t forget_us);

/* Removes up to `most` of the keys that were deleted at or before `forget_us`. Returns whether there may be more. */
bool versions_forget_deleted(const version_store *store, int64_t forget_us, size_t most, silt_arena *scratch);
