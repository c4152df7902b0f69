#include "store/reading.h"

#include "store/keys.h"
#include "store/rows.h"

/* When what is not yet committed starts or ends, as far as windows go. */
#define UNCOMMITTED ((store_stamp){STORE_OPEN_TXN - 1, STORE_OPEN_END_US - 1})

static void release_shape(void *shape) {
    shape_release(shape);
}

static void release_draft(void *draft) {
    draft_release(draft);
}

static bool starts_within(const store_window *window, store_stamp start) {
    return range_holds(window->start_txn, start.txn) && range_holds(window->start_us, start.time_us);
}

static bool ends_within(const store_window *window, store_stamp end) {
    return range_holds(window->end_txn, end.txn) && range_holds(window->end_us, end.time_us);
}

static bool is_one_moment(const store_window *window) {
    return window->end_txn.least == STORE_OPEN_TXN || window->end_us.least == STORE_OPEN_END_US ||
           window->start_txn.most < window->end_txn.least || window->start_us.most < window->end_us.least;
}

/* The table as a read of the past sees it. The transaction's own shape stands in for one that has been altered or
 * pruned since, as long as no version is missed by that. */
static bool find_past(store_txn *txn, const store_query *query, silt_arena *arena, const table_shape **shape,
                      int64_t *snapshot, silt_error *err) {
    SCOPED(state_drop) store_state *past = sequencer_past(txn, &query->window);
    table_shape *latest = state_find(past, query->table);
    const txn_table *table = txn_find(txn, query->table);
    bool is_own = table && table->draft && table->draft->flags & DRAFT_REFORMED;
    if (!latest || is_own || past->txn <= *snapshot || latest->tally.last_change.txn <= *snapshot)
        return true;
    store_stamp whole_from = latest->tally.whole_from;
    bool is_cut = whole_from.txn != (*shape)->tally.whole_from.txn && is_one_moment(&query->window) &&
                  query->window.end_txn.least <= whole_from.txn && query->window.end_us.least <= whole_from.time_us;
    if (latest->form == (*shape)->form && !is_cut) {
        arena_defer(arena, release_shape, shape_retain(latest));
        *shape = latest;
        *snapshot = past->txn;
        return true;
    }
    int64_t seen_us = (*shape)->tally.last_version_us;
    if (query->window.start_txn.most <= *snapshot || query->window.start_us.most <= seen_us ||
        latest->tally.last_version_us == seen_us)
        return true;
    error_set(err, SILT_CONFLICT, NO_SPAN, "another transaction has altered or pruned table \"%s\"",
              latest->form->name);
    return silt_hint(err, "Run the transaction again.");
}

/* A copy of `view` with the query's bounds. Those on hidden columns hold for what is committed only. */
static segment_view *bounded(segment_view view, const store_query *query, bool is_committed, silt_arena *arena) {
    store_bound *bounds = ARENA_ARRAY(arena, store_bound, query->bound_count);
    for (int i = 0; i < query->bound_count; i++) {
        store_bound bound = query->bounds[i];
        const silt_type *type = layout_type(view.layout, bound.column);
        if (is_committed || bound.column >= 0)
            bounds[view.bound_count++] =
                (store_bound){bound.column, value_copy(arena, type, bound.least), value_copy(arena, type, bound.most)};
    }
    view.bounds = bounds;
    segment_view *copy = ARENA_ARRAY(arena, segment_view, 1);
    *copy = view;
    return copy;
}

static void add_base(read_plan *plan, const table_shape *shape, const mark_list *marks, read_role role,
                     const segment_view *view) {
    for (size_t i = 0; i < shape->runs.count; i++) {
        bool is_touched = marks && marks_touch(marks, i);
        if (is_touched || role != ROLE_MARKED)
            plan->sources[plan->source_count++] =
                (read_source){shape->runs.items[i], i, is_touched ? role : ROLE_PLAIN, view, marks};
    }
}

static void add_draft(read_plan *plan, const table_draft *draft, const store_query *query, segment_view committed,
                      silt_arena *arena) {
    bool is_change = query->sight == STORE_SEES_CHANGE;
    const store_window *window = &committed.window;
    if (draft->marks && (is_change || ends_within(window, UNCOMMITTED))) {
        segment_view ended = {.layout = plan->layout, .snapshot = committed.snapshot, .window = STORE_PRESENT};
        if (!is_change) {
            ended.window.start_txn = window->start_txn;
            ended.window.start_us = window->start_us;
        }
        add_base(plan, draft->base, draft->marks, ROLE_MARKED, bounded(ended, query, false, arena));
    }
    store_stamp open = {STORE_OPEN_TXN, STORE_OPEN_END_US};
    if (!is_change && !(starts_within(window, UNCOMMITTED) && ends_within(window, open)))
        return;
    const segment_view *own = bounded(draft_view(draft), query, false, arena);
    for (size_t i = 0; i < draft->made.count; i++)
        plan->sources[plan->source_count++] = (read_source){draft->made.items[i], i, ROLE_OWN, own};
}

bool read_plan_make(store_txn *txn, const store_query *query, bool is_lasting, silt_arena *arena, read_plan *out,
                    silt_error *err) {
    const txn_table *table = txn_find(txn, query->table);
    table_draft *draft = table ? table->draft : NULL;
    const table_shape *shape = draft ? draft->base : state_find(txn->state, query->table);
    if (!shape)
        return txn_no_table(query->table, err);
    if (draft && is_lasting)
        arena_defer(arena, release_draft, draft_retain(draft));
    int64_t snapshot = txn->state->txn;
    if (query->sight == STORE_SEES_PAST)
        TRY(find_past(txn, query, arena, &shape, &snapshot, err));
    if (query->sight != STORE_SEES_OWN && query->sight != STORE_SEES_CHANGE)
        draft = NULL;

    bool is_change = query->sight == STORE_SEES_CHANGE;
    segment_view committed = shape_view(shape, snapshot, query->window);
    if (query->sight == STORE_SEES_KEPT)
        committed.window = query->window;
    size_t most = draft ? 2 * shape->runs.count + draft->made.count : shape->runs.count;
    *out = (read_plan){committed.layout, ARENA_ARRAY(arena, read_source, most), 0,
                       !is_change && is_one_moment(&committed.window)};
    if (!is_change)
        add_base(out, shape, draft ? draft->marks : NULL, ROLE_UNMARKED, bounded(committed, query, true, arena));
    if (draft)
        add_draft(out, draft, query, committed, arena);
    return true;
}

/* For each row of a block: 0 if it is not marked, else 1, or 2 for an update. */
static const uint8_t *map_marks(mark_span marks, silt_arena *arena, size_t *size) {
    *size = marks.count ? mark_place(marks.items[marks.count - 1]).row + 1 : 0;
    uint8_t *map = arena_zeroed(arena, *size);
    for (size_t i = 0; i < marks.count; i++)
        map[mark_place(marks.items[i]).row] = 1 + mark_is_update(marks.items[i]);
    return map;
}

bool part_open(const read_source *source, const run_rows *rows, const uint32_t *block, read_part *out,
               silt_error *err) {
    *out = (read_part){.rows = *rows, .role = source->role, .count = rows->count};
    if (source->role == ROLE_PLAIN || source->role == ROLE_OWN || rows->count == 0)
        return true;
    const uint8_t *map = NULL;
    size_t map_size = 0;
    if (block && rows->count > 1) {
        map = map_marks(marks_of_block(rows->arena, source->marks, source->index, *block), rows->arena, &map_size);
        if (map_size == 0 && source->role == ROLE_UNMARKED)
            return true;
    }
    const segment_place *places;
    TRY(run_places(rows, &places, err));
    uint32_t *kept = ARENA_ARRAY(rows->arena, uint32_t, rows->count);
    uint8_t *updates = arena_alloc(rows->arena, rows->count);
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const end_mark *mark = map ? NULL : marks_find(source->marks, source->index, places[i]);
        int state = mark ? 1 + mark_is_update(*mark) : places[i].row < map_size ? map[places[i].row] : 0;
        kept[count] = (uint32_t)i;
        updates[count] = state == 2;
        count += (state != 0) == (source->role == ROLE_MARKED);
    }
    out->kept = kept;
    out->end_by_updates = updates;
    out->count = count;
    return true;
}

bool part_column(const read_part *part, int column, size_t first, const uint32_t *rows, size_t count, silt_column *out,
                 silt_error *err) {
    silt_arena *arena = part->rows.arena;
    first += part->first;
    if ((part->role == ROLE_OWN && (column == STORE_START_TXN || column == STORE_START_US)) ||
        (part->role == ROLE_MARKED && (column == STORE_END_TXN || column == STORE_END_US))) {
        *out = column_repeat(arena, &type_bigint, NULL_VALUE, count);
        return true;
    }
    if (part->role == ROLE_MARKED && column == STORE_END_OP) {
        *out = column_new(arena, &type_bigint, count);
        for (size_t i = 0; i < count; i++)
            out->i64[i] = part->end_by_updates[first + (rows ? rows[i] : i)] ? ROW_UPDATE_BEFORE : ROW_DELETE;
        return true;
    }
    if (!part->kept)
        return run_column(&part->rows, column, first, rows, count, out, err);
    if (!rows)
        return run_column(&part->rows, column, 0, part->kept + first, count, out, err);
    uint32_t *listed = ARENA_ARRAY(arena, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        listed[i] = part->kept[first + rows[i]];
    return run_column(&part->rows, column, 0, listed, count, out, err);
}

static bool join_parts(const read_blend *blend, int column, silt_column *out, silt_error *err) {
    if (blend->part_count == 1)
        return part_column(blend->parts, column, 0, NULL, blend->count, out, err);
    row_buffer joined = rows_new(blend->arena, 1, blend->count);
    joined.batch.columns[0] = column_new(blend->arena, layout_type(blend->layout, column), blend->count);
    for (size_t i = 0; i < blend->part_count; i++) {
        silt_column values;
        TRY(part_column(&blend->parts[i], column, 0, NULL, blend->parts[i].count, &values, err));
        rows_append(&joined, &values, NULL, blend->parts[i].count);
    }
    *out = joined.batch.columns[0];
    return true;
}

read_blend blend_in_order(const read_plan *plan, const read_part *parts, size_t part_count, silt_arena *arena) {
    read_blend blend = {.parts = parts, .part_count = part_count, .layout = plan->layout, .arena = arena};
    for (size_t i = 0; i < part_count; i++)
        blend.count += parts[i].count;
    return blend;
}

bool blend_open(const read_plan *plan, const read_part *parts, size_t part_count, int64_t *probes, int key_from,
                silt_arena *arena, read_blend *out, silt_error *err) {
    *out = blend_in_order(plan, parts, part_count, arena);
    if (part_count <= 1)
        return true;
    silt_column_list key = plan->layout->key;
    silt_column *columns = ARENA_ARRAY(arena, silt_column, key.count + 2);
    int width = 0;
    if (probes)
        columns[width++] = rows_numbers(probes);
    for (int c = key_from; c < key.count; c++)
        TRY(join_parts(out, key.items[c], &columns[width++], err));
    if (!plan->is_one_moment) {
        silt_column *starts = &columns[width++];
        TRY(join_parts(out, STORE_START_TXN, starts, err));
        for (size_t i = 0; starts->nulls && i < out->count; i++)
            starts->i64[i] = starts->nulls[i] ? UNCOMMITTED.txn : starts->i64[i];
        starts->nulls = NULL;
    }
    out->order = rows_sort(arena, columns, width, out->count);
    return true;
}

bool blend_open_grouped(const read_plan *plan, const read_part *parts, size_t part_count, int width, silt_arena *arena,
                        read_blend *out, silt_error *err) {
    const silt_column_list key = plan->layout->key;
    if (!plan->is_one_moment || width + 1 != key.count ||
        plan->layout->columns[key.items[width]].storage != STORAGE_I64)
        return blend_open(plan, parts, part_count, NULL, 0, arena, out, err);
    *out = blend_in_order(plan, parts, part_count, arena);
    silt_column *columns = ARENA_ARRAY(arena, silt_column, key.count);
    for (int c = 0; c < key.count; c++)
        TRY(join_parts(out, key.items[c], &columns[c], err));
    const uint32_t *order = rows_sort(arena, columns, width, out->count);
    const int64_t *last = columns[width].i64;
    bool is_sorted = !columns[width].nulls;
    for (size_t i = 1; is_sorted && i < out->count; i++)
        is_sorted = last[order[i - 1]] < last[order[i]] || key_compare(columns, order[i - 1], columns, order[i], width);
    out->order = is_sorted ? order : rows_sort(arena, columns, key.count, out->count);
    return true;
}

bool blend_column(const read_blend *blend, int column, silt_column *out, silt_error *err) {
    TRY(join_parts(blend, column, out, err));
    if (blend->order)
        *out = column_gather(blend->arena, out, blend->order, blend->count);
    return true;
}

bool blend_pick(const read_blend *blend, int column, size_t first, const uint32_t *rows, size_t count, silt_column *out,
                silt_error *err) {
    *out = column_new(blend->arena, layout_type(blend->layout, column), count);
    uint32_t *joined = ARENA_ARRAY(blend->arena, uint32_t, 3 * count);
    uint32_t *own = joined + count, *targets = own + count;
    for (size_t i = 0; i < count; i++)
        joined[i] = blend->order ? blend->order[first + rows[i]] : (uint32_t)first + rows[i];
    uint32_t start = 0;
    for (size_t p = 0; p < blend->part_count; start += (uint32_t)blend->parts[p++].count) {
        size_t found = 0;
        for (size_t i = 0; i < count; i++) {
            own[found] = joined[i] - start;
            targets[found] = (uint32_t)i;
            found += own[found] < blend->parts[p].count;
        }
        if (!found)
            continue;
        silt_column values;
        TRY(part_column(&blend->parts[p], column, 0, own, found, &values, err));
        column_scatter(blend->arena, out, count, &values, targets, found);
    }
    return true;
}
