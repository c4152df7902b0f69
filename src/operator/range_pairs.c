#include "operator/range_pairs.h"

#include "operator/changes.h"
#include "operator/labels.h"

range_state range_state_open(const range_join_spec *spec, const operator_context *context) {
    /* Spans hold rows of one size. A side that only inserts would pack its text after them, and so lose it. */
    regular_join_spec *unpacked = arena_copy(context->arena, &spec->join, sizeof spec->join);
    unpacked->sides[0].retracts = unpacked->sides[1].retracts = true;
    range_state join = {spec, context, join_sides_open(unpacked, context, sizeof(range_record))};
    for (int side = 0; side < 2; side++) {
        join.shapes[side] = span_shape_of(context->heap, join.sides.sides[side].store.layout,
                                          range_bounds_are_points(&spec->bounds[side]));
    }
    if (spec->join.condition)
        join.condition = evaluator_new(context->arena, &spec->join.condition, 1);
    return join;
}

/* What a stored row loses comes before what it gains. */
void range_pairs_add(const range_state *join, range_pairs *pairs, const changed_stretch *stretch,
                     const state_ref *stored, size_t count) {
    const uint32_t visit = (uint32_t)pairs->visits.count - 1;
    for (size_t i = 0; i < count; i++) {
        for (int sign = -1; sign <= 1; sign += 2) {
            for (const weighted_row *row = stretch->rows; row < stretch->rows + stretch->count; row++) {
                for (int64_t copies = row->weight * sign; copies > 0; copies--)
                    ARENA_PUSH(join->context->scratch, &pairs->candidates,
                               (range_candidate){visit, sign < 0, row->row, stored[i]});
            }
        }
    }
}

static join_pairs new_rows(const range_state *join, const silt_column *keys, size_t capacity) {
    silt_arena *scratch = join->context->scratch;
    join_pairs rows = {.causes = ARENA_ARRAY(scratch, uint32_t, capacity), .keys = keys};
    for (int side = 0; side < 2; side++)
        rows.rows[side] = ARENA_ARRAY(scratch, const char *, capacity);
    return rows;
}

static const char *stored_row(const range_state *join, int side, state_ref ref) {
    return heap_read(join->context->heap, ref, join->shapes[side].row.size);
}

static bool test_candidates(const range_state *join, range_pairs *pairs, const silt_column *keys, silt_error *err) {
    range_candidate *candidates = pairs->candidates.items;
    join_pairs rows = new_rows(join, keys, pairs->candidates.count);
    for (; rows.count < pairs->candidates.count; rows.count++) {
        rows.causes[rows.count] = candidates[rows.count].visit;
        rows.rows[pairs->side][rows.count] = candidates[rows.count].changed;
        rows.rows[!pairs->side][rows.count] = stored_row(join, !pairs->side, candidates[rows.count].stored);
    }
    const silt_batch tested = join_pairs_to_test(&join->sides, &rows);
    uint32_t *passed = ARENA_ARRAY(join->context->scratch, uint32_t, rows.count);
    TRY(evaluator_select(join->condition, &tested, join->context->scratch, passed, &pairs->candidates.count, err));
    for (size_t i = 0; i < pairs->candidates.count; i++)
        candidates[i] = candidates[passed[i]];
    return true;
}

/* `partner` is NULL for a row by itself. */
static void add_change(const range_state *join, join_pairs *changes, uint32_t visit, int side, const char *row,
                       const char *partner, bool retracts) {
    const size_t at = changes->count++;
    changes->causes[at] = visit;
    changes->rows[side][at] = row;
    changes->rows[!side][at] = partner ? partner : join->sides.sides[!side].store.padding;
    changes->is_padding[!side][at] = !partner;
    changes->kinds[at] = retracts ? ROW_DELETE : ROW_INSERT;
}

static void show_alone(const range_state *join, join_pairs *changes, uint32_t visit, int side, const char *row,
                       bool has_match, bool retracts) {
    if (!join_shows_alone(join->spec->join.kind, side, has_match))
        return;
    changes->marks[changes->count] = has_match;
    add_change(join, changes, visit, side, row, NULL, retracts);
}

/* For the candidates of one stored row. */
static void change_stored_row(const range_state *join, int side, const range_candidate *first,
                              const range_candidate *end, join_pairs *changes) {
    const char *row = stored_row(join, side, first->stored);
    const uint32_t before = *(const uint32_t *)row;
    uint32_t after = before;
    for (const range_candidate *next = first; join->sides.sides[side].tracks_matches && next < end; next++)
        after = next->retracts ? after - 1 : after + 1;
    if (after != before)
        *HEAP_WRITE(join->context->heap, uint32_t, first->stored) = after;

    const size_t earlier = changes->count;
    const bool flips = !before != !after;
    if (flips)
        show_alone(join, changes, first->visit, side, row, before, true);
    for (const range_candidate *next = first; join_emits_pairs(join->spec->join.kind) && next < end; next++)
        add_change(join, changes, first->visit, side, row, next->changed, next->retracts);
    if (flips)
        show_alone(join, changes, first->visit, side, row, after, false);
    if (join->spec->matches_once && changes->count == earlier + 2) {
        changes->kinds[earlier] = ROW_UPDATE_BEFORE;
        changes->kinds[earlier + 1] = ROW_UPDATE_AFTER;
    }
}

static void finish_row(const range_state *join, const range_pairs *pairs, uint32_t number, uint64_t matches,
                       join_pairs *changes) {
    const range_visit *visit = &pairs->visits.items[number];
    show_alone(join, changes, number, pairs->side, visit->finished->row, matches, visit->retracts);
    if (visit->retracts || join->spec->looks_up)
        return;
    span_set *set = &HEAP_WRITE(join->context->heap, range_record, visit->key)->sets[pairs->side];
    *(uint32_t *)spans_add(&join->shapes[pairs->side], set, visit->finished) = (uint32_t)matches;
}

static join_pairs list_changes(const range_state *join, const range_pairs *pairs, const silt_column *keys,
                               uint64_t *matches) {
    silt_arena *scratch = join->context->scratch;
    const range_candidate *candidates = pairs->candidates.items;
    const size_t count = pairs->candidates.count;
    const size_t capacity = 2 * count + pairs->visits.count;
    join_pairs changes = new_rows(join, keys, capacity);
    changes.kinds = arena_alloc(scratch, capacity);
    changes.marks = arena_zeroed(scratch, capacity);
    for (int side = 0; side < 2; side++)
        changes.is_padding[side] = arena_zeroed(scratch, capacity);

    size_t next = 0;
    for (uint32_t visit = 0; visit < pairs->visits.count; visit++) {
        while (next < count && candidates[next].visit == visit) {
            const range_candidate *first = &candidates[next];
            for (; next < count && candidates[next].visit == visit && candidates[next].stored == first->stored; next++)
                ++*matches;
            change_stored_row(join, !pairs->side, first, &candidates[next], &changes);
        }
        if (pairs->visits.items[visit].finished) {
            finish_row(join, pairs, visit, *matches, &changes);
            *matches = 0;
        }
    }
    return changes;
}

/* A row may change partners and still look the same, as when only columns that the condition reads have changed. */
static silt_batch without_idle_changes(const range_state *join, const silt_batch *changes) {
    silt_arena *scratch = join->context->scratch;
    const size_t count = changes->row_count;
    uint8_t *differs_from_next = arena_zeroed(scratch, count);
    for (int c = 0; c < changes->column_count; c++) {
        const silt_column next = column_slice(&changes->columns[c], 1);
        column_mark_differences(&changes->columns[c], &next, count - 1, differs_from_next);
    }
    uint32_t *kept = ARENA_ARRAY(scratch, uint32_t, count);
    size_t kept_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (i + 1 < count && !differs_from_next[i] && row_kind_retracts(changes->kinds[i]) &&
            changes->kinds[i + 1] == (changes->kinds[i] == ROW_DELETE ? ROW_INSERT : ROW_UPDATE_AFTER))
            i++;
        else if (changes->kinds[i] != ROW_UPDATE_BEFORE || join->spec->emits_update_before)
            kept[kept_count++] = i;
    }
    return batch_filter(scratch, changes, NULL, kept, kept_count);
}

bool range_pairs_emit(const range_state *join, range_pairs *pairs, uint64_t *matches, silt_batch *out,
                      silt_error *err) {
    silt_arena *scratch = join->context->scratch;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, pairs->visits.count);
    for (size_t i = 0; i < pairs->visits.count; i++)
        entries[i] = pairs->visits.items[i].key;
    silt_column *keys = ARENA_ARRAY(scratch, silt_column, join->sides.table.key.column_count);
    table_decode_keys(&join->sides.table, entries, pairs->visits.count, scratch, keys);
    if (join->condition && pairs->candidates.count)
        TRY(test_candidates(join, pairs, keys, err));

    join_pairs changes = list_changes(join, pairs, keys, matches);
    if (!changes.count)
        return true;
    for (int side = 0; side < 2; side++) {
        if (!memchr(changes.is_padding[side], true, changes.count))
            changes.is_padding[side] = NULL;
    }
    if (!memchr(changes.kinds, ROW_DELETE, changes.count) && !memchr(changes.kinds, ROW_UPDATE_BEFORE, changes.count))
        changes.kinds = NULL;
    *out = join_pairs_to_emit(&join->sides, &changes);
    operator_label_at(join->context, out, pairs->watermark);
    for (size_t i = 0; out->places && i < changes.count; i++)
        out->places[i].arrival = pairs->visits.items[changes.causes[i]].arrival;
    if (changes.kinds)
        *out = without_idle_changes(join, out);
    return true;
}
