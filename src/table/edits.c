#include "table/edits.h"

#include "store/keys.h"
#include "table/keys.h"

static table_write_mode mode_of(const table_sink_spec *spec) {
    if (spec->action == TABLE_SINK_UPSERT)
        return TABLE_WRITE_UPSERTS;
    const table_conflict *conflict = &spec->conflict;
    const bool looks_first = conflict->keys.count && conflict->keys.items[0] == TABLE_PRIMARY_KEY;
    const bool only_updates = spec->action == TABLE_SINK_UPDATE && spec->portion_column < 0;
    return looks_first || only_updates || spec->inserts_nothing ? TABLE_WRITE_FREE_KEYS : TABLE_WRITE_CHANGES;
}

table_edits *edits_open(const table_sink_spec *spec, const sink_request *request, silt_arena *arena) {
    table_edits *edits = ARENA_NEW(arena, table_edits);
    edits->spec = spec;
    edits->request = *request;
    edits->writer = table_writer_open(request->txn, spec->table, mode_of(spec), spec->assigned, arena);
    arena_defer(arena, arena_free_untyped, &edits->scratch);
    arena_defer(arena, row_copies_free, &edits->returned);
    if (spec->check_count) {
        const silt_expr **conditions = ARENA_ARRAY(arena, const silt_expr *, spec->check_count);
        for (int i = 0; i < spec->check_count; i++)
            conditions[i] = spec->checks[i].condition;
        edits->checks = evaluator_new(arena, conditions, spec->check_count);
    }
    if (spec->returning_count)
        edits->returning = evaluator_new(arena, spec->returning, spec->returning_count);
    return edits;
}

silt_batch rows_beside(silt_arena *arena, const silt_batch *left, const silt_batch *right) {
    silt_batch both = batch_new(arena, left->column_count + right->column_count, left->row_count);
    for (int c = 0; c < both.column_count; c++)
        both.columns[c] = c < left->column_count ? left->columns[c] : right->columns[c - left->column_count];
    return both;
}

static const char *describe_fields(table_edits *edits, const silt_batch *rows, silt_column_list fields, size_t row) {
    return keys_describe(&edits->scratch, edits->spec->table, fields, batch_pick(&edits->scratch, rows, fields), row);
}

/* Adds the row's key to the error, where it has one. */
static bool name_row(table_edits *edits, const silt_batch *rows, size_t row, silt_error *err) {
    const stored_table *table = edits->spec->table;
    if (table->has_row_number)
        return false;
    return silt_hint(err, "The row has the key %s.", describe_fields(edits, rows, table->layout.key, row));
}

static bool check_not_null(table_edits *edits, const silt_batch *rows, bool is_unnumbered, silt_error *err) {
    const stored_table *table = edits->spec->table;
    for (int c = 0; c < table->width; c++) {
        const uint8_t *nulls = rows->columns[c].nulls;
        if (!nulls || !edits->spec->not_null[c] || (is_unnumbered && c == table->auto_increment))
            continue;
        const uint8_t *first = memchr(nulls, 1, rows->row_count);
        if (first) {
            error_set(err, SILT_NOT_NULL, NO_SPAN, "column \"%s\" of table \"%s\" cannot be NULL",
                      table->fields[c].name, table->name);
            return name_row(edits, rows, (size_t)(first - nulls), err);
        }
    }
    return true;
}

static bool check_period(table_edits *edits, const silt_batch *rows, silt_error *err) {
    const stored_table *table = edits->spec->table;
    const int ends[] = {table->period.start, table->period.end};
    for (size_t i = 0; i < rows->row_count; i++) {
        if (key_compare_cells(&rows->columns[ends[0]], i, &rows->columns[ends[1]], i) < 0)
            continue;
        error_set(err, SILT_CHECK, NO_SPAN, "period \"%s\" of table \"%s\" must start before it ends, but has %s",
                  table->period.name, table->name, describe_fields(edits, rows, (silt_column_list){ends, 2}, i));
        return name_row(edits, rows, i, err);
    }
    return true;
}

static bool fail_check(table_edits *edits, const table_check *check, const silt_batch *rows, size_t row,
                       silt_error *err) {
    const stored_table *table = edits->spec->table;
    bool *is_read = ARENA_ZEROS(&edits->scratch, bool, table->width);
    expr_mark_columns(check->condition, is_read);
    int *read = ARENA_ARRAY(&edits->scratch, int, table->width);
    silt_column_list fields = {read, 0};
    for (int c = 0; c < table->width; c++) {
        if (is_read[c])
            read[fields.count++] = c;
    }
    error_set(err, SILT_CHECK, NO_SPAN, "a row%s%s violates check constraint \"%s\" of table \"%s\"",
              fields.count ? " with " : "", fields.count ? describe_fields(edits, rows, fields, row) : "", check->name,
              table->name);
    return name_row(edits, rows, row, err);
}

bool edits_check(table_edits *edits, const silt_batch *rows, bool is_unnumbered, silt_error *err) {
    const table_sink_spec *spec = edits->spec;
    TRY(check_not_null(edits, rows, is_unnumbered, err));
    TRY(!spec->table->period.name || check_period(edits, rows, err));
    if (!edits->checks)
        return true;
    silt_column *truths = ARENA_ARRAY(&edits->scratch, silt_column, spec->check_count);
    TRY(evaluator_run(edits->checks, rows, &edits->scratch, truths, err));
    for (int c = 0; c < spec->check_count; c++) {
        for (size_t i = 0; i < rows->row_count; i++) {
            if (!truths[c].booleans[i] && !column_is_null(&truths[c], i))
                return fail_check(edits, &spec->checks[c], rows, i, err);
        }
    }
    return true;
}

/* Makes the counter pass the values of rows `first` to `end`. */
static void pass_numbers(table_edits *edits, const silt_column *column, size_t first, size_t end) {
    int64_t most = 0;
    for (size_t i = first; i < end; i++)
        most = MAX(most, column->i64[i]);
    if (most)
        store_take_numbers(edits->request.txn, edits->spec->table->id, STORE_AUTO_INCREMENT, most + (most < INT64_MAX),
                           0);
}

static bool auto_increment(table_edits *edits, silt_batch *rows, silt_error *err) {
    const stored_table *table = edits->spec->table;
    const silt_column *given = &rows->columns[table->auto_increment];
    const silt_field *field = &table->fields[table->auto_increment];
    silt_column numbers = column_new(&edits->scratch, field->type, rows->row_count);
    for (size_t first = 0, end = 0; first < rows->row_count; first = end) {
        const bool wants_number = edits_wants_number(given, first);
        while (end < rows->row_count && edits_wants_number(given, end) == wants_number)
            end++;
        if (!wants_number) {
            memcpy(numbers.i64 + first, given->i64 + first, (end - first) * sizeof *numbers.i64);
            pass_numbers(edits, given, first, end);
            continue;
        }
        const int64_t count = (int64_t)(end - first);
        int64_t next = store_take_numbers(edits->request.txn, table->id, STORE_AUTO_INCREMENT, 1, count);
        if (next < 1 || next > type_integer_max(field->type) - count + (field->type->id != TYPE_BIGINT)) {
            return silt_fail(err, "2200H", NO_SPAN, "AUTO_INCREMENT column \"%s\" of table \"%s\" has no number left",
                             field->name, table->name);
        }
        for (size_t i = first; i < end; i++)
            numbers.i64[i] = next++;
    }
    rows->columns = arena_copy(&edits->scratch, rows->columns, (size_t)rows->column_count * sizeof *rows->columns);
    rows->columns[table->auto_increment] = numbers;
    return true;
}

static bool send_returned(table_edits *edits, silt_error *err) {
    silt_sink *results = edits->request.results;
    const silt_batch *held = &edits->returned.rows;
    for (size_t done = 0; results && results->write && done < held->row_count; done += BATCH_DEFAULT_ROWS) {
        const arena_mark start = arena_here(&edits->scratch);
        const size_t count = MIN(held->row_count - done, BATCH_DEFAULT_ROWS);
        const silt_batch rows = batch_slice(&edits->scratch, held, done, count);
        silt_batch sent = rows;
        if (results->encoder) {
            sent = batch_new(&edits->scratch, 1 + results->encoder->gives_address, count);
            TRY(results->encoder->encode(results->encoder, &rows, &edits->scratch, sent.columns, err));
        }
        TRY(results->write(results, &sent, err));
        arena_rewind(&edits->scratch, start);
    }
    row_copies_clear(&edits->returned);
    return !results || !results->flush || results->flush(results, err);
}

static bool report(table_edits *edits, const silt_batch *rows, const silt_batch *input, silt_error *err) {
    if (!input)
        return true;
    edits->row_count += rows->row_count;
    if (!edits->returning)
        return true;
    silt_batch both = rows_beside(&edits->scratch, rows, input);
    silt_batch returned = batch_new(&edits->scratch, edits->spec->returning_count, rows->row_count);
    TRY(evaluator_run(edits->returning, &both, &edits->scratch, returned.columns, err));
    row_copies_append(&edits->returned, &returned);
    return !row_copies_are_full(&edits->returned) || send_returned(edits, err);
}

static bool write_as(table_edits *edits, silt_batch rows, silt_row_kind kind, silt_error *err) {
    rows.kinds = NULL;
    if (kind != ROW_INSERT)
        rows.kinds = memset(arena_alloc(&edits->scratch, rows.row_count), (int)kind, rows.row_count);
    return table_writer_write(edits->writer, &rows, err);
}

bool edits_insert(table_edits *edits, silt_batch *rows, const silt_batch *input, silt_error *err) {
    if (!rows->row_count)
        return true;
    const stored_table *table = edits->spec->table;
    TRY(table->auto_increment < 0 || auto_increment(edits, rows, err));
    table_number_rows(edits->request.txn, table, &edits->scratch, rows);
    TRY(edits_check(edits, rows, false, err));
    return write_as(edits, *rows, ROW_INSERT, err) && report(edits, rows, input, err);
}

bool edits_update(table_edits *edits, const silt_batch *old, const silt_batch *rows, const silt_batch *input,
                  silt_error *err) {
    if (!rows->row_count)
        return true;
    const int counted = edits->spec->table->auto_increment;
    TRY(edits_check(edits, rows, false, err));
    if (counted >= 0 && edits->spec->assigned[counted])
        pass_numbers(edits, &rows->columns[counted], 0, rows->row_count);
    TRY(!old || write_as(edits, *old, ROW_UPDATE_BEFORE, err));
    return write_as(edits, *rows, ROW_UPDATE_AFTER, err) && report(edits, rows, input, err);
}

bool edits_delete(table_edits *edits, const silt_batch *old, const silt_batch *input, silt_error *err) {
    return !old->row_count || (write_as(edits, *old, ROW_DELETE, err) && report(edits, old, input, err));
}

bool edits_upsert(table_edits *edits, const silt_batch *changes, const silt_batch *input, silt_error *err) {
    uint32_t *rows = ARENA_ARRAY(&edits->scratch, uint32_t, changes->row_count);
    size_t count = 0;
    for (size_t i = 0; i < changes->row_count; i++) {
        rows[count] = (uint32_t)i;
        count += !row_kind_retracts(batch_kind(changes, i));
    }
    edits->row_count += changes->row_count - count;
    if (count) {
        const int counted = edits->spec->table->auto_increment;
        silt_batch added = batch_filter(&edits->scratch, changes, NULL, rows, count);
        silt_batch causes = edits->returning ? batch_filter(&edits->scratch, input, NULL, rows, count) : added;
        TRY(edits_check(edits, &added, false, err));
        if (counted >= 0)
            pass_numbers(edits, &added.columns[counted], 0, count);
        TRY(report(edits, &added, &causes, err));
    }
    return table_writer_write(edits->writer, changes, err);
}

bool edits_finish(table_edits *edits, silt_error *err) {
    TRY(table_writer_finish(edits->writer, err));
    if (edits->request.changed_rows)
        *edits->request.changed_rows += edits->row_count;
    return !edits->returning || send_returned(edits, err);
}
