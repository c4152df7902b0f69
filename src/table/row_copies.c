#include "table/row_copies.h"

enum { FULL_ROWS = 1 << 18, FULL_BYTES = 32 << 20 };

void row_copies_append(row_copies *copies, const silt_batch *rows) {
    const size_t first = copies->rows.row_count;
    if (!rows->row_count)
        return;
    if (!first)
        copies->buffer = rows_new(&copies->arena, rows->column_count, 0);
    rows_append(&copies->buffer, rows->columns, NULL, rows->row_count);
    rows_own_text(&copies->buffer, first);
    copies->rows = copies->buffer.batch;
    for (int c = 0; c < rows->column_count; c++)
        copies->rows.columns[c].type = rows->columns[c].type;
    char *kinds = buffer_reserve(&copies->kinds, rows->row_count);
    for (size_t i = 0; i < rows->row_count; i++)
        kinds[i] = (char)batch_kind(rows, i);
    copies->kinds.length += rows->row_count;
    copies->rows.kinds = (uint8_t *)copies->kinds.data;
}

bool row_copies_are_full(const row_copies *copies) {
    return copies->rows.row_count >= FULL_ROWS || arena_used(&copies->arena) >= FULL_BYTES;
}

void row_copies_clear(row_copies *copies) {
    arena_reset(&copies->arena);
    copies->rows = (silt_batch){0};
    copies->kinds.length = 0;
}

void row_copies_free(void *copies) {
    row_copies *self = copies;
    arena_free(&self->arena);
    buffer_free(&self->kinds);
}
