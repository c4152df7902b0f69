/* operator/kept_rows.h: one whole row for each key, and the changelog of replacing it. */
#pragma once

#include "operator/operator.h"
#include "state/table.h"

/* A record is the row itself. These flags are in its owner's bytes. */
enum { KEPT_PRESENT = 1, KEPT_MARKED = 2 };

typedef struct {
    const operator_context *context;
    silt_column_list key;
    row_layout layout;
    state_table table;
} kept_rows;

kept_rows kept_open(const operator_context *context, silt_column_list key);

/* An expiry_release, for a kept_rows. */
bool kept_release(void *kept, state_ref entry);

/* A batch's rows, encoded, and the entries of their keys. */
typedef struct {
    const state_ref *entries;
    const char *rows;
} kept_offers;

kept_offers kept_offer(const kept_rows *kept, const silt_batch *input);

static inline char *kept_write(const kept_rows *kept, state_ref entry) {
    return heap_write(kept->table.heap, entry, kept->layout.size);
}

static inline bool kept_is_present(const char *record) {
    return record[0] & KEPT_PRESENT;
}

/* Overwrites the record, whose old row the caller has released or taken over. Keeps the mark. */
static inline void kept_store(const kept_rows *kept, char *record, const char *row) {
    char flags = (char)(record[0] | KEPT_PRESENT);
    copy_words(record, row, kept->layout.size);
    record[0] = flags;
    row_keep(kept->table.heap, &kept->layout, record);
}

/* Changes on their way into a batch. */
typedef struct {
    size_t count;
    const char **rows;
    uint8_t *kinds;
    uint32_t *causes;
    char *spare; /* Room for copies of the rows that are taken back. */
    bool has_retractions;
} row_changes;

/* With room for an update from each of `count` causes. */
row_changes row_changes_new(const kept_rows *kept, size_t count);

static inline void row_changes_add(row_changes *changes, uint8_t kind, const char *row, size_t cause) {
    changes->rows[changes->count] = row;
    changes->kinds[changes->count] = kind;
    changes->causes[changes->count++] = (uint32_t)cause;
    changes->has_retractions |= row_kind_retracts(kind);
}

/* For the row of a record that is about to be overwritten. */
static inline void row_changes_add_copy(const kept_rows *kept, row_changes *changes, uint8_t kind, const char *record,
                                        size_t cause) {
    copy_words(changes->spare, record, kept->layout.size);
    row_changes_add(changes, kind, changes->spare, cause);
    changes->spare += kept->layout.size;
}

/* Puts `row` in the record, and adds +I, or -U if that is wanted and +U. */
static inline void kept_replace(const kept_rows *kept, char *record, const char *row, bool emits_update_before,
                                row_changes *changes, size_t cause) {
    bool is_update = kept_is_present(record);
    if (is_update && emits_update_before)
        row_changes_add_copy(kept, changes, ROW_UPDATE_BEFORE, record, cause);
    row_changes_add(changes, is_update ? ROW_UPDATE_AFTER : ROW_INSERT, row, cause);
    row_release(kept->table.heap, &kept->layout, record);
    kept_store(kept, record, row);
}

/* A batch without labels. */
silt_batch kept_decode(const kept_rows *kept, const char *const *rows, size_t count);
/* The batch of changes that rows of `input` caused. One that is no retraction holds the row that caused it. */
silt_batch row_changes_batch(const kept_rows *kept, const row_changes *changes, const silt_batch *input);
