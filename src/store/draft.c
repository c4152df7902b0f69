#include "store/draft.h"

#include "store/rows.h"

table_draft *draft_new(table_shape *base, int64_t step) {
    table_draft *draft = memory_new(sizeof *draft);
    atomic_init(&draft->references, 1);
    draft->base = shape_retain(base);
    draft->step = step;
    return draft;
}

table_draft *draft_copy(const table_draft *draft, int64_t step) {
    table_draft *copy = draft_new(draft->base, step);
    copy->erased_step = draft->erased_step;
    copy->flags = draft->flags;
    copy->made = runs_copy(&draft->made);
    copy->removed = runs_copy(&draft->removed);
    copy->marks = draft->marks;
    copy->made_count = draft->made_count;
    copy->ended_count = draft->ended_count;
    return copy;
}

table_draft *draft_retain(table_draft *draft) {
    if (draft)
        atomic_fetch_add_explicit(&draft->references, 1, memory_order_relaxed);
    return draft;
}

void draft_release(table_draft *draft) {
    while (draft && atomic_fetch_sub_explicit(&draft->references, 1, memory_order_acq_rel) == 1) {
        table_draft *earlier = draft->earlier;
        runs_free(&draft->made);
        runs_free(&draft->removed);
        shape_release(draft->base);
        free(draft);
        draft = earlier;
    }
}

void draft_drop(table_draft **handle) {
    draft_release(*handle);
    *handle = NULL;
}

table_shape *draft_reform(table_draft *draft) {
    table_shape *base = shape_copy(draft->base);
    shape_release(draft->base);
    draft->base = base;
    draft->flags |= DRAFT_REFORMED;
    return base;
}

segment_view draft_view(const table_draft *draft) {
    return (segment_view){.layout = &draft->base->form->layout, .snapshot = draft->step, .window = STORE_PRESENT};
}

typedef struct {
    const run_list *runs;
    segment_view view;
    bool are_removed;
    mark_vector marks;
} key_search;

static bool search_keys(void *context, const run_rows *own, silt_error *err) {
    key_search *search = context;
    silt_batch keys;
    silt_column ops = {0};
    run_find *finds;
    TRY(run_batch(own, own->view->layout->key, &keys, err));
    TRY(!search->are_removed || run_column(own, STORE_START_OP, 0, NULL, own->count, &ops, err));
    TRY(runs_locate(search->runs, &search->view, &keys, false, own->arena, &finds, err));
    for (size_t i = 0; i < own->count; i++) {
        bool is_update = !search->are_removed || ops.i64[i] == ROW_UPDATE_AFTER;
        if (finds[i].is_found)
            VECTOR_PUSH(&search->marks, mark_of(finds[i].run, finds[i].place, is_update));
    }
    return true;
}

static bool search_own_keys(const table_draft *draft, key_search *search, silt_arena *scratch, silt_error *err) {
    segment_view view = draft_view(draft);
    TRY(runs_visit(&draft->made, &view, scratch, search_keys, search, err));
    search->are_removed = true;
    return runs_visit(&draft->removed, &view, scratch, search_keys, search, err);
}

bool draft_find_marks(table_draft *draft, int64_t snapshot, silt_arena *arena, silt_arena *scratch, silt_error *err) {
    key_search search = {.runs = &draft->base->runs, .view = shape_view(draft->base, snapshot, STORE_PRESENT)};
    bool is_done = search_own_keys(draft, &search, scratch, err);
    if (is_done) {
        mark_span marks = marks_sort(arena, search.marks.items, search.marks.count, search.runs->count);
        draft->marks = marks_add(arena, NULL, marks);
        draft->ended_count = marks.count;
    }
    free(search.marks.items);
    return is_done;
}

bool draft_find_clash(const table_draft *draft, const table_shape *shape, int64_t since, int64_t snapshot,
                      silt_arena *scratch, bool *is_found, silt_error *err) {
    key_search search = {.runs = &shape->runs, .view = shape_view(shape, snapshot, STORE_ALL_VERSIONS)};
    search.view.window.start_txn.least = since + 1;
    search.view.window.end_txn = STORE_ANY;
    bool is_done = search_own_keys(draft, &search, scratch, err);
    *is_found = search.marks.count > 0;
    free(search.marks.items);
    return is_done;
}

typedef struct {
    run_writer writer;
    int64_t step;
} own_rewrite;

static bool rewrite_own(void *context, version_batch *versions, silt_arena *scratch, silt_error *err) {
    (void)scratch;
    own_rewrite *rewrite = context;
    versions->starts = versions->ends = NULL;
    versions->start = (store_stamp){rewrite->step, rewrite->step};
    return run_write(&rewrite->writer, versions, err);
}

bool draft_rewrite(table_draft *draft, run_list *own, const run_list *chosen, run_pool *pool, silt_error *err) {
    segment_view view = draft_view(draft);
    own_rewrite rewrite = {{pool, draft->base->id, view.layout}, draft->step};
    bool is_done = runs_merge(chosen->items, chosen->count, &view, rewrite_own, &rewrite, err) &&
                   run_finish(&rewrite.writer, own, err);
    run_abandon(&rewrite.writer);
    if (is_done)
        runs_remove(own, chosen);
    return is_done;
}

static bool tidy(table_draft *draft, run_list *own, run_pool *pool, size_t most_bytes, silt_error *err) {
    if (own->count == 0 ||
        (own->count == 1 && own->items[0]->delta && delta_weight(own->items[0]->delta) <= most_bytes))
        return true;
    SCOPED(runs_free) run_list before = runs_copy(own);
    SCOPED(runs_free) run_list segments = {0};
    for (size_t i = 0; i < before.count; i++) {
        store_run *run = before.items[i];
        if (run->segment)
            VECTOR_PUSH(&segments, run_retain(run));
        else if (delta_weight(run->delta) > most_bytes)
            TRY(draft_rewrite(draft, own, &(run_list){.items = &run, .count = 1}, pool, err));
    }
    SCOPED(runs_free) run_list tier = runs_choose_tier(&segments);
    return tier.count == 0 || draft_rewrite(draft, own, &tier, pool, err);
}

bool draft_tidy(table_draft *draft, run_pool *pool, size_t most_bytes, silt_error *err) {
    return tidy(draft, &draft->made, pool, most_bytes, err) && tidy(draft, &draft->removed, pool, most_bytes, err);
}

bool draft_prepare(const table_draft *draft, silt_arena *scratch, silt_error *err) {
    const run_list *runs = &draft->base->runs;
    for (size_t r = 0; draft->marks && r < runs->count; r++)
        TRY(run_prepare_ends(runs->items[r], marks_of_run(scratch, draft->marks, r), err));
    return true;
}

store_stamp draft_stamp(const table_draft *draft, store_stamp commit) {
    return (store_stamp){commit.txn, MAX(commit.time_us, draft->base->tally.last_version_us)};
}

table_tally draft_tally(const table_draft *draft, store_stamp commit) {
    table_tally tally = draft->base->tally;
    tally.last_change = commit;
    if (draft->flags & DRAFT_STARTS_HISTORY)
        tally.whole_from = commit;
    if (draft_has_rows(draft)) {
        tally.last_version_us = draft_stamp(draft, commit).time_us;
        /* A history that started empty may be imported from before its start. */
        tally.whole_from.time_us = MIN(tally.whole_from.time_us, tally.last_version_us);
    }
    tally.row_count += draft->made_count - draft->ended_count;
    tally.version_count =
        draft->base->form->layout.keeps_history ? tally.version_count + draft->made_count : tally.row_count;
    return tally;
}

version_batch draft_read_delta(const table_draft *draft, const store_delta *delta, silt_arena *arena) {
    segment_view view = draft_view(draft);
    delta_versions versions = {0};
    delta_select(delta, &view, arena, &versions);
    return delta_read(delta, &view, versions.items, versions.count, arena);
}

table_shape *draft_apply(const table_draft *draft, store_stamp commit, silt_arena *scratch) {
    table_shape *shape = shape_copy(draft->base);
    store_stamp stamp = draft_stamp(draft, commit);
    shape->tally = draft_tally(draft, commit);
    if (draft->flags & DRAFT_REFORMED) {
        shape->reformed_txn = commit.txn;
        runs_seal(&shape->runs);
    }
    if (draft->flags & (DRAFT_ALTERS | DRAFT_REBUILT))
        shape->altered_txn = commit.txn;
    if (draft->flags & DRAFT_REBUILT) {
        shape->rebuilt_txn = commit.txn;
        shape->saved_txn = commit.txn - 1;
    }
    for (size_t r = 0; draft->marks && r < shape->runs.count; r++)
        run_end(shape->runs.items[r], marks_of_run(scratch, draft->marks, r), stamp);
    for (size_t r = 0; r < draft->made.count; r++) {
        store_run *run = draft->made.items[r];
        if (run->segment) {
            VECTOR_PUSH(&shape->runs, run_retain(run));
            continue;
        }
        version_batch made = draft_read_delta(draft, run->delta, scratch);
        if (made.rows.row_count)
            delta_add(runs_open_delta(&shape->runs, &shape->form->layout), &made.rows, made.ops, stamp);
    }
    return shape;
}
