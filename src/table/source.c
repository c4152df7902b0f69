/* table/source.c: the pieces of a stored table, and its hidden columns. */
#include "table/source_parts.h"

#include "table/mapped/read.h"

enum {
    FOUND_PIECE_ROWS = 8192,
    SMALL_PIECE_COUNT = 4,
    USUAL_PIECE_ROWS = 4096,
};

typedef struct {
    silt_source source;
    const stored_read *read;
    store_scan *scan;   /* NULL if the rows were looked up, */
    silt_batch found;   /* and are these. */
    mapped_set *mapped; /* Takes the place of both, for a mapped history. */
    size_t piece_count, claimed;
    const int64_t *snapshots; /* Of the other open transactions. */
    size_t snapshot_count;
} stored_source;

typedef struct {
    silt_reader reader;
    const stored_source *source;
    silt_arena *arena;
    store_piece *piece;
    size_t first, next, end; /* The run is from `first` to `next`. */
} stored_reader;

static bool next_run(silt_reader *base, size_t max_rows, size_t *count, uint8_t **kinds, silt_error *err) {
    (void)err;
    stored_reader *reader = (stored_reader *)base;
    *count = MIN(max_rows, reader->end - reader->next);
    *kinds = NULL;
    reader->first = reader->next;
    reader->next += *count;
    return true;
}

static void to_local_times(const silt_zone *zone, size_t count, silt_arena *arena, silt_column *column) {
    if (zone == zone_utc())
        return;
    const int64_t *instants = column->i64;
    int64_t *local = column->i64 = ARENA_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        if (column_is_null(column, i) || instants[i] >= STORE_OPEN_END_US)
            local[i] = STORE_OPEN_END_US;
        else if (i && instants[i] == instants[i - 1] && !column_is_null(column, i - 1))
            local[i] = local[i - 1];
        else
            local[i] = zone_to_local_us(zone, instants[i]);
    }
}

static silt_text text_of(const char *word) {
    return text_view(word, strlen(word));
}

static void to_operations(size_t count, silt_arena *arena, silt_column *column) {
    const silt_text names[] = {text_of("INSERT"), text_of("UPDATE"), text_of("UPDATE"), text_of("DELETE")};
    silt_text *texts = ARENA_ARRAY(arena, silt_text, count);
    for (size_t i = 0; i < count; i++)
        texts[i] = names[column->i64[i] & 3];
    column->texts = texts;
}

void read_present_column(const stored_read *read, int column, size_t count, silt_arena *arena, silt_column *values) {
    const int hidden = column - read->stored->width;
    if (hidden == HIDDEN_ROW_START || hidden == HIDDEN_ROW_END)
        to_local_times(read->table.zone, count, arena, values);
    else if (hidden == HIDDEN_OPERATION || hidden == HIDDEN_END_OPERATION)
        to_operations(count, arena, values);
    values->type = read->table.columns[column].type;
}

static bool fetch_column(const stored_reader *reader, int column, const uint32_t *rows, size_t count, silt_column *out,
                         silt_error *err) {
    const stored_read *read = reader->source->read;
    if (reader->piece)
        return store_piece_column(reader->piece, read_store_column(read->stored, column), reader->first, rows, count,
                                  out, err);
    *out = column_slice(&reader->source->found.columns[read->access->places[column]], reader->first);
    if (rows)
        *out = column_gather(reader->arena, out, rows, count);
    return true;
}

static bool is_seen(const stored_source *source, int64_t start_txn, int64_t end_txn) {
    for (size_t i = 0; i < source->snapshot_count; i++) {
        if (start_txn <= source->snapshots[i] && source->snapshots[i] < end_txn)
            return true;
    }
    return false;
}

/* `column` has the ending commits. A version that this transaction has ended has none yet, and all others still see it.
 */
static bool to_states(const stored_reader *reader, const uint32_t *rows, size_t count, silt_column *column,
                      silt_error *err) {
    const int hidden = reader->source->read->stored->width;
    silt_column starts;
    silt_column endings;
    TRY(fetch_column(reader, hidden + HIDDEN_START_TXN, rows, count, &starts, err));
    TRY(fetch_column(reader, hidden + HIDDEN_END_OPERATION, rows, count, &endings, err));
    const silt_text states[] = {text_of("historical"), text_of("transitional"), text_of("current")};
    silt_text *texts = ARENA_ARRAY(reader->arena, silt_text, count);
    for (size_t i = 0; i < count; i++) {
        bool is_current = column_is_null(&endings, i);
        texts[i] =
            states[is_current ? 2
                              : column_is_null(column, i) || is_seen(reader->source, starts.i64[i], column->i64[i])];
    }
    *column = (silt_column){.texts = texts};
    return true;
}

static bool read_column(silt_reader *base, int column, const uint32_t *rows, size_t count, silt_column *out,
                        silt_error *err) {
    const stored_reader *reader = (stored_reader *)base;
    const stored_read *read = reader->source->read;
    TRY(fetch_column(reader, column, rows, count, out, err));
    if (column == read->stored->width + HIDDEN_STATE)
        TRY(to_states(reader, rows, count, out, err));
    read_present_column(read, column, count, reader->arena, out);
    return true;
}

static bool claim_piece(silt_source *base, size_t split, size_t size_hint, silt_arena *arena, source_claim *out,
                        silt_error *err) {
    (void)split;
    (void)size_hint;
    (void)err;
    stored_source *source = (stored_source *)base;
    *out = (source_claim){.status = CLAIM_END, .wait_fd = -1};
    /* An empty table has one empty piece, so that its end is known before the next table's first row is read. */
    const size_t count = MAX(source->piece_count, 1);
    if (source->claimed == count)
        return true;
    size_t *number = ARENA_ARRAY(arena, size_t, 1);
    *number = source->claimed++;
    out->status = CLAIM_READY;
    out->piece = number;
    out->is_last = source->claimed == count;
    return true;
}

static bool read_piece(silt_source *base, void *piece, silt_arena *arena, silt_reader **out, silt_error *err) {
    const stored_source *source = (stored_source *)base;
    const size_t number = *(const size_t *)piece;
    if (source->mapped)
        return mapped_set_read(source->mapped, number, arena, out, err);
    stored_reader *reader = ARENA_ARRAY(arena, stored_reader, 1);
    *reader = (stored_reader){{.next = next_run, .column = read_column}, source, arena};
    *out = &reader->reader;
    if (source->scan && source->piece_count)
        return store_piece_open(source->scan, number, arena, &reader->piece, &reader->end, err);
    reader->next = number * FOUND_PIECE_ROWS;
    reader->end = MIN(reader->next + FOUND_PIECE_ROWS, source->found.row_count);
    return true;
}

static bool find_rows(read_opening *opening, stored_source *source, silt_error *err) {
    const stored_read *read = opening->read;
    if (!opening->txn || !store_describe(opening->txn, read->stored->id, &opening->facts))
        return silt_fail(err, SILT_UNDEFINED_TABLE, read->table.at, "table \"%s\" is gone", read->table.name);
    TRY(read_choose_window(opening, err));
    bool is_found = opening->is_empty;
    if (!is_found)
        TRY(read_look_up(opening, &source->found, &is_found, err));
    if (is_found) {
        source->piece_count = (source->found.row_count + FOUND_PIECE_ROWS - 1) / FOUND_PIECE_ROWS;
        return true;
    }
    bool in_key_order = read->needs_key_order || opening->facts.version_count <= STORED_ORDERED_VERSIONS;
    TRY(store_scan_open(opening->txn, &opening->query, in_key_order, opening->arena, &source->scan, err));
    source->piece_count = store_piece_count(source->scan);
    return true;
}

static bool open_source(const io_table *table, const source_request *request, silt_arena *arena, silt_source **out,
                        silt_error *err) {
    const stored_read *read = (const stored_read *)table;
    if (read->mode != READ_ONCE)
        return (read->mode == READ_FOLLOWED ? read_open_followed : read_open_maintained)(read, request, arena, out,
                                                                                         err);
    stored_source *source = ARENA_ARRAY(arena, stored_source, 1);
    *source = (stored_source){{.split_count = 1, .claim = claim_piece, .read = read_piece}, read};
    read_opening opening = {read,
                            request->txn,
                            arena,
                            .query.table = read->stored->id,
                            .latest_start_txn = INT64_MAX,
                            .latest_start_us = INT64_MAX};
    TRY(read->mapped ? mapped_set_open(read, request->wanted, request->txn, NULL, request->reporter, arena,
                                       &source->mapped, &source->piece_count, err)
                     : find_rows(&opening, source, err));
    source->source.is_small = source->piece_count <= SMALL_PIECE_COUNT;
    if (request->wanted[read->stored->width + HIDDEN_STATE])
        source->snapshots = store_other_snapshots(request->txn, arena, &source->snapshot_count);
    *out = &source->source;
    return true;
}

uint64_t read_most_rows(const stored_read *read, store_txn *txn) {
    SCOPED(arena_free) silt_arena arena = {0};
    const source_request request = {ARENA_ZEROS(&arena, bool, read->table.column_count), .txn = txn};
    silt_source *opened;
    silt_error ignored; /* The run meets it again. */
    if (!open_source(&read->table, &request, &arena, &opened, &ignored))
        return UINT64_MAX;
    const stored_source *source = (const stored_source *)opened;
    return source->scan ? source->piece_count * USUAL_PIECE_ROWS : source->found.row_count;
}

const silt_connector stored_source_connector = {
    .name = "stored",
    .summary = "The rows of a stored table.",
    .open_source = open_source,
};

stored_read stored_read_of(const expr_env *env, const stored_table *stored, silt_span at) {
    static const silt_type local_time = {TYPE_TIMESTAMP, STORAGE_I64, TIMESTAMP_I64_PRECISION};
    static const io_column hidden[HIDDEN_COUNT] = {
        {"ROW_START", &local_time},    {"ROW_END", &local_time},        {"ROW_START_TXN", &type_bigint},
        {"ROW_END_TXN", &type_bigint}, {"ROW_OPERATION", &type_string}, {"ROW_END_OPERATION", &type_string},
        {"ROW_STATE", &type_string},   {"$start", &type_bigint},        {"$end", &type_bigint},
    };
    const int width = stored->width + HIDDEN_COUNT;
    io_column *columns = ARENA_ARRAY(env->arena, io_column, width);
    for (int i = 0; i < stored->width; i++) {
        const silt_field *field = &stored->fields[i];
        columns[i] = (io_column){field->name ? field->name : "$row", field->type};
    }
    memcpy(columns + stored->width, hidden, sizeof hidden);
    io_table table = {.name = stored->name, .at = at, .columns = columns, .column_count = width, .zone = env->zone};
    return (stored_read){table, stored};
}
