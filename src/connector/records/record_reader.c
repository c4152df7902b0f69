#include "connector/records/record_reader.h"

#include <inttypes.h>

static void end_window(record_reader *reader) {
    const format_reader *window = reader->window;
    record_outcome *outcome = reader->outcome;
    if (window->skipped && !outcome->skipped) {
        outcome->first_skipped_offset = reader->window_offset + window->first_skipped_offset;
        memcpy(outcome->first_skipped, window->first_skipped.message, sizeof outcome->first_skipped);
    }
    outcome->skipped += window->skipped;
    reader->window = NULL;
}

static bool next_rows(silt_reader *base, size_t max_rows, size_t *count, uint8_t **kinds, silt_error *err) {
    record_reader *reader = (record_reader *)base;
    *count = 0;
    *kinds = NULL;
    while (reader->window) {
        TRY(reader->window->reader.next(&reader->window->reader, max_rows, count, kinds, err));
        if (*count)
            break;
        reader->end_offset = reader->window_offset + reader->window->consumed;
        end_window(reader);
        if (reader->read_on)
            TRY(reader->read_on(reader, err));
    }
    return true;
}

static bool read_column(silt_reader *base, int column, const uint32_t *rows, size_t count, silt_column *out,
                        silt_error *err) {
    record_reader *reader = (record_reader *)base;
    int slot = reader->format->metadata_slots[column];
    if (slot == NOT_METADATA)
        return reader->window->reader.column(&reader->window->reader, column, rows, count, out, err);
    *out = column_repeat(reader->arena, reader->format->metadata[slot].type, reader->metadata[slot], count);
    return true;
}

static void blame_row(silt_reader *base, size_t row) {
    record_reader *reader = (record_reader *)base;
    reader->window->reader.blame(&reader->window->reader, row);
}

static bool pass_over(silt_reader *base) {
    record_reader *reader = (record_reader *)base;
    if (!reader->window || reader->window->fault_offset == NO_OFFSET)
        return false;
    const format_input *old = reader->input;
    size_t passed = reader->window->fault_offset;
    passed += format_first_record(reader->decoder, old->bytes + passed, old->length - passed);
    end_window(reader);
    format_input rest = {old->bytes + passed, old->length - passed, old->limit - MIN(passed, old->limit),
                         old->ends_input};
    record_reader_start(reader, arena_copy(reader->arena, &rest, sizeof rest), reader->window_offset + passed);
    return true;
}

void record_reader_init(record_reader *reader) {
    reader->reader = (silt_reader){next_rows, read_column, blame_row, pass_over};
    reader->window = NULL;
    reader->outcome->fault_offset = NO_OFFSET;
    reader->outcome->skipped = 0;
}

void record_reader_start(record_reader *reader, const format_input *input, size_t offset) {
    reader->window = reader->decoder->open(reader->decoder, input, reader->arena);
    reader->input = input;
    reader->window_offset = offset;
    reader->end_offset = offset;
}

void record_reader_finish(record_reader *reader) {
    if (!reader->window)
        return;
    if (reader->window->fault_offset != NO_OFFSET)
        reader->outcome->fault_offset = reader->window_offset + reader->window->fault_offset;
    end_window(reader);
}

void record_outcome_report(const record_outcome *outcome, const record_format *format, const record_origin *origin,
                           uint64_t line) {
    if (!outcome->skipped)
        return;
    silt_error first;
    error_set(&first, SILT_BAD_DATA, NO_SPAN, "%s", outcome->first_skipped);
    record_error_place(&first, origin, line);
    tally_add(format->skipped, outcome->skipped, first.message);
}

void record_name_culprit(const silt_decoder *decoder, const record_origin *origin, uint64_t line, const char *bytes,
                         size_t length, source_culprit *out) {
    length = format_first_record(decoder, bytes, length);
    while (length > 0 && (bytes[length - 1] == '\n' || bytes[length - 1] == '\r'))
        length--;
    *out = (source_culprit){origin->name, line, bytes, length};
}

bool record_error_place(silt_error *err, const record_origin *origin, uint64_t line) {
    if (line == 0)
        return silt_prefix(err, "%s: ", origin->name);
    return silt_prefix(err, "%s, line %" PRIu64 ": ", origin->name, line);
}

bool record_error_too_long(silt_error *err) {
    error_set(err, SILT_LIMIT, NO_SPAN, "the record is longer than %d MB", FORMAT_MAX_RECORD_BYTES >> 20);
    return silt_hint(err, "Look for a quote that is never closed, or for missing line ends.");
}
