/* The lifetime of runs, their lists, and changes to them. */
#include "store/run.h"

#include "store/keys.h"

enum {
    ENDS_AT_ONCE = 1024,
    TINY_VERSIONS = 4096,       /* Smaller segments count as this size. */
    CHEAP_VERSIONS = 256 << 10, /* A merge up to this size is worth it sooner. */
    CHEAP_TIER = 4,
    FULL_TIER = 8,
};

store_run *run_of_delta(const store_layout *layout) {
    store_run *run = memory_new(sizeof *run);
    atomic_init(&run->references, 1);
    run->delta = delta_new(layout);
    return run;
}

static store_run *run_of_segment(run_pool *pool, store_table_id table, store_segment *segment) {
    store_run *run = memory_new(sizeof *run);
    atomic_init(&run->references, 1);
    run->segment = segment;
    run->table = table;
    run->pool = pool;
    pthread_mutex_lock(&pool->lock);
    run->next = pool->first;
    if (run->next)
        run->next->previous = run;
    pool->first = run;
    pthread_mutex_unlock(&pool->lock);
    return run;
}

bool run_load(run_pool *pool, store_table_id table, const char *handle, size_t length, store_run **out,
              silt_error *err) {
    store_segment *segment;
    TRY(segment_load(pool->cache, handle, length, &segment, err));
    *out = run_of_segment(pool, table, segment);
    (*out)->is_kept = true;
    (*out)->is_flushed = true;
    return true;
}

store_run *run_retain(store_run *run) {
    atomic_fetch_add_explicit(&run->references, 1, memory_order_relaxed);
    return run;
}

void run_release(store_run *run) {
    if (atomic_fetch_sub_explicit(&run->references, 1, memory_order_acq_rel) != 1)
        return;
    if (run->delta) {
        delta_free(run->delta);
        free(run);
        return;
    }
    /* The chunks go under the lock, so that a purge never misses a segment that is on its way out. */
    run_pool *pool = run->pool;
    pthread_mutex_lock(&pool->lock);
    *(run->previous ? &run->previous->next : &pool->first) = run->next;
    if (run->next)
        run->next->previous = run->previous;
    if (!run->is_kept)
        segment_retire(run->segment, run->is_condemned);
    segment_release(run->segment);
    pthread_mutex_unlock(&pool->lock);
    free(run);
}

void pool_condemn(run_pool *pool, store_table_id table, uint64_t end_id, const run_list *spared) {
    pthread_mutex_lock(&pool->lock);
    for (store_run *run = pool->first; run; run = run->next)
        run->is_condemned |=
            run->table == table && segment_describe(run->segment).id < end_id && !runs_hold(spared, run);
    pthread_mutex_unlock(&pool->lock);
}

void pool_execute(run_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    for (store_run *run = pool->first; run; run = run->next) {
        if (run->is_condemned && !run->is_kept)
            segment_retire(run->segment, true);
    }
    pthread_mutex_unlock(&pool->lock);
}

run_list runs_copy(const run_list *runs) {
    run_list copy = {0};
    for (size_t i = 0; i < runs->count; i++)
        VECTOR_PUSH(&copy, run_retain(runs->items[i]));
    return copy;
}

void runs_free(run_list *runs) {
    for (size_t i = 0; i < runs->count; i++)
        run_release(runs->items[i]);
    free(runs->items);
    *runs = (run_list){0};
}

bool runs_hold(const run_list *runs, const store_run *run) {
    for (size_t i = 0; i < runs->count; i++) {
        if (runs->items[i] == run)
            return true;
    }
    return false;
}

bool runs_equal(const run_list *a, const run_list *b) {
    return a->count == b->count && (a->count == 0 || memcmp(a->items, b->items, a->count * sizeof(void *)) == 0);
}

void runs_remove(run_list *runs, const run_list *unwanted) {
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++) {
        if (runs_hold(unwanted, runs->items[i]))
            run_release(runs->items[i]);
        else
            runs->items[count++] = runs->items[i];
    }
    runs->count = count;
}

void runs_set_kept(const run_list *runs, bool is_kept) {
    for (size_t i = 0; i < runs->count; i++)
        runs->items[i]->is_kept = is_kept;
}

store_delta *runs_open_delta(run_list *runs, const store_layout *layout) {
    for (size_t i = runs->count; i-- > 0;) {
        if (runs->items[i]->delta && !runs->items[i]->is_sealed)
            return runs->items[i]->delta;
    }
    store_run *run = run_of_delta(layout);
    VECTOR_PUSH(runs, run);
    return run->delta;
}

void runs_seal(const run_list *runs) {
    for (size_t i = 0; i < runs->count; i++)
        runs->items[i]->is_sealed = true;
}

/* The places of the next marks, as long as they agree on being updates if `must_agree`. */
static size_t next_places(mark_span marks, size_t first, bool must_agree, segment_place *places) {
    size_t count = 0;
    for (; count < ENDS_AT_ONCE && first + count < marks.count; count++) {
        if (must_agree && mark_is_update(marks.items[first + count]) != mark_is_update(marks.items[first]))
            break;
        places[count] = mark_place(marks.items[first + count]);
    }
    return count;
}

bool run_prepare_ends(store_run *run, mark_span marks, silt_error *err) {
    segment_place places[ENDS_AT_ONCE];
    for (size_t first = 0, count; run->segment && first < marks.count; first += count) {
        count = next_places(marks, first, false, places);
        TRY(segment_prepare_ends(run->segment, places, count, err));
    }
    return true;
}

void run_end(store_run *run, mark_span marks, store_stamp end) {
    for (size_t i = 0; run->delta && i < marks.count; i++)
        delta_end(run->delta, mark_place(marks.items[i]), end, mark_is_update(marks.items[i]));
    segment_place places[ENDS_AT_ONCE];
    for (size_t first = 0, count; run->segment && first < marks.count; first += count) {
        count = next_places(marks, first, true, places);
        segment_end(run->segment, places, count, end, mark_is_update(marks.items[first]));
    }
}

void runs_undo(const run_list *runs, int64_t txn) {
    for (size_t i = 0; i < runs->count; i++) {
        if (runs->items[i]->delta)
            delta_undo(runs->items[i]->delta, txn);
        else
            segment_undo_ends(runs->items[i]->segment, txn);
    }
}

bool run_write(run_writer *writer, const version_batch *versions, silt_error *err) {
    if (versions->rows.row_count == 0)
        return true;
    if (!writer->writer)
        writer->writer = segment_writer_new(writer->pool->cache, writer->pool->next_id++, writer->layout);
    return segment_write(writer->writer, versions, err);
}

bool run_finish(run_writer *writer, run_list *runs, silt_error *err) {
    store_segment *segment = NULL;
    bool is_finished = !writer->writer || segment_writer_finish(writer->writer, &segment, err);
    run_abandon(writer);
    if (is_finished && segment)
        VECTOR_PUSH(runs, run_of_segment(writer->pool, writer->table, segment));
    return is_finished;
}

void run_abandon(run_writer *writer) {
    segment_writer_free(&writer->writer);
}

static bool write_versions(void *writer, version_batch *versions, silt_arena *scratch, silt_error *err) {
    (void)scratch;
    return run_write(writer, versions, err);
}

bool run_flush(store_run *run, const segment_view *view, run_pool *pool, store_table_id table, run_list *runs,
               silt_error *err) {
    SCOPED(run_abandon) run_writer writer = {pool, table, view->layout};
    return runs_merge(&run, 1, view, write_versions, &writer, err) && run_finish(&writer, runs, err);
}

static void *gathered(silt_arena *arena, const void *items, size_t width, const uint32_t *rows, size_t count) {
    if (!items)
        return NULL;
    void *result = arena_alloc(arena, width * count);
    items_gather(result, items, width, rows, count);
    return result;
}

version_batch versions_gather(silt_arena *arena, const version_batch *versions, const uint32_t *rows, size_t count) {
    if (count == versions->rows.row_count)
        return *versions;
    return (version_batch){.rows = batch_gather(arena, &versions->rows, rows, count),
                           .starts = gathered(arena, versions->starts, sizeof(store_stamp), rows, count),
                           .start = versions->start,
                           .ends = gathered(arena, versions->ends, sizeof(store_stamp), rows, count),
                           .ops = gathered(arena, versions->ops, 1, rows, count)};
}

static uint64_t tier_size(const store_run *run) {
    uint64_t versions = segment_describe(run->segment).version_count;
    return MAX(versions, TINY_VERSIONS);
}

static int compare_sizes(const void *a, const void *b) {
    uint64_t left = tier_size(*(store_run *const *)a), right = tier_size(*(store_run *const *)b);
    return KEY_ORDER(left, right);
}

run_list runs_choose_tier(const run_list *segments) {
    if (segments->count < CHEAP_TIER)
        return (run_list){0};
    run_list chosen = runs_copy(segments);
    qsort(chosen.items, chosen.count, sizeof(void *), compare_sizes);
    size_t count = 0;
    uint64_t total = 0;
    for (size_t i = 0; i < chosen.count; i++) {
        uint64_t size = tier_size(chosen.items[i]);
        total += size;
        if (i + 1 >= (total <= CHEAP_VERSIONS ? CHEAP_TIER : FULL_TIER) && 3 * size <= total)
            count = i + 1;
    }
    while (chosen.count > count)
        run_release(chosen.items[--chosen.count]);
    return chosen;
}
