#include "connector/filesystem/ranges.h"

enum {
    FIRST_HEAD_BYTES = 4 << 10,
    OVERHANG_BYTES = 2 << 10, /* Read past a range, for the record that crosses its end. */
    CULPRIT_BYTES = 1 << 20,  /* The most that is told of a bad record. */
    GROWTH = 4,               /* Of each further attempt to read a whole head or record. */
    GUESSED_RANGES_AHEAD = 2, /* The longest record that a guess may read on for. */
};

typedef struct {
    record_reader records;
    range_piece *piece;
    size_t window_end;
} range_reader;

/* Reads up to `length` bytes, for the records that start before `limit`. Offsets are the file's. */
static bool read_window(const range_split *split, size_t offset, size_t length, size_t limit, silt_arena *arena,
                        format_input *out, silt_error *err) {
    const input_file *file = split->file;
    length = MIN(length, file->size - offset);
    char *bytes = input_file_aligned(file, offset, arena_alloc(arena, COPY_ALIGNMENT + length + FORMAT_PADDING));
    if (!input_file_read(file, offset, length, bytes, err))
        return record_error_place(err, split->origin, 0);
    memset(bytes + length, 0, FORMAT_PADDING);
    *out = (format_input){bytes, length, MIN(limit - offset, length), .ends_input = offset + length == file->size};
    return true;
}

static bool read_head(range_split *split, silt_arena *arena, silt_error *err) {
    input_file_keep(split->file);
    arena_mark mark = arena_here(arena);
    format_input input;
    for (size_t length = FIRST_HEAD_BYTES;; length *= GROWTH) {
        arena_rewind(arena, mark);
        TRY(read_window(split, 0, length, split->file->size, arena, &input, err));
        if (input.ends_input || record_head_is_whole(split->origin, input.bytes, input.length))
            break;
    }
    format_head head;
    TRY(record_format_read_head(split->format, split->origin, &input, &head, err));
    arena_rewind(arena, mark);
    split->decoder = head.decoder;
    split->claimed = split->next_record = MAX(head.data_offset, split->resume_offset);
    if (split->claimed == split->file->size)
        input_file_release(split->file);
    return true;
}

bool range_split_claim(range_split *split, size_t size_hint, silt_arena *arena, range_piece *piece, source_claim *out,
                       silt_error *err) {
    bool is_first = !split->decoder;
    if (is_first)
        TRY(read_head(split, arena, err));
    size_t left = split->file->size - split->claimed;
    if (left == 0) {
        *out = (source_claim){.status = CLAIM_END, .wait_fd = -1};
        return true;
    }
    size_t length = left <= size_hint + size_hint / 4 ? left : MAX(size_hint, (size_t)1);
    *piece = (range_piece){.split = split,
                           .begin = split->claimed,
                           .end = split->claimed + length,
                           .start = split->claimed,
                           .start_is_known = is_first,
                           .outcome.fault_offset = NO_OFFSET};
    split->claimed = piece->end;
    *out = (source_claim){.status = CLAIM_READY, .piece = piece, .is_last = length == left, .wait_fd = -1};
    return true;
}

/* The range's last record goes on past what has been read. */
static bool read_on(record_reader *records, silt_error *err) {
    range_reader *reader = (range_reader *)records;
    range_piece *piece = reader->piece;
    const range_split *split = piece->split;
    size_t offset = records->end_offset;
    if (offset >= piece->end || reader->window_end == split->file->size)
        return true;

    size_t most = FORMAT_MAX_RECORD_BYTES + 1;
    if (!piece->start_is_known)
        most = MIN(most, GUESSED_RANGES_AHEAD * (piece->end - piece->begin));
    format_input *input = ARENA_NEW(records->arena, format_input);
    arena_mark mark = arena_here(records->arena);
    for (size_t length = reader->window_end - offset; length < most;) {
        length = MIN(GROWTH * MAX(length, (size_t)OVERHANG_BYTES), most);
        TRY(read_window(split, offset, length, piece->end, records->arena, input, err));
        if (input->ends_input || split->decoder->whole_records(split->decoder, input->bytes, input->length)) {
            reader->window_end = offset + input->length;
            record_reader_start(records, input, offset);
            return true;
        }
        arena_rewind(records->arena, mark);
    }
    piece->is_incomplete = !piece->start_is_known;
    if (piece->is_incomplete)
        return true;
    piece->outcome.fault_offset = offset;
    return record_error_too_long(err);
}

/* Reads from the byte before the range, which says whether a record starts with its first. */
static bool read_guessing(range_piece *piece, silt_arena *arena, format_input *input, silt_error *err) {
    const range_split *split = piece->split;
    size_t offset = piece->begin - 1;
    piece->start = NO_OFFSET;
    TRY(read_window(split, offset, piece->end - offset + OVERHANG_BYTES, piece->end, arena, input, err));
    size_t skip = split->decoder->guess_start(split->decoder, input->bytes, input->length);
    if (skip >= input->limit)
        return true;
    piece->start = offset + skip;
    *input = (format_input){input->bytes + skip, input->length - skip, input->limit - skip, input->ends_input};
    return true;
}

bool range_piece_read(range_piece *piece, const silt_value *metadata, silt_arena *arena, silt_reader **out,
                      silt_error *err) {
    const range_split *split = piece->split;
    range_reader *reader = ARENA_NEW(arena, range_reader);
    reader->piece = piece;
    reader->records = (record_reader){.format = split->format,
                                      .decoder = split->decoder,
                                      .metadata = metadata,
                                      .arena = arena,
                                      .outcome = &piece->outcome,
                                      .read_on = read_on};
    if (piece->wants_skipped_line)
        piece->skipped_line = input_file_line_at(split->file, piece->outcome.first_skipped_offset);
    record_reader_init(&reader->records);
    piece->is_incomplete = false;
    piece->stop = NO_OFFSET;

    format_input *input = ARENA_NEW(arena, format_input);
    if (!piece->start_is_known)
        TRY(read_guessing(piece, arena, input, err));
    else if (piece->start < piece->end)
        TRY(read_window(split, piece->start, piece->end - piece->start + OVERHANG_BYTES, piece->end, arena, input,
                        err));
    if (piece->start < piece->end) {
        reader->window_end = piece->start + input->length;
        record_reader_start(&reader->records, input, piece->start);
    }
    *out = &reader->records.reader;
    return true;
}

void range_piece_finish(range_piece *piece, silt_reader *reader) {
    record_reader *records = (record_reader *)reader;
    bool is_read_through = !records->window && records->end_offset >= piece->end;
    if (is_read_through)
        piece->stop = records->end_offset;
    record_reader_finish(records);
}

bool range_piece_settle(range_piece *piece) {
    range_split *split = piece->split;
    bool has_records = split->next_record < piece->end;
    bool is_right = has_records ? piece->start == split->next_record : piece->start >= piece->end;
    piece->start = split->next_record;
    piece->start_is_known = true;
    if (!is_right || piece->is_incomplete)
        return false;

    /* Finding the line of a table's first skipped row takes too long to do here, so another reading does it. */
    if (piece->outcome.skipped && !piece->wants_skipped_line && tally_count(split->format->skipped) == 0) {
        piece->wants_skipped_line = true;
        return false;
    }
    record_outcome_report(&piece->outcome, split->format, split->origin, piece->skipped_line);

    if (has_records)
        split->next_record = piece->stop; /* After a failure, NO_OFFSET: the pieces that follow are empty. */
    piece->after = split->next_record;
    split->has_fault |= piece->outcome.fault_offset != NO_OFFSET;
    if (piece->end == split->file->size && !split->has_fault)
        input_file_release(split->file);
    return true;
}

void range_piece_locate(const range_piece *piece, silt_error *err) {
    size_t offset = piece->outcome.fault_offset;
    if (offset != NO_OFFSET)
        record_error_place(err, piece->split->origin, input_file_line_at(piece->split->file, offset));
}

bool range_piece_name_culprit(const range_piece *piece, silt_arena *arena, source_culprit *out) {
    const range_split *split = piece->split;
    size_t offset = piece->outcome.fault_offset;
    format_input input = {0};
    silt_error ignored;
    if (offset == NO_OFFSET || !read_window(split, offset, CULPRIT_BYTES, split->file->size, arena, &input, &ignored))
        return false;
    record_name_culprit(split->decoder, split->origin, input_file_line_at(split->file, offset), input.bytes,
                        input.length, out);
    return true;
}
