#include "state/row.h"

/* In the second word of a long text's cell: the rest is a ref, not a pointer. */
#define KEPT_BIT (UINT64_C(1) << 63)

/* A silt_text in a row, which is aligned to 8 bytes only. */
typedef struct {
    uint32_t length;
    char prefix[4];
    uint64_t rest;
} text_cell;

static size_t header_size(int column_count) {
    return round_up(ROW_FIRST_NULL_BIT + (size_t)column_count, 64) / 8;
}

static size_t cell_size(const silt_type *type) {
    return type_width(type) == 16 ? 16 : 8;
}

row_layout row_layout_of(silt_arena *arena, const silt_type *const *types, int column_count) {
    row_layout layout = {.size = header_size(column_count), .column_count = column_count};
    layout.types = arena_copy(arena, types, sizeof(silt_type *) * (size_t)column_count);
    layout.offsets = ARENA_ARRAY(arena, uint32_t, column_count);
    layout.text_offsets = ARENA_ARRAY(arena, uint32_t, column_count);
    for (int c = 0; c < column_count; c++) {
        layout.offsets[c] = (uint32_t)layout.size;
        if (types[c]->storage == STORAGE_TEXT)
            layout.text_offsets[layout.text_count++] = (uint32_t)layout.size;
        layout.size += cell_size(types[c]);
    }
    return layout;
}

row_layout row_layout_pick(silt_arena *arena, const silt_field *fields, silt_column_list columns) {
    const silt_type **types = ARENA_ARRAY(arena, const silt_type *, columns.count);
    for (int c = 0; c < columns.count; c++)
        types[c] = fields[columns.items[c]].type;
    return row_layout_of(arena, types, columns.count);
}

row_layout row_layout_all(silt_arena *arena, const silt_field *fields, int field_count) {
    const silt_type **types = ARENA_ARRAY(arena, const silt_type *, field_count);
    for (int c = 0; c < field_count; c++)
        types[c] = fields[c].type;
    return row_layout_of(arena, types, field_count);
}

static void mark_null(char *row, int column) {
    unsigned bit = ROW_FIRST_NULL_BIT + (unsigned)column;
    ((uint8_t *)row)[bit / 8] |= 1U << (bit % 8);
}

static void encode_cells(const silt_column *column, size_t count, char *restrict cells, size_t stride) {
    const char *values = column->values;
    size_t width = type_width(column->type);
    if (width == 8) {
        for (size_t i = 0; i < count; i++)
            memcpy(cells + i * stride, values + i * 8, 8);
    } else if (width == 16) {
        for (size_t i = 0; i < count; i++)
            memcpy(cells + i * stride, values + i * 16, 16);
    } else {
        for (size_t i = 0; i < count; i++)
            *(uint64_t *)(cells + i * stride) = (uint8_t)values[i];
    }
}

static bool flag_long_texts(const silt_column *column, size_t count, char *rows, size_t stride) {
    uint32_t any_long = 0;
    for (size_t i = 0; i < count; i++)
        any_long |= column->texts[i].length > TEXT_INLINE;
    if (!any_long)
        return false;
    for (size_t i = 0; i < count; i++) {
        bool is_long = column->texts[i].length > TEXT_INLINE && !column_is_null(column, i);
        ((uint8_t *)rows)[i * stride + ROW_FLAGS_BYTE] |= is_long ? ROW_HAS_LONG_TEXT : 0;
    }
    return true;
}

static bool encode_block(const row_layout *layout, const silt_column *columns, size_t first, size_t count, char *rows,
                         size_t stride) {
    for (size_t offset = 0; offset < header_size(layout->column_count); offset += 8) {
        for (size_t i = 0; i < count; i++)
            *(uint64_t *)(rows + i * stride + offset) = 0;
    }
    bool any_long = false;
    for (int c = 0; c < layout->column_count; c++) {
        const silt_column slice = column_slice(&columns[c], first);
        const silt_column *column = &slice;
        char *cells = rows + layout->offsets[c];
        encode_cells(column, count, cells, stride);
        if (column->type->storage == STORAGE_TEXT)
            any_long |= flag_long_texts(column, count, rows, stride);
        for (size_t i = 0; column->nulls && i < count; i++) {
            if (column->nulls[i]) {
                mark_null(rows + i * stride, c);
                memset(cells + i * stride, 0, cell_size(column->type));
            }
        }
    }
    return any_long;
}

bool rows_encode(const row_layout *layout, const silt_column *columns, size_t count, char *rows, size_t stride) {
    /* Each column is another pass over the rows, so a block of them should fit the fastest cache. */
    const size_t block_rows = MAX((16 << 10) / stride, 32);
    bool any_long = false;
    for (size_t first = 0; first < count; first += block_rows)
        any_long |= encode_block(layout, columns, first, MIN(block_rows, count - first), rows + first * stride, stride);
    return any_long;
}

static const char *long_text(state_heap *heap, const text_cell *cell) {
    if (cell->rest & KEPT_BIT)
        return heap_read(heap, cell->rest & ~KEPT_BIT, cell->length);
    return ((const silt_text *)cell)->pointer;
}

ALWAYS_INLINE void decode_cells(char *restrict values, size_t width, const char *const *rows, size_t offset,
                                size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy(values + i * width, rows[i] + offset, width);
}

static void resolve_long_texts(state_heap *heap, silt_text *texts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (texts[i].length > TEXT_INLINE)
            texts[i].pointer = long_text(heap, (const text_cell *)&texts[i]);
    }
}

void rows_decode(state_heap *heap, const row_layout *layout, const char *const *rows, size_t count, silt_arena *arena,
                 silt_column *out) {
    /* The headers of all rows ORed together tell which columns have a NULL, and whether any text is long. */
    size_t header_words = header_size(layout->column_count) / 8;
    uint64_t *any = ARENA_ARRAY(arena, uint64_t, header_words);
    for (size_t word = 0; word < header_words; word++) {
        uint64_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= ((const uint64_t *)rows[i])[word];
        any[word] = bits;
    }

    for (int c = 0; c < layout->column_count; c++) {
        silt_column column = column_new(arena, layout->types[c], count);
        size_t width = type_width(column.type);
        if (width == 8)
            decode_cells(column.values, 8, rows, layout->offsets[c], count);
        else if (width == 16)
            decode_cells(column.values, 16, rows, layout->offsets[c], count);
        else
            decode_cells(column.values, 1, rows, layout->offsets[c], count);

        if (column.type->storage == STORAGE_TEXT && row_has_long_text((const char *)any))
            resolve_long_texts(heap, column.texts, count);
        if (row_is_null((const char *)any, c)) {
            column.nulls = arena_alloc(arena, count);
            for (size_t i = 0; i < count; i++)
                column.nulls[i] = row_is_null(rows[i], c);
        }
        out[c] = column;
    }
}

const char *row_of_nulls(silt_arena *arena, const row_layout *layout) {
    char *row = arena_zeroed(arena, layout->size);
    for (int c = 0; c < layout->column_count; c++)
        mark_null(row, c);
    return row;
}

static size_t long_text_bytes(const row_layout *layout, const char *row) {
    size_t total = 0;
    for (int t = 0; t < layout->text_count; t++) {
        const text_cell *cell = (const text_cell *)(row + layout->text_offsets[t]);
        total += cell->length > TEXT_INLINE ? cell->length : 0;
    }
    return total;
}

/* All of a row's long text shares one block, in the order of its columns. */
size_t row_long_text_size(const row_layout *layout, const char *row) {
    return long_text_bytes(layout, row);
}

void row_keep_text(state_heap *heap, const row_layout *layout, char *row) {
    size_t total = long_text_bytes(layout, row);
    row_move_text(heap, layout, row, heap_alloc(heap, total), total);
}

void row_move_text(state_heap *heap, const row_layout *layout, char *row, state_ref block, size_t total) {
    char *bytes = heap_write(heap, block, total);
    size_t used = 0;
    for (int t = 0; t < layout->text_count; t++) {
        text_cell *cell = (text_cell *)(row + layout->text_offsets[t]);
        if (cell->length > TEXT_INLINE) {
            memcpy(bytes + used, long_text(heap, cell), cell->length);
            cell->rest = (block + used) | KEPT_BIT;
            used += cell->length;
        }
    }
}

void row_release_text(state_heap *heap, const row_layout *layout, const char *row) {
    for (int t = 0; t < layout->text_count; t++) {
        const text_cell *cell = (const text_cell *)(row + layout->text_offsets[t]);
        if (cell->length > TEXT_INLINE) {
            assert(cell->rest & KEPT_BIT);
            heap_retire(heap, cell->rest & ~KEPT_BIT, long_text_bytes(layout, row));
            return;
        }
    }
}

silt_value row_get(state_heap *heap, const row_layout *layout, const char *row, int column) {
    const silt_type *type = layout->types[column];
    const char *cell = row + layout->offsets[column];
    silt_value value = {.i128 = 0, .is_null = row_is_null(row, column)};
    if (cell_size(type) == 8)
        memcpy(&value, cell, 8);
    else
        memcpy(&value, cell, 16);
    if (type->storage == STORAGE_TEXT && value.text.length > TEXT_INLINE)
        value.text.pointer = long_text(heap, (const text_cell *)cell);
    return value;
}

bool row_equal(state_heap *heap, const row_layout *layout, const char *a, const char *b) {
    size_t compared = ROW_FLAGS_BYTE;
    for (int t = 0; row_has_long_text(a) && t < layout->text_count; t++) {
        size_t offset = layout->text_offsets[t];
        const text_cell *left = (const text_cell *)(a + offset);
        if (left->length <= TEXT_INLINE)
            continue;
        if (memcmp(a + compared, b + compared, offset + offsetof(text_cell, rest) - compared) != 0)
            return false;
        if (memcmp(long_text(heap, left), long_text(heap, (const text_cell *)(b + offset)), left->length) != 0)
            return false;
        compared = offset + sizeof(text_cell);
    }
    return memcmp(a + compared, b + compared, layout->size - compared) == 0;
}
