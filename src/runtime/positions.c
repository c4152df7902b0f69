/* The part of the feeder that knows how far each split has gone in steps, saves that, and goes on from there. */
#include "runtime/split.h"

#include "base/hash.h"

/* A split as a record has it. */
typedef struct {
    source_position position;
    row_address next;
    uint64_t done_row, pieces;
    int64_t watermark, least_left;
} saved_split;

typedef struct {
    bool has_positions, is_loaded, has_shipped;
    int64_t watermark, ended_watermark;
    size_t split_count;
    saved_split *splits;
} saved_table;

static bool is_durable(const feeder *self) {
    return self->options->keeper->is_durable;
}

static bool is_in_step(const feeder_table *table) {
    return table->root->scan->watermark && table->root->emits_watermarks;
}

static void forget_piece(split_progress *progress) {
    if (progress->piece)
        crate_release(progress->piece->scanned.crate);
    progress->piece = NULL;
}

static void ask_position(feeder_split *split) {
    split_progress *progress = &split->progress;
    silt_source *source = split->table->source;
    if (!source->position || (!progress->piece && progress->position.data))
        return;
    progress->position.length = 0;
    buffer_reserve(&progress->position, 0);
    source->position(source, split->index, progress->piece ? progress->piece->scanned.source_piece : NULL,
                     &progress->position);
    forget_piece(progress);
}

void piece_note_shipped(feeder *self, feeder_piece *piece) {
    feeder_split *split = piece->split;
    split_progress *progress = &split->progress;
    self->rows_shipped += piece->scanned.row_count;
    if (!is_durable(self) || !split->table->source->position || !piece->scanned.source_piece)
        return;
    progress->pieces++;
    if (progress->next.file != piece->first.file) {
        progress->next = piece->first;
        progress->done_row = 0;
    }
    progress->done_row = MAX(progress->done_row, piece->first.row + piece_rows_passed(piece));
    if (piece->scanned.error)
        return;
    progress->next.row = piece->first.row + piece_rows_passed(piece);
    forget_piece(progress);
    crate_hold(piece->scanned.crate);
    progress->piece = piece;
    if (split_has_shipped_all(split))
        ask_position(split);
}

void split_stop_before(feeder_split *split, row_address address, source_position position) {
    forget_piece(&split->progress);
    split->progress.position.length = 0;
    buffer_append(&split->progress.position, position.bytes, position.length);
    split->progress.next = address;
}

/* Saving */

bool feeder_has_news(const feeder *self) {
    return self->has_moved;
}

bool feeder_take_news(feeder *self) {
    bool has_moved = self->has_moved;
    self->has_moved = false;
    return has_moved;
}

bool feeder_has_begun(const feeder *self) {
    bool has_begun = self->rows_shipped > 0;
    for (size_t t = 0; t < self->tables.count; t++)
        has_begun |= self->tables.items[t]->has_shipped;
    return has_begun;
}

uint64_t feeder_rows_shipped(const feeder *self) {
    return self->rows_shipped;
}

static bool has_shipped_all(const feeder_table *table) {
    for (size_t s = 0; s < table->splits.count; s++)
        TRY(split_has_shipped_all(table->splits.items[s]));
    return true;
}

int64_t feeder_followed(const feeder *self) {
    int64_t reached = 0;
    for (size_t t = 0; t < self->tables.count && reached != SOURCE_MIDWAY; t++) {
        const feeder_table *table = self->tables.items[t];
        if (table->source->reached)
            reached = table->is_torn ? SOURCE_MIDWAY : table->source->reached(table->source);
    }
    return reached;
}

bool feeder_is_whole(const feeder *self) {
    for (size_t t = 0; t < self->tables.count; t++) {
        const feeder_table *table = self->tables.items[t];
        TRY(table->source->reached ? feeder_followed(self) > 0 : has_shipped_all(table));
    }
    return self->has_ended_files;
}

bool feeder_can_save(const feeder *self) {
    TRY(!self->options->keeper->needs_whole || feeder_is_whole(self));
    TRY(feeder_followed(self) != SOURCE_MIDWAY);
    for (size_t t = 0; is_durable(self) && t < self->tables.count; t++) {
        const feeder_table *table = self->tables.items[t];
        TRY(table->source->position || table->source->is_live || !table->has_shipped || has_shipped_all(table));
    }
    return true;
}

static void put_split(feeder_split *split, silt_buffer *out) {
    const split_progress *progress = &split->progress;
    ask_position(split);
    fields_put_bytes(out, progress->position.data, progress->position.length);
    fields_put(out, split_has_shipped_all(split));
    fields_put(out, progress->next.file);
    fields_put(out, progress->next.row);
    fields_put(out, progress->done_row);
    fields_put(out, progress->pieces);
    fields_put_signed(out, split->shipped_watermark);
    fields_put_signed(out, split->least_left);
}

static void put_table(const feeder_table *table, silt_buffer *out) {
    bool has_positions = table->source->position != NULL;
    fields_put(out, has_positions);
    fields_put(out, table->is_loaded);
    fields_put(out, table->has_shipped);
    fields_put_signed(out, table->watermark);
    fields_put_signed(out, table->ended_watermark);
    fields_put(out, has_positions ? table->splits.count : 0);
    for (size_t s = 0; has_positions && s < table->splits.count; s++)
        put_split(table->splits.items[s], out);
}

void feeder_save(feeder *self, silt_buffer *record) {
    SCOPED(buffer_free) silt_buffer body = {0};
    for (size_t t = 0; t < self->tables.count; t++) {
        put_table(self->tables.items[t], &body);
        job_record_add(record, PART_TABLE, self->tables.items[t]->identity, &body);
        body.length = 0;
    }
    skipped_rows_save(self, record);
}

/* Restoring */

static saved_split take_split(field_reader *reader) {
    field_reader position = fields_take_bytes(reader);
    saved_split split = {{position.bytes, position.length, fields_take(reader)}};
    split.next.file = fields_take(reader);
    split.next.row = fields_take(reader);
    split.done_row = fields_take(reader);
    split.pieces = fields_take(reader);
    split.watermark = fields_take_signed(reader);
    split.least_left = fields_take_signed(reader);
    return split;
}

static bool take_table(field_reader reader, silt_arena *arena, saved_table *out, silt_error *err) {
    out->has_positions = fields_take(&reader);
    out->is_loaded = fields_take(&reader);
    out->has_shipped = fields_take(&reader);
    out->watermark = fields_take_signed(&reader);
    out->ended_watermark = fields_take_signed(&reader);
    out->split_count = fields_take_count(&reader);
    out->splits = ARENA_ARRAY(arena, saved_split, out->split_count);
    for (size_t s = 0; s < out->split_count; s++)
        out->splits[s] = take_split(&reader);
    return job_record_check(&reader, err);
}

void feeder_acknowledge(const feeder *self, job_record *record) {
    SCOPED(arena_free) silt_arena arena = {0};
    for (size_t t = 0; t < self->tables.count; t++) {
        silt_source *source = self->tables.items[t]->source;
        const record_part *part = job_record_claim(record, PART_TABLE, self->tables.items[t]->identity);
        saved_table saved;
        silt_error ignored;
        if (!source->committed || !part || !take_table(part->body, &arena, &saved, &ignored))
            continue;
        for (size_t s = 0; s < saved.split_count; s++)
            source->committed(source, s, saved.splits[s].position.bytes, saved.splits[s].position.length);
    }
}

/* A table that is scanned twice has a position for each scan, in the order of the plan. */
static uint64_t scan_identity(const job_graph *graph, const vertex *root) {
    const char *connector = root->scan->connector->name;
    uint64_t table = table_identity(root->scan->table);
    uint64_t identity = hash_word(table, hash_bytes(connector, strlen(connector)));
    for (size_t v = 0; graph->vertices.items[v] != root; v++) {
        const dataflow_scan *earlier = graph->vertices.items[v]->scan;
        if (earlier && table_identity(earlier->table) == table)
            identity = hash_word(identity, HASH_SEED);
    }
    return identity;
}

bool table_request_positions(feeder *self, feeder_table *table, job_record *record, source_request *request,
                             silt_error *err) {
    table->identity = scan_identity(self->graph, table->root);
    const record_part *part = job_record_claim(record, PART_TABLE, table->identity);
    if (!part)
        return true;
    saved_table saved;
    TRY(take_table(part->body, self->arena, &saved, err));
    source_position *positions = ARENA_ARRAY(self->arena, source_position, saved.split_count);
    for (size_t s = 0; s < saved.split_count; s++)
        positions[s] = saved.splits[s].position;
    request->positions = positions;
    request->position_count = saved.split_count;
    return true;
}

static void restore_split(feeder_split *split, const saved_split *saved) {
    split->has_ended = saved->position.has_ended;
    split->pieces_claimed = split->pieces_settled = saved->pieces;
    split->watermark = split->shipped_watermark = saved->watermark;
    split->least_left = saved->least_left;
    split->next_settled = saved->next;
    split->progress = (split_progress){.next = saved->next, .done_row = saved->done_row, .pieces = saved->pieces};
    buffer_append(&split->progress.position, saved->position.bytes, saved->position.length);
}

static bool fits(const feeder_table *table, const saved_table *saved) {
    TRY(saved->has_positions == (table->source->position != NULL) && saved->split_count <= table->splits.count);
    /* Only watermarks tell which rows of a piece were shipped. */
    for (size_t s = 0; s < saved->split_count && !is_in_step(table); s++)
        TRY(saved->splits[s].position.has_ended || saved->splits[s].least_left == WATERMARK_NONE);
    return true;
}

static bool restore_table(feeder *self, feeder_table *table, const record_part *part, silt_error *err) {
    saved_table saved;
    TRY(take_table(part->body, self->arena, &saved, err));
    if (!fits(table, &saved)) {
        error_set(err, SILT_NEEDS_REBUILD, NO_SPAN, "table \"%s\" is now read in another way",
                  table->root->scan->table->name);
        return job_record_suggest_rebuild(err);
    }
    table->is_loaded = saved.is_loaded;
    table->has_shipped = saved.has_shipped;
    table->watermark = saved.watermark;
    table->ended_watermark = saved.ended_watermark;
    for (size_t s = 0; s < table->splits.count; s++) {
        feeder_split *split = table->splits.items[s];
        if (s < saved.split_count)
            restore_split(split, &saved.splits[s]);
        else if (!saved.has_positions)
            split->has_ended = table->source->is_live ? saved.watermark == WATERMARK_END : saved.has_shipped;
        split_rank_to_read(self, split);
    }
    return true;
}

bool feeder_restore(feeder *self, job_record *record, silt_error *err) {
    TRY(skipped_rows_restore(self, record, err));
    if (!record)
        return true;
    self->rows_shipped = record->rows_read;
    atomic_store(&self->rows_read, record->rows_read);
    for (size_t t = 0; t < self->tables.count; t++) {
        const record_part *part = job_record_claim(record, PART_TABLE, self->tables.items[t]->identity);
        TRY(!part || restore_table(self, self->tables.items[t], part, err));
    }
    return true;
}
