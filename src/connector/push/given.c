#include "connector/push/given.h"

#include "connector/push/batch_reader.h"

enum { PIECE_ROWS = 8192 };

typedef struct {
    silt_source source;
    const silt_batch *rows;
    size_t claimed;
} given_source;

static bool claim_piece(silt_source *base, size_t split, size_t size_hint, silt_arena *arena, source_claim *out,
                        silt_error *err) {
    (void)split;
    (void)size_hint;
    (void)err;
    given_source *self = (given_source *)base;
    size_t count = MIN(self->rows->row_count - self->claimed, (size_t)PIECE_ROWS);
    silt_batch piece = batch_slice(arena, self->rows, self->claimed, count);
    self->claimed += count;
    *out = (source_claim){CLAIM_READY, arena_copy(arena, &piece, sizeof piece), self->claimed == self->rows->row_count};
    return true;
}

static bool open_source(const io_table *table, const source_request *request, silt_arena *arena, silt_source **out,
                        silt_error *err) {
    (void)request;
    (void)err;
    given_source *self = ARENA_NEW(arena, given_source);
    /* Whatever their number, the rows need no decoding, and one thread writes them. */
    self->source = (silt_source){.split_count = 1, .is_small = true, .claim = claim_piece, .read = batch_piece_read};
    self->rows = &((const given_table *)table)->rows;
    *out = &self->source;
    return true;
}

const silt_connector given_connector = {
    .name = "given",
    .summary = "Rows that a program appends.",
    .open_source = open_source,
};
