#include "runtime/split.h"

#include "base/clock.h"

enum {
    LEAST_PIECE_BYTES = 4 << 10,
    FIRST_PIECE_BYTES = 64 << 10,
    MOST_PIECE_BYTES = 256 << 10, /* Fits a core's cache, with what is decoded from it. */
    ALL_PIECES_BYTES = 32 << 20,  /* Files that keep in step each have a piece in memory. */
    SHORT_ROW_BYTES = 16,
    FEW_PIECE_ROWS = 4096,
    MANY_PIECE_ROWS = 16384,
};

static void feeder_close(void *untyped) {
    feeder *self = untyped;
    for (size_t t = 0; t < self->tables.count; t++) {
        feeder_table *table = self->tables.items[t];
        for (size_t s = 0; s < table->splits.count; s++) {
            queue_free(&table->splits.items[s]->unsettled);
            queue_free(&table->splits.items[s]->settled);
            buffer_free(&table->splits.items[s]->progress.position);
        }
        if (table->source && table->source->close)
            table->source->close(table->source);
        arena_free(&table->arena);
    }
    free(self->to_claim.items);
    free(self->frontiers.items);
    free(self->to_ship.items);
    queue_free(&self->to_decode);
}

static bool keeps_in_step(const feeder_split *split) {
    const vertex *root = split->table->root;
    return root->scan->watermark && root->emits_watermarks;
}

static size_t most_piece_bytes(const feeder *self, const feeder_split *split) {
    size_t first_count = split->table->source->split_count;
    size_t share = keeps_in_step(split) ? ALL_PIECES_BYTES / first_count : SIZE_MAX;
    size_t for_a_step = MIN(self->step_rows * SHORT_ROW_BYTES, (size_t)MOST_PIECE_BYTES);
    return MIN(MAX(share, (size_t)LEAST_PIECE_BYTES), for_a_step);
}

/* A step is sized by marks, and may be miscounted by one for each split. Together that must be a small part of it. */
static size_t mark_rows(const feeder *self, const feeder_split *split) {
    size_t sharing = keeps_in_step(split) ? split->table->source->split_count : 1;
    size_t rows = 64;
    while (rows > 1 && rows * sharing > self->step_rows / 32)
        rows /= 2;
    return rows;
}

static uint64_t origin_of(const feeder *self, const feeder_split *split, uint64_t piece_number) {
    return split->first_origin | (piece_number & ((UINT64_C(1) << self->piece_bits) - 1)) << PIECE_ROW_BITS;
}

void split_rank_to_read(feeder *self, feeder_split *split) {
    if (split->table->source->is_live)
        return;
    if (split_is_drained(split) && !split->failure)
        ranking_remove(&self->frontiers, &split->frontier);
    else
        ranking_set(&self->frontiers, &split->frontier,
                    order_key_of(split->watermark, origin_of(self, split, split->pieces_settled)));

    /* Until its first piece is settled, nothing tells when a file's rows will be needed. */
    bool awaits_first = keeps_in_step(split) && split->pieces_settled == 0 && split->pieces_claimed > 0;
    if (split->has_ended || split->failure || awaits_first) {
        ranking_remove(&self->to_claim, &split->to_claim);
        return;
    }
    int64_t foreseen = split->watermark + split->watermark_per_piece * (int64_t)MIN(split->unsettled.count, 16);
    ranking_set(&self->to_claim, &split->to_claim, order_key_of(foreseen, split->first_origin));
}

static bool open_table(feeder *self, vertex *root, job_record *record, silt_arena *arena, silt_error *err) {
    feeder_table *table = ARENA_NEW(arena, feeder_table);
    table->root = root;
    table->shown_watermark = WATERMARK_NONE;
    table->watermark = WATERMARK_NONE;
    table->ended_watermark = WATERMARK_NONE;
    ARENA_PUSH(arena, &self->tables, table);
    feeder_table **tables = self->tables.items;
    for (size_t t = self->tables.count - 1; t > 0; t--) {
        if (scan_is_read_before(tables[t - 1]->root, root))
            break;
        tables[t] = tables[t - 1];
        tables[t - 1] = table;
    }
    source_request *request = ARENA_NEW(arena, source_request);
    *request = scan_request(root->scan, self->options, arena);
    request->shared = &self->shared;
    request->is_durable = self->options->keeper && self->options->keeper->is_durable;
    if (self->options->keeper)
        TRY(table_request_positions(self, table, record, request, err));
    silt_source *source = NULL;
    TRY(root->scan->connector->open_source(root->scan->table, request, &table->arena, &source, err));
    table->source = source;
    return true;
}

static void add_splits(feeder *self, feeder_table *table, size_t split_count) {
    while (table->splits.count < split_count) {
        feeder_split *split = ARENA_NEW(self->arena, feeder_split);
        *split = (feeder_split){.table = table,
                                .index = table->splits.count,
                                .first_origin = ++self->split_count << (self->piece_bits + PIECE_ROW_BITS),
                                .watermark = WATERMARK_NONE,
                                .shipped_watermark = WATERMARK_NONE,
                                .least_left = WATERMARK_NONE,
                                .to_claim.member = split,
                                .frontier.member = split,
                                .to_ship.member = split};
        split->size_hint = MIN((size_t)FIRST_PIECE_BYTES, most_piece_bytes(self, split));
        ARENA_PUSH(self->arena, &table->splits, split);
        if (table->source->is_live)
            ARENA_PUSH(self->arena, &self->live_splits, split);
        split_rank_to_read(self, split);
    }
}

static void add_first_splits(feeder *self) {
    /* Ranks start again after this many splits have been found, which can only change how a tie is broken. */
    const uint64_t found_later = 1 << 20;
    uint64_t split_count = 0;
    for (size_t t = 0; t < self->tables.count; t++) {
        const silt_source *source = self->tables.items[t]->source;
        split_count += source->split_count + (source->has_lookout ? found_later : 0);
        self->is_live |= source->is_live;
    }
    self->piece_bits = __builtin_clzll(split_count + 1) - PIECE_ROW_BITS;
    for (size_t t = 0; t < self->tables.count; t++)
        add_splits(self, self->tables.items[t], self->tables.items[t]->source->split_count);
}

bool feeder_open(const job_graph *graph, const job_options *options, job_record *record, crate_pool *pool,
                 exchange *const *exchanges, silt_arena *arena, feeder **out, silt_error *err) {
    feeder *self = ARENA_NEW(arena, feeder);
    *self = (feeder){.graph = graph, .options = options, .pool = pool, .exchanges = exchanges, .arena = arena};
    self->step_rows = MIN(options->batch_rows * options->batch_rows, (size_t)STEP_MOST_ROWS);
    atomic_store(&self->shown_watermark, WATERMARK_NONE);
    arena_defer(arena, feeder_close, self);
    for (size_t v = 0; v < graph->vertices.count; v++) {
        if (graph->vertices.items[v]->scan)
            TRY(open_table(self, graph->vertices.items[v], record, arena, err));
    }
    add_first_splits(self);
    if (options->keeper)
        TRY(feeder_restore(self, record, err));
    for (size_t t = 0; t < self->tables.count; t++) {
        feeder_table *table = self->tables.items[t];
        table->scanners = ARENA_ZEROS(arena, scanner *, options->threads);
        for (int i = 0; i < options->threads; i++)
            TRY(scanner_open(table->root, table->source, options, feeder_is_live(self), arena, &table->scanners[i],
                             err));
    }
    *out = self;
    return true;
}

bool feeder_is_live(const feeder *self) {
    return self->is_live;
}

job_progress feeder_progress(const feeder *self) {
    return (job_progress){atomic_load(&self->rows_read), atomic_load(&self->shown_watermark)};
}

static feeder_split *next_live_split(feeder *self) {
    for (size_t i = 0; i < self->live_splits.count; i++) {
        feeder_split *split = self->live_splits.items[self->next_live_split++ % self->live_splits.count];
        if (!split->is_claiming && !split->has_ended && split->blocked.status != CLAIM_BLOCKED)
            return split;
    }
    return NULL;
}

static feeder_split *next_split(feeder *self) {
    size_t most_unsettled = 2 * (size_t)self->options->threads;
    if (self->is_stopping || feeder_has_a_step(self) || self->unsettled_count >= most_unsettled)
        return NULL;
    feeder_split *split = next_live_split(self);
    if (split)
        return split;
    /* Another split would only be read further ahead of this one, so its claim is waited for. */
    const ranking_node *first = ranking_first(&self->to_claim);
    split = first ? first->member : NULL;
    return split && !split->is_claiming ? split : NULL;
}

bool feeder_start_task(feeder *self, feeder_task *task) {
    *task = (feeder_task){.piece = queue_pop(&self->to_decode)};
    if (task->piece)
        return true;
    feeder_split *split = next_split(self);
    if (!split)
        return false;
    crate *holder = crate_new(self->pool);
    task->is_claim = true;
    task->piece = ARENA_NEW(&holder->arena, feeder_piece);
    *task->piece = (feeder_piece){.split = split, .size_hint = split->size_hint, .least_left = WATERMARK_NONE};
    task->piece->scanned = (scanned_piece){.crate = holder,
                                           .origin = origin_of(self, split, split->pieces_claimed),
                                           .mark_rows = mark_rows(self, split),
                                           .last_row_watermark = WATERMARK_NONE,
                                           .watermark_after = WATERMARK_NONE,
                                           .shown_watermark = WATERMARK_NONE};
    split->is_claiming = true;
    self->unsettled_count++;
    return true;
}

void feeder_run_task(feeder_task *task, int thread, silt_arena *scratch) {
    feeder_piece *piece = task->piece;
    const feeder_table *table = piece->split->table;
    if (!task->is_claim) {
        scanner_run(table->scanners[thread], &piece->scanned, scratch);
        return;
    }
    silt_arena *arena = &piece->scanned.crate->arena;
    silt_error err;
    if (table->source->claim(table->source, piece->split->index, piece->size_hint, arena, &task->claim, &err)) {
        piece->scanned.source_piece = task->claim.piece;
    } else {
        task->claim = (source_claim){.status = CLAIM_READY, .is_last = true};
        piece->scanned.error = arena_copy(arena, &err, sizeof err);
    }
}

static void raise_leading(int64_t *watermarks, size_t first, size_t end, int64_t least) {
    for (size_t i = first; i < end && watermarks[i] < least; i++)
        watermarks[i] = least;
}

/* The piece was decoded without knowing the watermark that it starts from. */
static void raise_watermarks(scanned_piece *scanned, int64_t least) {
    scanned->last_row_watermark = MAX(scanned->last_row_watermark, least);
    scanned->watermark_after = MAX(scanned->watermark_after, least);
    raise_leading(scanned->marks.items, 0, scanned->marks.count, least);
    for (size_t p = 0; p < scanned->crate->parcels.count; p++) {
        const parcel *packed = scanned->crate->parcels.items[p];
        const uint32_t *starts = packed->group_starts;
        for (int group = 0; packed->batch.watermarks && group < (starts ? packed->edge->to->group_count : 1); group++)
            raise_leading(packed->batch.watermarks, starts ? starts[group] : 0,
                          starts ? starts[group + 1] : packed->batch.row_count, least);
    }
}

static void show_progress(feeder *self, feeder_table *table, const scanned_piece *scanned) {
    atomic_fetch_add_explicit(&self->rows_read, scanned->row_count, memory_order_relaxed);
    table->shown_watermark = MAX(table->shown_watermark, scanned->shown_watermark);
    if (!self->graph->uses_watermarks && table->shown_watermark != WATERMARK_NONE)
        atomic_store_explicit(&self->shown_watermark, table->shown_watermark, memory_order_relaxed);
    if (scanned->future_rows == 0)
        return;
    const char *what =
        arena_printf(&scanned->crate->arena, "rows of table \"%s\" too far ahead of the clock to move its watermark",
                     table->root->scan->table->name);
    tally_add(report_tally(self->options->reporter, what, "If such times are real, raise 'silt.max-future'."),
              scanned->future_rows, NULL);
}

static void accept_piece(feeder *self, feeder_split *split, feeder_piece *piece) {
    scanned_piece *scanned = &piece->scanned;
    raise_watermarks(scanned, split->watermark);
    int64_t start = scanned->marks.count > 1 ? scanned->marks.items[1] : split->watermark;
    if (start != WATERMARK_NONE)
        split->watermark_per_piece = scanned->watermark_after - start;
    split->watermark = scanned->watermark_after;
    split->pieces_settled++;
    /* An earlier run may have cut this part of the split into other pieces, and shipped some of its rows. */
    piece->least_left = split->least_left;
    if (piece->least_left != WATERMARK_NONE)
        piece->marks_passed = marks_up_to(scanned, piece->least_left - 1);
    if (self->options->keeper)
        piece_note_settled(self, piece);

    if (scanned->row_count < FEW_PIECE_ROWS)
        split->size_hint = MIN(piece->size_hint * 2, most_piece_bytes(self, split));
    else if (scanned->row_count > MANY_PIECE_ROWS)
        split->size_hint = MAX(piece->size_hint / 2, (size_t)LEAST_PIECE_BYTES);

    self->fresh_rows += scanned->row_count;
    self->fresh_bytes += arena_used(&scanned->crate->arena);
    show_progress(self, split->table, scanned);
    queue_push(&split->settled, piece);
    if (split->table->source->is_live)
        self->has_live_news = true;
    else
        split_rank_to_ship(self, split);
}

/* False if it must be decoded again. */
static bool settle_piece(feeder *self, feeder_split *split, feeder_piece *piece) {
    silt_source *source = split->table->source;
    void *source_piece = piece->scanned.source_piece;
    if (split->failure || !source_piece)
        return true;
    TRY(!self->options->keeper || piece_find_address(self, piece));
    return !source->settle || source->settle(source, split->index, source_piece);
}

static void settle_pieces(feeder *self, feeder_split *split) {
    for (feeder_piece *piece; (piece = queue_at(&split->unsettled, 0)) && piece->is_decoded;) {
        if (!settle_piece(self, split, piece)) {
            piece->is_decoded = false;
            queue_push(&self->to_decode, piece);
            return;
        }
        queue_pop(&split->unsettled);
        self->unsettled_count--;
        if (split->failure) {
            crate_release(piece->scanned.crate);
            continue;
        }
        if (piece->scanned.error) {
            crate_hold(piece->scanned.crate);
            split->failure = piece;
        }
        accept_piece(self, split, piece);
    }
}

static void finish_claim(feeder *self, const feeder_task *task) {
    feeder_piece *piece = task->piece;
    feeder_split *split = piece->split;
    split->is_claiming = false;
    split->has_ended |= task->claim.status == CLAIM_END || (task->claim.status == CLAIM_READY && task->claim.is_last);
    if (task->claim.status != CLAIM_READY) {
        split->blocked = task->claim;
        if (!split->has_blocked && !task->claim.has_backlog) {
            split->has_blocked = true;
            split->backlog_pieces = split->pieces_claimed;
            self->has_live_news |= split->table->root->is_loaded_first && split->table->source->is_live;
        }
        int64_t timeout_us = split->table->root->scan->idle_timeout_us;
        if (timeout_us && !split->idle_from_us)
            split->idle_from_us = clock_steady_us() + timeout_us;
        if (split_is_lookout(split) && task->claim.split_count > split->table->splits.count) {
            add_splits(self, split->table, task->claim.split_count);
            self->has_moved = true;
            split->idle_from_us = 0;
            split->is_idle = false;
        }
        self->has_live_news |= split->has_ended && split->table->source->is_live;
        self->unsettled_count--;
        crate_release(piece->scanned.crate);
        return;
    }
    split->pieces_claimed++;
    split->idle_from_us = 0;
    split->is_idle = false;
    queue_push(&split->unsettled, piece);
    if (piece->scanned.error)
        piece->is_decoded = true;
    else
        queue_push(&self->to_decode, piece);
}

/* Of several bad pieces, the first in the order of rows ends the job, so the error does not depend on timing. */
static void stop_at_failure(feeder *self, const feeder_split *changed) {
    const ranking_node *first = ranking_first(&self->frontiers);
    const feeder_split *next = changed->table->source->is_live || !first ? changed : first->member;
    if (next->failure && !self->failure) {
        self->failure = next->failure;
        self->is_stopping = true;
    }
}

void feeder_finish_task(feeder *self, const feeder_task *task, int thread) {
    feeder_split *split = task->piece->split;
    scanner_show(split->table->scanners[thread]);
    if (task->is_claim)
        finish_claim(self, task);
    else
        task->piece->is_decoded = true;
    settle_pieces(self, split);
    split_rank_to_read(self, split);
    stop_at_failure(self, split);
}

void feeder_stop(feeder *self) {
    self->is_stopping = true;
}

void feeder_end_early(feeder *self) {
    /* If an error has already brought the last step, one more must say that the input has ended. */
    self->has_shipped_all &= feeder_has_ended(self);
    self->is_stopping = true;
    self->ends_early = true;
}

bool feeder_has_ended(const feeder *self) {
    return self->has_shipped_all && (self->ends_early || (self->frontiers.count == 0 && self->live_splits.count == 0));
}

bool feeder_has_shipped_all(const feeder *self) {
    return self->has_shipped_all;
}

bool feeder_check(feeder *self, silt_error *err) {
    if (!self->failure || self->ends_early)
        return true;
    const scanned_piece *scanned = &self->failure->scanned;
    silt_source *source = self->failure->split->table->source;
    *err = *scanned->error;
    if (scanned->source_piece && source->locate)
        source->locate(source, scanned->source_piece, err);
    return false;
}

void feeder_list_waits(const feeder *self, feeder_waits *out) {
    for (size_t s = 0; s < self->live_splits.count; s++) {
        feeder_split *split = self->live_splits.items[s];
        if (split->blocked.status != CLAIM_BLOCKED)
            continue;
        int64_t until_us = split->blocked.wait_until ? split->blocked.wait_until : INT64_MAX;
        if (split->idle_from_us && !split->is_idle)
            until_us = MIN(until_us, split->idle_from_us);
        VECTOR_PUSH(out, (feeder_wait){split, split->blocked.wait_fd, until_us});
    }
}

void feeder_end_wait(feeder *self, feeder_split *split, bool is_readable) {
    int64_t now_us = clock_steady_us();
    if (is_readable || (split->blocked.wait_until && split->blocked.wait_until <= now_us))
        split->blocked.status = CLAIM_READY;
    if (!is_readable && !split->is_idle && split->idle_from_us && split->idle_from_us <= now_us) {
        split->is_idle = true;
        self->has_live_news = true;
    }
}

const char *feeder_slowest_file(const feeder *self, const vertex *scan) {
    const feeder_split *slowest = NULL;
    for (size_t t = 0; t < self->tables.count; t++) {
        const feeder_table *table = self->tables.items[t];
        for (size_t s = 0; table->root == scan && table->source->name_file && s < table->splits.count; s++) {
            const feeder_split *split = table->splits.items[s];
            bool counts = !split_is_lookout(split) && !split_has_shipped_all(split) && !split->is_idle;
            if (counts && (!slowest || split->watermark < slowest->watermark))
                slowest = split;
        }
    }
    return slowest ? slowest->table->source->name_file(slowest->table->source, slowest->index, NULL) : NULL;
}
