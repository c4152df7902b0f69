#include "operator/window_groups.h"

#include "operator/changes.h"

window_groups window_groups_open(const window_gate *gate) {
    const operator_context *context = gate->context;
    const silt_column_list key = gate->spec->key;
    const silt_type **types = ARENA_ARRAY(context->arena, const silt_type *, key.count + 1);
    for (int c = 0; c < key.count; c++)
        types[c] = context->inputs[0].fields[key.items[c]].type;
    types[key.count] = &type_bigint;
    const aggregator_spec calls = gate_calls(gate);
    window_groups self = {gate, groups_open(context, row_layout_of(context->arena, types, key.count + 1), &calls)};
    if (policy_has_horizon(gate->spec->late))
        self.closed = agenda_open(context);
    return self;
}

state_ref *window_groups_find(const window_groups *self, const silt_batch *rows, const int64_t *ends) {
    const silt_column_list key = self->gate->spec->key;
    silt_column *keys = ARENA_ARRAY(self->gate->context->scratch, silt_column, key.count + 1);
    for (int c = 0; c < key.count; c++)
        keys[c] = rows->columns[key.items[c]];
    keys[key.count] = (silt_column){.type = &type_bigint, .values = (void *)ends};
    return groups_upsert(&self->groups, keys, rows->row_count);
}

void window_groups_remove(const window_groups *self, const state_ref *entries, size_t count) {
    group_batch groups = aggregator_groups(self->groups.aggregator, entries, count, self->gate->context->scratch);
    aggregator_release(self->groups.aggregator, groups.records, count);
    table_remove_all(&self->groups.table, entries, count);
}

void window_groups_keep(const window_groups *self, const state_ref *entries, const int64_t *closed_at, size_t count) {
    if (!policy_has_horizon(self->gate->spec->late))
        return;
    uint32_t *all = ARENA_ARRAY(self->gate->context->scratch, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        all[i] = (uint32_t)i;
    agenda_add(&self->closed, &(silt_batch){0}, entries, all, closed_at, count);
}

/* The groups that a batch touches, each with the first row that does. */
typedef struct {
    size_t count;
    uint32_t *rows;
    state_ref *entries;
    int64_t *ends;
    char **records;
} touched_groups;

/* Borrows the marks to find them, and leaves all set. */
static touched_groups list_touched(const window_groups *self, const group_batch *groups, const int64_t *ends) {
    silt_arena *scratch = self->gate->context->scratch;
    uint32_t *fresh = NULL;
    const size_t fresh_count = groups_mark(&self->groups, groups, &fresh);
    for (size_t i = 0; i < fresh_count; i++) {
        const int64_t closed_at = window_closes_at(&self->gate->spec->window, ends[fresh[i]]);
        window_groups_keep(self, &groups->refs[fresh[i]], &closed_at, 1);
    }
    for (size_t i = 0; i < groups->count; i++)
        group_unmark(groups->records[i]);
    touched_groups touched = {0};
    touched.count = groups_mark(&self->groups, groups, &touched.rows);
    touched.entries = ARENA_ARRAY(scratch, state_ref, touched.count);
    touched.ends = ARENA_ARRAY(scratch, int64_t, touched.count);
    touched.records = ARENA_ARRAY(scratch, char *, touched.count);
    for (size_t i = 0; i < touched.count; i++) {
        touched.entries[i] = groups->refs[touched.rows[i]];
        touched.ends[i] = ends[touched.rows[i]];
        touched.records[i] = groups->records[touched.rows[i]];
    }
    return touched;
}

static void emit_changes(const window_groups *self, const silt_batch *rows, const touched_groups *touched,
                         const group_results *before, const group_results *after, silt_batch *out) {
    const window_spec *spec = self->gate->spec;
    const operator_context *context = self->gate->context;
    silt_arena *scratch = context->scratch;
    uint8_t *differs = arena_zeroed(scratch, touched->count);
    for (int c = 0; c < spec->call_count; c++)
        column_mark_differences(&before->columns[c], &after->columns[c], touched->count, differs);
    const change_list changes =
        changes_between(scratch, before->has_rows, after->has_rows, differs, touched->count, spec->emits_update_before);
    if (changes.count == 0)
        return;

    uint32_t *causes = ARENA_ARRAY(scratch, uint32_t, changes.count);
    int64_t *ends = ARENA_ARRAY(scratch, int64_t, changes.count);
    for (size_t i = 0; i < changes.count; i++) {
        causes[i] = touched->rows[changes.rows[i]];
        ends[i] = touched->ends[changes.rows[i]];
    }
    *out = batch_new(scratch, context->output.count, changes.count);
    out->kinds = changes.kinds;
    silt_column *next = out->columns;
    for (int c = 0; c < spec->key.count; c++)
        *next++ = column_gather(scratch, &rows->columns[spec->key.items[c]], causes, changes.count);
    for (int c = 0; c < spec->call_count; c++)
        *next++ = changes_column(scratch, &changes, &before->columns[c], &after->columns[c]);
    const int64_t *starts = spec->window.kind == WINDOW_SESSION ? out->columns[spec->key.count - 1].i64 : NULL;
    window_columns(scratch, &spec->window, starts, ends, changes.count, context->output.fields + (next - out->columns),
                   next);
    batch_follow(scratch, out, rows, causes);
}

/* With a horizon they are on its agenda, and wait for that. */
static void remove_emptied(const window_groups *self, const touched_groups *touched, const uint8_t *has_rows) {
    for (size_t i = 0; !policy_has_horizon(self->gate->spec->late) && i < touched->count; i++) {
        if (!has_rows[i])
            groups_remove(&self->groups, touched->entries[i]);
    }
}

bool window_groups_revise(const window_groups *self, const silt_batch *rows, const int64_t *ends, silt_batch *out,
                          silt_error *err) {
    silt_arena *scratch = self->gate->context->scratch;
    aggregator *agg = self->groups.aggregator;
    const group_batch groups = aggregator_groups(agg, window_groups_find(self, rows, ends), rows->row_count, scratch);
    const touched_groups touched = list_touched(self, &groups, ends);
    group_results before;
    group_results after;
    TRY(aggregator_results(agg, touched.records, touched.count, scratch, &before, err));
    const silt_batch old = {touched.count, self->groups.call_count, before.columns};
    before.columns = batch_clone(scratch, &old).columns;
    TRY(aggregator_update(agg, &groups, rows, scratch, err));
    TRY(aggregator_results(agg, touched.records, touched.count, scratch, &after, err));
    emit_changes(self, rows, &touched, &before, &after, out);
    remove_emptied(self, &touched, after.has_rows);
    return true;
}

void window_groups_expire(const window_groups *self, operator_flow *flow) {
    if (!policy_has_horizon(self->gate->spec->late))
        return;
    const due_entries due = agenda_take(&self->closed, gate_expired_through(self->gate), flow);
    if (due.count)
        window_groups_remove(self, due.entries, due.count);
}
