#include "operator/over_bounds.h"

typedef struct {
    const partition_table *partitions;
    const over_bound *bound;
    const char *row;
    bool includes_equal;
} bound_probe;

/* Negative if `row` is before the bound of the frame of `owner`. */
static int compare_to_bound(const partition_table *partitions, const over_bound *bound, const char *row,
                            const char *owner) {
    if (bound->kind == BOUND_PEERS)
        return sort_compare(&partitions->order, row, owner);
    const row_layout *layout = &partitions->layout;
    const sort_key *key = partitions->order.keys.items;
    bool value_is_null = row_is_null(row, bound->value_column);
    bool limit_is_null = row_is_null(owner, bound->limit_column);
    if (value_is_null || limit_is_null)
        return key->nulls_first ? limit_is_null - value_is_null : value_is_null - limit_is_null;
    const silt_type *type = layout->types[bound->value_column];
    int order;
    if (type->storage == STORAGE_I64) {
        int64_t value = row_i64(layout, row, bound->value_column);
        int64_t limit = row_i64(layout, owner, bound->limit_column);
        order = (value > limit) - (value < limit);
    } else {
        silt_value value = row_get(partitions->heap, layout, row, bound->value_column);
        silt_value limit = row_get(partitions->heap, layout, owner, bound->limit_column);
        order = value_compare(type, &value, &limit);
    }
    return key->is_descending ? -order : order;
}

static bool item_precedes_bound(const void *item, void *context) {
    const bound_probe *probe = context;
    return compare_to_bound(probe->partitions, probe->bound, item, probe->row) < probe->includes_equal;
}

uint64_t bound_search(const partition_table *partitions, const row_partition *partition, const over_bound *bound,
                      bool is_end, const char *row, uint64_t hint) {
    bound_probe probe = {partitions, bound, row, is_end};
    const uint64_t end = partition_end(partition);
    if (hint <= partition->dropped ||
        (hint <= end && item_precedes_bound(partition_row(partitions, partition, hint - 1), &probe)))
        return partition_search_from(partitions, partition, MAX(hint, partition->dropped), item_precedes_bound, &probe);
    return partition->dropped + list_search(&partitions->shape, &partition->rows, item_precedes_bound, &probe);
}

static bool bound_precedes_row(const void *item, void *context) {
    const bound_probe *probe = context;
    return -compare_to_bound(probe->partitions, probe->bound, probe->row, item) < probe->includes_equal;
}

typedef struct {
    const partition_table *partitions;
    const row_partition *partition;
    const char *row;
    row_range own; /* The row itself, which is empty if it was erased. */
    row_range reach;
} change_reach;

static void reach_back(change_reach *change, over_bound end) {
    bound_probe probe = {change->partitions, &end, change->row, false};
    uint64_t first = 0;
    if (end.kind == BOUND_ROWS)
        first = (uint64_t)MAX((int64_t)change->own.first - end.offset, 0);
    else if (end.kind != BOUND_NONE)
        first = list_search(&change->partitions->shape, &change->partition->rows, bound_precedes_row, &probe);
    change->reach.first = MIN(change->reach.first, first);
}

static void reach_forward(change_reach *change, over_bound start) {
    bound_probe probe = {change->partitions, &start, change->row, true};
    uint64_t end = change->partition->rows.count;
    if (start.kind == BOUND_ROWS)
        end = MIN(end, change->own.end + (uint64_t)MAX(-start.offset, 0));
    else if (start.kind != BOUND_NONE)
        end = list_search(&change->partitions->shape, &change->partition->rows, bound_precedes_row, &probe);
    change->reach.end = MAX(change->reach.end, end);
}

static bool has_peer_at(const change_reach *change, uint64_t position) {
    return position < change->partition->rows.count &&
           sort_compare(&change->partitions->order, partition_row(change->partitions, change->partition, position),
                        change->row) == 0;
}

static void reach_by_call(change_reach *change, const over_call *call) {
    const over_bound unbounded = {.kind = BOUND_NONE};
    if (!call->analytic) {
        reach_back(change, call->frame.end);
        reach_forward(change, call->frame.start);
        return;
    }
    switch (call->analytic->id) {
    case ANALYTIC_LAG:
        reach_forward(change, (over_bound){BOUND_ROWS, -call->number});
        break;
    case ANALYTIC_LEAD:
        reach_back(change, (over_bound){BOUND_ROWS, call->number});
        break;
    case ANALYTIC_DENSE_RANK:
        if (!has_peer_at(change, change->own.first - 1) && !has_peer_at(change, change->own.end))
            reach_forward(change, unbounded);
        break;
    case ANALYTIC_ROW_NUMBER:
    case ANALYTIC_RANK:
        reach_forward(change, unbounded);
        break;
    default:
        reach_back(change, unbounded);
        reach_forward(change, unbounded);
    }
}

row_range over_reach(const over_spec *spec, const partition_table *partitions, const row_partition *partition,
                     uint64_t position, const char *row, bool is_insert) {
    row_range own = {position, position + is_insert};
    change_reach change = {partitions, partition, row, own, own};
    for (int i = 0; i < spec->call_count; i++)
        reach_by_call(&change, &spec->calls[i]);
    return change.reach;
}

bool over_can_forget_first(const over_spec *spec, const partition_table *partitions, const row_partition *partition,
                           uint64_t settled, int64_t final_us) {
    uint64_t witness = 1; /* A row whose frames, like those of all later rows, must leave it out. */
    for (int i = 0; i < spec->call_count; i++) {
        const over_call *call = &spec->calls[i];
        TRY(!call->analytic || call->analytic->id == ANALYTIC_LAG);
        if (call->analytic)
            witness = MAX(witness, (uint64_t)call->number + 1);
        else
            witness =
                MAX(witness, 1 + (uint64_t)(call->frame.start.kind == BOUND_ROWS ? -call->frame.start.offset : 0));
        if (!call->analytic && call->frame.end.kind == BOUND_ROWS)
            witness = MAX(witness, 2 + (uint64_t)-call->frame.end.offset);
    }
    TRY(witness < settled);
    const char *first = partition_row(partitions, partition, 0);
    const char *row = partition_row(partitions, partition, witness);
    TRY(row_i64(&partitions->layout, row, partitions->order.keys.items[0].column) <= final_us);
    for (int i = 0; i < spec->call_count; i++) {
        const over_frame *frame = &spec->calls[i].frame;
        const over_bound *bound = frame->start.kind == BOUND_NONE ? &frame->end : &frame->start;
        TRY(spec->calls[i].analytic || bound->kind != BOUND_VALUE ||
            compare_to_bound(partitions, bound, first, row) < 0);
    }
    return true;
}
