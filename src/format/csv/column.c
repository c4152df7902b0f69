/* Decodes one column of a run. The kernels of convert.h take the usual fields, and csv_parse_value the rest. A field
 * that a kernel would misread is hidden from it, by showing it as empty. */
#include "format/csv/reader.h"

#include "format/convert.h"

typedef struct {
    csv_reader *reader;
    const io_column *column;
    size_t field;
    const uint32_t *rows; /* NULL for all. */
    size_t count;
} column_request;

static size_t row_of(const column_request *request, size_t index) {
    return request->rows ? request->rows[index] : index;
}

static bool is_missing(const column_request *request, size_t index) {
    const csv_reader *reader = request->reader;
    return (reader->run.features & CSV_HAS_SHORT_ROWS) &&
           reader->field_counts[row_of(request, index)] <= request->field;
}

static csv_text raw_field(const column_request *request, size_t index) {
    const csv_reader *reader = request->reader;
    return csv_field(reader->input.bytes, reader->edges + reader->first_edges[row_of(request, index)], request->field);
}

static bool run_is_utf8(csv_reader *reader) {
    csv_run *run = &reader->run;
    if (run->utf8 == UTF8_UNCHECKED) {
        bool is_valid = !(run->features & CSV_HAS_NON_ASCII) ||
                        convert_is_utf8(reader->input.bytes + run->start, reader->base.consumed - run->start);
        run->utf8 = is_valid ? UTF8_VALID : UTF8_INVALID;
    }
    return run->utf8 == UTF8_VALID;
}

static convert_input fields_in_place(const column_request *request) {
    csv_reader *reader = request->reader;
    if (request->rows) {
        for (size_t i = 0; i < request->count; i++)
            reader->picked[i] = reader->first_edges[request->rows[i]];
    }
    return (convert_input){.bytes = reader->input.bytes,
                           .edges = reader->edges + request->field,
                           .at = request->rows ? reader->picked : reader->first_edges,
                           .count = request->count,
                           .gap = 1,
                           .point = reader->decoder->config.decimal_separator == ',' ? ',' : '.'};
}

ALWAYS_INLINE field_span span_inside_quotes(const char *bytes, const uint32_t *edge, char quote) {
    field_span span = {edge[0] + 1, edge[1]};
    /* The byte of an empty field is its separator, or padding. */
    uint32_t is_quoted = (bytes[span.start] == quote) & (span.start != span.end);
    span = (field_span){span.start + is_quoted, span.end - is_quoted};
    /* Spaces may follow the closing quote. */
    if (UNLIKELY(is_quoted & (bytes[span.end] != quote)))
        span.end = span.start;
    return span;
}

/* Gives each field a span of its own, inside its quotes. */
static field_span *copy_spans(const column_request *request, convert_input *input) {
    csv_reader *reader = request->reader;
    field_span *spans = (field_span *)reader->spans;
    const convert_input fields = *input;
    char quote = reader->decoder->dialect.quote;
    if (quote && !(reader->run.features & CSV_HAS_SHORT_ROWS)) {
        for (size_t i = 0; i < fields.count; i++)
            spans[i] = span_inside_quotes(fields.bytes, fields.edges + fields.at[i], quote);
    } else {
        for (size_t i = 0; i < fields.count; i++) {
            const uint32_t *edge = fields.edges + fields.at[i];
            if (is_missing(request, i))
                spans[i] = (field_span){0, 0};
            else
                spans[i] = quote ? span_inside_quotes(fields.bytes, edge, quote) : (field_span){edge[0] + 1, edge[1]};
        }
    }
    uint32_t *at = reader->picked;
    for (size_t i = 0; i < fields.count; i++)
        at[i] = 2 * (uint32_t)i;
    input->edges = reader->spans;
    input->at = at;
    input->gap = 0;
    return spans;
}

typedef struct {
    csv_text null_literal;
    bool escapes, spaces, encoding;
} field_checks;

static bool needs_care(const csv_dialect *dialect, const field_checks *checks, csv_text text) {
    if (text.length == 0)
        return false;
    if (text.length == checks->null_literal.length && memcmp(text.data, checks->null_literal.data, text.length) == 0)
        return true;
    if (checks->spaces && (csv_is_space(text.data[0]) || csv_is_space(text.data[text.length - 1])))
        return true;
    if (checks->escapes && (memchr(text.data, dialect->quote, text.length) ||
                            (dialect->escape && memchr(text.data, dialect->escape, text.length))))
        return true;
    return checks->encoding && !convert_is_utf8(text.data, text.length);
}

static bool is_utc(const silt_zone *zone) {
    return zone_is_fixed(zone) && zone_to_instant_us(zone, 0) == 0;
}

/* Whether to expect times that end in Z, as the first does, and need no conversion once that is cut off. */
static bool expects_utc_marks(const column_request *request) {
    const csv_reader *reader = request->reader;
    const silt_type *type = request->column->type;
    if (!type_is_timestamp(type) || request->count == 0 || is_missing(request, 0) ||
        (type->id == TYPE_TIMESTAMP && !is_utc(reader->decoder->table->zone)))
        return false;
    csv_text first = raw_field(request, 0);
    return memchr(first.data, 'Z', first.length);
}

static convert_input prepare_fields(const column_request *request, bool has_utc_marks) {
    csv_reader *reader = request->reader;
    const csv_decoder *decoder = reader->decoder;
    const char *null_literal = decoder->config.null_literal;
    bool is_string = type_is_string(request->column->type);
    field_checks checks = {.null_literal = {null_literal, null_literal ? strlen(null_literal) : 0},
                           .escapes =
                               (reader->run.features & CSV_HAS_ESCAPES) && (is_string || decoder->dialect.escape),
                           .spaces = is_string && decoder->dialect.trims_spaces,
                           .encoding = is_string && !run_is_utf8(reader)};
    bool has_checks = checks.null_literal.length > 0 || checks.escapes || checks.spaces || checks.encoding;

    convert_input input = fields_in_place(request);
    if (!has_checks && !has_utc_marks && !(reader->run.features & (CSV_HAS_QUOTES | CSV_HAS_SHORT_ROWS)))
        return input;
    field_span *spans = copy_spans(request, &input);
    for (size_t i = 0; has_checks && i < input.count; i++) {
        csv_text text = {input.bytes + spans[i].start, spans[i].end - spans[i].start};
        if (needs_care(&decoder->dialect, &checks, text))
            spans[i].end = spans[i].start;
    }
    for (size_t i = 0; has_utc_marks && i < input.count; i++) {
        bool has_mark = spans[i].end > spans[i].start && input.bytes[spans[i].end - 1] == 'Z';
        spans[i].end = has_mark ? spans[i].end - 1 : spans[i].start;
    }
    return input;
}

/* The kernels read a wall-clock time as if it were UTC. */
static void place_in_zone(const silt_zone *zone, silt_column *column, size_t count, const uint32_t *unusual,
                          size_t unusual_count) {
    for (size_t i = 0, next_unusual = 0; i < count; i++) {
        if (next_unusual < unusual_count && unusual[next_unusual] == i) {
            next_unusual++;
        } else if (column->type->storage == STORAGE_I64) {
            column->i64[i] = zone_to_instant_us(zone, column->i64[i]);
        } else {
            timestamp_parts time = timestamp_from_ns(column->i128[i]);
            time.us = zone_to_instant_us(zone, time.us);
            column->i128[i] = timestamp_to_ns(time);
        }
    }
}

/* Returns how many fields are left, in the reader's `unusual`. */
static size_t convert_usual_fields(const column_request *request, silt_column *out) {
    csv_reader *reader = request->reader;
    const csv_decoder *decoder = reader->decoder;
    /* A pattern may give 2026-03-10 another meaning. */
    if (decoder->time_format && (out->type->id == TYPE_DATE || type_is_timestamp(out->type))) {
        for (uint32_t i = 0; i < request->count; i++)
            reader->unusual[i] = i;
        return request->count;
    }
    bool has_utc_marks = expects_utc_marks(request);
    convert_input input = prepare_fields(request, has_utc_marks);
    size_t unusual_count = convert_fields(&input, decoder->use_avx2, out, reader->unusual);
    if (out->type->id == TYPE_TIMESTAMP_LTZ && !has_utc_marks && !is_utc(decoder->table->zone))
        place_in_zone(decoder->table->zone, out, request->count, reader->unusual, unusual_count);
    return unusual_count;
}

static bool parse_field(const column_request *request, csv_text raw, csv_text text, silt_value *out, silt_error *err) {
    const csv_decoder *decoder = request->reader->decoder;
    const silt_type *type = request->column->type;
    if (decoder->config.null_is_unquoted && csv_is_null_text(&decoder->config, raw))
        return true;
    if (decoder->config.null_is_unquoted && type_is_string(type))
        return csv_parse_string(type, text, request->reader->arena, out, err);
    return csv_parse_value(decoder, type, text, request->reader->arena, out, err);
}

static bool read_unusual_field(const column_request *request, size_t index, silt_value *out, silt_error *err) {
    csv_reader *reader = request->reader;
    const csv_decoder *decoder = reader->decoder;
    const io_column *column = request->column;
    csv_text text = {"", 0};
    *out = NULL_VALUE;
    if (!is_missing(request, index)) {
        csv_text raw = raw_field(request, index);
        text = csv_unquote(&decoder->dialect, raw, reader->arena);
        if (!parse_field(request, raw, text, out, err)) {
            error_add_prefix(err, "column \"%s\": ", column->name);
            if (!decoder->config.ignore_parse_errors || column->not_null)
                return false;
            if (csv_count_skipped(reader, csv_row_offset(reader, row_of(request, index))))
                reader->base.first_skipped = *err;
            *out = NULL_VALUE;
        }
    }
    if (out->is_null && column->not_null)
        return silt_fail(err, SILT_NOT_NULL, NO_SPAN, "column \"%s\" is NOT NULL, but \"%s\" is read as NULL",
                         column->name, csv_excerpt(text, reader->arena));
    return true;
}

bool csv_read_column(silt_reader *base, int column, const uint32_t *rows, size_t count, silt_column *out,
                     silt_error *err) {
    csv_reader *reader = (csv_reader *)base;
    const csv_decoder *decoder = reader->decoder;
    assert(decoder->field_of_column[column] != NO_FIELD && count <= reader->run.row_count);
    column_request request = {.reader = reader,
                              .column = &decoder->table->columns[column],
                              .field = (size_t)decoder->field_of_column[column],
                              .rows = rows,
                              .count = count};
    *out = column_new(reader->arena, request.column->type, count);
    size_t unusual_count = convert_usual_fields(&request, out);
    /* Most unusual fields are empty, and those all have one value. */
    silt_value empty_value = NULL_VALUE;
    bool knows_empty_value = false;
    for (size_t i = 0; i < unusual_count; i++) {
        size_t index = reader->unusual[i];
        bool is_empty = !is_missing(&request, index) && raw_field(&request, index).length == 0;
        if (is_empty && knows_empty_value) {
            column_set(reader->arena, out, count, index, empty_value);
            continue;
        }
        silt_value value;
        if (!read_unusual_field(&request, index, &value, err)) {
            base->blame(base, row_of(&request, index));
            return false;
        }
        if (is_empty) {
            empty_value = value;
            knows_empty_value = true;
        }
        column_set(reader->arena, out, count, index, value);
    }
    return true;
}
