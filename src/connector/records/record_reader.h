/* connector/records/record_reader.h: a format's reader as the runtime gets it: with metadata columns, with offsets
 * that count from the start of the input, and able to go on into further bytes. */
#pragma once

#include "connector/records/record_format.h"

/* What decoding a piece came to. It outlives the reader. */
typedef struct {
    size_t fault_offset; /* The start of the record to blame, or NO_OFFSET. */
    uint64_t skipped;
    size_t first_skipped_offset;
    char first_skipped[sizeof((silt_error){0}).message];
} record_outcome;

typedef struct record_reader record_reader;

struct record_reader {
    silt_reader reader;
    const record_format *format;
    const silt_decoder *decoder;
    const silt_value *metadata; /* In the order of the connector's list. */
    silt_arena *arena;
    record_outcome *outcome;
    /* Optional. Called when `window` is used up. It may start another, or else the piece ends. */
    bool (*read_on)(record_reader *reader, silt_error *err);

    format_reader *window; /* The bytes being decoded. NULL when there are none. */
    const format_input *input;
    size_t window_offset;
    size_t end_offset; /* Where the first record that no finished window has decoded starts. */
};

/* Readies a reader whose first group of members is set. It has no rows until a window is started. */
void record_reader_init(record_reader *reader);
/* Decodes `input`, which starts at `offset`, next. */
void record_reader_start(record_reader *reader, const format_input *input, size_t offset);
/* Completes the outcome. */
void record_reader_finish(record_reader *reader);

/* Counts what a settled piece skipped. `line` is that of the first, and matters only while none has been counted. */
void record_outcome_report(const record_outcome *outcome, const record_format *format, const record_origin *origin,
                           uint64_t line);
/* Fills in the record that `bytes` starts with, which it borrows. */
void record_name_culprit(const silt_decoder *decoder, const record_origin *origin, uint64_t line, const char *bytes,
                         size_t length, source_culprit *out);
/* Puts the place before the message. A line of 0 is unknown. Always false. */
bool record_error_place(silt_error *err, const record_origin *origin, uint64_t line);
/* The error for a record that passes FORMAT_MAX_RECORD_BYTES. Always false. */
bool record_error_too_long(silt_error *err);
