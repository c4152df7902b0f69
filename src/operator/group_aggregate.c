/* A group's mark says that it is in this step's fold or, for EMIT_FINAL, on the agenda. */
#include "operator/group_aggregate.h"

#include "operator/changes.h"
#include "operator/expiry.h"
#include "operator/fold.h"
#include "operator/groups.h"

enum { GROWING_RESULT_BYTES = 4 << 20 }; /* What the results of one pull should take, where each can be large. */

typedef struct {
    const group_aggregate_spec *spec;
    const operator_context *context;
    group_table groups;

    silt_batch pending; /* EMIT_EVERY_CHANGE works in `pull`, because its output may point into the heap. */
    size_t pending_done, slice_rows; /* How many of its rows have been applied, and how many the next pull takes. */

    step_fold *fold;
    bool notes_results; /* Otherwise the old results are neither emitted nor worth comparing. */

    entry_agenda agenda;
    bool has_ended;

    state_ref has_begun; /* If it holds an empty row, a bool: whether that has been given. */
    bool owes_empty_row;
    int64_t watermark;
} group_aggregate;

/* The fold's notes: whether the group had rows, then the values and the NULLs of each old result. */
enum { NOTE_HAD_ROWS, NOTE_FIRST_RESULT };

static silt_buffer *result_notes(const group_aggregate *op, int call) {
    return &op->fold->notes[NOTE_FIRST_RESULT + 2 * call];
}

static bool release_group(void *self, state_ref entry) {
    const group_table *groups = &((const group_aggregate *)self)->groups;
    char *record = heap_write(groups->context->heap, entry, groups->table.record_size);
    aggregator_release(groups->aggregator, &record, 1);
    return true;
}

static bool group_aggregate_open(const void *untyped, operator_context *context, void **self, silt_error *err) {
    (void)err;
    const group_aggregate_spec *spec = untyped;
    const silt_field *input = context->inputs[0].fields;
    group_aggregate *op = ARENA_NEW(context->arena, group_aggregate);
    op->spec = spec;
    op->context = context;
    aggregator_spec calls = {
        .calls = spec->calls, .call_count = spec->call_count, .input = input, .retracts = spec->input_retracts};
    calls.releases_groups = context->ttl_us > 0;
    op->groups = groups_open(context, row_layout_pick(context->arena, input, spec->key), &calls);
    if (spec->key.count && spec->emission != EMIT_FINAL)
        expiry_watch(context, &op->groups.table, release_group, op);
    op->slice_rows = aggregator_results_grow(op->groups.aggregator) ? 1 : SIZE_MAX;
    if (spec->emission == EMIT_FOLDED) {
        op->fold = fold_new(context, NOTE_FIRST_RESULT + 2 * (size_t)spec->call_count);
        op->notes_results = spec->emits_update_before || !aggregator_always_changes(op->groups.aggregator);
    } else if (spec->emission == EMIT_FINAL) {
        op->agenda = agenda_open(context);
    }
    if (spec->holds_empty_row)
        op->has_begun = heap_alloc_zeroed(context->heap, sizeof(uint64_t));
    *self = op;
    return true;
}

static group_batch find_groups(const group_aggregate *op, const silt_batch *input) {
    silt_arena *scratch = op->context->scratch;
    const state_ref *entries = groups_upsert(&op->groups, batch_pick(scratch, input, op->spec->key), input->row_count);
    return aggregator_groups(op->groups.aggregator, entries, input->row_count, scratch);
}

/* Fills `out` but for its labels. Without the columns of `before`, every result counts as changed. */
static change_list emit_changes(const group_aggregate *op, const silt_column *keys, const group_results *before,
                                const group_results *after, size_t count, silt_batch *out) {
    const group_aggregate_spec *spec = op->spec;
    silt_arena *scratch = op->context->scratch;
    bool compares = before->columns && !aggregator_always_changes(op->groups.aggregator);
    uint8_t *differs = memset(arena_alloc(scratch, count), !compares, count);
    for (int c = 0; compares && c < spec->call_count; c++)
        column_mark_differences(&before->columns[c], &after->columns[c], count, differs);
    uint8_t *existed = before->has_rows;
    uint8_t *exists = after->has_rows;
    if (spec->holds_empty_row) {
        exists = memset(arena_alloc(scratch, count), true, count);
        existed = arena_copy(scratch, exists, count);
        existed[0] = *HEAP_READ(op->context->heap, bool, op->has_begun);
        *HEAP_WRITE(op->context->heap, bool, op->has_begun) = true;
    }
    change_list changes = changes_between(scratch, existed, exists, differs, count, spec->emits_update_before);

    *out = batch_new(scratch, op->context->output.count, changes.count);
    out->kinds = changes.kinds;
    for (int c = 0; c < spec->key.count; c++)
        out->columns[c] = changes_column(scratch, &changes, &keys[c], &keys[c]);
    const silt_column *old = before->columns ? before->columns : after->columns;
    for (int c = 0; c < spec->call_count; c++)
        out->columns[spec->key.count + c] = changes_column(scratch, &changes, &old[c], &after->columns[c]);
    return changes;
}

static void remove_emptied(const group_aggregate *op, const group_batch *groups, const uint8_t *has_rows) {
    state_ref *emptied = ARENA_ARRAY(op->context->scratch, state_ref, groups->count);
    size_t count = 0;
    for (size_t i = 0; i < groups->count; i++) {
        if (!has_rows[i] && group_rows(groups->records[i]) == 0 && group_mark(groups->records[i]))
            emptied[count++] = groups->refs[i];
    }
    for (size_t i = 0; i < count; i++)
        groups_remove(&op->groups, emptied[i]);
}

static bool pull_every_change(group_aggregate *op, silt_batch *out, operator_flow *flow, silt_error *err) {
    silt_arena *scratch = op->context->scratch;
    size_t left = op->pending.row_count - op->pending_done;
    if (left == 0)
        return true;
    const silt_batch input = batch_slice(scratch, &op->pending, op->pending_done, MIN(left, op->slice_rows));
    op->pending_done += input.row_count;
    if (input.row_count < left)
        *flow = FLOW_MORE;

    size_t used = arena_used(scratch);
    group_batch groups = find_groups(op, &input);
    group_results before;
    group_results after;
    TRY(aggregator_trace(op->groups.aggregator, &groups, &input, scratch, &before, &after, err));
    if (op->slice_rows != SIZE_MAX) {
        size_t row_bytes = (arena_used(scratch) - used) / input.row_count + 1;
        op->slice_rows = MIN(2 * input.row_count, GROWING_RESULT_BYTES / row_bytes + 1);
    }
    const silt_column *keys = batch_pick(scratch, &input, op->spec->key);
    change_list changes = emit_changes(op, keys, &before, &after, input.row_count, out);
    batch_follow(scratch, out, &input, changes.rows);
    if (op->spec->input_retracts)
        remove_emptied(op, &groups, after.has_rows);
    return true;
}

static void note_result(const group_aggregate *op, int call, silt_column result, size_t count) {
    silt_buffer *notes = result_notes(op, call);
    for (size_t i = 0; result.type->storage == STORAGE_TEXT && i < count; i++) {
        silt_text *text = &result.texts[i];
        if (text->length > TEXT_INLINE)
            *text = text_copy(&op->fold->texts, text->pointer, text->length);
    }
    buffer_append(&notes[0], result.values, count * type_width(result.type));
    buffer_append(&notes[1], result.nulls ? result.nulls : arena_zeroed(op->context->scratch, count), count);
}

static bool note_first_touches(group_aggregate *op, const group_batch *groups, const silt_batch *input,
                               silt_error *err) {
    silt_arena *scratch = op->context->scratch;
    uint32_t *rows = NULL;
    size_t count = groups_mark(&op->groups, groups, &rows);
    fold_add(op->fold, input, groups->refs, rows, count);

    char **records = ARENA_ARRAY(scratch, char *, count);
    uint8_t *restrict had_rows = (uint8_t *)buffer_reserve(&op->fold->notes[NOTE_HAD_ROWS], count);
    op->fold->notes[NOTE_HAD_ROWS].length += count;
    for (size_t i = 0; i < count; i++) {
        records[i] = groups->records[rows[i]];
        had_rows[i] = group_rows(records[i]) > 0;
    }
    if (!op->notes_results || count == 0)
        return true;
    group_results old;
    TRY(aggregator_results(op->groups.aggregator, records, count, scratch, &old, err));
    for (int c = 0; c < op->spec->call_count; c++)
        note_result(op, c, old.columns[c], count);
    return true;
}

static group_results noted_results(const group_aggregate *op, const fold_run *run) {
    group_results noted = {.has_rows = (uint8_t *)op->fold->notes[NOTE_HAD_ROWS].data + run->first};
    if (!op->notes_results)
        return noted;
    noted.columns = ARENA_ARRAY(op->context->scratch, silt_column, op->spec->call_count);
    for (int c = 0; c < op->spec->call_count; c++) {
        const silt_buffer *notes = result_notes(op, c);
        silt_column all = {.type = op->spec->calls[c].type, .values = notes[0].data, .nulls = (uint8_t *)notes[1].data};
        noted.columns[c] = column_slice(&all, run->first);
        if (!memchr(noted.columns[c].nulls, true, run->count))
            noted.columns[c].nulls = NULL;
    }
    return noted;
}

static bool pull_folded(group_aggregate *op, silt_batch *out, operator_flow *flow, silt_error *err) {
    silt_arena *scratch = op->context->scratch;
    fold_run run;
    if (!fold_next(op->fold, &run, flow))
        return true;
    group_batch groups = aggregator_groups(op->groups.aggregator, run.entries, run.count, scratch);
    group_results before = noted_results(op, &run);
    group_results after;
    TRY(aggregator_results(op->groups.aggregator, groups.records, run.count, scratch, &after, err));
    const silt_column *keys = groups_keys(&op->groups, run.entries, run.count);
    change_list changes = emit_changes(op, keys, &before, &after, run.count, out);
    fold_label(op->fold, &run, changes.rows, out);
    for (size_t i = 0; i < run.count; i++) {
        if (after.has_rows[i])
            group_unmark(groups.records[i]);
        else
            groups_remove(&op->groups, run.entries[i]);
    }
    return true;
}

/* The agenda gives the groups back in the order in which they were made. */
static void list_new_groups(const group_aggregate *op, const group_batch *groups, const silt_batch *input) {
    uint32_t *rows = NULL;
    size_t count = groups_mark(&op->groups, groups, &rows);
    agenda_add(&op->agenda, input, groups->refs, rows, ARENA_ZEROS(op->context->scratch, int64_t, count), count);
}

/* Without a key there is a row even if there was no input. */
static void list_only_group(const group_aggregate *op) {
    silt_place place = {0};
    group_batch only = aggregator_groups(op->groups.aggregator, &op->groups.only, 1, op->context->scratch);
    list_new_groups(op, &only, &(silt_batch){.row_count = 1, .places = &place});
}

static bool pull_final(group_aggregate *op, silt_batch *out, operator_flow *flow, silt_error *err) {
    if (!op->has_ended)
        return true;
    due_entries due = agenda_take(&op->agenda, WATERMARK_END, flow);
    if (due.count == 0)
        return true;
    const silt_column *keys = NULL;
    TRY(groups_emit_due(&op->groups, &due, op->spec->key.count, out, &keys, err));
    for (size_t i = 0; i < due.count; i++)
        due.due_us[i] = WATERMARK_END;
    operator_label_due(op->context, out, due.due_us, due.arrivals);
    return true;
}

static bool pull_empty_row(const group_aggregate *op, silt_batch *out, silt_error *err) {
    silt_arena *scratch = op->context->scratch;
    group_results results;
    char **records = aggregator_groups(op->groups.aggregator, &op->groups.only, 1, scratch).records;
    TRY(aggregator_results(op->groups.aggregator, records, 1, scratch, &results, err));
    emit_changes(op, NULL, &results, &results, 1, out);
    operator_label_due(op->context, out, &(int64_t){due_after(op->watermark)}, &(uint64_t){0});
    return true;
}

static bool group_aggregate_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    group_aggregate *op = self;
    if (op->spec->emission == EMIT_EVERY_CHANGE) {
        op->pending = *changes;
        op->pending_done = 0;
        return true;
    }
    group_batch groups = find_groups(op, changes);
    if (op->spec->emission == EMIT_FOLDED)
        TRY(note_first_touches(op, &groups, changes, err));
    else
        list_new_groups(op, &groups, changes);
    return aggregator_update(op->groups.aggregator, &groups, changes, op->context->scratch, err);
}

static bool group_aggregate_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    group_aggregate *op = self;
    op->has_ended = progress->watermark == WATERMARK_END;
    op->watermark = progress->watermark;
    op->owes_empty_row = op->spec->holds_empty_row && !*HEAP_READ(op->context->heap, bool, op->has_begun) &&
                         !(op->fold && op->fold->count);
    if (op->spec->emission == EMIT_FOLDED)
        fold_close(op->fold, progress->watermark);
    else if (op->spec->emission == EMIT_FINAL && op->has_ended && op->groups.only)
        list_only_group(op);
    return true;
}

static bool group_aggregate_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    group_aggregate *op = self;
    if (op->owes_empty_row) {
        op->owes_empty_row = false;
        *flow = FLOW_MORE;
        return pull_empty_row(op, out, err);
    }
    if (op->spec->emission == EMIT_EVERY_CHANGE)
        return pull_every_change(op, out, flow, err);
    if (op->spec->emission == EMIT_FOLDED)
        return pull_folded(op, out, flow, err);
    return pull_final(op, out, flow, err);
}

const operator_type group_aggregate_operator = {
    .name = "GroupAggregate",
    .open = group_aggregate_open,
    .push = group_aggregate_push,
    .advance = group_aggregate_advance,
    .pull = group_aggregate_pull,
};
