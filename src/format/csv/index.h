/* format/csv/index.h: the separators of many records, found 64 bytes at a time. */
#pragma once

#include "format/csv/record.h"

enum {
    CSV_BLOCK = 64,             /* Bytes that are classified together, and so the most line ends too many. */
    CSV_CHUNK = 32 * CSV_BLOCK, /* Bytes whose edges are written together. */
    CSV_INDEX_SLACK = CSV_CHUNK + CSV_BLOCK, /* Edges that may be written beyond `max_edges`. */
};

typedef struct {
    const char *bytes;
    size_t start, end; /* `start` is that of a record. 64 bytes can be read past `end`. */
    size_t max_edges, max_line_ends;
} csv_index_request;

typedef struct {
    size_t edge_count;
    size_t line_end_count;
    unsigned features; /* CSV_HAS_* */
} csv_index_result;

/* Writes the offset of each delimiter, CR and LF that is outside quotes, so a CRLF gives two. Stops soon after either
 * maximum is reached, and before anything that takes csv_split: a stray quote, text after a closing quote, an escape
 * character, or what may start a comment. */
csv_index_result csv_index(const csv_dialect *dialect, const csv_index_request *request, bool use_avx2,
                           uint32_t *edges);
