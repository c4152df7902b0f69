/* operator/changes.h: the changelog that takes each of some rows from what it was to what it is. */
#pragma once

#include "column/batch.h"

/* Sets differs[i] where row i of the two columns is not the same, bit for bit. NULL is the same as NULL. */
void column_mark_differences(const silt_column *a, const silt_column *b, size_t count, uint8_t *differs);

typedef struct {
    size_t count;
    uint32_t *rows; /* The row that each change is about. */
    uint8_t *kinds;
    bool has_retractions;
    bool is_identity; /* Change i is about row i, for all rows. */
} change_list;

/* A row that is new gives +I, one that is gone -D, and one that differs -U, if that is wanted, and +U. */
change_list changes_between(silt_arena *arena, const uint8_t *existed, const uint8_t *exists, const uint8_t *differs,
                            size_t count, bool emits_update_before);

/* A column of the changelog: from `before` for what is taken back, and otherwise from `after`. */
silt_column changes_column(silt_arena *arena, const change_list *changes, const silt_column *before,
                           const silt_column *after);
