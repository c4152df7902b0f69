/* format/csv/reader.h: a run of rows, as reader.c finds it and column.c decodes it. */
#pragma once

#include "format/csv/decoder.h"

typedef enum { UTF8_UNCHECKED, UTF8_VALID, UTF8_INVALID } utf8_verdict;

typedef struct {
    size_t start; /* The run is the bytes from here to the reader's `consumed`. */
    size_t row_count;
    size_t edge_count;
    unsigned features; /* CSV_HAS_* */
    utf8_verdict utf8;
} csv_run;

typedef struct {
    format_reader base;
    const csv_decoder *decoder;
    format_input input;
    silt_arena *arena;
    bool has_crlf; /* As far as is known. Only speed depends on it. */
    csv_run run;

    /* Kept from run to run. */
    size_t row_capacity, edge_capacity;
    uint32_t *edges;
    uint32_t *first_edges;  /* Of each row, in `edges`. */
    uint32_t *field_counts; /* Of each row, if the run has short ones. */
    uint32_t *picked, *unusual, *spans;
} csv_reader;

static inline size_t csv_row_offset(const csv_reader *reader, size_t row) {
    return (uint32_t)(reader->edges[reader->first_edges[row]] + 1);
}

/* Counts a record or a value that is passed over. True if it is the earliest so far, and needs its reason written. */
bool csv_count_skipped(csv_reader *reader, size_t offset);

bool csv_read_column(silt_reader *base, int column, const uint32_t *rows, size_t count, silt_column *out,
                     silt_error *err);
