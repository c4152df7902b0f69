/* Finding versions by key. */
#include "store/reading.h"

typedef struct {
    read_part *parts;
    const uint32_t **finders; /* For each part, the probe that found each of its versions. */
    size_t count, version_count;
    bool borrows_text; /* From a delta, which may go before the result does. */
} lookup_finds;

static bool probe_source(const read_source *source, const silt_batch *keys, const uint32_t *probes, size_t probe_count,
                         silt_arena *arena, lookup_finds *finds, silt_error *err) {
    run_rows rows;
    const uint32_t *found_by;
    TRY(run_lookup(source->run, source->view, keys, probes, probe_count, arena, &rows, &found_by, err));
    if (rows.count == 0)
        return true;
    read_part *part = &finds->parts[finds->count];
    TRY(part_open(source, &rows, NULL, part, err));
    if (part->kept) {
        uint32_t *kept_by = ARENA_ARRAY(arena, uint32_t, part->count);
        for (size_t i = 0; i < part->count; i++)
            kept_by[i] = found_by[part->kept[i]];
        found_by = kept_by;
    }
    finds->finders[finds->count] = found_by;
    finds->count += part->count > 0;
    finds->version_count += part->count;
    finds->borrows_text |= rows.delta && part->count;
    return true;
}

static bool probe_sources(const read_plan *plan, const silt_batch *keys, silt_arena *arena, lookup_finds *finds,
                          silt_error *err) {
    bool finds_one = plan->is_one_moment && keys->column_count == plan->layout->key.count;
    size_t left = keys->row_count;
    uint32_t *probes = NULL;
    for (size_t s = 0; s < plan->source_count && left; s++) {
        size_t at = finds->count;
        TRY(probe_source(&plan->sources[s], keys, probes, left, arena, finds, err));
        if (!finds_one || finds->count == at)
            continue;
        if (finds->parts[at].count == left)
            break;
        if (!probes) {
            probes = ARENA_ARRAY(arena, uint32_t, left);
            for (size_t i = 0; i < left; i++)
                probes[i] = (uint32_t)i;
        }
        left = probes_drop_found(probes, left, finds->finders[at], finds->parts[at].count);
    }
    return true;
}

bool store_lookup(store_txn *txn, const store_query *query, const silt_batch *keys, silt_column_list columns,
                  silt_arena *arena, silt_batch *out, const uint32_t **probes, silt_error *err) {
    store_query unbounded = *query;
    unbounded.bound_count = 0;
    read_plan plan;
    TRY(read_plan_make(txn, &unbounded, false, arena, &plan, err));
    lookup_finds finds = {ARENA_ARRAY(arena, read_part, plan.source_count),
                          ARENA_ARRAY(arena, const uint32_t *, plan.source_count)};
    TRY(probe_sources(&plan, keys, arena, &finds, err));

    int64_t *finders = finds.count == 1 ? NULL : ARENA_ARRAY(arena, int64_t, finds.version_count);
    for (size_t p = 0, row = 0; finders && p < finds.count; p++) {
        for (size_t i = 0; i < finds.parts[p].count; i++)
            finders[row++] = finds.finders[p][i];
    }
    read_blend blend;
    TRY(blend_open(&plan, finds.parts, finds.count, finders, keys->column_count, arena, &blend, err));
    uint32_t *ordered = finders ? ARENA_ARRAY(arena, uint32_t, blend.count) : NULL;
    for (size_t i = 0; ordered && i < blend.count; i++)
        ordered[i] = (uint32_t)finders[blend.order[i]];
    *probes = ordered ? ordered : finds.finders[0];

    *out = batch_new(arena, columns.count, blend.count);
    for (int c = 0; c < columns.count; c++) {
        TRY(blend_column(&blend, columns.items[c], &out->columns[c], err));
        if (finds.borrows_text)
            column_own_text(arena, &out->columns[c], blend.count);
    }
    return true;
}
