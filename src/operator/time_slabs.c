#include "operator/time_slabs.h"

enum {
    LEAST_SLAB_BITS = 20,
    FIRST_CHUNK_ITEMS = 2,
    CHUNK_BYTES = 16384,
    MOST_SLOT_BITS = 28,
    CACHED_SLABS = 8,
    PREFETCH_DISTANCE = 16,
    VISITS_PER_RESULT = 8,
    FILTER_SHIFT = 48,
};

/* A slot holds the last item of its chain, and above that one of 16 bits for each item, which ends most vain searches
 * before they touch one. */
#define SLOT_REF_MASK ((UINT64_C(1) << FILTER_SHIFT) - 1)

typedef struct {
    state_ref next;
    uint32_t capacity, count;
} chunk_header;

typedef struct {
    int64_t number;
    state_ref first, last, slots;
    uint64_t count, indexed_count;
    state_ref index_chunk;   /* The first item that is not in the index is in this chunk, or starts the next, */
    uint32_t index_position; /* at this position. */
    uint16_t slot_bits;
    bool has_long_text;
} slab;

typedef struct slab_chain {
    state_ref next;
    uint32_t probe, hash;
} slab_chain;

/* The slabs that a batch has used, or found missing. */
typedef struct {
    int64_t numbers[CACHED_SLABS];
    slab *slabs[CACHED_SLABS];
} slab_cache;

time_slabs slabs_open(state_heap *heap, row_layout row, size_t extra_size, int64_t span_us) {
    int cell_bits = span_us > 0 ? 64 - __builtin_clzll((uint64_t)span_us) : 0;
    return (time_slabs){.heap = heap,
                        .directory = heap_alloc_zeroed(heap, sizeof(state_list)),
                        .shape = list_shape_of(heap, sizeof(slab)),
                        .row = row,
                        .item_size = sizeof(slab_item) + row.size + extra_size,
                        .cell_bits = cell_bits,
                        .slab_bits = MAX(cell_bits, LEAST_SLAB_BITS)};
}

static inline uint32_t hash_in_cell(uint64_t key_hash, int64_t cell) {
    uint64_t mixed = key_hash ^ (uint64_t)cell * UINT64_C(0x9E3779B97F4A7C15);
    return (uint32_t)((mixed ^ mixed >> 29) * UINT64_C(0xBF58476D1CE4E5B9) >> 32);
}

static inline uint32_t item_hash(const slab_item *item) {
    return *(const uint32_t *)slab_item_row(item);
}

static inline uint64_t filter_bit(uint32_t hash) {
    return UINT64_C(1) << (FILTER_SHIFT + hash % 16);
}

static inline state_ref slot_ref(const slab *owner, uint32_t hash) {
    return owner->slots + sizeof(uint64_t) * (hash >> (32 - owner->slot_bits));
}

/* Also where the item at that position starts. */
static inline size_t chunk_size(const time_slabs *slabs, size_t item_count) {
    return sizeof(chunk_header) + item_count * slabs->item_size;
}

static void cache_clear(slab_cache *cache) {
    for (size_t i = 0; i < CACHED_SLABS; i++)
        cache->numbers[i] = INT64_MIN;
}

static void cache_load(const time_slabs *slabs, slab_cache *cache, int64_t number, bool creates) {
    state_list *directory = HEAP_WRITE(slabs->heap, state_list, slabs->directory);
    uint64_t position = list_count_up_to(&slabs->shape, directory, number);
    slab *found = position ? list_write(&slabs->shape, directory, position - 1) : NULL;
    if (found && found->number != number)
        found = NULL;
    if (!found && creates) {
        cache_clear(cache);
        found = list_insert(&slabs->shape, directory, position);
        *found = (slab){.number = number};
    }
    cache->numbers[(uint64_t)number % CACHED_SLABS] = number;
    cache->slabs[(uint64_t)number % CACHED_SLABS] = found;
}

static inline slab *slab_at(const time_slabs *slabs, slab_cache *cache, int64_t number, bool creates) {
    size_t line = (uint64_t)number % CACHED_SLABS;
    if (UNLIKELY(cache->numbers[line] != number))
        cache_load(slabs, cache, number, creates);
    return cache->slabs[line];
}

static chunk_header *add_chunk(const time_slabs *slabs, slab *owner, chunk_header *last) {
    size_t most = MAX((CHUNK_BYTES - sizeof(chunk_header)) / slabs->item_size, (size_t)FIRST_CHUNK_ITEMS);
    size_t capacity = last ? MIN((size_t)last->capacity * 4, most) : FIRST_CHUNK_ITEMS;
    owner->last = heap_alloc(slabs->heap, chunk_size(slabs, capacity));
    *(last ? &last->next : &owner->first) = owner->last;
    chunk_header *chunk = HEAP_WRITE(slabs->heap, chunk_header, owner->last);
    *chunk = (chunk_header){.capacity = (uint32_t)capacity};
    return chunk;
}

void slabs_add(const time_slabs *shared, const char *items, const uint64_t *hashes, size_t count, state_ref *refs) {
    const time_slabs slabs = *shared;
    slab_cache cache;
    cache_clear(&cache);
    for (size_t i = 0; i < count; i++, items += slabs.item_size) {
        int64_t time = ((const slab_item *)items)->time;
        slab *owner = slab_at(shared, &cache, time >> slabs.slab_bits, true);
        chunk_header *chunk = owner->last ? HEAP_WRITE(slabs.heap, chunk_header, owner->last) : NULL;
        if (UNLIKELY(!chunk || chunk->count == chunk->capacity))
            chunk = add_chunk(shared, owner, chunk);
        refs[i] = owner->last + chunk_size(&slabs, chunk->count++);
        owner->count++;

        char *item = heap_write(slabs.heap, refs[i], slabs.item_size);
        __builtin_prefetch(item + PREFETCH_DISTANCE * sizeof(slab_item), 1);
        copy_words(item, items, slabs.item_size);
        char *row = item + sizeof(slab_item);
        *(uint32_t *)row = hash_in_cell(hashes[i], time >> slabs.cell_bits);
        if (row_has_long_text(items + sizeof(slab_item))) {
            row_keep_text(slabs.heap, &shared->row, row);
            owner->has_long_text = true;
        }
    }
}

static void free_index(const time_slabs *slabs, slab *owner) {
    if (owner->slots)
        heap_free(slabs->heap, owner->slots, sizeof(uint64_t) << owner->slot_bits);
    owner->slots = 0;
}

/* Starts again with an empty index. One that has been outgrown is likely to go on growing, so it gets more room. */
static void reset_index(const time_slabs *slabs, slab *owner) {
    int bits = 64 - __builtin_clzll(owner->count) + (owner->slots ? 2 : 0);
    free_index(slabs, owner);
    owner->slot_bits = (uint16_t)MIN(bits, MOST_SLOT_BITS);
    owner->slots = heap_alloc_zeroed(slabs->heap, sizeof(uint64_t) << owner->slot_bits);
    owner->index_chunk = owner->first;
    owner->index_position = 0;
}

static void index_items(const time_slabs *slabs, const slab *shared, state_ref ref, size_t count) {
    const slab owner = *shared;
    const size_t size = slabs->item_size;
    state_heap *heap = slabs->heap;
    char *items = heap_write(heap, ref, count * size);
    for (size_t i = 0; i < count; i++)
        heap_prefetch(heap, slot_ref(&owner, item_hash((const slab_item *)(items + i * size))));
    for (size_t i = 0; i < count; i++) {
        slab_item *item = (slab_item *)(items + i * size);
        if (UNLIKELY(item->is_hidden))
            continue;
        uint32_t hash = item_hash(item);
        uint64_t *slot = HEAP_WRITE(heap, uint64_t, slot_ref(&owner, hash));
        item->next = *slot & SLOT_REF_MASK;
        *slot = (*slot & ~SLOT_REF_MASK) | filter_bit(hash) | (ref + i * size);
    }
}

static void update_index(const time_slabs *slabs, slab *owner) {
    if (!owner->slots || (owner->count > UINT64_C(2) << owner->slot_bits && owner->slot_bits < MOST_SLOT_BITS))
        reset_index(slabs, owner);
    size_t pins = heap_pins(slabs->heap);
    for (;; owner->index_position = 0) {
        const chunk_header chunk = *HEAP_READ(slabs->heap, chunk_header, owner->index_chunk);
        if (owner->index_position < chunk.count)
            index_items(slabs, owner, owner->index_chunk + chunk_size(slabs, owner->index_position),
                        chunk.count - owner->index_position);
        heap_unpin(slabs->heap, pins);
        owner->index_position = chunk.count;
        if (!chunk.next)
            break;
        owner->index_chunk = chunk.next;
    }
    owner->indexed_count = owner->count;
}

/* Replaces each chain's slot with the item that it holds, and keeps the chains that may have a match. */
static size_t read_slots(const time_slabs *slabs, slab_chain *chains, size_t count) {
    state_heap *heap = slabs->heap;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            heap_prefetch(heap, chains[i + PREFETCH_DISTANCE].next);
        slab_chain chain = chains[i];
        uint64_t slot = *HEAP_READ(heap, uint64_t, chain.next);
        chain.next = slot & SLOT_REF_MASK;
        chains[kept] = chain;
        kept += (slot & filter_bit(chain.hash)) != 0;
    }
    return kept;
}

slab_search slabs_search(const time_slabs *slabs, const uint64_t *hashes, const int64_t *times, const bool *is_skipped,
                         size_t count, int64_t lower_us, int64_t upper_us, silt_arena *scratch) {
    slab_search search = {count, times, lower_us, upper_us, .turn_limit = SIZE_MAX};
    slab_chain *chains = ARENA_ARRAY(scratch, slab_chain, 2 * count);
    const int cell_bits = slabs->cell_bits;
    const int cells_in_slab_bits = slabs->slab_bits - cell_bits;
    size_t chain_count = 0;
    slab_cache cache;
    cache_clear(&cache);
    for (uint32_t i = 0; i < count; i++) {
        if (is_skipped && is_skipped[i])
            continue;
        int64_t last_cell = (times[i] + upper_us) >> cell_bits;
        for (int64_t cell = (times[i] + lower_us) >> cell_bits; cell <= last_cell; cell++) {
            slab *owner = slab_at(slabs, &cache, cell >> cells_in_slab_bits, false);
            if (!owner)
                continue;
            if (UNLIKELY(owner->indexed_count < owner->count))
                update_index(slabs, owner);
            uint32_t hash = hash_in_cell(hashes[i], cell);
            chains[chain_count++] = (slab_chain){slot_ref(owner, hash), i, hash};
        }
    }
    search.chains = chains;
    search.chain_count = read_slots(slabs, chains, chain_count);
    return search;
}

size_t slab_search_finished(const slab_search *search) {
    if (slab_search_is_done(search))
        return search->count;
    return search->is_satisfied ? 0 : search->chains[search->chain].probe;
}

/* Keeps the chains that have more to give, for a longer turn each. */
static void start_next_round(slab_search *search) {
    size_t kept = 0;
    for (size_t i = 0; i < search->chain_count; i++) {
        search->chains[kept] = search->chains[i];
        kept += search->chains[i].next && !search->is_satisfied[search->chains[i].probe];
    }
    search->chain_count = kept;
    search->chain = 0;
    search->turn_limit *= 2;
}

size_t slabs_find(const time_slabs *slabs, slab_search *shared, size_t capacity, uint32_t *probes, state_ref *refs) {
    slab_search search = *shared;
    state_heap *heap = slabs->heap;
    size_t found = 0;
    size_t visits_left = capacity * VISITS_PER_RESULT;
    for (; search.chain < search.chain_count; search.chain++, search.turn_found = 0) {
        if (search.chain + PREFETCH_DISTANCE < search.chain_count) {
            const char *ahead = heap_address(heap, search.chains[search.chain + PREFETCH_DISTANCE].next);
            __builtin_prefetch(ahead);
            __builtin_prefetch(ahead + slabs->item_size - 1);
        }
        slab_chain *chain = &search.chains[search.chain];
        if (search.is_satisfied && search.is_satisfied[chain->probe])
            continue;
        const int64_t time = search.times[chain->probe];
        while (chain->next && search.turn_found < search.turn_limit) {
            if (UNLIKELY(found == capacity || visits_left-- == 0)) {
                *shared = search;
                return found;
            }
            const slab_item *item = heap_read(heap, chain->next, sizeof *item + sizeof(uint32_t));
            bool fits = (item_hash(item) == chain->hash) & (item->time >= time + search.lower_us) &
                        (item->time <= time + search.upper_us);
            probes[found] = chain->probe;
            refs[found] = chain->next;
            found += fits;
            search.turn_found += fits;
            chain->next = item->next;
        }
    }
    if (search.is_satisfied)
        start_next_round(&search);
    *shared = search;
    return found;
}

/* Returns how many rows it held. */
static size_t drop_first_chunk(const time_slabs *slabs, slab *owner) {
    const chunk_header chunk = *HEAP_READ(slabs->heap, chunk_header, owner->first);
    if (owner->has_long_text) {
        const char *items = heap_read(slabs->heap, owner->first + sizeof chunk, chunk.count * slabs->item_size);
        for (size_t i = 0; i < chunk.count; i++)
            row_release(slabs->heap, &slabs->row, items + i * slabs->item_size + sizeof(slab_item));
    }
    heap_free(slabs->heap, owner->first, chunk_size(slabs, chunk.capacity));
    owner->first = chunk.next;
    return chunk.count;
}

bool slabs_drop_before(const time_slabs *slabs, int64_t time_us, size_t most) {
    size_t dropped = 0;
    while (dropped < most) {
        const state_list *peek = HEAP_READ(slabs->heap, state_list, slabs->directory);
        if (!peek->count || ((const slab *)list_read(&slabs->shape, peek, 0))->number >= time_us >> slabs->slab_bits)
            return false;
        state_list *directory = HEAP_WRITE(slabs->heap, state_list, slabs->directory);
        slab *oldest = list_write(&slabs->shape, directory, 0);
        dropped += drop_first_chunk(slabs, oldest);
        if (!oldest->first) {
            free_index(slabs, oldest);
            list_erase(&slabs->shape, directory, 0, 1);
        }
    }
    return true;
}
