/* The spans of a run to a column: all through a kernel, and then those that it found unusual one by one. */
#include "format/json/decoder.h"

/* The rows of the run that a column is wanted for. */
typedef struct {
    const uint32_t *rows; /* NULL for all. */
    size_t count;
} row_selection;

static size_t selected_row(row_selection selection, size_t index) {
    return selection.rows ? selection.rows[index] : index;
}

/* The kernel reads a time with no offset as UTC. So it gets those that end in Z, less the Z, and gets the others only
 * if the session's zone is UTC. */
static const field_span *spans_in_utc(json_reader *reader, size_t slot, row_selection selection) {
    const silt_zone *zone = reader->decoder->zone;
    bool is_utc = zone_is_fixed(zone) && zone_to_local_us(zone, 0) == 0;
    reader->scratch.length = 0;
    field_span *spans = (field_span *)buffer_reserve(&reader->scratch, selection.count * sizeof *spans);
    for (size_t i = 0; i < selection.count; i++) {
        field_span span = json_row(reader, selected_row(selection, i))[slot];
        if (span.end > span.start && reader->input.bytes[span.end - 1] == 'Z')
            span.end--;
        else if (!is_utc)
            span.end = span.start;
        spans[i] = span;
    }
    return spans;
}

/* Returns how many positions it lists in `unusual`. */
static size_t run_kernel(json_reader *reader, const json_shape *shape, size_t slot, row_selection selection,
                         silt_column *out, uint32_t *unusual) {
    const char *bytes = reader->input.bytes;
    if (shape->type->storage == STORAGE_TEXT && !reader->run_is_utf8) {
        for (size_t i = 0; i < selection.count; i++)
            unusual[i] = (uint32_t)i;
        return selection.count;
    }
    if (shape->type->id == TYPE_TIMESTAMP_LTZ)
        return shape->kernel(bytes, spans_in_utc(reader, slot, selection), 1, NULL, selection.count, out, unusual);
    return shape->kernel(bytes, reader->rows + slot, reader->decoder->stride, selection.rows, selection.count, out,
                         unusual);
}

static bool is_taken_back(const json_reader *reader, size_t row) {
    return reader->decoder->has_changes && row_kind_retracts(reader->kinds[row]);
}

static bool convert_field(json_reader *reader, const json_field *field, size_t slot, size_t row, silt_value *out,
                          silt_error *err) {
    const field_span *spans = json_row(reader, row);
    json_conversion conversion = {reader, spans[JSON_LINE_SLOT], is_taken_back(reader, row)};
    bool needs_value = field->not_null && !conversion.is_taken_back;
    conversion.forgives = reader->decoder->ignores_errors && !needs_value;
    *out = NULL_VALUE;
    if (json_span_lead(reader->input.bytes, spans[slot]) != 'n') {
        json_token token = json_field_token(&conversion, &field->shape, spans[slot]);
        return json_convert(&conversion, &field->shape, &token, out, err);
    }
    if (!needs_value)
        return true;
    return silt_fail(err, SILT_NOT_NULL, NO_SPAN, "column \"%s\" is NOT NULL, but its value is %s", field->shape.path,
                     json_span_is_missing(spans[slot]) ? "missing" : "null");
}

static uint32_t *reserve_unusual(json_reader *reader, size_t count) {
    if (reader->unusual_capacity < count) {
        reader->unusual_capacity = MAX(count, 2 * reader->unusual_capacity);
        reader->unusual = ARENA_ARRAY(reader->arena, uint32_t, reader->unusual_capacity);
    }
    return reader->unusual;
}

bool json_read_column(silt_reader *base, int column, const uint32_t *rows, size_t count, silt_column *out,
                      silt_error *err) {
    json_reader *reader = (json_reader *)base;
    if (reader->decoder->metadata[column])
        return json_read_metadata(reader, reader->decoder->metadata[column], rows, count, out, err);
    int index = reader->decoder->field_of_column[column];
    const json_field *field = &reader->decoder->fields[index];
    size_t slot = JSON_FIRST_FIELD_SLOT + (size_t)index;
    *out = column_new(reader->arena, field->shape.type, count);
    if (count == 0)
        return true;

    row_selection selection = {rows, count};
    uint32_t *unusual = reserve_unusual(reader, count);
    size_t unusual_count = run_kernel(reader, &field->shape, slot, selection, out, unusual);
    for (size_t i = 0; i < unusual_count; i++) {
        size_t row = selected_row(selection, unusual[i]);
        silt_value value;
        if (!convert_field(reader, field, slot, row, &value, err)) {
            base->blame(base, row);
            return false;
        }
        column_set(reader->arena, out, count, unusual[i], value);
    }
    return true;
}

/* A row that is to be dropped is marked by a line that ends at 0. */
static void mark_null_rows(json_reader *reader, const json_field *field, size_t slot) {
    row_selection all = {NULL, reader->row_count};
    silt_column column = column_new(reader->arena, field->shape.type, all.count);
    uint32_t *unusual = reserve_unusual(reader, all.count);
    size_t unusual_count = run_kernel(reader, &field->shape, slot, all, &column, unusual);
    for (size_t i = 0; i < unusual_count; i++) {
        size_t row = unusual[i];
        field_span *line = &json_row(reader, row)[JSON_LINE_SLOT];
        silt_value value;
        silt_error cause;
        if (!line->end || is_taken_back(reader, row) || convert_field(reader, field, slot, row, &value, &cause))
            continue;
        json_count_skipped(reader, line->start, &cause);
        line->end = 0;
        if (row > 0 && is_taken_back(reader, row - 1) && reader->kinds[row - 1] == ROW_UPDATE_BEFORE)
            json_row(reader, row - 1)[JSON_LINE_SLOT].end = 0;
    }
}

void json_drop_null_rows(json_reader *reader) {
    const json_decoder *decoder = reader->decoder;
    uint64_t skipped_before = reader->base.skipped;
    for (int i = 0; i < decoder->keys.count && reader->row_count; i++) {
        if (decoder->fields[i].not_null)
            mark_null_rows(reader, &decoder->fields[i], JSON_FIRST_FIELD_SLOT + (size_t)i);
    }
    if (reader->base.skipped == skipped_before)
        return;
    size_t kept = 0;
    for (size_t row = 0; row < reader->row_count; row++) {
        if (!json_row(reader, row)[JSON_LINE_SLOT].end)
            continue;
        memmove(json_row(reader, kept), json_row(reader, row), decoder->stride * sizeof(field_span));
        reader->kinds[kept++] = reader->kinds[row];
    }
    reader->row_count = kept;
}
