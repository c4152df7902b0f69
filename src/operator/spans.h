/* operator/spans.h: rows that each hold for a span of time, or at a point, and are found by the spans that they meet.
 *
 * A set is one list, sorted by tier, start and hash. The spans of a tier differ in length by less than four times, so
 * those that can reach a time start within a known distance of it. A search takes logarithmic time for each tier in
 * use, and passes over only a few times as many rows as overlap at any one time. Points are all of one tier. */
#pragma once

#include "state/list.h"
#include "state/row.h"

/* Both ends are in it. Two spans meet if each starts at or before the other's end. */
typedef struct {
    int64_t start, end;
    bool is_void; /* It meets nothing. */
} time_span;

/* Empty when zeroed. */
typedef struct {
    state_list items;
    uint64_t tiers; /* A bit for each that may have rows. */
} span_set;

typedef struct {
    list_shape list;
    row_layout row;
    bool has_points; /* Every span ends where it starts. */
} span_shape;

/* A row, kept or borrowing, as a set is asked for it. Equal rows must have the same hash. */
typedef struct {
    time_span span;
    uint64_t hash;
    const char *row;
} spanned_row;

span_shape span_shape_of(state_heap *heap, row_layout row, bool has_points);

/* Returns the copy, whose owner's bytes may be set. */
char *spans_add(const span_shape *shape, span_set *set, const spanned_row *added);
/* False if it has no such row. */
bool spans_remove(const span_shape *shape, span_set *set, const spanned_row *removed);
/* Removes the points before that time. */
void spans_forget_before(const span_shape *shape, span_set *set, int64_t time);

/* A search of a set that does not change meanwhile. It holds no pointer, so it may be kept across calls. */
typedef struct {
    span_set set; /* With the tiers that are still to be searched. */
    time_span span;
    uint64_t next;
    bool is_in_tier;
} span_walk;

static inline span_walk span_walk_of(const span_set *set, time_span span) {
    return (span_walk){{set->items, span.is_void ? 0 : set->tiers}, span};
}

static inline bool span_walk_is_done(const span_walk *walk) {
    return !walk->set.tiers;
}

/* Lists the refs of up to `capacity` more rows that meet the span, and returns how many. */
size_t span_walk_next(const span_shape *shape, span_walk *walk, state_ref *rows, size_t capacity);
