#include "connector/push/batch_reader.h"

typedef struct {
    silt_reader reader;
    const silt_batch *batch;
    silt_arena *arena;
    size_t first, end; /* Of the run. */
} batch_reader;

static bool next_run(silt_reader *base, size_t max_rows, size_t *count, uint8_t **kinds, silt_error *err) {
    (void)err;
    batch_reader *self = (batch_reader *)base;
    self->first = self->end;
    *count = MIN(max_rows, self->batch->row_count - self->first);
    self->end += *count;
    *kinds = self->batch->kinds ? self->batch->kinds + self->first : NULL;
    return true;
}

static bool read_column(silt_reader *base, int column, const uint32_t *rows, size_t count, silt_column *out,
                        silt_error *err) {
    (void)err;
    const batch_reader *self = (const batch_reader *)base;
    silt_column run = column_slice(&self->batch->columns[column], self->first);
    if (run.nulls && !memchr(run.nulls, 1, self->end - self->first))
        run.nulls = NULL;
    *out = rows ? column_gather(self->arena, &run, rows, count) : run;
    return true;
}

bool batch_piece_read(silt_source *source, void *piece, silt_arena *arena, silt_reader **out, silt_error *err) {
    (void)source;
    (void)err;
    batch_reader *self = ARENA_NEW(arena, batch_reader);
    *self = (batch_reader){{next_run, read_column}, piece, arena};
    *out = &self->reader;
    return true;
}
