/* A retraction must take back what its row was joined to. While the table stands still, joining it again gives that.
 * Otherwise each probe row is remembered with a stack: an empty item, and above it the rows that it was joined to. */
#include "operator/latest_join.h"

#include "function/evaluate.h"
#include "operator/held_rows.h"
#include "operator/join_store.h"
#include "operator/padding.h"
#include "operator/recall.h"

/* Probe rows that are being joined. */
typedef struct {
    silt_batch rows;
    state_ref *entries;
    size_t row;        /* Those before this one have found all their partners. */
    bag_walk walk;     /* Over that row's. */
    range_walk search; /* Or else this. */
    bool has_started_row;
    size_t settled, remembered; /* The rows before these have been padded if need be, and have their stacks. */
} probing;

typedef struct {
    const latest_join_spec *spec;
    operator_context *context;
    state_table keys; /* Of a join_bag and, with a range, its index. */
    join_store table;
    range_search search;
    held_rows held;
    recall_store joined;
    bool recalls;
    silt_evaluator *condition;
    state_ref is_loaded; /* bool */

    probing probes;
    silt_arena held_arena; /* Holds the probes that had waited, from one pull to the next. */
    bool is_releasing, has_ended;
} latest_join;

static bool latest_open(const void *untyped, operator_context *context, void **state, silt_error *err) {
    (void)err;
    const latest_join_spec *spec = untyped;
    const silt_field *fields = context->inputs[1].fields;
    silt_arena *arena = context->arena;
    latest_join *self = ARENA_NEW(arena, latest_join);
    row_layout probe_row = row_layout_all(arena, context->inputs[0].fields, context->inputs[0].count);
    row_layout table_row = row_layout_pick(arena, fields, spec->table.kept);
    self->spec = spec;
    self->context = context;
    self->keys = table_open(context->heap, row_layout_pick(arena, fields, spec->table.key),
                            sizeof(join_bag) + (spec->range.is_set ? sizeof(range_index) : 0));
    self->table = join_store_open(arena, context->heap, table_row, 0, spec->table.retracts, false);
    self->search = (range_search){&self->table, spec->range};
    self->held = held_open(context, probe_row);
    self->recalls = spec->probe.retracts && spec->table_goes_on;
    if (self->recalls)
        self->joined = recall_open(context->heap, probe_row, table_row, context->reporter);
    if (spec->condition)
        self->condition = evaluator_new(arena, &spec->condition, 1);
    self->is_loaded = heap_alloc_zeroed(context->heap, sizeof(int64_t));
    arena_defer(arena, arena_free_untyped, &self->held_arena);
    *state = self;
    return true;
}

static silt_batch without_null_keys(const latest_join_spec *spec, const silt_batch *changes, silt_arena *scratch) {
    const silt_column_list key = spec->table.key;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, changes->row_count);
    size_t count = 0;
    for (uint32_t i = 0; i < changes->row_count; i++) {
        bool has_null = false;
        for (int k = 0; k < key.count; k++)
            has_null |= !spec->matches_nulls[k] && column_is_null(&changes->columns[key.items[k]], i);
        rows[count] = i;
        count += !has_null;
    }
    return batch_filter(scratch, changes, NULL, rows, count);
}

static void change_table(latest_join *self, const silt_batch *all_changes) {
    silt_arena *scratch = self->context->scratch;
    state_heap *heap = self->context->heap;
    const latest_side *side = &self->spec->table;
    const silt_batch changes = without_null_keys(self->spec, all_changes, scratch);
    const size_t count = changes.row_count;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, count);
    table_upsert(&self->keys, batch_pick(scratch, &changes, side->key), count, scratch, entries);
    join_offers offers = join_store_offer(&self->table, batch_pick(scratch, &changes, side->kept), count, scratch);
    for (size_t i = 0; i < count; i++) {
        join_bag *bag = HEAP_WRITE(heap, join_bag, entries[i]);
        if (row_kind_retracts(batch_kind(&changes, i)))
            join_store_remove(&self->table, bag, &offers, i);
        else
            join_store_add(&self->table, bag, &offers, i);
    }
    for (size_t i = 0; changes.kinds && i < count; i++) {
        join_bag *bag = HEAP_WRITE(heap, join_bag, entries[i]);
        if (bag->count == 0) {
            table_remove(&self->keys, entries[i]);
            bag->count = 1; /* A later row of the batch may hold the same entry. */
        }
    }
}

static void start_probing(latest_join *self, const silt_batch *rows, silt_arena *arena) {
    self->probes = (probing){.rows = *rows, .entries = ARENA_ARRAY(arena, state_ref, rows->row_count)};
    table_find(&self->keys, batch_pick(arena, rows, self->spec->probe.key), rows->row_count, arena,
               self->probes.entries);
}

static bool is_loaded(const latest_join *self) {
    return *HEAP_READ(self->context->heap, bool, self->is_loaded);
}

static bool latest_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)err;
    latest_join *self = state;
    if (input == 1)
        change_table(self, changes);
    else if (is_loaded(self))
        start_probing(self, changes, self->context->scratch);
    else
        held_add(&self->held, changes);
    return true;
}

static bool latest_advance(void *state, const operator_progress *progress, silt_error *err) {
    (void)err;
    latest_join *self = state;
    self->has_ended = progress->watermark == WATERMARK_END && !progress->is_loading;
    self->is_releasing = !progress->is_loading && !is_loaded(self);
    if (self->is_releasing)
        *HEAP_WRITE(self->context->heap, bool, self->is_loaded) = true;
    return true;
}

/* Joined rows in the making. */
typedef struct {
    join_pairs pairs;
    const char **partners; /* By pairs.partners. */
} matches;

static matches matches_new(const operator_context *context) {
    const size_t most = context->batch_rows;
    join_pairs pairs = {ARENA_ARRAY(context->scratch, uint32_t, most), ARENA_ARRAY(context->scratch, uint32_t, most),
                        0};
    return (matches){pairs, ARENA_ARRAY(context->scratch, const char *, most)};
}

static inline void matches_add(matches *found, size_t cause, const char *partner) {
    size_t next = found->pairs.count++;
    found->pairs.causes[next] = (uint32_t)cause;
    found->pairs.partners[next] = (uint32_t)next;
    found->partners[next] = partner;
}

static bool is_recalled(const latest_join *self, size_t row) {
    return self->recalls && row_kind_retracts(batch_kind(&self->probes.rows, row));
}

static void start_row(latest_join *self) {
    probing *probes = &self->probes;
    const state_ref entry = probes->entries[probes->row];
    const join_bag bag = *HEAP_READ(self->context->heap, join_bag, entry);
    probes->walk = (bag_walk){bag};
    if (self->spec->range.is_set && range_is_worth_searching(&bag)) {
        probes->walk = (bag_walk){0};
        probes->search = range_walk_start(&self->search, &bag, entry + sizeof bag, &probes->rows, probes->row);
    }
}

/* Stops before a row that is to be recalled. */
static matches find_matches(latest_join *self) {
    const operator_context *context = self->context;
    probing *probes = &self->probes;
    matches found = matches_new(context);
    state_ref *refs = ARENA_ARRAY(context->scratch, state_ref, context->batch_rows);
    for (; probes->row < probes->rows.row_count && !is_recalled(self, probes->row); probes->row++) {
        if (!probes->entries[probes->row])
            continue;
        if (!probes->has_started_row)
            start_row(self);
        size_t first = found.pairs.count;
        size_t count = bag_walk_next(&self->table, &probes->walk, refs + first, context->batch_rows - first);
        if (!range_walk_is_done(&probes->search))
            count = range_walk_next(&self->search, &probes->search, refs + first, context->batch_rows - first);
        for (size_t i = first; i < first + count; i++) {
            matches_add(&found, probes->row, join_store_row(&self->table, refs[i]));
            __builtin_prefetch(found.partners[i]);
        }
        probes->has_started_row = !bag_walk_is_done(&probes->walk) || !range_walk_is_done(&probes->search);
        if (probes->has_started_row)
            break;
    }
    return found;
}

static silt_batch assemble(const latest_join *self, const matches *found) {
    silt_arena *scratch = self->context->scratch;
    const join_pairs pairs = found->pairs;
    const silt_column_list kept = self->spec->probe.kept;
    silt_batch probes = self->probes.rows;
    probes.columns = batch_pick(scratch, &probes, kept);
    probes.column_count = kept.count;
    silt_batch joined = batch_gather(scratch, &probes, pairs.causes, pairs.count);

    silt_column *columns = ARENA_ARRAY(scratch, silt_column, self->context->output.count);
    memcpy(columns, joined.columns, sizeof *columns * (size_t)kept.count);
    const char **rows = ARENA_ARRAY(scratch, const char *, pairs.count);
    for (size_t i = 0; i < pairs.count; i++)
        rows[i] = pairs.partners[i] == NO_PARTNER ? self->table.padding : found->partners[pairs.partners[i]];
    rows_decode(self->context->heap, &self->table.layout, rows, pairs.count, scratch, columns + kept.count);
    joined.columns = columns;
    joined.column_count = self->context->output.count;
    return joined;
}

static bool apply_condition(const latest_join *self, matches *found, silt_error *err) {
    join_pairs *pairs = &found->pairs;
    silt_batch joined = assemble(self, found);
    TRY(evaluator_select(self->condition, &joined, self->context->scratch, pairs->partners, &pairs->count, err));
    for (size_t i = 0; i < pairs->count; i++)
        pairs->causes[i] = pairs->causes[pairs->partners[i]];
    return true;
}

/* `padded` has a pair for every row that is finished. */
static void remember(latest_join *self, join_pairs padded, const char **partners) {
    silt_arena *scratch = self->context->scratch;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, 2 * padded.count);
    const char **attached = ARENA_ARRAY(scratch, const char *, 2 * padded.count);
    size_t count = 0;
    for (size_t i = 0; i < padded.count; i++) {
        if (padded.causes[i] >= self->probes.remembered) {
            self->probes.remembered = padded.causes[i] + 1;
            rows[count] = padded.causes[i];
            attached[count++] = NULL;
        }
        if (padded.partners[i] != NO_PARTNER) {
            rows[count] = padded.causes[i];
            attached[count++] = partners[padded.partners[i]];
        }
    }
    silt_batch keys = batch_gather(scratch, &self->probes.rows, rows, count);
    recall_apply(&self->joined, keys.columns, NULL, count, scratch, attached, ARENA_ZEROS(scratch, bool, count));
}

/* Takes back more of what the next row was joined to. */
static matches recall_matches(latest_join *self) {
    silt_arena *scratch = self->context->scratch;
    probing *probes = &self->probes;
    matches found = matches_new(self->context);
    const silt_batch row = batch_slice(scratch, &probes->rows, probes->row, 1);
    while (found.pairs.count < self->context->batch_rows) {
        const char *partner = NULL;
        bool is_unknown = false;
        recall_apply(&self->joined, row.columns, row.kinds, 1, scratch, &partner, &is_unknown);
        if (!partner) {
            probes->row++;
            probes->settled = is_unknown ? probes->row : probes->settled;
            break;
        }
        matches_add(&found, probes->row, partner);
    }
    return found;
}

static bool join_probes(latest_join *self, silt_batch *out, silt_error *err) {
    probing *probes = &self->probes;
    const bool takes_back = is_recalled(self, probes->row);
    matches found = takes_back ? recall_matches(self) : find_matches(self);
    if (self->condition && !takes_back && found.pairs.count > 0)
        TRY(apply_condition(self, &found, err));
    join_pairs padded = found.pairs;
    if (self->spec->is_left_join || self->recalls)
        padded = pairs_pad(self->context->scratch, found.pairs, &probes->settled, probes->row);
    if (self->recalls && !takes_back)
        remember(self, padded, found.partners);
    if (self->spec->is_left_join)
        found.pairs = padded;
    if (found.pairs.count > 0)
        *out = assemble(self, &found);
    return true;
}

static bool is_probing(const latest_join *self) {
    return self->probes.row < self->probes.rows.row_count;
}

static bool latest_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    latest_join *self = state;
    if (self->is_releasing && !is_probing(self)) {
        arena_reset(&self->held_arena);
        silt_batch rows = held_take(&self->held, &self->held_arena);
        self->is_releasing = rows.row_count > 0;
        start_probing(self, &rows, &self->held_arena);
    }
    if (is_probing(self))
        TRY(join_probes(self, out, err));
    if (is_probing(self) || self->is_releasing)
        *flow = FLOW_MORE;
    else if (self->has_ended && self->spec->table_goes_on)
        *flow = FLOW_FINISHED;
    return true;
}

static int64_t latest_hold_back(const void *state, int64_t watermark) {
    return is_loaded(state) ? watermark : WATERMARK_NONE;
}

const operator_type latest_join_operator = {
    .name = "LatestJoin",
    .inputs_commute = true,
    .open = latest_open,
    .push = latest_push,
    .advance = latest_advance,
    .pull = latest_pull,
    .hold_back = latest_hold_back,
};
