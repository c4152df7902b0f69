/* store/segment/block_writer.h: gathers the versions of one block, and encodes them. */
#pragma once

#include "store/segment/internal.h"

#include <zstd.h>

typedef struct {
    silt_buffer values, nulls; /* `nulls` may end early. */
    size_t count;
} value_run;

typedef struct {
    value_run heads, tails;
    silt_buffer tail_positions; /* uint32_t, for each of `tails`. */
} column_runs;

/* Commits in the order that they were met, which gives their codes until the block is encoded. */
typedef struct {
    VECTOR(store_stamp) list;
    uint16_t *slots; /* A hash table of codes plus one. */
    size_t slot_count;
} stamp_table;

typedef struct {
    const store_layout *layout;
    column_runs *columns;
    stamp_table stamps;
    silt_buffer starts, ends, ops; /* By position: two uint16_t codes, and a byte. */
    silt_buffer head_positions;    /* uint32_t */
    size_t version_count, head_count, head_bytes, tail_bytes;
    silt_arena texts, scratch;
    ZSTD_CCtx *compressor;
} block_writer;

void block_writer_free(block_writer *block);

/* Some versions of a batch, and the rows that follow each of them. */
typedef struct {
    const version_batch *versions;
    size_t first, count;
    const silt_column *next_columns;
    size_t next_first;
    const uint8_t *is_tail;
} version_run;

void block_writer_add(block_writer *block, const version_run *run);
/* Puts the pages into `batch` and appends the block's entry to `list`. Returns their size, and leaves `block` empty. */
size_t block_writer_encode(block_writer *block, uint64_t id, uint32_t number, kv_batch *batch, silt_buffer *list);
void block_writer_clear(block_writer *block);

static inline store_stamp version_start_at(const version_batch *versions, size_t row) {
    return versions->starts ? versions->starts[row] : versions->start;
}
