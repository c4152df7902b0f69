/* Where records start and end, for a connector that cuts its input into pieces. */
#include "format/csv/decoder.h"
#include "format/csv/index.h"

enum {
    GUESS_WINDOW_BYTES = 512 << 10,
    /* A start is believed once records with this many delimiters in all, or this many lines, have followed it. */
    PROOF_DELIMITERS = 12,
    PROOF_RECORDS = 24,
};

typedef enum { START_UNLIKELY, START_POSSIBLE, START_LIKELY } start_verdict;

/* Read from inside a quoted field, lines soon have the wrong number of fields, or a quote out of place. */
static start_verdict judge_start(const csv_decoder *decoder, const format_input *input, size_t start) {
    start_verdict verdict = START_LIKELY;
    size_t delimiters = 0;
    for (size_t i = 0; i < PROOF_RECORDS && (i < 2 || delimiters < PROOF_DELIMITERS); i++) {
        uint32_t edge;
        csv_record record = csv_split(&decoder->dialect, input, start, &edge, 0);
        if (record.status == RECORD_CUT)
            return i > 0 ? verdict : START_POSSIBLE;
        if (record.status != RECORD_WHOLE && record.status != RECORD_COMMENT)
            return START_UNLIKELY;
        if (record.features & CSV_HAS_STRAY_QUOTE)
            verdict = START_POSSIBLE;
        if (record.status == RECORD_WHOLE && !csv_is_line_end(input->bytes[start])) {
            if (record.field_count < decoder->min_field_count || record.field_count > decoder->field_count + 1)
                return START_UNLIKELY;
            delimiters += record.field_count - 1;
        }
        start = record.next;
    }
    return verdict;
}

size_t csv_guess_start(const silt_decoder *base, const char *bytes, size_t length) {
    const csv_decoder *decoder = csv_decoder_of(base);
    format_input input = {.bytes = bytes, .length = length};
    size_t line_end = csv_find_line_end(&input, 0);
    if (line_end == length)
        return NO_OFFSET;
    size_t first = csv_after_line_end(&input, line_end);
    if (!decoder->dialect.quote)
        return first;

    /* That line end either ends a record or is inside quotes. */
    input.length = MIN(length, first + GUESS_WINDOW_BYTES);
    start_verdict verdict = judge_start(decoder, &input, first);
    if (verdict == START_LIKELY)
        return first;
    size_t other = csv_next_from_inside_quotes(&decoder->dialect, &input, first);
    return other != NO_OFFSET && judge_start(decoder, &input, other) > verdict ? other : first;
}

/* The end of as many records from `start` on as one call of the index takes. */
static size_t skip_plain_records(const csv_decoder *decoder, const format_input *input, size_t start) {
    enum { MAX_EDGES = 4096 };
    uint32_t edges[MAX_EDGES + CSV_INDEX_SLACK];
    /* No padding is promised here, so the last block is left out. */
    if (input->length - start <= FORMAT_PADDING)
        return start;
    csv_index_request request = {.bytes = input->bytes + start,
                                 .end = MIN(input->length - start - FORMAT_PADDING, (size_t)FORMAT_MAX_RECORD_BYTES),
                                 .max_edges = MAX_EDGES,
                                 .max_line_ends = SIZE_MAX};
    size_t count = csv_index(&decoder->dialect, &request, decoder->use_avx2, edges).edge_count;
    while (count > 0 && !csv_is_line_end(request.bytes[edges[count - 1]]))
        count--;
    return count > 0 ? csv_after_line_end(input, start + edges[count - 1]) : start;
}

size_t csv_first_record(const silt_decoder *base, const format_input *input) {
    uint32_t edge;
    csv_record record = csv_split(&csv_decoder_of(base)->dialect, input, 0, &edge, 0);
    return record.status == RECORD_CUT ? input->length : record.next;
}

size_t csv_whole_records(const silt_decoder *base, const char *bytes, size_t length) {
    const csv_decoder *decoder = csv_decoder_of(base);
    const csv_dialect *dialect = &decoder->dialect;
    if (!(dialect->quote && memchr(bytes, dialect->quote, length)) &&
        !(dialect->escape && memchr(bytes, dialect->escape, length))) {
        while (length > 0 && !csv_is_line_end(bytes[length - 1]))
            length--;
        return length;
    }

    format_input input = {.bytes = bytes, .length = length};
    size_t whole = 0;
    size_t seen_end = 0;
    for (size_t start = 0; start < length;) {
        size_t next = skip_plain_records(decoder, &input, start);
        if (next == start) {
            uint32_t edge;
            csv_record record = csv_split(dialect, &input, start, &edge, 0);
            if (record.status == RECORD_CUT)
                break;
            seen_end = MAX(seen_end, record.seen_end);
            next = record.next;
        }
        start = next;
        /* A reader must see what shows a record to be at fault, which may lie lines beyond its end. */
        if (start >= seen_end)
            whole = start;
    }
    return whole;
}
