/* Reading runs. */
#include "store/run.h"

#include "store/rows.h"

bool run_lookup(const store_run *run, const segment_view *view, const silt_batch *keys, const uint32_t *probes,
                size_t probe_count, silt_arena *arena, run_rows *out, const uint32_t **found_by, silt_error *err) {
    *out = (run_rows){.view = view, .arena = arena, .delta = run->delta};
    if (run->segment)
        return segment_lookup(run->segment, view, keys, probes, probe_count, arena, &out->stored, &out->count, found_by,
                              err);
    delta_versions versions = {0};
    VECTOR(uint32_t) finders = {0};
    silt_value *prefix = ARENA_ARRAY(arena, silt_value, keys->column_count);
    for (size_t i = 0; i < probe_count; i++) {
        uint32_t probe = probes ? probes[i] : (uint32_t)i;
        for (int c = 0; c < keys->column_count; c++)
            prefix[c] = column_get(&keys->columns[c], probe);
        delta_find(run->delta, view, prefix, keys->column_count, arena, &versions);
        while (finders.count < versions.count)
            ARENA_PUSH(arena, &finders, probe);
    }
    out->versions = versions.items;
    out->count = versions.count;
    *found_by = finders.items;
    return true;
}

bool run_column(const run_rows *versions, int column, size_t first, const uint32_t *rows, size_t count,
                silt_column *out, silt_error *err) {
    if (count == 0)
        *out = column_new(versions->arena, layout_type(versions->view->layout, column), 0);
    else if (versions->delta)
        *out = delta_column(versions->delta, versions->view, versions->versions + first, rows, count, column,
                            versions->arena);
    else
        return segment_column(versions->stored, column, first, rows, count, out, err);
    return true;
}

bool run_batch(const run_rows *versions, silt_column_list columns, silt_batch *out, silt_error *err) {
    *out = batch_new(versions->arena, columns.count, versions->count);
    for (int c = 0; c < columns.count; c++)
        TRY(run_column(versions, columns.items[c], 0, NULL, versions->count, &out->columns[c], err));
    return true;
}

bool run_places(const run_rows *versions, const segment_place **out, silt_error *err) {
    if (!versions->delta)
        return segment_places(versions->stored, out, err);
    segment_place *places = ARENA_ARRAY(versions->arena, segment_place, versions->count);
    for (size_t i = 0; i < versions->count; i++)
        places[i] = delta_place(versions->versions[i]);
    *out = places;
    return true;
}

static bool visit_run(const store_run *run, const segment_view *view, silt_arena *scratch, rows_visitor visit,
                      void *context, silt_error *err) {
    run_rows rows = {.view = view, .arena = scratch, .delta = run->delta};
    if (run->delta) {
        delta_versions versions = {0};
        delta_select(run->delta, view, scratch, &versions);
        rows.versions = versions.items;
        rows.count = versions.count;
        return rows.count == 0 || visit(context, &rows, err);
    }
    uint32_t *blocks;
    size_t block_count = segment_find_blocks(run->segment, view, scratch, &blocks);
    arena_mark mark = arena_here(scratch);
    for (size_t i = 0; i < block_count; i++) {
        TRY(segment_select(run->segment, view, blocks[i], scratch, &rows.stored, &rows.count, err));
        TRY(rows.count == 0 || visit(context, &rows, err));
        arena_rewind(scratch, mark);
    }
    return true;
}

bool runs_visit(const run_list *runs, const segment_view *view, silt_arena *scratch, rows_visitor visit, void *context,
                silt_error *err) {
    arena_mark mark = arena_here(scratch);
    bool is_well = true;
    for (size_t i = 0; is_well && i < runs->count; i++) {
        is_well = visit_run(runs->items[i], view, scratch, visit, context, err);
        arena_rewind(scratch, mark);
    }
    return is_well;
}

static bool merge_delta(const store_delta *delta, const segment_view *view, versions_visitor visit, void *context,
                        silt_error *err) {
    SCOPED(arena_free) silt_arena scratch = {0};
    delta_versions versions = {0};
    delta_select(delta, view, &scratch, &versions);
    arena_mark mark = arena_here(&scratch);
    for (size_t first = 0; first < versions.count; first += BATCH_DEFAULT_ROWS) {
        size_t count = MIN(versions.count - first, BATCH_DEFAULT_ROWS);
        version_batch batch = delta_read(delta, view, versions.items + first, count, &scratch);
        TRY(visit(context, &batch, &scratch, err));
        arena_rewind(&scratch, mark);
    }
    return true;
}

bool runs_merge(store_run *const *runs, size_t count, const segment_view *view, versions_visitor visit, void *context,
                silt_error *err) {
    if (count == 1 && runs[0]->delta)
        return merge_delta(runs[0]->delta, view, visit, context, err);
    SCOPED(arena_free) silt_arena scratch = {0};
    store_segment **segments = arena_alloc(&scratch, count * sizeof(void *));
    for (size_t i = 0; i < count; i++)
        segments[i] = runs[i]->segment;
    arena_mark mark = arena_here(&scratch);
    SCOPED(segment_merger_free) segment_merger *merger = segment_merger_new(segments, count, view);
    for (;;) {
        version_batch batch;
        TRY(segment_merger_next(merger, &batch, NULL, err));
        if (batch.rows.row_count == 0)
            return true;
        TRY(visit(context, &batch, &scratch, err));
        arena_rewind(&scratch, mark);
    }
}

size_t probes_drop_found(uint32_t *probes, size_t count, const uint32_t *found_by, size_t found_count) {
    size_t left = 0, at = 0;
    for (size_t i = 0; i < count; i++) {
        while (at < found_count && found_by[at] < probes[i])
            at++;
        probes[left] = probes[i];
        left += at == found_count || found_by[at] != probes[i];
    }
    return left;
}

bool runs_locate(const run_list *runs, const segment_view *view, const silt_batch *keys, bool wants_ops,
                 silt_arena *arena, run_find **out, silt_error *err) {
    size_t count = keys->row_count;
    run_find *finds = *out = ARENA_ZEROS(arena, run_find, count);
    if (runs->count == 0)
        return true;
    uint32_t *probes = ARENA_ARRAY(arena, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        probes[i] = (uint32_t)i;
    arena_mark mark = arena_here(arena);
    for (size_t r = 0; r < runs->count && count; r++) {
        run_rows rows;
        const uint32_t *found_by;
        TRY(run_lookup(runs->items[r], view, keys, count == keys->row_count ? NULL : probes, count, arena, &rows,
                       &found_by, err));
        if (rows.count) {
            const segment_place *places;
            silt_column ops = {0};
            TRY(run_places(&rows, &places, err));
            TRY(!wants_ops || run_column(&rows, STORE_START_OP, 0, NULL, rows.count, &ops, err));
            for (size_t i = 0; i < rows.count; i++)
                finds[found_by[i]] =
                    (run_find){true, wants_ops && ops.i64[i] == ROW_UPDATE_AFTER, (uint16_t)r, places[i]};
            count = probes_drop_found(probes, count, found_by, rows.count);
        }
        arena_rewind(arena, mark);
    }
    return true;
}
