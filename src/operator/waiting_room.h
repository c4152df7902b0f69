/* operator/waiting_room.h: rows of one side of a join that wait for a tick. */
#pragma once

#include "operator/operator.h"
#include "state/row.h"
#include "state/timers.h"

/* An item is its tick, perhaps its arrival, and a row. */
typedef struct {
    silt_column_list
        columns;          /* Of the input, each once: the kept ones first, then any others of the key and the time. */
    silt_column_list key; /* Among those, */
    int time;             /* as is this. */
    row_layout row;
    size_t row_offset;
    state_timers timers;
} waiting_room;

waiting_room room_open(const operator_context *context, int input, silt_column_list kept, silt_column_list key,
                       int time, bool has_arrival, bool in_order);

/* Items for these rows of the input. The caller sets their ticks and arrivals, and adds them to the timers. */
char *room_encode(const operator_context *context, const waiting_room *room, const silt_batch *rows);
/* Takes a batch of the rows that are due. `rows` gets their addresses. */
silt_batch room_take(const operator_context *context, const waiting_room *room, int64_t tick, const char **rows);

static inline uint64_t room_arrival(const waiting_room *room, const char *row) {
    return ((const uint64_t *)(row - room->row_offset))[1];
}
