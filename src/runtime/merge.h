/* runtime/merge.h: puts the rows of ordered parcels into one order, and deals them out to key groups. It moves no rows,
 * and gives only where each is. One thread at a time. */
#pragma once

#include "runtime/parcel.h"

typedef struct {
    int64_t watermark;
    uint64_t origin;
    uint64_t input;
    uint64_t arrival;
} merge_key;

typedef struct {
    uint32_t parcel, row;
} row_ref;

typedef VECTOR(row_ref) row_refs;

typedef struct {
    VECTOR(parcel *) parcels; /* Each holds its crate. */
    row_refs *lists;          /* See merge_lists_per_group. */
} merged_rows;

typedef struct merge_run merge_run;

/* Ready when zeroed. */
typedef struct {
    VECTOR(merge_run) runs; /* A binary heap of sorted stretches of rows, by their next row. */
    uint64_t row_count;
    uint64_t run_serial, round, arrivals;
} row_merger;

/* A consumer has one list for each key group or, if its inputs commute, for each key group and input. */
int merge_lists_per_group(const vertex *consumer);

bool merge_key_precedes(const merge_key *a, const merge_key *b);

/* Takes over the slice's hold on its crate. Raises *last to the key of its last row. */
void merger_add(row_merger *merger, const parcel_slice *slice, merge_key *last);
/* Appends the rows up to and with `bound`, or all if that is NULL. If the consumer emits places, renumbers arrivals. */
void merger_take(row_merger *merger, const vertex *consumer, const merge_key *bound, merged_rows *out);
/* The rows that wait, as stretches of parcels, in the order in which they were added. */
typedef struct {
    const parcel *parcel;
    row_range rows;
    uint64_t serial;
} waiting_rows;
waiting_rows *merger_list(const row_merger *merger, silt_arena *arena);
/* Lets go of the parcels, and empties that many lists. */
void merged_rows_clear(merged_rows *rows, size_t list_count);
