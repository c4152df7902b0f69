#include "operator/time_slabs.h"

enum {
    LEAST_SLAB_BITS = 20,
    CHUNK_BYTES = 16384,
    MOST_SLOT_BITS = 28,
    CACHED_SLABS = 8,
    PREFETCH_DISTANCE = 40,
    FIRST_AHEAD = 12,
    SECOND_AHEAD = 24,
    THIRD_AHEAD = 36,
    PREFETCH_BYTES = 512,
    VISITS_PER_RESULT = 8,
    FILTER_BITS = 62 - HEAP_REF_BITS,
};

/* A slot holds the last item of its chain, and above that a filter in which each item has set two bits. So a search
 * seldom touches an item in vain. */
#define SLOT_REF_MASK ((UINT64_C(1) << HEAP_REF_BITS) - 1)

/* In bytes, with the header. */
typedef struct {
    state_ref next;
    uint64_t size, used;
} chunk_header;

typedef struct {
    state_ref first, last;
} chunk_list;

typedef struct {
    int64_t number, kept_until_us;
    chunk_list items, texts;
    state_ref slots;
    uint64_t count, indexed_count;
    uint64_t expected_count; /* That of the slab before it, if it follows one. */
    state_ref index_chunk;   /* The first item that is not in the index is in this chunk, or starts the next, */
    uint32_t index_offset;   /* at this offset. */
    uint32_t slot_bits;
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

static inline uint64_t filter_of(uint32_t hash) {
    uint64_t first = UINT64_C(1) << ((hash & 63) * FILTER_BITS >> 6);
    uint64_t second = UINT64_C(1) << ((hash >> 6 & 63) * FILTER_BITS >> 6);
    return (first | second) << HEAP_REF_BITS;
}

/* The chain's first item, or 0 if it surely has none of that hash. */
static inline state_ref chain_head(uint64_t slot, uint32_t hash) {
    return (filter_of(hash) & ~slot) == 0 ? slot & SLOT_REF_MASK : 0;
}

static inline state_ref slot_ref(const slab *owner, uint32_t hash) {
    return owner->slots + sizeof(uint64_t) * (hash >> (32 - owner->slot_bits));
}

static void cache_clear(slab_cache *cache) {
    for (size_t i = 0; i < CACHED_SLABS; i++)
        cache->numbers[i] = INT64_MIN;
}

static void cache_load(const time_slabs *slabs, slab_cache *cache, int64_t number, bool creates) {
    state_list *directory = HEAP_WRITE(slabs->heap, state_list, slabs->directory);
    uint64_t position = list_count_up_to(&slabs->shape, directory, number);
    slab *found = position ? list_write(&slabs->shape, directory, position - 1) : NULL;
    const uint64_t count_before = found && found->number == number - 1 ? found->count : 0;
    if (found && found->number != number)
        found = NULL;
    if (!found && creates) {
        cache_clear(cache);
        found = list_insert(&slabs->shape, directory, position);
        *found = (slab){.number = number, .kept_until_us = INT64_MIN, .expected_count = count_before};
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

/* Chunks start small, as a slab may hold just one row. */
static chunk_header *add_chunk(state_heap *heap, chunk_list *list, chunk_header *last, size_t needed) {
    size_t size = round_up(MAX(last ? MIN(last->size * 4, (size_t)CHUNK_BYTES) : 0, sizeof(chunk_header) + needed), 8);
    list->last = heap_alloc(heap, size);
    *(last ? &last->next : &list->first) = list->last;
    chunk_header *chunk = HEAP_WRITE(heap, chunk_header, list->last);
    *chunk = (chunk_header){.size = size, .used = sizeof *chunk};
    return chunk;
}

/* The last chunk, which then has room for that many bytes. */
static inline chunk_header *chunk_with_room(state_heap *heap, chunk_list *list, size_t needed) {
    chunk_header *chunk = list->last ? HEAP_WRITE(heap, chunk_header, list->last) : NULL;
    return LIKELY(chunk && chunk->size - chunk->used >= needed) ? chunk : add_chunk(heap, list, chunk, needed);
}

static void keep_texts(const time_slabs *slabs, slab *owner, char *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char *row = items + i * slabs->item_size + sizeof(slab_item);
        if (!row_has_long_text(row))
            continue;
        size_t size = row_long_text_size(&slabs->row, row);
        chunk_header *chunk = chunk_with_room(slabs->heap, &owner->texts, size);
        __builtin_prefetch((char *)chunk + chunk->used + PREFETCH_BYTES, 1);
        row_move_text(slabs->heap, &slabs->row, row, owner->texts.last + chunk->used, size);
        chunk->used += size;
    }
}

/* Copies in as many of the items as fit in one chunk, and returns how many. */
static size_t add_run(const time_slabs *slabs, slab *owner, const char *items, size_t count, state_ref *refs) {
    const size_t size = slabs->item_size;
    chunk_header *chunk = chunk_with_room(slabs->heap, &owner->items, size);
    if (count * size > chunk->size - chunk->used)
        count = (chunk->size - chunk->used) / size;
    const state_ref first = owner->items.last + chunk->used;
    memcpy(heap_write(slabs->heap, first, count * size), items, count * size);
    for (size_t i = 0; i < count; i++)
        refs[i] = first + i * size;
    chunk->used += count * size;
    owner->count += count;
    return count;
}

void slabs_add(const time_slabs *slabs, char *items, const uint64_t *hashes, size_t count, state_ref *refs) {
    const size_t size = slabs->item_size;
    const int slab_bits = slabs->slab_bits;
    const int cell_bits = slabs->cell_bits;
    slab_cache cache;
    cache_clear(&cache);
    for (size_t first = 0, end = 0; first < count;) {
        const int64_t number = ((const slab_item *)(items + first * size))->time >> slab_bits;
        bool has_long_text = false;
        for (; end < count; end++) {
            slab_item *item = (slab_item *)(items + end * size);
            if (item->time >> slab_bits != number)
                break;
            *(uint32_t *)(item + 1) = hash_in_cell(hashes[end], item->time >> cell_bits);
            has_long_text |= row_has_long_text(slab_item_row(item));
        }
        slab *owner = slab_at(slabs, &cache, number, true);
        if (has_long_text)
            keep_texts(slabs, owner, items + first * size, end - first);
        while (first < end)
            first += add_run(slabs, owner, items + first * size, end - first, refs + first);
    }
}

static void free_index(const time_slabs *slabs, slab *owner) {
    if (owner->slots)
        heap_free(slabs->heap, owner->slots, sizeof(uint64_t) << owner->slot_bits);
    owner->slots = 0;
}

/* Starts again with an empty index. One that has been outgrown is likely to go on growing, so it gets more room. */
static void reset_index(const time_slabs *slabs, slab *owner) {
    int bits = 64 - __builtin_clzll(MAX(owner->count, owner->expected_count) * 2 / 3 + 1) + (owner->slots ? 1 : 0);
    free_index(slabs, owner);
    owner->slot_bits = (uint32_t)MIN(bits, MOST_SLOT_BITS);
    owner->slots = heap_alloc_zeroed(slabs->heap, sizeof(uint64_t) << owner->slot_bits);
    owner->index_chunk = owner->items.first;
    owner->index_offset = sizeof(chunk_header);
}

static void index_items(const time_slabs *slabs, const slab *shared, state_ref ref, size_t total_size) {
    const slab owner = *shared;
    const size_t size = slabs->item_size;
    state_heap *heap = slabs->heap;
    char *items = heap_write(heap, ref, total_size);
    for (size_t offset = 0, ahead = 0; offset < total_size; offset += size) {
        for (; ahead < total_size && ahead < offset + PREFETCH_DISTANCE * size; ahead += size)
            heap_prefetch(heap, slot_ref(&owner, item_hash((const slab_item *)(items + ahead))));
        slab_item *item = (slab_item *)(items + offset);
        if (UNLIKELY(item->is_hidden))
            continue;
        uint32_t hash = item_hash(item);
        uint64_t *slot = HEAP_WRITE(heap, uint64_t, slot_ref(&owner, hash));
        item->rest = *slot;
        *slot = (*slot & ~SLOT_REF_MASK) | filter_of(hash) | (ref + offset);
    }
}

static void update_index(const time_slabs *slabs, slab *owner) {
    if (!owner->slots || (owner->count > UINT64_C(2) << owner->slot_bits && owner->slot_bits < MOST_SLOT_BITS))
        reset_index(slabs, owner);
    size_t pins = heap_pins(slabs->heap);
    for (;; owner->index_offset = sizeof(chunk_header)) {
        const chunk_header chunk = *HEAP_READ(slabs->heap, chunk_header, owner->index_chunk);
        if (owner->index_offset < chunk.used)
            index_items(slabs, owner, owner->index_chunk + owner->index_offset, chunk.used - owner->index_offset);
        heap_unpin(slabs->heap, pins);
        owner->index_offset = (uint32_t)chunk.used;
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
        chain.next = chain_head(*HEAP_READ(heap, uint64_t, chain.next), chain.hash);
        chains[kept] = chain;
        kept += chain.next != 0;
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

static inline void prefetch_item(const time_slabs *slabs, state_ref ref) {
    const char *item = heap_address(slabs->heap, ref);
    __builtin_prefetch(item);
    __builtin_prefetch(item + slabs->item_size - 1);
}

/* Passes over the chain's first item if that has another hash, and starts loading the item after it. */
static inline void step_ahead(const time_slabs *slabs, slab_chain *chain) {
    if (!chain->next)
        return;
    const slab_item *item = heap_read(slabs->heap, chain->next, sizeof *item + sizeof(uint32_t));
    state_ref next = chain_head(item->rest, chain->hash);
    prefetch_item(slabs, next);
    chain->next = item_hash(item) == chain->hash ? chain->next : next;
}

/* Chains are made ready in stages, so that the loads of many are under way at once. */
static inline void prepare_later_chains(const time_slabs *slabs, const slab_search *search) {
    slab_chain *now = &search->chains[search->chain];
    size_t left = search->chain_count - search->chain;
    if (left > THIRD_AHEAD)
        prefetch_item(slabs, now[THIRD_AHEAD].next);
    if (left > SECOND_AHEAD)
        step_ahead(slabs, &now[SECOND_AHEAD]);
    if (left > FIRST_AHEAD)
        step_ahead(slabs, &now[FIRST_AHEAD]);
}

size_t slabs_find(const time_slabs *slabs, slab_search *search, size_t capacity, uint32_t *probes, state_ref *refs) {
    slab_search local = *search;
    state_heap *heap = slabs->heap;
    size_t found = 0;
    size_t visits_left = capacity * VISITS_PER_RESULT;
    for (; local.chain < local.chain_count; local.chain++, local.turn_found = 0) {
        prepare_later_chains(slabs, &local);
        slab_chain *chain = &local.chains[local.chain];
        if (local.is_satisfied && local.is_satisfied[chain->probe])
            continue;
        const int64_t time = local.times[chain->probe];
        while (chain->next && local.turn_found < local.turn_limit) {
            if (UNLIKELY(found == capacity || visits_left-- == 0)) {
                *search = local;
                return found;
            }
            const slab_item *item = heap_read(heap, chain->next, sizeof *item + sizeof(uint32_t));
            bool fits = (item_hash(item) == chain->hash) & (item->time >= time + local.lower_us) &
                        (item->time <= time + local.upper_us);
            probes[found] = chain->probe;
            refs[found] = chain->next;
            found += fits;
            local.turn_found += fits;
            chain->next = chain_head(item->rest, chain->hash);
        }
    }
    if (local.is_satisfied)
        start_next_round(&local);
    *search = local;
    return found;
}

static void free_chunks(state_heap *heap, chunk_list list) {
    size_t pins = heap_pins(heap);
    for (state_ref ref = list.first; ref; heap_unpin(heap, pins)) {
        const chunk_header chunk = *HEAP_READ(heap, chunk_header, ref);
        heap_free(heap, ref, chunk.size);
        ref = chunk.next;
    }
}

void slabs_keep(const time_slabs *slabs, int64_t time_us, int64_t until_us) {
    slab_cache cache;
    cache_clear(&cache);
    slab *owner = slab_at(slabs, &cache, time_us >> slabs->slab_bits, true);
    owner->kept_until_us = MAX(owner->kept_until_us, until_us);
}

void slabs_drop_before(const time_slabs *slabs, int64_t time_us, int64_t now_us) {
    const state_list *directory = HEAP_READ(slabs->heap, state_list, slabs->directory);
    uint64_t position = list_count_up_to(&slabs->shape, directory, (time_us >> slabs->slab_bits) - 1);
    for (size_t pins = heap_pins(slabs->heap); position-- > 0; heap_unpin(slabs->heap, pins)) {
        slab old = *(const slab *)list_read(&slabs->shape, directory, position);
        if (old.kept_until_us >= now_us)
            continue;
        free_chunks(slabs->heap, old.items);
        free_chunks(slabs->heap, old.texts);
        free_index(slabs, &old);
        list_erase(&slabs->shape, HEAP_WRITE(slabs->heap, state_list, slabs->directory), position, 1);
    }
}
