/* Finds the rows of a run, in three ways, each slower and more general than the last: indexed lines that all have the
 * right shape are taken together; other indexed lines are judged one by one; and csv_split takes what is left. */
#include "format/csv/reader.h"

#include "format/csv/index.h"

enum { MAX_RUN_EDGES = 1 << 20 };

bool csv_count_skipped(csv_reader *reader, size_t offset) {
    if (reader->base.skipped++ > 0 && reader->base.first_skipped_offset <= offset)
        return false;
    reader->base.first_skipped_offset = offset;
    return true;
}

static csv_text line_at(const csv_reader *reader, size_t start) {
    return (csv_text){reader->input.bytes + start, csv_find_line_end(&reader->input, start) - start};
}

static void suggest_delimiter(const csv_reader *reader, csv_text line, silt_error *err) {
    const csv_decoder *decoder = reader->decoder;
    for (const char *other = ";\t|,"; *other && !decoder->has_header; other++) {
        size_t field_count = 1;
        for (size_t i = 0; i < line.length; i++)
            field_count += line.data[i] == *other;
        if (*other != decoder->dialect.delimiter && field_count > 1 && field_count >= decoder->field_count) {
            error_set_hint(err, "If that is what separates the fields, set 'csv.field-delimiter' = '%s'.",
                           csv_excerpt((csv_text){other, 1}, reader->arena));
            return;
        }
    }
}

static void describe_fault(const csv_reader *reader, const csv_record *record, silt_error *err) {
    const csv_decoder *decoder = reader->decoder;
    csv_text line = line_at(reader, reader->base.consumed);
    const char *shown = csv_excerpt(line, reader->arena);
    if (record->status == RECORD_WHOLE) {
        error_set(err, SILT_BAD_DATA, NO_SPAN, "the record has %zu field%s where the %s has %zu: \"%s\"",
                  record->field_count, record->field_count == 1 ? "" : "s", decoder->has_header ? "header" : "table",
                  decoder->min_field_count, shown);
        if (record->field_count > decoder->field_count)
            error_set_hint(err, "A value that holds the delimiter must be in quotes. To pass over further fields, set "
                                "'csv.ignore-trailing-unmappable' = 'true'.");
        else
            error_set_hint(err, "To read missing fields as NULL, set 'csv.fail-on-missing-columns' = 'false'.");
    } else {
        error_set(err, SILT_BAD_DATA, NO_SPAN, "field %zu %s: \"%s\"", record->field_count,
                  record->status == RECORD_UNCLOSED_QUOTE ? "opens a quote that is never closed"
                                                          : "has text after its closing quote, or lacks that quote",
                  shown);
        error_set_hint(err, "A quote within quotes is doubled, unless 'csv.escape-character' is set. If quotes are "
                            "ordinary text, set 'csv.disable-quote-character' = 'true'.");
    }
    suggest_delimiter(reader, line, err);
}

/* The record at `consumed` is at fault. True if the job goes on regardless. */
static bool tolerate_fault(csv_reader *reader, const csv_record *record, silt_error *err) {
    if (!reader->decoder->config.ignore_parse_errors) {
        describe_fault(reader, record, err);
        return false;
    }
    if (csv_count_skipped(reader, reader->base.consumed))
        describe_fault(reader, record, &reader->base.first_skipped);
    return true;
}

static void add_row(csv_reader *reader, const uint32_t *edges, size_t field_count) {
    csv_run *run = &reader->run;
    reader->field_counts[run->row_count] = (uint32_t)field_count;
    reader->first_edges[run->row_count++] = (uint32_t)(edges - reader->edges);
}

static void add_short_row(csv_reader *reader, const uint32_t *edges, size_t field_count) {
    csv_run *run = &reader->run;
    if (!(run->features & CSV_HAS_SHORT_ROWS))
        memset(reader->field_counts, 0xff, run->row_count * sizeof *reader->field_counts);
    run->features |= CSV_HAS_SHORT_ROWS;
    add_row(reader, edges, field_count);
}

/* Takes the whole record that lies from `consumed` to `end`, or passes over it. */
static bool judge_record(csv_reader *reader, const uint32_t *edges, size_t field_count, size_t end, silt_error *err) {
    const csv_decoder *decoder = reader->decoder;
    const csv_config *config = &decoder->config;
    size_t start = reader->base.consumed;
    size_t expected = decoder->field_count;
    if (csv_is_blank(&decoder->dialect, (csv_text){reader->input.bytes + start, end - start}))
        return true;

    bool has_trailing_comma = field_count == expected + 1 && edges[expected] + 1 == end;
    if (field_count >= decoder->min_field_count && (field_count <= expected || config->ignore_trailing_unmappable ||
                                                    (has_trailing_comma && config->allow_trailing_comma))) {
        add_row(reader, edges, field_count);
        return true;
    }
    bool is_short = field_count < expected;
    if (!is_short || !decoder->allows_short_rows)
        TRY(tolerate_fault(reader, &(csv_record){.status = RECORD_WHOLE, .field_count = field_count}, err));
    if (is_short && !config->fail_on_missing_columns)
        add_short_row(reader, edges, field_count);
    return true;
}

/* Lists the first edge of each of `row_count` rows that are `stride` edges apart. False unless each ends as it should,
 * and is not blank. */
ALWAYS_INLINE bool list_regular_rows(csv_reader *reader, const uint32_t *edges, size_t row_count, bool has_crlf) {
    const char *bytes = reader->input.bytes;
    size_t field_count = reader->decoder->field_count;
    size_t stride = field_count + has_crlf;
    /* No line of empty fields is longer, quotes and all. A single field may be any number of spaces. */
    uint32_t blank_length = field_count == 1 ? UINT32_MAX : 3 * (uint32_t)field_count;
    uint32_t *first_edges = reader->first_edges + reader->run.row_count;
    uint32_t first = (uint32_t)(edges - reader->edges);
    for (size_t row = 0; row < row_count; row++, edges += stride, first += (uint32_t)stride) {
        uint32_t start = edges[0] + 1;
        uint32_t end = edges[field_count];
        if (UNLIKELY(has_crlf ? memcmp(bytes + end, "\r\n", 2) != 0 : bytes[end] != '\n'))
            return false;
        if (UNLIKELY(end - start < blank_length) &&
            csv_is_blank(&reader->decoder->dialect, (csv_text){bytes + start, end - start}))
            return false;
        first_edges[row] = first;
    }
    return true;
}

/* If there are as many line ends as rows, and one stands at the end of each row, then every row has the right shape. */
static bool take_regular_rows(csv_reader *reader, const uint32_t *edges, csv_index_result found, size_t max_rows) {
    csv_run *run = &reader->run;
    for (; found.edge_count > 0 && reader->input.bytes[edges[found.edge_count]] != '\n'; found.edge_count--)
        found.line_end_count -= reader->input.bytes[edges[found.edge_count]] == '\r';
    size_t stride = reader->decoder->field_count + reader->has_crlf;
    size_t row_count = found.line_end_count >> reader->has_crlf;
    if (row_count == 0 || row_count << reader->has_crlf != found.line_end_count ||
        row_count * stride != found.edge_count || (run->features & CSV_HAS_SHORT_ROWS))
        return false;
    if (!(reader->has_crlf ? list_regular_rows(reader, edges, row_count, true)
                           : list_regular_rows(reader, edges, row_count, false)))
        return false;
    row_count = MIN(row_count, max_rows - run->row_count);
    run->row_count += row_count;
    run->edge_count += row_count * stride + 1;
    reader->base.consumed = edges[row_count * stride] + 1;
    return true;
}

static bool take_irregular_rows(csv_reader *reader, const uint32_t *edges, csv_index_result found, size_t max_rows,
                                silt_error *err) {
    const char *bytes = reader->input.bytes;
    size_t first = 0;
    for (size_t i = 1; i <= found.edge_count && reader->run.row_count < max_rows; i++) {
        size_t end = edges[i];
        if (!csv_is_line_end(bytes[end]))
            continue;
        TRY(judge_record(reader, edges + first, i - first, end, err));
        reader->base.consumed = csv_after_line_end(&reader->input, end);
        reader->has_crlf = reader->base.consumed == end + 2;
        i += reader->has_crlf;
        first = i;
    }
    reader->run.edge_count += first + 1;
    return true;
}

static bool take_indexed_rows(csv_reader *reader, size_t max_rows, silt_error *err) {
    csv_run *run = &reader->run;
    uint32_t *edges = reader->edges + run->edge_count;
    csv_index_request request = {.bytes = reader->input.bytes,
                                 .start = reader->base.consumed,
                                 .end = reader->input.limit,
                                 .max_edges = reader->edge_capacity - run->edge_count,
                                 .max_line_ends = (max_rows - run->row_count) << reader->has_crlf};
    edges[0] = (uint32_t)request.start - 1;
    csv_index_result found = csv_index(&reader->decoder->dialect, &request, reader->decoder->use_avx2, edges + 1);
    run->features |= found.features;
    return found.line_end_count == 0 || take_regular_rows(reader, edges, found, max_rows) ||
           take_irregular_rows(reader, edges, found, max_rows, err);
}

/* Leaves `consumed` where it is if the record is cut. */
static bool take_split_record(csv_reader *reader, silt_error *err) {
    const csv_decoder *decoder = reader->decoder;
    csv_run *run = &reader->run;
    size_t start = reader->base.consumed;
    uint32_t *edges = reader->edges + run->edge_count;
    csv_record record = csv_split(&decoder->dialect, &reader->input, start, edges, decoder->field_count + 1);
    if (record.seen_end - start > FORMAT_MAX_RECORD_BYTES) {
        error_set(err, SILT_LIMIT, NO_SPAN, "the record is longer than %d MB: \"%s\"", FORMAT_MAX_RECORD_BYTES >> 20,
                  csv_excerpt(line_at(reader, start), reader->arena));
        return record.features & CSV_HAS_QUOTES ? silt_hint(err, "A quote in it may never be closed.") : false;
    }
    if (record.status == RECORD_CUT)
        return true;
    if (record.status == RECORD_WHOLE) {
        TRY(judge_record(reader, edges, record.field_count, record.end, err));
        run->edge_count += MIN(record.field_count, decoder->field_count) + 1;
        run->features |= record.features;
        run->features |=
            csv_is_ascii((csv_text){reader->input.bytes + start, record.end - start}) ? 0 : CSV_HAS_NON_ASCII;
    } else if (record.status != RECORD_COMMENT) {
        TRY(tolerate_fault(reader, &record, err));
    }
    reader->base.consumed = record.next;
    return true;
}

static bool take_rows(csv_reader *reader, size_t max_rows, silt_error *err) {
    csv_run *run = &reader->run;
    while (run->row_count < max_rows && reader->base.consumed < reader->input.limit) {
        size_t start = reader->base.consumed;
        if (run->row_count == 0)
            *run = (csv_run){.start = start};
        if (run->edge_count >= reader->edge_capacity)
            break;
        TRY(take_indexed_rows(reader, max_rows, err));
        if (reader->base.consumed == start)
            TRY(take_split_record(reader, err));
        if (reader->base.consumed == start)
            break;
    }
    return true;
}

static void reserve_rows(csv_reader *reader, size_t row_count) {
    if (row_count <= reader->row_capacity)
        return;
    /* A row takes an edge for each field, one before it and one more for a CRLF. */
    size_t row_edges = reader->decoder->field_count + 2;
    reader->row_capacity = row_count;
    reader->edge_capacity = row_count * row_edges;
    reader->edges = ARENA_ARRAY(reader->arena, uint32_t, reader->edge_capacity + row_edges + CSV_INDEX_SLACK);
    reader->first_edges = ARENA_ARRAY(reader->arena, uint32_t, row_count + CSV_BLOCK);
    reader->field_counts = ARENA_ARRAY(reader->arena, uint32_t, row_count);
    reader->picked = ARENA_ARRAY(reader->arena, uint32_t, row_count);
    reader->unusual = ARENA_ARRAY(reader->arena, uint32_t, row_count);
    reader->spans = ARENA_ARRAY(reader->arena, uint32_t, 2 * row_count);
}

static bool csv_next(silt_reader *base, size_t max_rows, size_t *count, uint8_t **kinds, silt_error *err) {
    csv_reader *reader = (csv_reader *)base;
    max_rows = MIN(max_rows, reader->input.limit);
    max_rows = MIN(max_rows, MAX_RUN_EDGES / reader->decoder->field_count + 1);
    reserve_rows(reader, max_rows);
    reader->run.row_count = 0;
    /* The rows before a fault are handed over first. The next call meets it again. */
    if (!take_rows(reader, max_rows, err) && reader->run.row_count == 0) {
        reader->base.fault_offset = reader->base.consumed;
        return false;
    }
    *count = reader->run.row_count;
    *kinds = NULL;
    return true;
}

static void csv_blame(silt_reader *base, size_t row) {
    csv_reader *reader = (csv_reader *)base;
    reader->base.fault_offset = csv_row_offset(reader, row);
}

format_reader *csv_open(const silt_decoder *base, const format_input *input, silt_arena *arena) {
    csv_reader *reader = ARENA_NEW(arena, csv_reader);
    reader->base.reader = (silt_reader){.next = csv_next, .column = csv_read_column, .blame = csv_blame};
    reader->base.fault_offset = NO_OFFSET;
    reader->base.first_skipped_offset = NO_OFFSET;
    reader->decoder = csv_decoder_of(base);
    reader->arena = arena;
    reader->input = *input;
    reader->input.limit = MIN(input->limit, input->length);
    /* No record is followed further than it takes to refuse it. */
    size_t reach = reader->input.limit + FORMAT_MAX_RECORD_BYTES + 2;
    if (input->length > reach)
        reader->input = (format_input){.bytes = input->bytes, .length = reach, .limit = reader->input.limit};
    assert(reader->input.length < UINT32_MAX);

    const char *line_feed = memchr(input->bytes, '\n', reader->input.limit);
    reader->has_crlf = line_feed && line_feed > input->bytes && line_feed[-1] == '\r';
    return &reader->base;
}
