/* runtime/scan.h: decodes pieces of one table and runs them through its head stage. One scanner for each thread. */
#pragma once

#include "runtime/parcel.h"

enum { PIECE_ROW_BITS = 20 }; /* The low bits of a row's origin, which count within its piece. */

/* Rows are counted from the start of the piece. A record that cannot be parsed counts as one. */
typedef struct {
    uint64_t row;
    bool is_forced; /* It fails in a later stage. Otherwise it is left out only if it fails again here. */
} skipped_row;

typedef struct {
    uint64_t done_rows; /* So many were read by an earlier run. */
    VECTOR(skipped_row) skipped;
    uint64_t end_row; /* Nothing is left out from here on. */
} row_omissions;

typedef struct {
    crate *crate; /* Holds this struct, the source's piece and the stage's output. */
    void *source_piece;
    uint64_t origin;
    size_t mark_rows;               /* A power of two. */
    const row_omissions *omissions; /* May be NULL. */

    /* Watermarks know only of this piece's rows until the feeder raises them to that of the piece before. */
    size_t row_count; /* Before any filter. */
    size_t omitted_rows;
    int64_t last_row_watermark, watermark_after;
    VECTOR(int64_t) marks;   /* The watermark before every mark_rows-th row. */
    int64_t shown_watermark; /* For the progress line, also when the job has no use for watermarks. */
    uint64_t future_rows;    /* Too far ahead of the clock to move the watermark. */
    silt_error *error;       /* NULL if it went well. */
    bool blames_row;         /* The error is that of the record after those that are counted, */
    const char *bad_values;  /* which has these values, as far as they could be read. */
} scanned_piece;

typedef struct scanner scanner;

/* What the scan asks of its source. */
source_request scan_request(const dataflow_scan *scan, const job_options *options, silt_arena *arena);
/* Breaks ties between tables. Rows that wait for a table to be loaded are best not read before it. */
bool scan_is_read_before(const vertex *a, const vertex *b);

/* Lives until `arena` is freed. */
MUST_USE bool scanner_open(vertex *root, silt_source *source, const job_options *options, bool job_is_live,
                           silt_arena *arena, scanner **out, silt_error *err);

/* Another source of the same table takes the place of the one that it had. */
void scanner_set_source(scanner *self, silt_source *source);

/* Starts afresh if the piece was scanned before. Leaves `scratch` empty. */
void scanner_run(scanner *self, scanned_piece *piece, silt_arena *scratch);
/* pipeline_show, for its stage. */
void scanner_show(scanner *self);
