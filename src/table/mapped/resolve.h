/* table/mapped/resolve.h: from the entries of one key to the versions that answer a read. Pure arithmetic.
 * Times are microseconds on the clock of the mapped column: instants for TIMESTAMP_LTZ, and otherwise local times. */
#pragma once

#include "table/mapped/mapped.h"

#define MAPPED_NO_LIMIT ((store_range){STORE_OPEN_END_US - 1, STORE_OPEN_END_US - 1})

/* The entries of some keys, each key's in order of arrival. */
typedef struct {
    const int64_t *kinds, *valid, *recorded;
    const int64_t *committed; /* Instants. May be NULL if every entry is ENTRY_ADDED. */
} entry_times;

/* A version or a tombstone, at the recorded time that counts. */
typedef struct {
    int64_t valid, recorded;
    uint32_t entry;
    bool is_tombstone;
} history_event;

/* Where a version is the answer. Both periods are half-open. */
typedef struct {
    uint32_t entry;
    int64_t valid_from, valid_to, row_start, row_end;
} history_stretch;

typedef VECTOR(history_stretch) history_stretches;

typedef struct {
    store_range valid, recorded; /* The stretches that have a time of each are read. */
    bool spans_valid, spans_recorded;
    bool needs_periods; /* Otherwise only the `entry` of a stretch is set. */
} history_question;

/* Fills `events`, which has room for all entries from `first` to `end`, in order of arrival. Gives their count. */
size_t history_events_of(const mapped_history *mapping, const entry_times *entries, size_t first, size_t end,
                         history_event *events);

/* Whether the two kinds are sure to answer every question alike. */
bool history_kinds_agree(const history_event *events, size_t count);

/* Appends the answer to `out`, in order of entries. May reorder `events`. `scratch` is left as it was found. */
void history_resolve(history_kind kind, const history_question *question, history_event *events, size_t count,
                     silt_arena *scratch, silt_arena *arena, history_stretches *out);

/* A column of dates or timestamps as such times, all of which are before the open end. */
const int64_t *history_times_of(silt_arena *arena, const silt_type *type, const silt_column *column, size_t count);
/* Moves a time between an instant and a local time, where the two clocks differ. The open end stays. */
int64_t history_convert(const silt_zone *zone, int64_t time, bool is_instant, bool to_instant);

static inline bool mapped_is_instant(const mapped_history *mapping, int column) {
    return mapping->versions.fields[column].type->id == TYPE_TIMESTAMP_LTZ;
}
