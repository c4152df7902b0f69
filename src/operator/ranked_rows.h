/* operator/ranked_rows.h: the rows of each partition in order: the state of the Top-N operators.
 * A row has a block of its own, so that a list moves only small items, and a ref names one row for as long as it lives.
 */
#pragma once

#include "operator/top_n.h"
#include "state/table.h"

typedef struct {
    uint64_t prefix; /* From sort_prefixes. */
    uint64_t second; /* The prefix of the second key or, without one, the row's sequence number. */
    state_ref row;
} ranked_item;

typedef struct {
    state_list items;
    uint64_t cutoff;           /* A row whose prefix has a lesser complement than this can never be within the range. */
    uint64_t peer_groups : 63; /* Counted for DENSE_RANK over inserts. */
    uint64_t is_marked : 1;    /* The operator's to use. */
} ranked_partition;

typedef VECTOR(state_ref) state_refs;

typedef struct ranked_rows {
    const top_n_spec *spec;
    const operator_context *context;
    state_heap *heap;
    row_layout layout;
    sort_order order;
    bool has_whole_prefix; /* A prefix holds all of the first key, but for the two that NULL can have. */
    list_shape shape;
    state_table partitions;
    state_ref next_sequence;

    /* For retractions: the rows that have each hash. A search among peers would take linear time. */
    state_table by_hash;
    list_shape ref_shape;
    state_refs emptied_hashes;

    state_refs dropped; /* Rows that have left their list, and are yet to be released. */
    size_t spared;      /* How many of those ranked_release has passed over. */
} ranked_rows;

/* Lives as long as the operator. */
ranked_rows *ranked_open(const top_n_spec *spec, const operator_context *context);

/* The changes of a batch, but for rows that their prefix alone rules out. */
typedef struct {
    silt_batch batch;
    state_ref *entries; /* Of their partitions. */
    uint64_t *prefixes, *second_prefixes;
    char *rows;
    state_ref *hash_entries;
} ranked_offers;

ranked_offers ranked_offer(const ranked_rows *ranked, const silt_batch *input);

/* An offer goes through these three in turn, though a retraction skips the second.
 * Finds where a new row belongs, or where the one is that is taken back. False if the change has no effect. */
bool ranked_locate(ranked_rows *ranked, const ranked_offers *offers, size_t offer, uint64_t *position);
void ranked_insert(ranked_rows *ranked, const ranked_offers *offers, size_t offer, uint64_t position);
/* Drops what the change leaves no use for: the row that it takes back, or those that it pushed out of reach. */
void ranked_drop(ranked_rows *ranked, const ranked_offers *offers, size_t offer, uint64_t position);

/* The last two, for an operator that need not look at the list in between. */
static inline void ranked_apply(ranked_rows *ranked, const ranked_offers *offers, size_t offer, uint64_t position) {
    if (!row_kind_retracts(batch_kind(&offers->batch, offer)))
        ranked_insert(ranked, offers, offer, position);
    ranked_drop(ranked, offers, offer, position);
}

/* Call it when the last of a batch's offers has been dealt with. */
void ranked_end_batch(ranked_rows *ranked);

/* Drops all of its rows. */
void ranked_clear_partition(ranked_rows *ranked, state_ref entry);

/* The sequence number that the next row will get. */
static inline uint64_t ranked_sequence(const ranked_rows *ranked) {
    return *HEAP_READ(ranked->heap, uint64_t, ranked->next_sequence);
}

/* Releases the dropped rows from that sequence number on. They stay readable until the output has been consumed. */
void ranked_release(ranked_rows *ranked, uint64_t first_sequence);

static inline ranked_partition *ranked_write(const ranked_rows *ranked, state_ref entry) {
    return HEAP_WRITE(ranked->heap, ranked_partition, entry);
}

static inline ranked_item ranked_at(const ranked_rows *ranked, const state_list *items, uint64_t position) {
    return *(const ranked_item *)list_read(&ranked->shape, items, position);
}

/* Whether item a comes before another item, b. */
bool ranked_precedes(const ranked_rows *ranked, ranked_item a, ranked_item b);
bool ranked_are_peers(const ranked_rows *ranked, ranked_item a, ranked_item b);
/* The position just past the last peer of the row at `position`. */
uint64_t ranked_peers_end(const ranked_rows *ranked, const state_list *items, uint64_t position);

/* A batch of these rows and, if the spec asks for them, their ranks. It has no kinds or labels. */
silt_batch ranked_decode(const ranked_rows *ranked, const state_ref *rows, int64_t *ranks, size_t count);
