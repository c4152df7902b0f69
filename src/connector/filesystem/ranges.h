/* connector/filesystem/ranges.h: a plain file as a split. A piece is a range of bytes, and owns the records that start
 * in it. Claiming reads nothing but the file's head: the thread that decodes a piece reads it, and guesses where its
 * first record starts. These functions follow the rules of their namesakes in io/source.h. */
#pragma once

#include "connector/filesystem/input_file.h"
#include "connector/records/record_reader.h"

typedef struct {
    record_format *format;
    const record_origin *origin;
    input_file *file;
    const silt_decoder *decoder; /* NULL until the head is read. */
    size_t resume_offset;        /* The records before this were read by an earlier run. */
    size_t claimed;              /* Where the next range begins. */
    size_t next_record;          /* Where the first record after the settled pieces starts. */
    bool has_fault;              /* The file is needed again, to find a line. */
} range_split;

typedef struct {
    range_split *split;
    size_t begin, end;
    size_t start; /* Of the first record. At or past `end` if the range has none. */
    size_t stop;  /* Of the first record after the piece's own. */
    size_t after; /* Once it is settled: `stop`, or if it has no records, that of the piece before. */
    bool start_is_known;
    bool is_incomplete; /* Reading stopped at a long record, which may be the effect of a wrong guess. */
    bool wants_skipped_line;
    uint64_t skipped_line;
    record_outcome outcome;
} range_piece;

/* Fills in `piece`, if `out` says that one is ready. */
MUST_USE bool range_split_claim(range_split *split, size_t size_hint, silt_arena *arena, range_piece *piece,
                                source_claim *out, silt_error *err);
MUST_USE bool range_piece_read(range_piece *piece, const silt_value *metadata, silt_arena *arena, silt_reader **out,
                               silt_error *err);
void range_piece_finish(range_piece *piece, silt_reader *reader);
bool range_piece_settle(range_piece *piece);
void range_piece_locate(const range_piece *piece, silt_error *err);
bool range_piece_name_culprit(const range_piece *piece, silt_arena *arena, source_culprit *out);
