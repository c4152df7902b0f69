#include "runtime/scan.h"

#include "base/clock.h"
#include "function/evaluate.h"
#include "operator/late_log.h"
#include "runtime/pipeline.h"
#include "table/source.h"

struct scanner {
    const vertex *vertex;
    const dataflow_scan *scan;
    const job_options *options;
    silt_source *source;
    pipeline *pipeline;
    silt_arena arena, batch_scratch;
    silt_evaluator *computed, *watermark, *filter;
    bool *is_early;        /* Needed for every row, before the filter. */
    bool *is_early_output; /* The same, and it is passed on. */
    bool *is_late;         /* Decoded only for the rows that the filter keeps. */
};

static int row_width(const dataflow_scan *scan) {
    return scan->table->column_count + scan->computed_count;
}

static bool *early_columns(const dataflow_scan *scan, silt_arena *arena) {
    bool *used = ARENA_ZEROS(arena, bool, row_width(scan));
    for (int c = 0; c < scan->computed_count; c++) {
        expr_mark_columns(scan->computed[c], used);
        used[scan->table->column_count + c] = true;
    }
    if (scan->watermark) {
        expr_mark_columns(scan->watermark, used);
        used[scan->time_column] = true;
    }
    if (scan->filter)
        expr_mark_columns(scan->filter, used);
    return used;
}

source_request scan_request(const dataflow_scan *scan, const job_options *options, silt_arena *arena) {
    bool *used = early_columns(scan, arena);
    for (int c = 0; c < scan->outputs.count; c++)
        used[scan->outputs.items[c]] = true;
    return (source_request){.wanted = used,
                            .reporter = options->reporter,
                            .filter = scan->filter,
                            .has_watermark = scan->watermark != NULL,
                            .txn = options->txn,
                            .pushes = options->pushes};
}

bool scan_is_read_before(const vertex *a, const vertex *b) {
    if (a->scan->turn != b->scan->turn)
        return a->scan->turn < b->scan->turn;
    if (a->is_loaded_first != b->is_loaded_first)
        return a->is_loaded_first;
    return strcmp(a->scan->table->name, b->scan->table->name) <= 0;
}

bool scanner_open(vertex *root, silt_source *source, const job_options *options, bool job_is_live, silt_arena *arena,
                  scanner **out, silt_error *err) {
    const dataflow_scan *scan = root->scan;
    scanner *self = ARENA_NEW(arena, scanner);
    *self = (scanner){.vertex = root, .scan = scan, .options = options, .source = source};
    arena_defer(arena, arena_free_untyped, &self->arena);
    arena_defer(arena, arena_free_untyped, &self->batch_scratch);
    if (scan->computed_count)
        self->computed = evaluator_new(&self->arena, scan->computed, scan->computed_count);
    if (scan->watermark)
        self->watermark = evaluator_new(&self->arena, &scan->watermark, 1);
    if (scan->filter)
        self->filter = evaluator_new(&self->arena, &scan->filter, 1);

    self->is_early = early_columns(scan, &self->arena);
    self->is_early_output = ARENA_ZEROS(&self->arena, bool, row_width(scan));
    self->is_late = ARENA_ZEROS(&self->arena, bool, row_width(scan));
    for (int c = 0; c < scan->outputs.count; c++) {
        int column = scan->outputs.items[c];
        self->is_early_output[column] = self->is_early[column];
        self->is_late[column] = !self->is_early[column];
    }
    *out = self;
    return pipeline_open(root, options, job_is_live, arena, &self->pipeline, err);
}

void scanner_set_source(scanner *self, silt_source *source) {
    self->source = source;
}

static bool decode_columns(const scanner *self, silt_reader *reader, const bool *wanted, const uint32_t *rows,
                           silt_batch *batch, silt_error *err) {
    for (int c = 0; c < self->scan->table->column_count; c++) {
        if (wanted[c])
            TRY(reader->column(reader, c, rows, batch->row_count, &batch->columns[c], err));
    }
    return true;
}

/* Computed columns are part of reading a row, so their errors name its line. This finds the row, one at a time. */
static bool blame_computed(scanner *self, silt_reader *reader, const silt_batch *batch, silt_error *err) {
    silt_column *ignored = ARENA_ARRAY(&self->batch_scratch, silt_column, self->scan->computed_count);
    silt_batch inputs = *batch;
    inputs.column_count = self->scan->table->column_count;
    for (uint32_t i = 0; batch->row_count > 1 && i < batch->row_count; i++) {
        silt_batch row = batch_filter(&self->batch_scratch, &inputs, self->is_early, &i, 1);
        if (!evaluator_run(self->computed, &row, &self->batch_scratch, ignored, err)) {
            reader_blame(reader, i);
            return false;
        }
    }
    if (batch->row_count == 1)
        reader_blame(reader, 0);
    return false;
}

static bool check_times(const scanner *self, silt_reader *reader, const silt_batch *batch, silt_error *err) {
    const uint8_t *nulls = batch->columns[self->scan->time_column].nulls;
    for (size_t i = 0; nulls && i < batch->row_count; i++) {
        if (nulls[i] && !row_kind_retracts(batch_kind(batch, i))) {
            reader_blame(reader, i);
            error_set(err, SILT_NOT_NULL, NO_SPAN, "column \"%s\" is the event time of table \"%s\", and is NULL",
                      self->scan->time_name, self->scan->table->name);
            return silt_hint(err, "To give such rows a time, put the WATERMARK on a computed column with COALESCE.");
        }
    }
    return true;
}

/* Marks the rows that move no watermark. NULL if there are none. */
static const uint8_t *ignored_rows(scanner *self, scanned_piece *piece, const silt_batch *batch,
                                   const silt_column *candidates) {
    if (!self->source->is_live || self->options->max_future_us == INT64_MAX)
        return candidates->nulls;
    const silt_column *time = &batch->columns[self->scan->time_column];
    int64_t now_us = clock_wall_us();
    uint8_t *ignored = arena_alloc(&self->batch_scratch, batch->row_count);
    for (size_t i = 0; i < batch->row_count; i++) {
        bool is_future = !column_is_null(time, i) && time->i64[i] - now_us > self->options->max_future_us;
        piece->future_rows += is_future;
        ignored[i] = is_future || column_is_null(candidates, i);
    }
    return ignored;
}

static bool assign_watermarks(scanner *self, scanned_piece *piece, silt_batch *batch, silt_error *err) {
    silt_column candidates;
    TRY(evaluator_run(self->watermark, batch, &self->batch_scratch, &candidates, err));
    size_t count = batch->row_count;
    if (!column_is_null(&candidates, count - 1))
        piece->shown_watermark = MAX(piece->shown_watermark, candidates.i64[count - 1]);
    if (!batch->watermarks)
        return true;

    const uint8_t *ignored = ignored_rows(self, piece, batch, &candidates);
    const int64_t *values = candidates.i64;
    int64_t *restrict watermarks = batch->watermarks;
    int64_t watermark = piece->watermark_after;
    for (size_t i = 0; i < count; i++) {
        watermarks[i] = watermark;
        int64_t candidate = ignored && ignored[i] ? WATERMARK_NONE : values[i];
        watermark = MAX(watermark, candidate);
    }
    piece->last_row_watermark = watermarks[count - 1];
    piece->watermark_after = watermark;
    piece->shown_watermark = watermark;
    return true;
}

/* A piece of a stored table is within one commit. Elsewhere the two rows of an update are one record. */
static void label_records(const scanner *self, const scanned_piece *piece, silt_batch *batch) {
    const bool is_stored = self->vertex->scan->connector == &stored_source_connector;
    for (size_t i = 0; batch->kinds && i < batch->row_count; i++) {
        if (is_stored)
            batch->places[i].origin = piece->origin;
        else if (i && batch->kinds[i - 1] == ROW_UPDATE_BEFORE && batch->kinds[i] == ROW_UPDATE_AFTER)
            batch->places[i].origin = batch->places[i - 1].origin;
    }
}

/* Gives each row its watermark and place, as far as the stage needs them. */
static bool label_rows(scanner *self, scanned_piece *piece, silt_reader *reader, silt_batch *batch, silt_error *err) {
    size_t count = batch->row_count;
    if (self->vertex->emits_watermarks)
        batch->watermarks = ARENA_ARRAY(&self->batch_scratch, int64_t, count);
    if (self->watermark) {
        TRY(check_times(self, reader, batch, err));
        TRY(assign_watermarks(self, piece, batch, err));
    }
    for (size_t i = 0; !self->watermark && batch->watermarks && i < count; i++)
        batch->watermarks[i] = WATERMARK_NONE;
    for (size_t i = -piece->row_count % piece->mark_rows; i < count; i += piece->mark_rows)
        ARENA_PUSH(&piece->crate->arena, &piece->marks, batch->watermarks ? batch->watermarks[i] : WATERMARK_NONE);

    if (self->vertex->emits_places) {
        const size_t last_row = (1 << PIECE_ROW_BITS) - 1;
        batch->places = ARENA_ARRAY(&self->batch_scratch, silt_place, count);
        for (size_t i = 0; i < count; i++) {
            size_t row = piece->row_count + piece->omitted_rows + i;
            batch->places[i] = (silt_place){piece->origin | MIN(row, last_row), row};
        }
        if (self->vertex->labels_records)
            label_records(self, piece, batch);
    }
    piece->row_count += count;
    return true;
}

static void run_clock(const scanner *self, bool starts) {
    if (self->options->measures_time)
        pipeline_statistics(self->pipeline)->time_us += starts ? -clock_steady_us() : clock_steady_us();
}

static bool scan_batch(scanner *self, scanned_piece *piece, silt_reader *reader, silt_batch batch, silt_error *err) {
    silt_arena *scratch = &self->batch_scratch;
    TRY(decode_columns(self, reader, self->is_early, NULL, &batch, err));
    silt_column *computed = batch.columns + self->scan->table->column_count;
    if (self->computed && !evaluator_run(self->computed, &batch, scratch, computed, err))
        return blame_computed(self, reader, &batch, err);
    TRY(label_rows(self, piece, reader, &batch, err));

    uint32_t *rows = NULL;
    if (self->filter) {
        size_t count = 0;
        rows = ARENA_ARRAY(scratch, uint32_t, batch.row_count);
        TRY(evaluator_select(self->filter, &batch, scratch, rows, &count, err));
        if (count == 0)
            return true;
        if (count == batch.row_count)
            rows = NULL;
        else
            batch = batch_filter(scratch, &batch, self->is_early_output, rows, count);
    }
    TRY(decode_columns(self, reader, self->is_late, rows, &batch, err));
    batch.columns = batch_pick(scratch, &batch, self->scan->outputs);
    batch.column_count = self->scan->outputs.count;
    run_clock(self, false);
    bool went_well =
        pipeline_push(self->pipeline, 0, &batch, err) && pipeline_run(self->pipeline, piece->crate, SIZE_MAX, err);
    run_clock(self, true);
    return went_well;
}

static const skipped_row *find_skipped(const scanned_piece *piece, uint64_t first, size_t count) {
    for (size_t i = 0; piece->omissions && i < piece->omissions->skipped.count; i++) {
        const skipped_row *skipped = &piece->omissions->skipped.items[i];
        if (skipped->row >= first && skipped->row < first + count)
            return skipped;
    }
    return NULL;
}

static void blame_record(scanner *self, scanned_piece *piece, silt_reader *reader) {
    piece->blames_row = true;
    if (!self->options->keeper)
        return;
    silt_batch values = batch_new(&self->batch_scratch, self->scan->table->column_count, 1);
    values.column_count = 0;
    for (int c = 0; c < self->scan->table->column_count; c++) {
        silt_error ignored;
        if (self->is_early[c] || self->is_late[c])
            values.column_count +=
                reader->column(reader, c, &(uint32_t){0}, 1, &values.columns[values.column_count], &ignored);
    }
    SCOPED(buffer_free) silt_buffer text = {0};
    row_describe(&text, &values, 0);
    piece->bad_values = arena_strdup(&piece->crate->arena, buffer_string(&text));
    reader_blame(reader, 0);
}

/* A record that fails, or is left out, leaves no trace in the piece. */
static bool scan_record(scanner *self, scanned_piece *piece, silt_reader *reader, silt_batch batch, bool *has_ended,
                        silt_error *err) {
    uint64_t row = piece->row_count + piece->omitted_rows;
    bool is_done = piece->omissions && row < piece->omissions->done_rows;
    if (!reader->next(reader, 1, &batch.row_count, &batch.kinds, err)) {
        bool is_passed = (is_done || find_skipped(piece, row, 1)) && reader->pass_over && reader->pass_over(reader);
        piece->omitted_rows += is_passed;
        piece->blames_row = !is_passed;
        return is_passed;
    }
    *has_ended = batch.row_count == 0;
    const skipped_row *skipped = find_skipped(piece, row, batch.row_count);
    if (*has_ended || is_done || (skipped && skipped->is_forced)) {
        piece->omitted_rows += batch.row_count;
        return true;
    }
    const scanned_piece before = *piece;
    size_t parcel_count = piece->crate->parcels.count;
    if (scan_batch(self, piece, reader, batch, err))
        return true;
    *piece = before;
    piece->crate->parcels.count = parcel_count;
    if (skipped)
        piece->omitted_rows += batch.row_count;
    else
        blame_record(self, piece, reader);
    return skipped != NULL;
}

/* Rows go one at a time from `careful_from` on. *batch_start is where the last batch began. */
static bool scan_rows(scanner *self, scanned_piece *piece, silt_reader *reader, size_t careful_from,
                      size_t *batch_start, silt_error *err) {
    for (bool has_ended = false; !has_ended;) {
        arena_reset(&self->batch_scratch);
        silt_batch batch = batch_new(&self->batch_scratch, row_width(self->scan), 0);
        *batch_start = piece->row_count;
        bool may_omit = piece->omissions && piece->row_count + piece->omitted_rows < piece->omissions->end_row;
        if (may_omit || piece->row_count >= careful_from) {
            TRY(scan_record(self, piece, reader, batch, &has_ended, err));
            continue;
        }
        TRY(reader->next(reader, self->options->batch_rows, &batch.row_count, &batch.kinds, err));
        has_ended = batch.row_count == 0;
        TRY(has_ended || scan_batch(self, piece, reader, batch, err));
    }
    return true;
}

static bool scan_piece(scanner *self, scanned_piece *piece, size_t careful_from, size_t *batch_start,
                       silt_arena *scratch, silt_error *err) {
    piece->crate->parcels.count = 0;
    *piece = (scanned_piece){.crate = piece->crate,
                             .source_piece = piece->source_piece,
                             .origin = piece->origin,
                             .mark_rows = piece->mark_rows,
                             .omissions = piece->omissions,
                             .last_row_watermark = WATERMARK_NONE,
                             .watermark_after = WATERMARK_NONE,
                             .shown_watermark = WATERMARK_NONE};
    silt_reader *reader = NULL;
    bool went_well = self->source->read(self->source, piece->source_piece, scratch, &reader, err);
    if (went_well) {
        went_well = scan_rows(self, piece, reader, careful_from, batch_start, err);
        if (self->source->finish)
            self->source->finish(self->source, piece->source_piece, reader);
    }
    arena_reset(scratch);
    return went_well;
}

void scanner_run(scanner *self, scanned_piece *piece, silt_arena *scratch) {
    run_clock(self, true);
    silt_error err;
    size_t batch_start = 0;
    /* A batch that fails is done again row by row, so that the rows before the bad one are not lost with it. */
    if (!scan_piece(self, piece, SIZE_MAX, &batch_start, scratch, &err) &&
        !scan_piece(self, piece, batch_start, &batch_start, scratch, &err))
        piece->error = arena_copy(&piece->crate->arena, &err, sizeof err);
    run_clock(self, false);
    job_statistics *statistics = pipeline_statistics(self->pipeline);
    statistics->rows_in += piece->row_count;
    statistics->watermark = MAX(statistics->watermark, piece->shown_watermark);
}

void scanner_show(scanner *self) {
    pipeline_show(self->pipeline);
}
