/* operator/span_net.h: the net effect of a step's changes to spanned rows, stretch by stretch of time.
 * Where a row is taken back and an equal one comes for the same time, nothing has changed. So cutting a day out of a
 * long period leaves just that day. Nothing here outlives a step. */
#pragma once

#include "base/arena.h"
#include "operator/spans.h"

/* A row that was gained, or if `weight` is negative lost, that many times. */
typedef struct {
    const char *row;
    int64_t weight;
} weighted_row;

typedef struct {
    state_ref key;
    time_span span;
    const weighted_row *rows;
    size_t count;
} changed_stretch;

/* Empty when zeroed, but for its first three members. */
typedef struct {
    silt_arena *arena;
    state_heap *heap;
    const row_layout *layout;
    VECTOR(struct span_edge) edges;
    size_t next; /* Of the edges, once they are sorted. */
    weighted_row *changed;
    size_t changed_count;
    size_t *owners, *places; /* For each of `changed`, its row's number; and for each number, its place there from 1. */
} span_net;

/* The row must last as long as the arena. */
void span_net_add(span_net *net, state_ref key, const spanned_row *row, bool retracts);
/* After the last change. */
void span_net_close(span_net *net);
/* The next stretch in which anything differs, which is good until the next call. False if there is none. */
bool span_net_next(span_net *net, changed_stretch *out);
