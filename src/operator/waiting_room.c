#include "operator/waiting_room.h"

static int add_column(int *columns, int *count, int column) {
    for (int i = 0; i < *count; i++) {
        if (columns[i] == column)
            return i;
    }
    columns[*count] = column;
    return (*count)++;
}

waiting_room room_open(const operator_context *context, int input, silt_column_list kept, silt_column_list key,
                       int time, bool has_arrival, bool in_order) {
    int *columns = ARENA_ARRAY(context->arena, int, kept.count + key.count + 1);
    int *places = ARENA_ARRAY(context->arena, int, key.count);
    int count = 0;
    for (; count < kept.count; count++)
        columns[count] = kept.items[count];
    for (int k = 0; k < key.count; k++)
        places[k] = add_column(columns, &count, key.items[k]);

    waiting_room room = {.key = {places, key.count}, .row_offset = has_arrival ? 16 : 8};
    room.time = add_column(columns, &count, time);
    room.columns = (silt_column_list){columns, count};
    room.row = row_layout_pick(context->arena, context->inputs[input].fields, room.columns);
    room.timers = timers_open(context->heap, room.row_offset + room.row.size, in_order);
    return room;
}

char *room_encode(const operator_context *context, const waiting_room *room, const silt_batch *rows) {
    size_t item_size = room->timers.item_size;
    char *items = arena_alloc(context->scratch, item_size * rows->row_count);
    const silt_column *columns = batch_pick(context->scratch, rows, room->columns);
    if (rows_encode(&room->row, columns, rows->row_count, items + room->row_offset, item_size)) {
        for (size_t i = 0; i < rows->row_count; i++)
            row_keep(context->heap, &room->row, items + i * item_size + room->row_offset);
    }
    return items;
}

silt_batch room_take(const operator_context *context, const waiting_room *room, int64_t tick, const char **rows) {
    size_t count = timers_take(&room->timers, tick, rows, context->batch_rows);
    for (size_t i = 0; i < count; i++) {
        rows[i] += room->row_offset;
        row_release(context->heap, &room->row, rows[i]);
    }
    silt_batch batch = batch_new(context->scratch, room->columns.count, count);
    rows_decode(context->heap, &room->row, rows, count, context->scratch, batch.columns);
    return batch;
}
