#include "store/resolve.h"

#include "store/keys.h"
#include "store/rows.h"

/* What some changes leave to be written. */
typedef struct {
    uint32_t *rows;
    uint8_t *ops;
    size_t count;
} outcome;

step_resolver resolver_new(store_txn *txn, table_draft *draft, store_write_mode mode, bool is_large,
                           silt_arena *duplicate_arena) {
    run_writer writer = {&txn->store->pool, draft->base->id, &draft->base->form->layout};
    segment_view before = draft_view(draft);
    before.snapshot--;
    return (step_resolver){txn, mode, draft, before, is_large, writer, writer, .duplicate_arena = duplicate_arena};
}

void resolver_free(step_resolver *resolver) {
    run_abandon(&resolver->made);
    run_abandon(&resolver->removed);
    free(resolver->marks.items);
}

static outcome outcome_new(silt_arena *arena, size_t capacity) {
    return (outcome){ARENA_ARRAY(arena, uint32_t, capacity), arena_alloc(arena, capacity), 0};
}

static void outcome_add(outcome *result, size_t row, bool is_update) {
    result->rows[result->count] = (uint32_t)row;
    result->ops[result->count++] = is_update ? VERSION_BEGAN_BY_UPDATE : 0;
}

static void note_duplicate(step_resolver *resolver, const silt_batch *keys, size_t row) {
    silt_value *values = ARENA_ARRAY(resolver->duplicate_arena, silt_value, keys->column_count);
    for (int c = 0; c < keys->column_count; c++)
        values[c] = value_copy(resolver->duplicate_arena, store_type_of(keys->columns[c].type->storage),
                               column_get(&keys->columns[c], row));
    resolver->duplicate = values;
}

/* Ends the versions that were found in the draft's own runs. */
static bool end_own(step_resolver *resolver, const run_list *own, const run_find *finds, size_t count,
                    silt_arena *scratch, silt_error *err) {
    end_mark *marks = ARENA_ARRAY(scratch, end_mark, own->count ? count : 0);
    for (size_t r = 0; r < own->count; r++) {
        mark_span span = {marks, 0};
        for (size_t i = 0; i < count; i++) {
            if (finds[i].is_found && finds[i].run == r)
                marks[span.count++] = mark_of(r, finds[i].place, false);
        }
        TRY(run_prepare_ends(own->items[r], span, err));
        run_end(own->items[r], span, (store_stamp){resolver->draft->step, resolver->draft->step});
    }
    return true;
}

/* Ends what the changes replace, and lists the rows and the removed keys that are to be written. */
static bool decide(step_resolver *resolver, const silt_batch *keys, const int64_t *changes, silt_arena *scratch,
                   outcome *made, outcome *removed, silt_error *err) {
    table_draft *draft = resolver->draft;
    size_t count = keys->row_count;
    segment_view committed = shape_view(draft->base, resolver->txn->state->txn, STORE_PRESENT);
    run_find *bases, *owns, *removals;
    TRY(runs_locate(&draft->base->runs, &committed, keys, false, scratch, &bases, err));
    TRY(runs_locate(&draft->made, &resolver->before, keys, true, scratch, &owns, err));
    TRY(runs_locate(&draft->removed, &resolver->before, keys, false, scratch, &removals, err));
    *made = outcome_new(scratch, count);
    *removed = outcome_new(scratch, count);
    bool is_strict = resolver->mode == STORE_STRICT;
    for (size_t i = 0; i < count; i++) {
        int64_t change = changes[i];
        bool has_row = change & CHANGE_HAS_ROW, in_base = bases[i].is_found, is_own = owns[i].is_found;
        bool is_untouched = in_base && !is_own && !removals[i].is_found;
        bool is_taken = is_own || is_untouched;
        if (is_strict && has_row && (change & CHANGE_REPEATS || (is_taken && !(change & CHANGE_REMOVES)))) {
            note_duplicate(resolver, keys, i);
            return true;
        }
        bool ends_by_update = has_row || change & CHANGE_REMOVES_BY_UPDATE;
        if (has_row) {
            bool is_inserted = change & CHANGE_INSERTS || (is_own && !owns[i].began_by_update);
            outcome_add(made, i, in_base || !is_inserted);
        } else if (in_base && is_taken) {
            outcome_add(removed, i, ends_by_update);
        }
        if (is_untouched || (in_base && has_row != is_own))
            VECTOR_PUSH(&resolver->marks, mark_of(bases[i].run, bases[i].place, ends_by_update));
        removals[i].is_found &= has_row;
        draft->made_count += (uint64_t)(has_row - is_own);
        draft->ended_count += is_untouched;
    }
    return end_own(resolver, &draft->made, owns, count, scratch, err) &&
           end_own(resolver, &draft->removed, removals, count, scratch, err);
}

static bool cells_are_same(const silt_column *a, size_t i, const silt_column *b, size_t j) {
    if (a->type->storage == STORAGE_F64 && !column_is_null(a, i) && !column_is_null(b, j))
        return a->i64[i] == b->i64[j];
    return key_compare_cells(a, i, b, j) == 0;
}

static bool drop_unchanged(step_resolver *resolver, silt_batch *changes, silt_arena *scratch, silt_error *err) {
    const store_layout *layout = resolver->before.layout;
    store_query query = {.table = resolver->draft->base->id, .sight = STORE_SEES_OWN, .window = STORE_PRESENT};
    silt_batch keys = layout_keys(scratch, layout, changes), present;
    const uint32_t *probes;
    TRY(store_lookup(resolver->txn, &query, &keys, layout_all(scratch, layout), scratch, &present, &probes, err));
    uint32_t *kept = ARENA_ARRAY(scratch, uint32_t, changes->row_count);
    size_t count = 0;
    for (size_t row = 0, at = 0; row < changes->row_count; row++) {
        bool is_found = at < present.row_count && probes[at] == row;
        bool is_same = is_found && changes->columns[layout->column_count].i64[row] & CHANGE_HAS_ROW;
        for (int c = 0; is_same && c < layout->column_count; c++)
            is_same = cells_are_same(&changes->columns[c], row, &present.columns[c], at);
        at += is_found;
        if (!is_same)
            kept[count++] = (uint32_t)row;
    }
    *changes = batch_filter(scratch, changes, NULL, kept, count);
    return true;
}

static bool write_outcome(step_resolver *resolver, const silt_batch *changes, const outcome *result, run_writer *writer,
                          run_list *own, silt_arena *scratch, silt_error *err) {
    if (result->count == 0)
        return true;
    version_batch versions = {.rows = batch_filter(scratch, changes, NULL, result->rows, result->count),
                              .start = {resolver->draft->step, resolver->draft->step},
                              .ops = result->ops};
    versions.rows.column_count--;
    if (resolver->is_large)
        return run_write(writer, &versions, err);
    delta_add(runs_open_delta(own, writer->layout), &versions.rows, versions.ops, versions.start);
    return true;
}

bool resolver_add(step_resolver *resolver, const silt_batch *given, silt_arena *scratch, silt_error *err) {
    if (resolver->duplicate)
        return true;
    const store_layout *layout = resolver->before.layout;
    silt_batch changes = *given;
    if (resolver->mode == STORE_IF_DIFFERENT)
        TRY(drop_unchanged(resolver, &changes, scratch, err));
    silt_batch keys = layout_keys(scratch, layout, &changes);
    outcome made, removed;
    TRY(decide(resolver, &keys, changes.columns[layout->column_count].i64, scratch, &made, &removed, err));
    return resolver->duplicate ||
           (write_outcome(resolver, &changes, &made, &resolver->made, &resolver->draft->made, scratch, err) &&
            write_outcome(resolver, &changes, &removed, &resolver->removed, &resolver->draft->removed, scratch, err));
}

typedef struct {
    step_resolver *resolver;
    bool is_right;
} adoption;

static bool check_guesses(void *context, const run_rows *versions, silt_error *err) {
    adoption *attempt = context;
    if (!attempt->is_right || attempt->resolver->duplicate)
        return true;
    const store_layout *layout = versions->view->layout;
    silt_batch keys;
    silt_column changes;
    outcome made, removed;
    TRY(run_batch(versions, layout->key, &keys, err));
    TRY(run_column(versions, layout->column_count - 1, 0, NULL, versions->count, &changes, err));
    TRY(decide(attempt->resolver, &keys, changes.i64, versions->arena, &made, &removed, err));
    for (size_t i = 0; i < made.count; i++)
        attempt->is_right &= made.ops[i] == change_likely_ops(changes.i64[i]);
    return true;
}

bool resolver_adopt(step_resolver *resolver, const run_list *segment, const store_layout *layout, bool *is_adopted,
                    silt_error *err) {
    table_draft *draft = resolver->draft;
    uint64_t made_count = draft->made_count, ended_count = draft->ended_count;
    *is_adopted = false;
    if (resolver->mode == STORE_IF_DIFFERENT && (made_count || draft->base->tally.row_count))
        return true;
    adoption attempt = {resolver, true};
    segment_view view = {.layout = layout, .snapshot = draft->step, .window = STORE_PRESENT};
    TRY(runs_visit(segment, &view, &resolver->txn->scratch, check_guesses, &attempt, err));
    *is_adopted = attempt.is_right || resolver->duplicate;
    if (*is_adopted) {
        VECTOR_PUSH(&draft->made, run_retain(segment->items[0]));
        return true;
    }
    runs_undo(&draft->made, resolver->before.snapshot);
    runs_undo(&draft->removed, resolver->before.snapshot);
    resolver->marks.count = 0;
    draft->made_count = made_count;
    draft->ended_count = ended_count;
    return true;
}

bool resolver_finish(step_resolver *resolver, silt_error *err) {
    table_draft *draft = resolver->draft;
    store_txn *txn = resolver->txn;
    TRY(run_finish(&resolver->made, &draft->made, err));
    TRY(run_finish(&resolver->removed, &draft->removed, err));
    if (resolver->marks.count) {
        mark_span marks =
            marks_sort(&txn->arena, resolver->marks.items, resolver->marks.count, draft->base->runs.count);
        draft->marks = marks_add(&txn->arena, draft->marks, marks);
    }
    return draft_tidy(draft, &txn->store->pool, txn->store->small_bytes, err);
}
