/* store/records.h: the store's records in KV_META and KV_LOG. README.md has their format. */
#pragma once

#include "store/draft.h"
#include "store/segment/bytes.h"

enum { META_HEAD = 1, META_TABLE = 2, META_CLOCK = 3, META_ERASED = 4, META_PIN = 5 };

static inline kv_key meta_key(uint64_t kind, uint64_t id) {
    return (kv_key){{kind, id, 0}};
}

static inline kv_key log_key(int64_t txn) {
    return (kv_key){{(uint64_t)txn, 0, 0}};
}

MUST_USE bool record_damaged(const char *what, uint64_t number, silt_error *err);

/* The log starts after `txn`. */
typedef struct {
    int64_t txn, clock_us;
    store_table_id next_table_id;
} store_head;

void record_put_head(silt_buffer *out, store_head head);
store_head record_take_head(chunk_reader *in);

/* A table as of commit `txn`, with the segments in `runs`. Saves their ends, which then need a kv_flush. */
MUST_USE bool record_put_table(silt_buffer *out, const table_shape *shape, const run_list *runs, int64_t txn,
                               silt_error *err);
MUST_USE bool record_take_table(chunk_reader *in, store_table_id id, run_pool *pool, table_shape **out,
                                silt_error *err);

/* A commit's record is this, and then a part for each table. */
typedef struct {
    store_stamp stamp;
    int64_t wall_us;
    _Alignas(16) silt_text user; /* As in a column. */
    store_table_id next_table_id;
} commit_header;

void record_put_header(silt_buffer *out, const commit_header *header);
commit_header record_take_header(chunk_reader *in, int64_t txn);
MUST_USE bool record_put_part(silt_buffer *out, const table_draft *draft, store_stamp commit, silt_arena *scratch,
                              silt_error *err);
/* Passes over the next part, and gives its table and its bytes. */
chunk_reader record_next_part(chunk_reader *in, store_table_id *id);
/* Fills in a new draft, but for its marks. *tally is the table's after the commit. */
MUST_USE bool record_take_part(chunk_reader *part, int64_t txn, run_pool *pool, table_draft *draft, table_tally *tally,
                               silt_arena *scratch, silt_error *err);
