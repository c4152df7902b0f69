/* operator/held_rows.h: a queue of changes that come out as they went in, with their kinds and labels. */
#pragma once

#include "operator/operator.h"
#include "state/row.h"
#include "state/timers.h"

typedef struct {
    const operator_context *context;
    row_layout row;
    size_t row_offset;
    state_timers items;
} held_rows;

held_rows held_open(const operator_context *context, row_layout row);
void held_add(const held_rows *held, const silt_batch *changes);
/* Removes a batch, which borrows nothing. It is empty when none are left. */
silt_batch held_take(const held_rows *held, silt_arena *arena);
