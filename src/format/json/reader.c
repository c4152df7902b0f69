/* Cuts the input into lines and runs, and chooses between the layouts and the general parser. */
#include "format/json/decoder.h"

enum {
    LEARNING_COST_LINES = 128,
    MISS_WEIGHT = 2, /* Trying every layout in vain costs about what this many matches save. */
    MAX_RECENT_MISSES = 64 * MISS_WEIGHT,
    REST_LINES = 1024,
};

void json_reserve_rows(json_reader *reader, size_t extra) {
    if (LIKELY(reader->row_count + extra <= reader->row_capacity))
        return;
    size_t row_size = reader->decoder->stride * sizeof(field_span);
    reader->row_capacity = MAX(reader->row_count + extra, 2 * reader->row_capacity);
    field_span *rows = arena_alloc(reader->arena, reader->row_capacity * row_size);
    uint8_t *kinds = arena_zeroed(reader->arena, reader->row_capacity);
    if (reader->row_count) {
        memcpy(rows, reader->rows, reader->row_count * row_size);
        memcpy(kinds, reader->kinds, reader->row_count);
    }
    reader->rows = rows;
    reader->kinds = kinds;
}

void json_count_skipped(json_reader *reader, size_t offset, const silt_error *cause) {
    format_reader *base = &reader->base;
    if (base->skipped++ == 0 || offset < base->first_skipped_offset) {
        base->first_skipped_offset = offset;
        base->first_skipped = *cause;
    }
}

/* Finds more lines that end in a line feed and start before the limit. */
static bool find_lines(json_reader *reader) {
    const format_input *input = &reader->input;
    const json_matcher *matcher = reader->decoder->matcher;
    uint32_t *starts = reader->line_starts;
    starts[0] = starts[reader->next_line];
    reader->next_line = 0;
    reader->line_count = 0;
    if (starts[0] >= input->limit)
        return false;
    json_lines found = matcher->find_lines(input->bytes, starts[0], input->limit, starts + 1, JSON_LINES_AHEAD);
    if (found.count == 0) {
        found = matcher->find_lines(input->bytes, starts[0], input->length, starts + 1, 1);
        found.count = MIN(found.count, 1);
    }
    reader->line_count = found.count;
    reader->lines_are_utf8 =
        found.are_ascii || convert_is_utf8(input->bytes + starts[0], starts[found.count] - starts[0]);
    reader->run_is_utf8 &= reader->lines_are_utf8;
    return reader->line_count > 0;
}

static void move_to_front(json_reader *reader, size_t index) {
    json_layout *layout = reader->layouts[index];
    for (; index > 0; index--)
        reader->layouts[index] = reader->layouts[index - 1];
    reader->layouts[0] = layout;
}

/* Reads as many lines as match, or as bring the run to `max_rows`. */
static size_t match_layout(json_reader *reader, const json_layout *layout, size_t max_rows) {
    size_t lines = reader->line_count - reader->next_line;
    size_t room = max_rows - reader->row_count;
    if (lines * layout->row_count > room)
        lines = (room + layout->row_count - 1) / layout->row_count;
    json_reserve_rows(reader, MAX(lines * layout->row_count, 1));
    lines = reader->decoder->matcher->match(layout, reader->input.bytes, reader->line_starts + reader->next_line, lines,
                                            json_row(reader, reader->row_count));
    size_t added = lines * layout->row_count;
    if (reader->decoder->has_changes && added) {
        uint8_t *kinds = reader->kinds + reader->row_count;
        memcpy(kinds, layout->kinds, layout->row_count);
        for (size_t filled = layout->row_count; filled < added; filled *= 2)
            memcpy(kinds + filled, kinds, MIN(filled, added - filled));
    }
    reader->row_count += added;
    reader->next_line += lines;
    return lines;
}

/* Reads lines by the layouts until none fits. Returns whether that is what ended it. */
static bool match_layouts(json_reader *reader, size_t max_rows) {
    size_t index = 0;
    while (index < reader->layout_count) {
        size_t lines = match_layout(reader, reader->layouts[index], max_rows);
        if (lines == 0) {
            index++;
            continue;
        }
        move_to_front(reader, index);
        reader->learning_credit += lines;
        reader->recent_misses -= MIN(lines, reader->recent_misses);
        if (reader->next_line == reader->line_count || reader->row_count >= max_rows)
            return false;
        index = 1;
    }
    return true;
}

static void learn_from_line(json_reader *reader) {
    if (reader->learning_credit < LEARNING_COST_LINES)
        return;
    reader->learning_credit -= LEARNING_COST_LINES;
    size_t first = reader->first_row_of_line;
    layout_example example = {.bytes = reader->input.bytes,
                              .line = reader->line,
                              .rows = json_row(reader, first),
                              .kinds = reader->kinds + first,
                              .row_count = reader->row_count - first,
                              .stride = reader->decoder->stride,
                              .pins = reader->pins,
                              .pin_count = reader->pin_count};
    reader->layout_count = MIN(reader->layout_count, (size_t)JSON_KEPT_LAYOUTS - 1);
    if (json_layout_learn(reader->layouts[reader->layout_count], &example, reader->arena))
        move_to_front(reader, reader->layout_count++);
}

static void note_miss(json_reader *reader, bool was_valid) {
    reader->learning_credit++;
    if (reader->resting_lines) {
        reader->resting_lines--;
        return;
    }
    reader->recent_misses += MISS_WEIGHT;
    if (reader->recent_misses >= MAX_RECENT_MISSES) {
        reader->recent_misses = 0;
        reader->resting_lines = REST_LINES;
    } else if (was_valid) {
        learn_from_line(reader);
    }
}

/* False if the line is bad and must stop the job. */
static bool parse_line(json_reader *reader, field_span line, bool has_line_feed, silt_error *err) {
    bool is_valid = json_read_line(reader, line, err);
    if (!is_valid && !reader->decoder->ignores_errors)
        return false;
    if (!is_valid)
        json_count_skipped(reader, line.start, err);
    if (has_line_feed && reader->decoder->uses_layouts)
        note_miss(reader, is_valid);
    return true;
}

static bool parse_unended_line(json_reader *reader, silt_error *err) {
    const format_input *input = &reader->input;
    uint32_t *start = &reader->line_starts[reader->next_line];
    if (!input->ends_input || *start >= input->limit)
        return true;
    reader->run_is_utf8 &= convert_is_utf8(input->bytes + *start, input->length - *start);
    TRY(parse_line(reader, (field_span){*start, (uint32_t)input->length}, false, err));
    *start = (uint32_t)input->length;
    return true;
}

/* On failure the bad line is still the next to be read. */
static bool fill_run(json_reader *reader, size_t max_rows, silt_error *err) {
    while (reader->row_count < max_rows) {
        if (reader->next_line == reader->line_count && !find_lines(reader))
            return parse_unended_line(reader, err);
        if (!reader->resting_lines && !match_layouts(reader, max_rows))
            continue;
        const uint32_t *starts = reader->line_starts + reader->next_line;
        TRY(parse_line(reader, (field_span){starts[0], starts[1] - 1}, true, err));
        reader->next_line++;
    }
    return true;
}

static bool next_run(silt_reader *base, size_t max_rows, size_t *count, uint8_t **kinds, silt_error *err) {
    json_reader *reader = (json_reader *)base;
    bool is_valid;
    size_t found;
    do {
        reader->row_count = 0;
        reader->run_is_utf8 = reader->lines_are_utf8;
        /* Enough at once for most runs, without much for a small input. */
        json_reserve_rows(reader, MIN(MIN(max_rows, (size_t)BATCH_DEFAULT_ROWS), reader->input.limit / 64) + 2);
        is_valid = fill_run(reader, max_rows, err);
        found = reader->row_count;
        if (reader->decoder->ignores_errors)
            json_drop_null_rows(reader);
    } while (found && !reader->row_count);

    reader->base.consumed = reader->line_starts[reader->next_line];
    /* The rows before a bad line are handed on first, and the next call meets that line again. */
    if (!is_valid && !reader->row_count) {
        reader->base.fault_offset = reader->line.start;
        return false;
    }
    *count = reader->row_count;
    *kinds = reader->decoder->has_changes ? arena_copy(reader->arena, reader->kinds, reader->row_count) : NULL;
    return true;
}

static void blame_row(silt_reader *base, size_t row) {
    json_reader *reader = (json_reader *)base;
    reader->base.fault_offset = json_row(reader, row)[JSON_LINE_SLOT].start;
}

static void release_reader(void *resource) {
    json_reader *reader = resource;
    buffer_free(&reader->scratch);
    pcre2_match_data_free(reader->match_data);
}

format_reader *json_reader_open(const silt_decoder *decoder, const format_input *input, silt_arena *arena) {
    json_reader *reader = ARENA_NEW(arena, json_reader);
    reader->base.reader = (silt_reader){.next = next_run, .column = json_read_column, .blame = blame_row};
    reader->base.fault_offset = NO_OFFSET;
    reader->base.first_skipped_offset = NO_OFFSET;
    reader->decoder = (const json_decoder *)decoder;
    reader->input = *input;
    reader->input.limit = MIN(input->limit, input->length);
    reader->arena = arena;
    reader->lines_are_utf8 = true;
    reader->learning_credit = (size_t)JSON_KEPT_LAYOUTS * LEARNING_COST_LINES;
    for (size_t i = 0; i < JSON_KEPT_LAYOUTS; i++)
        reader->layouts[i] = &reader->layout_store[i];
    arena_defer(arena, release_reader, reader);
    return &reader->base;
}
