#include "runtime/parcel.h"

void crate_pool_init(crate_pool *pool, size_t most_kept_bytes) {
    *pool = (crate_pool){.most_kept_bytes = most_kept_bytes};
    pthread_mutex_init(&pool->lock, NULL);
}

void crate_pool_destroy(crate_pool *pool) {
    for (size_t i = 0; i < pool->all.count; i++) {
        arena_free(&pool->all.items[i]->arena);
        free(pool->all.items[i]->parcels.items);
        free(pool->all.items[i]);
    }
    free(pool->all.items);
    free(pool->spare.items);
    pthread_mutex_destroy(&pool->lock);
}

crate *crate_new(crate_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    crate *fresh = pool->spare.count ? pool->spare.items[--pool->spare.count] : NULL;
    if (!fresh) {
        fresh = memory_new(sizeof *fresh);
        fresh->pool = pool;
        VECTOR_PUSH(&pool->all, fresh);
    }
    pthread_mutex_unlock(&pool->lock);
    atomic_store(&fresh->holders, 1);
    return fresh;
}

void crate_hold(crate *held) {
    atomic_fetch_add_explicit(&held->holders, 1, memory_order_relaxed);
}

void crate_release(crate *held) {
    if (atomic_fetch_sub(&held->holders, 1) > 1)
        return;
    if (arena_used(&held->arena) > held->pool->most_kept_bytes)
        arena_free(&held->arena);
    else
        arena_reset(&held->arena);
    held->parcels.count = 0;
    pthread_mutex_lock(&held->pool->lock);
    VECTOR_PUSH(&held->pool->spare, held);
    pthread_mutex_unlock(&held->pool->lock);
}

/* By the low half of the hash, as a hash table goes by the high half. */
static uint8_t *groups_of(const edge *link, const silt_batch *rows, silt_arena *scratch, silt_arena *arena) {
    size_t count = rows->row_count;
    uint64_t group_count = (uint64_t)link->to->group_count;
    uint64_t *hashes = ARENA_ARRAY(scratch, uint64_t, count);
    uint8_t *restrict groups = arena_alloc(arena, count);
    if (link->is_spread) {
        static _Thread_local uint64_t turn;
        return memset(groups, (int)(turn++ % group_count), count);
    }
    columns_hash(batch_pick(scratch, rows, link->key), link->key.count, count, hashes);
    for (size_t i = 0; i < count; i++)
        groups[i] = (uint8_t)(((hashes[i] & UINT32_MAX) * group_count) >> 32);
    return groups;
}

/* Lists the rows by group, keeping their order within each. */
static void sort_by_group(const uint8_t *groups, uint32_t count, int group_count, uint32_t *starts, uint32_t *rows) {
    enum { FEW_GROUPS = 4 };
    starts[0] = 0;
    if (group_count <= FEW_GROUPS) {
        /* With few groups, counting would make each row wait for the one before it. */
        uint32_t listed = 0;
        for (int group = 0; group < group_count; group++) {
            for (uint32_t i = 0; i < count; i++) {
                rows[listed] = i;
                listed += groups[i] == group;
            }
            starts[group + 1] = listed;
        }
        return;
    }
    uint32_t next[JOB_MAX_THREADS] = {0};
    for (uint32_t i = 0; i < count; i++)
        next[groups[i]]++;
    for (int group = 0; group < group_count; group++) {
        starts[group + 1] = starts[group] + next[group];
        next[group] = starts[group];
    }
    for (uint32_t i = 0; i < count; i++)
        rows[next[groups[i]]++] = i;
}

void crate_pack(crate *into, const edge *link, const silt_batch *rows, silt_arena *scratch) {
    silt_arena *arena = &into->arena;
    silt_batch needed = *rows;
    needed.watermarks = link->carries_watermarks ? rows->watermarks : NULL;
    needed.places = link->is_ordered ? rows->places : NULL;
    assert(link->carries_watermarks == (needed.watermarks != NULL) && link->is_ordered == (needed.places != NULL));

    parcel *packed = ARENA_NEW(arena, parcel);
    packed->owner = into;
    packed->edge = link;
    VECTOR_PUSH(&into->parcels, packed);
    int group_count = link->to->group_count;
    if (group_count == 1 || link->is_ordered) {
        packed->batch = batch_clone(arena, &needed);
        packed->groups = group_count > 1 ? groups_of(link, rows, scratch, arena) : NULL;
        return;
    }
    uint32_t *starts = ARENA_ARRAY(arena, uint32_t, group_count + 1);
    uint32_t *order = ARENA_ARRAY(scratch, uint32_t, rows->row_count + 1);
    sort_by_group(groups_of(link, rows, scratch, scratch), (uint32_t)rows->row_count, group_count, starts, order);
    packed->group_starts = starts;
    packed->batch = batch_gather(arena, &needed, order, rows->row_count);
    for (int c = 0; c < rows->column_count; c++)
        column_own_text(arena, &packed->batch.columns[c], rows->row_count);
}

static uint32_t first_above(const int64_t *watermarks, row_range rows, int64_t bound) {
    while (rows.first < rows.end) {
        uint32_t middle = rows.first + (rows.end - rows.first) / 2;
        if (watermarks[middle] > bound)
            rows.end = middle;
        else
            rows.first = middle + 1;
    }
    return rows.first;
}

row_range slice_rows(const parcel_slice *slice, row_range rows) {
    const int64_t *watermarks = slice->parcel->batch.watermarks;
    if (slice->least > INT64_MIN)
        rows.first = first_above(watermarks, rows, slice->least - 1);
    if (slice->most < INT64_MAX)
        rows.end = first_above(watermarks, rows, slice->most);
    return rows;
}
