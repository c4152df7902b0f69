/* operator/time_slabs.h: one side of a join that time bounds: rows that are found by key and time, and leave by time.
 *
 * Time is cut into cells that are wider than any interval that is searched for, so a search looks in two at most. A
 * slab holds the rows of a cell, or of a second's worth of narrow ones, in the order of their arrival. It is freed
 * whole, so no row is ever removed from an index. Its index, on key and cell, catches up only when the slab is
 * searched. */
#pragma once

#include "state/list.h"
#include "state/row.h"

/* The start of an item. Its row follows, whose owner's bytes hold the hash, and then whatever its owner adds. */
typedef struct {
    uint64_t is_hidden : 1; /* No search finds it, if it was so from the start. */
    uint64_t is_matched : 1;
    uint64_t rest : 62; /* What its slot of the index held before it. */
    int64_t time;
} slab_item;

typedef struct {
    state_heap *heap;
    state_ref directory; /* A state_list of the slabs, by time. */
    list_shape shape;
    row_layout row;
    size_t item_size;
    int cell_bits, slab_bits;
} time_slabs;

/* No search will be for times more than `span_us` apart. */
time_slabs slabs_open(state_heap *heap, row_layout row, size_t extra_size, int64_t span_us);

static inline const char *slab_item_row(const slab_item *item) {
    return (const char *)(item + 1);
}

/* Copies in adjacent items, with their long text, and gives their refs. `hashes` are those of their keys. */
void slabs_add(const time_slabs *slabs, char *items, const uint64_t *hashes, size_t count, state_ref *refs);

/* The searches for a batch of probes. It holds no pointer into the heap, and is good until the slabs change. */
typedef struct {
    size_t count;
    const int64_t *times;
    int64_t lower_us, upper_us; /* A probe looks for times from its own plus the one, to its own plus the other. */
    struct slab_chain *chains;
    size_t chain_count, chain; /* Those before `chain` have had their turn. */
    size_t turn_limit, turn_found;
    const bool *is_satisfied;
} slab_search;

/* `is_skipped` marks the probes that look for nothing, and may be NULL. */
slab_search slabs_search(const time_slabs *slabs, const uint64_t *hashes, const int64_t *times, const bool *is_skipped,
                         size_t count, int64_t lower_us, int64_t upper_us, silt_arena *scratch);

/* For a caller that needs just one partner for each probe, and marks those that have it. Probes then take turns, so
 * they are no longer found in order. */
static inline void slab_search_take_turns(slab_search *search, const bool *is_satisfied) {
    search->is_satisfied = is_satisfied;
    search->turn_limit = 1;
}

static inline bool slab_search_is_done(const slab_search *search) {
    return search->chain == search->chain_count;
}

/* How many leading probes have nothing more to find. */
size_t slab_search_finished(const slab_search *search);

/* Lists up to `capacity` more items, each with its probe. Their times are right, and their keys very likely. */
size_t slabs_find(const time_slabs *slabs, slab_search *search, size_t capacity, uint32_t *probes, state_ref *refs);

/* Keeps the slab that holds a row of that time until `now_us` is beyond `until_us`. */
void slabs_keep(const time_slabs *slabs, int64_t time_us, int64_t until_us);
/* Frees the other slabs that lie wholly before that time. No output may be waiting that borrows their text. */
void slabs_drop_before(const time_slabs *slabs, int64_t time_us, int64_t now_us);
