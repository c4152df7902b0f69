/* operator/versions.h: the versions of a temporal join: for each key, its rows in order of time.
 * A version holds from its own time until the next, and the last change at one time wins. */
#pragma once

#include "state/list.h"
#include "state/table.h"

typedef struct {
    state_table keys;
    list_shape shape;
    row_layout row;
} version_store;

typedef struct {
    const silt_column *keys, *values;
    const int64_t *times_us;
    const uint8_t *kinds; /* A delete ends its key. May be NULL. */
    size_t count;
} version_changes;

version_store versions_open(state_heap *heap, row_layout key, row_layout row);

/* Of the keys that it changes, it forgets the versions that were replaced at or before `forget_us`. */
void versions_apply(const version_store *store, const version_changes *changes, int64_t forget_us, silt_arena *scratch);

/* Gives each key's entry, and its row at that time or NULL. The rows are good until the store changes. */
void versions_find(const version_store *store, const silt_column *keys, const int64_t *times_us, size_t count,
                   silt_arena *scratch, state_ref *entries, const char **rows);

/* Whether the key has a version that starts after `after_us`, and at or before `until_us`. */
bool versions_change_between(const version_store *store, state_ref entry, int64_t after_us, int64_t until_us);
