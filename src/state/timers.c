#include "state/timers.h"

#include "state/row.h"

/* An item's level is the highest byte in which its tick differs from the wheel's, and that byte is its bucket. When the
 * wheel reaches a bucket of a higher level, the items are dealt out to the levels below. */
enum { LEVELS = 8, BUCKETS = 256, FIRST_CHUNK_ITEMS = 4, CHUNK_BYTES = 8192, PREFETCH_BYTES = 256 };

typedef struct {
    state_ref next;
    uint32_t capacity, count;
    uint64_t taken;
} chunk_header;

typedef struct {
    state_ref first, last;
} bucket;

typedef struct {
    uint64_t now, count;
    uint64_t occupied[LEVELS * BUCKETS / 64];
} wheel;

/* Ticks in an unsigned form that keeps their order. */
static inline uint64_t position_of(int64_t tick) {
    return (uint64_t)tick ^ (UINT64_C(1) << 63);
}

static inline bucket *bucket_at(const state_timers *timers, size_t index) {
    return HEAP_WRITE(timers->heap, bucket, timers->root + sizeof(wheel) + index * sizeof(bucket));
}

static inline size_t chunk_size(const state_timers *timers, size_t item_count) {
    return sizeof(chunk_header) + item_count * timers->item_size;
}

static const char *read_items(const state_timers *timers, state_ref chunk, size_t first, size_t count) {
    return heap_read(timers->heap, chunk + chunk_size(timers, first), count * timers->item_size);
}

state_timers timers_open(state_heap *heap, size_t item_size, bool in_order) {
    assert(item_size >= 8 && item_size % 8 == 0);
    state_ref root = heap_alloc_zeroed(heap, sizeof(wheel) + sizeof(bucket) * LEVELS * BUCKETS);
    return (state_timers){heap, root, item_size, in_order};
}

static chunk_header *add_chunk(const state_timers *timers, bucket *into, chunk_header *last) {
    size_t most = MAX((CHUNK_BYTES - sizeof(chunk_header)) / timers->item_size, (size_t)FIRST_CHUNK_ITEMS);
    size_t capacity = last ? MIN((size_t)last->capacity * 4, most) : FIRST_CHUNK_ITEMS;
    state_ref ref = heap_alloc(timers->heap, chunk_size(timers, capacity));
    *(last ? &last->next : &into->first) = ref;
    into->last = ref;
    chunk_header *chunk = HEAP_WRITE(timers->heap, chunk_header, ref);
    *chunk = (chunk_header){.capacity = (uint32_t)capacity};
    return chunk;
}

static void place_items(const state_timers *shared, wheel *state, const char *items, size_t count) {
    const state_timers timers = *shared;
    const uint64_t now = state->now;
    for (const char *item = items; count > 0; count--, item += timers.item_size) {
        uint64_t position = position_of(*(const int64_t *)item);
        position = MAX(position, now);
        size_t level = (size_t)(63 - __builtin_clzll((position ^ now) | 1)) / 8;
        size_t index = level * BUCKETS + (position >> (8 * level)) % BUCKETS;

        bucket *into = bucket_at(&timers, index);
        chunk_header *chunk = into->last ? HEAP_WRITE(timers.heap, chunk_header, into->last) : NULL;
        if (UNLIKELY(!chunk || chunk->count == chunk->capacity)) {
            chunk = add_chunk(shared, into, chunk);
            state->occupied[index / 64] |= UINT64_C(1) << (index % 64);
        }
        state_ref slot = into->last + chunk_size(&timers, chunk->count++);
        char *target = heap_write(timers.heap, slot, timers.item_size);
        __builtin_prefetch(target + PREFETCH_BYTES, 1);
        copy_words(target, item, timers.item_size);
    }
}

void timers_add(const state_timers *timers, const void *items, size_t count) {
    wheel *state = HEAP_WRITE(timers->heap, wheel, timers->root);
    state->count += count;
    place_items(timers, state, items, count);
}

typedef struct {
    size_t index, level;
    uint64_t start, end; /* The first and last positions that it covers. */
} bucket_range;

static bucket_range earliest_bucket(const wheel *state) {
    size_t word = 0;
    while (!state->occupied[word])
        word++;
    size_t index = word * 64 + (size_t)__builtin_ctzll(state->occupied[word]);
    size_t level = index / BUCKETS;
    uint64_t width = UINT64_C(1) << (8 * level);
    uint64_t start = (state->now & ~(width * BUCKETS - 1)) | (index % BUCKETS) * width;
    return (bucket_range){index, level, start, start + (width - 1)};
}

/* Takes up to `capacity` items from the bucket's first chunk, and gives their address. */
static const char *take_run(const state_timers *timers, wheel *state, size_t index, size_t capacity, size_t *count) {
    bucket *from = bucket_at(timers, index);
    state_ref ref = from->first;
    chunk_header *chunk = HEAP_WRITE(timers->heap, chunk_header, ref);
    *count = MIN(chunk->count - chunk->taken, capacity);
    const char *items = read_items(timers, ref, chunk->taken, *count);
    chunk->taken += *count;
    if (chunk->taken == chunk->count) {
        from->first = chunk->next;
        heap_retire(timers->heap, ref, chunk_size(timers, chunk->capacity));
    }
    if (!from->first) {
        from->last = 0;
        state->occupied[index / 64] &= ~(UINT64_C(1) << (index % 64));
    }
    return items;
}

static uint64_t least_position(const state_timers *timers, size_t index, uint64_t enough_items) {
    int64_t least = INT64_MAX;
    size_t pins = heap_pins(timers->heap);
    state_ref ref = HEAP_READ(timers->heap, bucket, timers->root + sizeof(wheel) + index * sizeof(bucket))->first;
    for (uint64_t seen = 0; ref && seen < enough_items; heap_unpin(timers->heap, pins)) {
        const chunk_header *chunk = HEAP_READ(timers->heap, chunk_header, ref);
        seen += chunk->count - chunk->taken;
        const char *items = read_items(timers, ref, 0, chunk->count);
        for (size_t i = chunk->taken; i < chunk->count; i++)
            least = MIN(least, *(const int64_t *)(items + i * timers->item_size));
        ref = chunk->next;
    }
    return position_of(least);
}

static void deal_out(const state_timers *timers, wheel *state, bucket_range range, uint64_t target) {
    /* Going straight to the first item saves dealing a far bucket out through every level. */
    uint64_t least = range.level > 1 ? least_position(timers, range.index, UINT64_MAX) : range.start;
    state->now = MIN(least, target);
    size_t pins = heap_pins(timers->heap);
    for (; bucket_at(timers, range.index)->first; heap_unpin(timers->heap, pins)) {
        size_t count = 0;
        const char *items = take_run(timers, state, range.index, SIZE_MAX, &count);
        place_items(timers, state, items, count);
    }
}

size_t timers_take(const state_timers *timers, int64_t tick, const char **items, size_t capacity) {
    wheel *state = HEAP_WRITE(timers->heap, wheel, timers->root);
    const uint64_t target = position_of(tick);
    size_t taken = 0;
    while (taken < capacity && target >= state->now) {
        bucket_range range = state->count ? earliest_bucket(state) : (bucket_range){0};
        if (state->count == 0 || range.start > target) {
            state->now = target;
            break;
        }
        if (range.level > 0 && (timers->in_order || range.end > target)) {
            deal_out(timers, state, range, target);
            continue;
        }
        if (range.level == 0)
            state->now = range.start;
        size_t count = 0;
        const char *run = take_run(timers, state, range.index, capacity - taken, &count);
        for (size_t i = 0; i < count; i++) {
            items[taken + i] = run + i * timers->item_size;
            __builtin_prefetch(items[taken + i]);
        }
        taken += count;
        state->count -= count;
    }
    return taken;
}

uint64_t timers_count(const state_timers *timers) {
    return HEAP_READ(timers->heap, wheel, timers->root)->count;
}

int64_t timers_next(const state_timers *timers) {
    const wheel *state = HEAP_READ(timers->heap, wheel, timers->root);
    return state->count ? (int64_t)(earliest_bucket(state).start ^ position_of(0)) : INT64_MAX;
}

int64_t timers_likely_next(const state_timers *timers) {
    const uint64_t enough_items = 1000;
    const wheel *state = HEAP_READ(timers->heap, wheel, timers->root);
    if (state->count == 0)
        return INT64_MAX;
    return (int64_t)(least_position(timers, earliest_bucket(state).index, enough_items) ^ position_of(0));
}
