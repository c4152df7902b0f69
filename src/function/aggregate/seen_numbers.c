/* The slots are one array with linear probing, in chunks. It grows in a sweep that reuses each chunk as it is emptied,
 * so no more memory is touched than it ends with. */
#include "function/aggregate/seen_numbers.h"

#include "base/hash.h"

enum { CHUNK_BITS = 12, CHUNK_SLOTS = 1 << CHUNK_BITS, PREFETCH_DISTANCE = 24, REF_ALIGNMENT_BITS = 3 };

typedef struct {
    uint64_t block; /* The values, without their low bits. */
    uint64_t marks; /* The group above SEEN_MAX_LANES bits, and 0 in an empty slot. */
} seen_slot;

static_assert(HEAP_REF_BITS - REF_ALIGNMENT_BITS + SEEN_MAX_LANES == 64, "a group and its lanes share a word");

#define CHUNK_BYTES (CHUNK_SLOTS * sizeof(seen_slot))

typedef struct {
    state_ref directory; /* The ref of each chunk. */
    uint64_t slot_bits, count;
} seen_root;

/* The slots, at hand for a run of operations. */
typedef struct {
    state_heap *heap;
    state_ref *chunks;
    uint64_t mask;
    unsigned shift;
} slot_array;

static size_t directory_bytes(const seen_root *root) {
    return sizeof(state_ref) << (root->slot_bits - CHUNK_BITS);
}

static slot_array slots_of(state_heap *heap, const seen_root *root) {
    return (slot_array){heap, heap_write(heap, root->directory, directory_bytes(root)),
                        (UINT64_C(1) << root->slot_bits) - 1, 64 - (unsigned)root->slot_bits};
}

ALWAYS_INLINE state_ref slot_ref(const slot_array *array, uint64_t index) {
    return array->chunks[index >> CHUNK_BITS] + (index & (CHUNK_SLOTS - 1)) * sizeof(seen_slot);
}

ALWAYS_INLINE uint64_t home_of(const slot_array *array, uint64_t group, uint64_t block) {
    uint64_t hash = hash_word(hash_word(HASH_SEED, group), block) * UINT64_C(0xd6e8feb86659fd93);
    return hash >> array->shift;
}

static void ensure_chunk(const slot_array *array, uint64_t index) {
    if (UNLIKELY(!array->chunks[index >> CHUNK_BITS]))
        array->chunks[index >> CHUNK_BITS] = heap_alloc_zeroed(array->heap, CHUNK_BYTES);
}

static void move_chunk(state_ref chunk, const slot_array *into) {
    const seen_slot *slots = heap_read(into->heap, chunk, CHUNK_BYTES);
    /* Listed first, because whether a slot is in use cannot be predicted. */
    uint16_t used[CHUNK_SLOTS];
    size_t count = 0;
    for (size_t i = 0; i < CHUNK_SLOTS; i++) {
        used[count] = (uint16_t)i;
        count += slots[i].marks != 0;
    }
    for (size_t i = 0; i < count; i++) {
        seen_slot slot = slots[used[i]];
        uint64_t index = home_of(into, slot.marks >> SEEN_MAX_LANES, slot.block);
        for (;; index = (index + 1) & into->mask) {
            ensure_chunk(into, index);
            seen_slot *target = HEAP_WRITE(into->heap, seen_slot, slot_ref(into, index));
            if (!target->marks) {
                *target = slot;
                break;
            }
        }
    }
    heap_free(into->heap, chunk, CHUNK_BYTES);
}

static void grow(state_heap *heap, seen_root *root) {
    const seen_root old = *root;
    root->slot_bits = old.directory ? old.slot_bits + 1 : CHUNK_BITS;
    root->directory = heap_alloc_zeroed(heap, directory_bytes(root));
    const slot_array grown = slots_of(heap, root);
    if (old.directory) {
        const slot_array from = slots_of(heap, &old);
        size_t pins = heap_pins(heap);
        for (uint64_t index = 0; index < from.mask; index += CHUNK_SLOTS) {
            move_chunk(from.chunks[index >> CHUNK_BITS], &grown);
            heap_unpin(heap, pins);
        }
        heap_free(heap, old.directory, directory_bytes(&old));
    }
    for (uint64_t index = 0; index < grown.mask; index += CHUNK_SLOTS)
        ensure_chunk(&grown, index);
}

seen_numbers seen_open(state_heap *heap, int lane_count) {
    seen_numbers set = {heap, heap_alloc_zeroed(heap, sizeof(seen_root)), (unsigned)lane_count};
    while (set.lane_count << (set.value_bits + 1) <= SEEN_MAX_LANES)
        set.value_bits++;
    return set;
}

/* One branch for both ends, since a new value is as likely as a known one. */
ALWAYS_INLINE bool ends_search(seen_slot slot, uint64_t group, uint64_t block) {
    uint64_t difference = (slot.block ^ block) | (slot.marks >> SEEN_MAX_LANES ^ group);
    return MIN(difference, slot.marks) == 0;
}

void seen_add(const seen_numbers *set, const state_ref *groups, const int64_t *values, uint32_t *lanes, size_t count,
              silt_arena *scratch) {
    state_heap *heap = set->heap;
    seen_root *root = HEAP_WRITE(heap, seen_root, set->root);
    while (!root->directory || root->count + count > (UINT64_C(3) << root->slot_bits) / 4)
        grow(heap, root);
    const slot_array array = slots_of(heap, root);
    const unsigned value_bits = set->value_bits;
    const unsigned lane_count = set->lane_count;

    uint64_t *restrict homes = ARENA_ARRAY(scratch, uint64_t, count + PREFETCH_DISTANCE);
    for (size_t i = 0; i < count; i++)
        homes[i] = home_of(&array, groups[i] >> REF_ALIGNMENT_BITS, (uint64_t)values[i] >> value_bits);
    memset(homes + count, 0, PREFETCH_DISTANCE * sizeof *homes);

    uint64_t added = 0;
    for (size_t i = 0; i < count; i++) {
        const char *ahead = heap_address(heap, slot_ref(&array, homes[i + PREFETCH_DISTANCE]));
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + 3 * sizeof(seen_slot));
        if (!lanes[i])
            continue;
        uint64_t group = groups[i] >> REF_ALIGNMENT_BITS;
        uint64_t block = (uint64_t)values[i] >> value_bits;
        const state_ref home = slot_ref(&array, homes[i]);
        state_ref ref = home;
        const seen_slot first = *HEAP_READ(heap, seen_slot, home);
        seen_slot slot = first;
        for (uint64_t index = homes[i]; !ends_search(slot, group, block);) {
            index = (index + 1) & array.mask;
            ref = slot_ref(&array, index);
            slot = *HEAP_READ(heap, seen_slot, ref);
        }
        unsigned position = (unsigned)((uint64_t)values[i] - (block << value_bits)) * lane_count;
        uint64_t fresh = (uint64_t)lanes[i] << position & ~slot.marks;
        lanes[i] = (uint32_t)(fresh >> position);
        added += !slot.marks;
        if (heap->pager && !fresh)
            continue;
        /* In a stream the latest values come again, so this one moves to the front of its run. */
        *HEAP_WRITE(heap, seen_slot, ref) = first;
        *HEAP_WRITE(heap, seen_slot, home) = (seen_slot){block, slot.marks | fresh | group << SEEN_MAX_LANES};
    }
    root->count += added;
}
