#include "state/table.h"

#include "base/clock.h"

/* A slot holds the top bits of its key's hash above its entry's ref, and 0 when empty. Its home is found from those
 * bits alone, so growing and removing never visit the entries. Collisions move on to the next slot. */
enum { SLOT_REF_BITS = HEAP_REF_BITS - 3, FIRST_SLOT_BITS = 4, PREFETCH_DISTANCE = 16 };

#define SLOT_REF_MASK ((UINT64_C(1) << SLOT_REF_BITS) - 1)

typedef struct {
    state_ref slots;
    uint64_t slot_bits, count;
} table_root;

/* The slots, at hand for a run of operations. */
typedef struct {
    state_heap *heap;
    state_ref ref;
    uint64_t *slots;
    uint64_t mask;
    unsigned shift;
} slot_array;

static slot_array slots_at(state_heap *heap, state_ref ref, uint64_t bits) {
    return (slot_array){heap, ref, (uint64_t *)heap_address(heap, ref), (UINT64_C(1) << bits) - 1, 64 - (unsigned)bits};
}

static slot_array slots_of(const state_table *table) {
    const table_root *root = HEAP_READ(table->heap, table_root, table->root);
    return slots_at(table->heap, root->slots, root->slot_bits);
}

static inline uint64_t slot_get(const slot_array *array, uint64_t index) {
    if (UNLIKELY(array->heap->pager))
        return *HEAP_READ(array->heap, uint64_t, array->ref + index * 8);
    return array->slots[index];
}

static inline void slot_set(const slot_array *array, uint64_t index, uint64_t slot) {
    heap_write(array->heap, array->ref + index * 8, 8);
    array->slots[index] = slot;
}

static inline uint64_t tag_of(uint64_t hash_or_slot) {
    return hash_or_slot & ~SLOT_REF_MASK;
}

static inline uint64_t home_of(const slot_array *array, uint64_t hash_or_slot) {
    return tag_of(hash_or_slot) >> array->shift;
}

static inline state_ref entry_of(uint64_t slot) {
    return (slot & SLOT_REF_MASK) << 3;
}

static size_t entry_size(const state_table *table) {
    return table->record_size + table->key.size + (table->is_stamped ? sizeof(int64_t) : 0);
}

state_table table_open(state_heap *heap, row_layout key, size_t record_size) {
    state_table table = {heap, heap_alloc(heap, sizeof(table_root)), key, round_up(record_size, 8)};
    state_ref slots = heap_alloc_zeroed(heap, sizeof(uint64_t) << FIRST_SLOT_BITS);
    *HEAP_WRITE(heap, table_root, table.root) = (table_root){slots, FIRST_SLOT_BITS, 0};
    return table;
}

static void grow(const state_table *table, table_root *root) {
    slot_array old = slots_of(table);
    root->slot_bits++;
    root->slots = heap_alloc_zeroed(table->heap, sizeof(uint64_t) << root->slot_bits);
    slot_array grown = slots_of(table);
    size_t pins = heap_pins(table->heap);
    for (uint64_t i = 0; i <= old.mask; i++) {
        if (i % (1 << 16) == 0)
            heap_unpin(table->heap, pins);
        uint64_t slot = slot_get(&old, i);
        if (!slot)
            continue;
        uint64_t index = home_of(&grown, slot);
        while (slot_get(&grown, index))
            index = (index + 1) & grown.mask;
        slot_set(&grown, index, slot);
    }
    heap_free(table->heap, old.ref, (old.mask + 1) * sizeof(uint64_t));
}

/* The owner's bytes of a key hold the top of its hash, so they take part in the comparison. */
ALWAYS_INLINE bool key_matches(const state_table *table, state_ref entry, const char *key, size_t key_size) {
    const char *stored = heap_read(table->heap, entry + table->record_size, key_size);
    uint64_t difference = 0;
    for (size_t offset = 0; offset < key_size; offset += 8)
        difference |= *(const uint64_t *)(stored + offset) ^ *(const uint64_t *)(key + offset);
    return difference == 0 || (row_has_long_text(key) && row_equal(table->heap, &table->key, key, stored));
}

static state_ref add_entry(const state_table *table, slot_array *array, uint64_t index, const char *key,
                           uint64_t hash) {
    size_t size = entry_size(table);
    state_ref entry = heap_alloc(table->heap, size);
    char *record = heap_write(table->heap, entry, size);
    memset(record, 0, table->record_size);
    copy_words(record + table->record_size, key, table->key.size);
    row_keep(table->heap, &table->key, record + table->record_size);
    slot_set(array, index, tag_of(hash) | entry >> 3);

    table_root *root = HEAP_WRITE(table->heap, table_root, table->root);
    if (++root->count > array->mask / 2) {
        grow(table, root);
        *array = slots_of(table);
    }
    return entry;
}

static state_ref probe(const state_table *table, slot_array *array, const char *key, uint64_t hash, bool inserts) {
    for (uint64_t index = home_of(array, hash);; index = (index + 1) & array->mask) {
        uint64_t slot = slot_get(array, index);
        if (!slot)
            return inserts ? add_entry(table, array, index, key, hash) : 0;
        if (tag_of(slot ^ hash) == 0 && key_matches(table, entry_of(slot), key, table->key.size))
            return entry_of(slot);
    }
}

/* Finds for each hash the first entry whose tag matches, and starts loading it. */
static void find_candidates(const state_table *table, const uint64_t *hashes, size_t count, state_ref *entries) {
    const slot_array array = slots_of(table);
    const size_t last_byte = table->record_size + table->key.size - 1;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(&array.slots[home_of(&array, hashes[i + PREFETCH_DISTANCE])]);
        uint64_t index = home_of(&array, hashes[i]);
        uint64_t slot = slot_get(&array, index);
        /* Most keys are in one of their first two slots, and choosing between those needs no branch. */
        uint64_t second = slot_get(&array, (index + 1) & array.mask);
        bool moves_on = (slot != 0) & (tag_of(slot ^ hashes[i]) != 0);
        slot = moves_on ? second : slot;
        index += moves_on;
        while (UNLIKELY((slot != 0) & (tag_of(slot ^ hashes[i]) != 0)))
            slot = slot_get(&array, ++index & array.mask);
        entries[i] = entry_of(slot);
        const char *address = heap_address(table->heap, entries[i]);
        __builtin_prefetch(address);
        __builtin_prefetch(address + last_byte);
    }
}

ALWAYS_INLINE void confirm_candidates(const state_table *table, const char *keys, size_t key_size,
                                      const uint64_t *hashes, size_t count, bool inserts, state_ref *entries) {
    slot_array array = slots_of(table);
    for (size_t i = 0; i < count; i++) {
        const char *key = keys + i * key_size;
        if (entries[i] ? !key_matches(table, entries[i], key, key_size) : inserts)
            entries[i] = probe(table, &array, key, hashes[i], inserts);
    }
}

static void look_up(const state_table *table, const silt_column *columns, size_t count, silt_arena *scratch,
                    bool inserts, state_ref *entries) {
    arena_mark mark = arena_here(scratch);
    size_t key_size = table->key.size;
    uint64_t *hashes = ARENA_ARRAY(scratch, uint64_t, count);
    char *keys = arena_alloc(scratch, key_size * count);
    columns_hash(columns, table->key.column_count, count, hashes);
    rows_encode(&table->key, columns, count, keys, key_size);
    for (size_t i = 0; i < count; i++)
        *(uint32_t *)(keys + i * key_size) = (uint32_t)(hashes[i] >> 32);

    find_candidates(table, hashes, count, entries);
    if (key_size == 16)
        confirm_candidates(table, keys, 16, hashes, count, inserts, entries);
    else if (key_size == 24)
        confirm_candidates(table, keys, 24, hashes, count, inserts, entries);
    else
        confirm_candidates(table, keys, key_size, hashes, count, inserts, entries);
    arena_rewind(scratch, mark);
}

void table_find(const state_table *table, const silt_column *keys, size_t count, silt_arena *scratch,
                state_ref *entries) {
    look_up(table, keys, count, scratch, false, entries);
}

void table_upsert(const state_table *table, const silt_column *keys, size_t count, silt_arena *scratch,
                  state_ref *entries) {
    look_up(table, keys, count, scratch, true, entries);
    if (!table->is_stamped)
        return;
    int64_t now_us = clock_wall_us();
    for (size_t i = 0; i < count; i++)
        *HEAP_WRITE(table->heap, int64_t, entries[i] + table->record_size + table->key.size) = now_us;
}

void table_remove(const state_table *table, state_ref entry) {
    const slot_array array = slots_of(table);
    const char *key = table_key(table, entry);
    uint64_t hole = home_of(&array, (uint64_t) * (const uint32_t *)key << 32);
    while (entry_of(slot_get(&array, hole)) != entry) {
        assert(slot_get(&array, hole));
        hole = (hole + 1) & array.mask;
    }
    /* Later slots move back into the hole if it is not before their home, so there are no tombstones. */
    for (uint64_t index = (hole + 1) & array.mask;; index = (index + 1) & array.mask) {
        uint64_t slot = slot_get(&array, index);
        if (!slot)
            break;
        if (((index - home_of(&array, slot)) & array.mask) >= ((index - hole) & array.mask)) {
            slot_set(&array, hole, slot);
            hole = index;
        }
    }
    slot_set(&array, hole, 0);
    HEAP_WRITE(table->heap, table_root, table->root)->count--;
    row_release(table->heap, &table->key, key);
    heap_retire(table->heap, entry, entry_size(table));
}

void table_remove_all(const state_table *table, const state_ref *entries, size_t count) {
    const slot_array array = slots_of(table);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count) {
            uint64_t hash = *(const uint32_t *)table_key(table, entries[i + PREFETCH_DISTANCE]);
            __builtin_prefetch(&array.slots[home_of(&array, hash << 32)], 1);
        }
        table_remove(table, entries[i]);
    }
}

void table_decode_keys(const state_table *table, const state_ref *entries, size_t count, silt_arena *arena,
                       silt_column *out) {
    const char **keys = ARENA_ARRAY(arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = table_key(table, entries[i]);
    rows_decode(table->heap, &table->key, keys, count, arena, out);
}

uint64_t table_count(const state_table *table) {
    return HEAP_READ(table->heap, table_root, table->root)->count;
}

size_t table_scan(const state_table *table, uint64_t *cursor, state_ref *entries, size_t capacity) {
    const slot_array array = slots_of(table);
    size_t count = 0;
    uint64_t index = *cursor;
    for (; index <= array.mask && count < capacity; index++) {
        uint64_t slot = slot_get(&array, index);
        entries[count] = entry_of(slot);
        heap_prefetch(table->heap, entry_of(slot));
        count += slot != 0;
    }
    *cursor = index;
    return count;
}
