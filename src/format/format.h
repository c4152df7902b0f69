/* format/format.h: bytes to rows and back. A format knows records; its connector knows files, streams and line numbers.
 */
#pragma once

#include "io/connector.h"

enum {
    FORMAT_PADDING = 64,                /* Readable bytes that follow the input of a decoder. */
    FORMAT_MAX_RECORD_BYTES = 64 << 20, /* A longer record is refused. */
};

#define NO_OFFSET SIZE_MAX

typedef struct {
    const char *bytes; /* Starts with a record. Valid as long as the arena, and never written. */
    size_t length;
    size_t limit;    /* Records that start before this offset are decoded. */
    bool ends_input; /* Nothing follows `length`, so the last record needs no line end. */
} format_input;

typedef struct {
    silt_reader reader;  /* Its errors name the column and the value. The connector adds the file and the line. */
    size_t consumed;     /* Once `next` has given 0: where the first record that was not decoded starts. It is short of
                            `limit` if that record goes on past `length`. */
    size_t fault_offset; /* The start of the record that the last error or `blame` was about, or NO_OFFSET. */
    uint64_t skipped;    /* Records and values passed over under ignore-parse-errors, */
    size_t first_skipped_offset;
    silt_error first_skipped; /* and why the first was. */
} format_reader;

/* A format made ready for one table, and perhaps for one file's header. Immutable, and shared by threads. */
typedef struct silt_decoder silt_decoder;

typedef struct {
    const silt_decoder *decoder; /* For this file. */
    size_t data_offset;          /* Where its first record starts. */
    size_t title_lines;          /* Lines above a header that were not blank. */
} format_head;

struct silt_decoder {
    const char *charset; /* What the connector converts from. NULL for UTF-8. */
    bool is_binary;      /* The first bytes of a file are data, whatever they look like. */
    /* Optional. Looks at the start of a file, after any byte-order mark, for a header within `max_lines` lines.
     * `input` holds that many lines, or the whole file. */
    bool (*read_head)(const silt_decoder *decoder, const format_input *input, size_t max_lines, silt_arena *arena,
                      format_head *out, silt_error *err);
    /* The likeliest start of the first record after bytes[0], which lies anywhere in a file. NO_OFFSET if none. */
    size_t (*guess_start)(const silt_decoder *decoder, const char *bytes, size_t length);
    /* The length of the whole records at `bytes`, which starts with a record. */
    size_t (*whole_records)(const silt_decoder *decoder, const char *bytes, size_t length);
    /* Optional, where a record may hold line feeds. The length of the first, sound or not, with its line end. */
    size_t (*first_record)(const silt_decoder *decoder, const format_input *input);
    format_reader *(*open)(const silt_decoder *decoder, const format_input *input, silt_arena *arena);
};

typedef struct {
    const char *name;
    const char *summary;
    const silt_option *options;  /* Named without the "name." prefix. */
    size_t config_size;          /* Of the zeroed struct that they fill. */
    unsigned changes;            /* CHANGES_* that its records can hold. */
    const io_metadata *metadata; /* What its records say besides their rows, as in io_traits. May be NULL. */
    /* `wanted` has an entry for each of the table's columns. Metadata columns are not fields of the rows. */
    bool (*new_decoder)(const void *config, const io_table *table, const bool *wanted, silt_arena *arena,
                        const silt_decoder **out, silt_error *err);
    /* For batches that have the table's columns, of which metadata columns are not written. */
    bool (*new_encoder)(const void *config, const io_table *table, silt_reporter *reporter, silt_arena *arena,
                        const silt_encoder **out, silt_error *err);
} silt_format;

/* Ends with NULL. */
extern const silt_format *const silt_formats[];

/* guess_start and whole_records, for a format whose records end at line feeds and hold none. */
size_t format_after_first_line(const silt_decoder *decoder, const char *bytes, size_t length);
size_t format_whole_lines(const silt_decoder *decoder, const char *bytes, size_t length);

/* `first_record`, for any decoder. */
size_t format_first_record(const silt_decoder *decoder, const char *bytes, size_t length);

/* The position of a key in a list of metadata, which may be NULL. -1 if it is not there. */
int format_find_metadata(const io_metadata *metadata, const char *key);

MUST_USE bool format_find(const char *name, silt_span at, const silt_format **out, silt_error *err);
