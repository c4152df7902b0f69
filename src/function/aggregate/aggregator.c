#include "function/aggregate/aggregator.h"

#include "function/aggregate/distinct.h"

typedef struct {
    accumulator acc; /* Without kernels for COUNT(*), which is the record's first word. */
    int set, lane;   /* For a DISTINCT call. Otherwise `set` is -1. */
} aggregator_call;

struct aggregator {
    aggregator_spec spec;
    state_heap *heap;
    silt_reporter *reporter;
    size_t record_size;
    aggregator_call *calls;
    distinct_set *sets;
    int set_count;
    bool counts_rows;
};

static bool same_columns(silt_column_list a, silt_column_list b) {
    return a.count == b.count && memcmp(a.items, b.items, sizeof(int) * (size_t)a.count) == 0;
}

static size_t reserve(aggregator *agg, size_t size) {
    agg->record_size += size;
    return agg->record_size - size;
}

static void assign_lane(aggregator *agg, aggregator_call *own) {
    const aggregate_call *call = own->acc.call;
    for (own->set = 0; own->set < agg->set_count; own->set++) {
        const distinct_set *set = &agg->sets[own->set];
        if (same_columns(set->args, call->args) && set->keeps_nulls == call->function->keeps_nulls &&
            set->lane_count < DISTINCT_MAX_LANES)
            break;
    }
    distinct_set *set = &agg->sets[own->set];
    if (own->set == agg->set_count) {
        agg->set_count++;
        set->args = call->args;
        set->keeps_nulls = call->function->keeps_nulls;
        set->retracts = agg->spec.retracts;
        set->is_chained = agg->spec.retracts || agg->spec.releases_groups;
        if (set->is_chained)
            set->chain_offset = reserve(agg, sizeof(state_ref));
    }
    while (own->lane < set->lane_count && set->filters[own->lane] != call->filter)
        own->lane++;
    if (own->lane == set->lane_count)
        set->filters[set->lane_count++] = call->filter;
}

static const accumulator_kernels *kernels_for(const aggregate_function *function, const silt_type *input,
                                              bool retracts) {
    return function->choose ? function->choose(input, retracts) : function->kernels;
}

static void open_call(aggregator *agg, const aggregate_call *call, aggregator_call *own) {
    accumulator *acc = &own->acc;
    *own = (aggregator_call){.acc = {.call = call, .heap = agg->heap}, .set = -1};
    if (call->function == &count_aggregate && call->args.count == 0 && call->filter < 0) {
        agg->counts_rows = true;
        return;
    }
    acc->input = call->args.count ? agg->spec.input[call->args.items[0]].type : NULL;
    acc->kernels = kernels_for(call->function, acc->input, agg->spec.retracts);
    acc->offset = reserve(agg, acc->kernels->state_size);
    if (acc->kernels->item_size)
        acc->items = list_shape_of(agg->heap, acc->kernels->item_size);
    if (aggregate_drops_duplicates(call))
        assign_lane(agg, own);
}

aggregator *aggregator_open(const aggregator_spec *spec, silt_arena *arena, state_heap *heap, silt_reporter *reporter) {
    aggregator *agg = ARENA_NEW(arena, aggregator);
    *agg = (aggregator){.spec = *spec, .heap = heap, .reporter = reporter, .record_size = sizeof(uint64_t)};
    agg->calls = ARENA_ARRAY(arena, aggregator_call, spec->call_count);
    agg->sets = ARENA_ZEROS(arena, distinct_set, spec->call_count);
    for (int c = 0; c < spec->call_count; c++)
        open_call(agg, &spec->calls[c], &agg->calls[c]);
    for (int s = 0; s < agg->set_count; s++)
        distinct_open(&agg->sets[s], arena, heap, spec->input);
    return agg;
}

size_t aggregator_record_size(const aggregator *agg) {
    return agg->record_size;
}

bool aggregator_always_changes(const aggregator *agg) {
    return agg->counts_rows && !agg->spec.retracts;
}

bool aggregator_results_grow(const aggregator *agg) {
    for (int c = 0; c < agg->spec.call_count; c++) {
        if (agg->spec.calls[c].function->grows)
            return true;
    }
    return false;
}

static void lend_scratch(aggregator *agg, silt_arena *scratch) {
    for (int c = 0; c < agg->spec.call_count; c++)
        agg->calls[c].acc.scratch = scratch;
}

group_batch aggregator_groups(const aggregator *agg, const state_ref *refs, size_t count, silt_arena *scratch) {
    state_heap *heap = agg->heap;
    const size_t size = agg->record_size;
    char **restrict records = ARENA_ARRAY(scratch, char *, count);
    state_ref differences = 0;
    for (size_t i = 0; i < count; i++) {
        records[i] = heap_write(heap, refs[i], size);
        __builtin_prefetch(records[i], 1);
        __builtin_prefetch(records[i] + size - 1, 1);
        differences |= refs[i] ^ refs[0];
    }
    return (group_batch){.count = count, .refs = refs, .records = records, .is_one_group = count && !differences};
}

static void count_unmatched(const aggregator *agg, const char *what, uint64_t count) {
    const char *remedy = "Start the change stream with a snapshot of its table, and send whole old rows.";
    if (count)
        tally_add(report_tally(agg->reporter, what, remedy), count, NULL);
}

/* One batch on its way through the accumulators. */
typedef struct {
    const group_batch *groups;
    const silt_batch *input;
    silt_arena *scratch;
    int8_t *weights;     /* By the rows' kinds alone. Absent when all are added. */
    const uint8_t *idle; /* Only in a slide. */
    bool clears;
    int64_t *rows_before, *rows_after; /* Only in a trace. */
    int8_t ***lanes;                   /* The weights of each lane of each DISTINCT set. */
} batch_pass;

static void count_inserts(const batch_pass *pass) {
    char *const *records = pass->groups->records;
    const size_t count = pass->groups->count;
    if (pass->groups->is_one_group) {
        *(uint64_t *)records[0] += count;
        return;
    }
    for (size_t i = 0; i < count; i++)
        *(uint64_t *)records[i] += 1;
}

static void count_changes(const aggregator *agg, batch_pass *pass) {
    const group_batch groups = *pass->groups;
    const uint8_t *kinds = agg->spec.retracts ? pass->input->kinds : NULL;
    int8_t *restrict weights = arena_alloc(pass->scratch, groups.count);
    int64_t *restrict rows_before = pass->rows_before;
    int64_t *restrict rows_after = pass->rows_after;
    uint64_t unknown = 0;
    bool clears = false;
    for (size_t i = 0; i < groups.count; i++) {
        int64_t before = group_rows(groups.records[i]);
        int weight = kinds ? WEIGHT_ADD - 2 * row_kind_retracts(kinds[i]) : WEIGHT_ADD;
        if (pass->idle && pass->idle[i])
            weight = WEIGHT_SKIP;
        if (UNLIKELY(before + weight < 0)) {
            weight = WEIGHT_SKIP;
            unknown++;
        }
        *(uint64_t *)groups.records[i] += (uint64_t)(int64_t)weight;
        bool empties = (before == 1) & (weight < 0);
        weights[i] = (int8_t)(empties ? WEIGHT_CLEAR : weight);
        clears |= empties;
        if (rows_before) {
            rows_before[i] = before;
            rows_after[i] = before + weight;
        }
    }
    pass->weights = kinds || pass->idle ? weights : NULL;
    pass->clears = clears;
    count_unmatched(agg, "retractions left out of an aggregate, because their group has no rows", unknown);
}

/* Skips the rows whose flag is `unwanted`, except those that clear their group. */
static void skip_where(int8_t *restrict weights, const uint8_t *flags, uint8_t unwanted, size_t count) {
    for (size_t i = 0; flags && i < count; i++)
        weights[i] = (int8_t)(((flags[i] == unwanted) & (weights[i] != WEIGHT_CLEAR)) ? WEIGHT_SKIP : weights[i]);
}

static int8_t *weigh(const batch_pass *pass, silt_column_list args, bool keeps_nulls, int filter) {
    const silt_column *columns = pass->input->columns;
    const size_t count = pass->groups->count;
    int8_t *weights = arena_alloc(pass->scratch, count);
    if (pass->weights)
        memcpy(weights, pass->weights, count);
    else
        memset(weights, WEIGHT_ADD, count);
    for (int i = 0; i < args.count && !keeps_nulls; i++)
        skip_where(weights, columns[args.items[i]].nulls, true, count);
    if (filter >= 0) {
        skip_where(weights, columns[filter].booleans, false, count);
        skip_where(weights, columns[filter].nulls, true, count);
    }
    return weights;
}

static void begin_pass(aggregator *agg, batch_pass *pass) {
    lend_scratch(agg, pass->scratch);
    if (pass->rows_before || (agg->spec.retracts && pass->input->kinds))
        count_changes(agg, pass);
    else
        count_inserts(pass);

    pass->lanes = ARENA_ARRAY(pass->scratch, int8_t **, agg->set_count);
    for (int s = 0; s < agg->set_count; s++) {
        distinct_set *set = &agg->sets[s];
        pass->lanes[s] = ARENA_ARRAY(pass->scratch, int8_t *, set->lane_count);
        for (int lane = 0; lane < set->lane_count; lane++)
            pass->lanes[s][lane] = weigh(pass, set->args, set->keeps_nulls, set->filters[lane]);
        distinct_filter(set, pass->groups->refs, pass->groups->records, pass->input, pass->lanes[s], pass->scratch);
    }
}

static accumulator_rows rows_for(const batch_pass *pass, const aggregator_call *own) {
    const aggregate_call *call = own->acc.call;
    accumulator_rows rows = {.count = pass->groups->count,
                             .records = pass->groups->records,
                             .is_one_group = pass->groups->is_one_group && !pass->clears,
                             .args = batch_pick(pass->scratch, pass->input, call->args),
                             .weights = pass->weights};
    bool skips = call->filter >= 0;
    for (int i = 0; i < call->args.count; i++)
        skips |= rows.args[i].nulls != NULL;
    if (own->set >= 0)
        rows.weights = pass->lanes[own->set][own->lane];
    else if (skips)
        rows.weights = weigh(pass, call->args, call->function->keeps_nulls, call->filter);
    return rows;
}

static bool fail_overflow(const aggregate_call *call, silt_arena *scratch, silt_error *err) {
    error_set(err, SILT_OUT_OF_RANGE, call->at, "%s overflows: its result is out of range for %s", call->function->name,
              type_name(scratch, call->type));
    const char *wider = call->type->id == TYPE_BIGINT ? "DECIMAL(38, 0)" : "BIGINT";
    return silt_hint(err, "Cast the argument to %s.", call->type->id == TYPE_DECIMAL ? "DOUBLE" : wider);
}

/* Reports what the kernels met. */
static bool check_kernels(aggregator *agg, silt_arena *scratch, silt_error *err) {
    uint64_t unmatched = 0;
    for (int s = 0; s < agg->set_count; s++) {
        unmatched += agg->sets[s].unmatched;
        agg->sets[s].unmatched = 0;
    }
    for (int c = 0; c < agg->spec.call_count; c++) {
        accumulator *acc = &agg->calls[c].acc;
        unmatched += acc->unmatched;
        acc->unmatched = 0;
        if (UNLIKELY(acc->failure)) {
            *err = *acc->failure;
            acc->failure = NULL;
            return false;
        }
        if (UNLIKELY(acc->overflowed)) {
            acc->overflowed = false;
            return fail_overflow(acc->call, scratch, err);
        }
    }
    count_unmatched(agg, "retractions left out of an aggregate, because their value is not in the group", unmatched);
    return true;
}

bool aggregator_update(aggregator *agg, const group_batch *groups, const silt_batch *input, silt_arena *scratch,
                       silt_error *err) {
    arena_mark mark = arena_here(scratch);
    batch_pass pass = {.groups = groups, .input = input, .scratch = scratch};
    begin_pass(agg, &pass);
    for (int c = 0; c < agg->spec.call_count; c++) {
        accumulator *acc = &agg->calls[c].acc;
        if (acc->kernels) {
            accumulator_rows rows = rows_for(&pass, &agg->calls[c]);
            acc->kernels->update(acc, &rows);
        }
    }
    TRY(check_kernels(agg, scratch, err));
    arena_rewind(scratch, mark);
    return true;
}

bool aggregate_can_merge(const aggregate_call *call, const silt_field *input) {
    const aggregate_function *function = call->function;
    const silt_type *type = call->args.count ? input[call->args.items[0]].type : NULL;
    return !function->needs_order && (aggregate_drops_duplicates(call) || kernels_for(function, type, false)->merge);
}

/* A DISTINCT call takes the values that are new to its group as it would take rows. */
static bool merge_distinct(aggregator *agg, int set, distinct_merge merge, silt_arena *scratch, silt_error *err) {
    const arena_mark mark = arena_here(scratch);
    const size_t pins = heap_pins(agg->heap);
    distinct_values values;
    while (distinct_merge_next(&agg->sets[set], &merge, agg->record_size, scratch, &values)) {
        for (int c = 0; c < agg->spec.call_count; c++) {
            aggregator_call *own = &agg->calls[c];
            if (own->set != set)
                continue;
            accumulator_rows rows = {.count = values.count,
                                     .records = values.records,
                                     .args = values.args,
                                     .weights = values.weights[own->lane]};
            own->acc.kernels->update(&own->acc, &rows);
        }
        TRY(check_kernels(agg, scratch, err));
        arena_rewind(scratch, mark);
        heap_unpin(agg->heap, pins);
    }
    arena_rewind(scratch, mark);
    return true;
}

bool aggregator_merge(aggregator *agg, const state_ref *into, const state_ref *from, size_t count, silt_arena *scratch,
                      silt_error *err) {
    lend_scratch(agg, scratch);
    for (size_t i = 0; i < count; i++) {
        char *record = heap_write(agg->heap, into[i], agg->record_size);
        const char *other = heap_read(agg->heap, from[i], agg->record_size);
        *(uint64_t *)record += (uint64_t)group_rows(other);
        for (int c = 0; c < agg->spec.call_count; c++) {
            accumulator *acc = &agg->calls[c].acc;
            if (acc->kernels && agg->calls[c].set < 0)
                acc->kernels->merge(acc, record + acc->offset, other + acc->offset);
        }
    }
    TRY(check_kernels(agg, scratch, err));
    for (int s = 0; s < agg->set_count; s++)
        TRY(merge_distinct(agg, s, (distinct_merge){.into = into, .from = from, .count = count}, scratch, err));
    return true;
}

/* Columns for the kernels to fill in, given each group's number of rows. */
static group_results new_results(const aggregator *agg, int64_t *rows, size_t count, silt_arena *scratch) {
    group_results results = {.columns = ARENA_ARRAY(scratch, silt_column, agg->spec.call_count),
                             .has_rows = arena_alloc(scratch, count)};
    for (size_t i = 0; i < count; i++)
        results.has_rows[i] = rows[i] != 0;
    for (int c = 0; c < agg->spec.call_count; c++) {
        const accumulator *acc = &agg->calls[c].acc;
        if (acc->kernels) {
            results.columns[c] = column_new(scratch, acc->call->type, count);
            results.columns[c].nulls = arena_alloc(scratch, count);
        } else {
            results.columns[c] = (silt_column){.type = acc->call->type, .i64 = rows};
        }
    }
    return results;
}

static void drop_unused_nulls(silt_column *column, size_t count) {
    if (!memchr(column->nulls, true, count))
        column->nulls = NULL;
}

bool aggregator_trace(aggregator *agg, const group_batch *groups, const silt_batch *input, silt_arena *scratch,
                      group_results *before, group_results *after, silt_error *err) {
    batch_pass pass = {.groups = groups, .input = input, .scratch = scratch};
    pass.rows_before = ARENA_ARRAY(scratch, int64_t, groups->count);
    pass.rows_after = ARENA_ARRAY(scratch, int64_t, groups->count);
    begin_pass(agg, &pass);
    *before = new_results(agg, pass.rows_before, groups->count, scratch);
    *after = new_results(agg, pass.rows_after, groups->count, scratch);
    for (int c = 0; c < agg->spec.call_count; c++) {
        accumulator *acc = &agg->calls[c].acc;
        if (acc->kernels) {
            accumulator_rows rows = rows_for(&pass, &agg->calls[c]);
            acc->kernels->trace(acc, &rows, &before->columns[c], &after->columns[c]);
            drop_unused_nulls(&before->columns[c], groups->count);
            drop_unused_nulls(&after->columns[c], groups->count);
        }
    }
    return check_kernels(agg, scratch, err);
}

bool aggregator_slide(aggregator *agg, const group_batch *groups, const silt_batch *input, const uint8_t *idle,
                      const uint8_t *reads, silt_arena *scratch, group_results *out, silt_error *err) {
    batch_pass pass = {.groups = groups, .input = input, .scratch = scratch, .idle = idle};
    pass.rows_before = ARENA_ARRAY(scratch, int64_t, groups->count);
    pass.rows_after = ARENA_ARRAY(scratch, int64_t, groups->count);
    begin_pass(agg, &pass);
    size_t count = 0;
    for (size_t i = 0; i < groups->count; i++) {
        pass.rows_after[count] = pass.rows_after[i];
        count += reads[i];
    }
    *out = new_results(agg, pass.rows_after, count, scratch);
    for (int c = 0; c < agg->spec.call_count; c++) {
        accumulator *acc = &agg->calls[c].acc;
        if (acc->kernels) {
            accumulator_rows rows = rows_for(&pass, &agg->calls[c]);
            rows.reads = reads;
            acc->kernels->trace(acc, &rows, &out->columns[c], &out->columns[c]);
            drop_unused_nulls(&out->columns[c], count);
        }
    }
    return check_kernels(agg, scratch, err);
}

bool aggregator_results(aggregator *agg, char *const *records, size_t count, silt_arena *scratch, group_results *out,
                        silt_error *err) {
    lend_scratch(agg, scratch);
    int64_t *rows = ARENA_ARRAY(scratch, int64_t, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = group_rows(records[i]);
    *out = new_results(agg, rows, count, scratch);
    for (int c = 0; c < agg->spec.call_count; c++) {
        accumulator *acc = &agg->calls[c].acc;
        if (acc->kernels) {
            acc->kernels->results(acc, records, count, &out->columns[c]);
            drop_unused_nulls(&out->columns[c], count);
        }
    }
    return check_kernels(agg, scratch, err);
}

void aggregator_release(aggregator *agg, char *const *records, size_t count) {
    assert(agg->spec.releases_groups);
    for (int c = 0; c < agg->spec.call_count; c++) {
        accumulator *acc = &agg->calls[c].acc;
        for (size_t i = 0; acc->kernels && acc->kernels->release && i < count; i++)
            acc->kernels->release(acc, records[i] + acc->offset);
    }
    for (int s = 0; s < agg->set_count; s++) {
        for (size_t i = 0; i < count; i++)
            distinct_release(&agg->sets[s], records[i]);
    }
}
