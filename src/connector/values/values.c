#include "connector/values/values.h"

#include "base/fields.h"
#include "function/evaluate.h"

enum { PIECE_ROWS = 4096 };

typedef struct {
    silt_source source;
    const values_table *table;
    size_t first_row, claimed;
} values_source;

typedef struct {
    size_t first, end;
} row_range;

typedef struct {
    silt_reader reader;
    const values_table *table;
    silt_arena *arena;
    row_range run;
    size_t end;
} values_reader;

static bool next_run(silt_reader *base, size_t max_rows, size_t *count, uint8_t **kinds, silt_error *err) {
    (void)err;
    values_reader *reader = (values_reader *)base;
    *count = MIN(max_rows, reader->end - reader->run.end);
    *kinds = NULL;
    reader->run = (row_range){reader->run.end, reader->run.end + *count};
    return true;
}

static bool read_column(silt_reader *base, int column, const uint32_t *rows, size_t count, silt_column *out,
                        silt_error *err) {
    values_reader *reader = (values_reader *)base;
    const io_table *table = &reader->table->table;
    *out = column_new(reader->arena, table->columns[column].type, count);
    memset(out->values, 0, count * type_width(out->type));
    for (size_t i = 0; i < count; i++) {
        size_t row = reader->run.first + (rows ? rows[i] : i);
        const silt_expr *cell = reader->table->cells[row * (size_t)table->column_count + (size_t)column];
        silt_value value = cell->value;
        if (cell->kind != EXPR_CONSTANT)
            TRY(evaluate_constant(cell, reader->arena, &value, err));
        column_set(reader->arena, out, count, i, value);
    }
    return true;
}

static bool claim_piece(silt_source *base, size_t split, size_t size_hint, silt_arena *arena, source_claim *out,
                        silt_error *err) {
    (void)split;
    (void)size_hint;
    (void)err;
    values_source *source = (values_source *)base;
    size_t total = source->table->row_count;
    *out = (source_claim){.status = CLAIM_END, .wait_fd = -1};
    if (source->claimed == total)
        return true;
    row_range range = {source->claimed, MIN(source->claimed + PIECE_ROWS, total)};
    source->claimed = range.end;
    out->status = CLAIM_READY;
    out->piece = arena_copy(arena, &range, sizeof range);
    out->is_last = range.end == total;
    return true;
}

static bool read_piece(silt_source *base, void *piece, silt_arena *arena, silt_reader **out, silt_error *err) {
    (void)err;
    const row_range *range = piece;
    values_reader *reader = ARENA_NEW(arena, values_reader);
    reader->reader = (silt_reader){.next = next_run, .column = read_column};
    reader->table = ((values_source *)base)->table;
    reader->arena = arena;
    reader->run.end = range->first;
    reader->end = range->end;
    *out = &reader->reader;
    return true;
}

static void put_position(silt_source *base, size_t split, const void *piece, silt_buffer *out) {
    (void)split;
    fields_put(out, piece ? ((const row_range *)piece)->end : ((values_source *)base)->first_row);
}

static bool open_source(const io_table *table, const source_request *request, silt_arena *arena, silt_source **out,
                        silt_error *err) {
    (void)err;
    values_source *source = ARENA_NEW(arena, values_source);
    source->source =
        (silt_source){.split_count = 1, .claim = claim_piece, .read = read_piece, .position = put_position};
    source->table = (const values_table *)table;
    source->claimed = request->wants_only_changes ? source->table->row_count : 0;
    source->source.is_small = source->table->row_count <= PIECE_ROWS;
    if (request->position_count) {
        uint64_t row = fields_take(&(field_reader){request->positions->bytes, request->positions->length});
        source->first_row = source->claimed = MIN(row, source->table->row_count);
    }
    *out = &source->source;
    return true;
}

const silt_connector values_connector = {
    .name = "values",
    .summary = "Rows written in the query.",
    .open_source = open_source,
};
