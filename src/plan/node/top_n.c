#include "plan/node/top_n.h"

#include "plan/node/calc.h"
#include "plan/node/join.h"
#include "plan/node/rank_range.h"
#include "plan/node/window.h"
#include "plan/ordering.h"
#include "plan/revising.h"

/* Folding looks at all that a partition shows, however little has changed. Without ranks to renew, that could be far
 * more work than the changes are. */
enum { MOST_FOLDED_ROWS = 256 };

typedef struct {
    top_n_spec spec;
    bool waits_for_end;
    bool sorts_by_all; /* Rows that tie are equal. */
} top_n_detail;

static bool is_final(const top_n_detail *detail) {
    return detail->waits_for_end || detail->spec.window;
}

bool top_n_is_windowed(const plan_context *context, const plan_node *input, silt_column_list partition) {
    const window_shape *window = plan_window_among(input, partition, NULL);
    return !context->settings->is_batch && window && !window->has_no_clock;
}

static void derive_window(const plan_context *context, plan_node *node) {
    top_n_spec *spec = &((top_n_detail *)node->detail)->spec;
    const plan_node *input = node->inputs[0];
    spec->window = NULL;
    spec->late = (late_policy){0};
    if (!top_n_is_windowed(context, input, spec->partition))
        return;
    int found[WINDOW_COLUMN_COUNT];
    spec->window = plan_window_among(input, spec->partition, found);
    spec->window_end = found[WINDOW_END];
    spec->late = window_late_policy(context, spec->window, true);
    for (int c = 0; c < input->width; c++) {
        if (input->windows[c].shape == spec->window) {
            node->windows[c] = input->windows[c];
            node->times[c] = input->times[c];
        }
    }
}

static void derive_key(const plan_context *context, plan_node *node) {
    const top_n_spec *spec = &((const top_n_detail *)node->detail)->spec;
    const plan_node *input = node->inputs[0];
    if (top_n_has_slots(spec)) {
        int *key = ARENA_ARRAY(context->arena, int, spec->partition.count + 1);
        for (int i = 0; i < spec->partition.count; i++)
            key[i] = spec->partition.items[i];
        key[spec->partition.count] = input->width;
        node->has_key = true;
        node->key = (silt_column_list){key, spec->partition.count + (spec->first < spec->last)};
        return;
    }
    /* A row that moved to another partition could have its changes overtake one another. */
    node->has_key = input->has_key;
    for (int i = 0; i < spec->partition.count; i++)
        node->has_key &= columns_contain(input->key, spec->partition.items[i]);
    if (node->has_key)
        node->key = input->key;
}

static void derive(const plan_context *context, plan_node *node) {
    top_n_detail *detail = node->detail;
    top_n_spec *spec = &detail->spec;
    spec->input_retracts = plan_updates(node->inputs[0]);
    spec->table = node->table;
    derive_window(context, node);
    derive_key(context, node);
    bool goes_by_first_arrival = !spec->order.count && !spec->later_wins_ties && !spec->input_retracts;
    if ((is_final(detail) && !spec->late.corrects) || goes_by_first_arrival)
        return;
    if (top_n_has_slots(spec))
        node->changes |= plan_update_changes(node) | (spec->input_retracts ? CHANGES_DELETE : 0);
    else
        node->changes |= CHANGES_DELETE;
    spec->emits_update_before = node->changes & CHANGES_UPDATE_BEFORE;
    spec->folds = node->demand.allows_folding && !spec->window && spec->function == TOP_ROW_NUMBER &&
                  (spec->emits_number || spec->last - spec->first < MOST_FOLDED_ROWS);
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    top_n_spec *spec = &((top_n_detail *)node->detail)->spec;
    rank_range range;
    if (!rank_range_of(condition, &range) || range.column != node->inputs[0]->width)
        return plan_filter_by_key(context, node, spec->partition, condition);
    range.first = MAX(range.first, (int64_t)spec->first);
    range.last = MIN(range.last, (int64_t)spec->last);
    TRY(range.first <= range.last);
    spec->first = (uint64_t)range.first;
    spec->last = (uint64_t)range.last;
    return range.is_exact;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    top_n_spec *spec = &((top_n_detail *)node->detail)->spec;
    spec->emits_number = spec->emits_number && kept[node->width - 1];
    columns_mark(spec->partition, kept);
    ordering_mark(spec->order, kept);
    /* Without its key, a retraction could take the place of another row that looks the same. */
    if (spec->input_retracts && node->inputs[0]->has_key)
        columns_mark(node->inputs[0]->key, kept);
    const int *map = prune_input(pruner, node, 0, kept);
    spec->partition = columns_renumber(context->arena, spec->partition, map);
    spec->order = ordering_renumber(context->arena, spec->order, map);
}

static bool sorts_by(const top_n_spec *spec, int column) {
    for (int k = 0; k < spec->order.count; k++) {
        if (spec->order.items[k].column == column)
            return true;
    }
    return columns_contain(spec->partition, column);
}

/* Whether the result depends on which of two rows came first. */
static bool breaks_ties(const plan_node *node) {
    const top_n_detail *detail = node->detail;
    const plan_node *input = node->inputs[0];
    bool has_peers = !input->has_key;
    for (int i = 0; i < input->key.count; i++)
        has_peers |= !sorts_by(&detail->spec, input->key.items[i]);
    return has_peers && detail->spec.function == TOP_ROW_NUMBER && !detail->sorts_by_all;
}

/* Which of a join's rows comes first is an accident of how its inputs interleave, and reproducing that is slow. So
 * there ties go by the other columns. So they do in a maintained plan, which must give the same rows after a rebuild,
 * and there by the key first, as a stored table is read in that order. */
static void prepare(const plan_context *context, plan_node *node) {
    top_n_detail *detail = node->detail;
    top_n_spec *spec = &detail->spec;
    const plan_node *source = node->inputs[0];
    while (plan_as_calc(source))
        source = source->inputs[0];
    const plan_node *input = node->inputs[0];
    const bool is_maintained = plan_is_maintained(context) && plan_updates(input);
    if (!(is_maintained || (plan_as_regular_join(source) && spec->order.count)) || !breaks_ties(node) ||
        spec->later_wins_ties)
        return;
    spec->order =
        sort_keys_complete(context->arena, spec->order, spec->partition, plan_tie_key(context, node), input->width);
    detail->sorts_by_all = true;
}

static void demand(const plan_node *node, int input, plan_demand *asked) {
    (void)input;
    const top_n_detail *detail = node->detail;
    if (!breaks_ties(node) && !detail->spec.window)
        asked->allows_folding = node->demand.allows_folding || detail->waits_for_end;
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)err;
    const top_n_detail *detail = node->detail;
    const top_n_spec *spec = &detail->spec;
    out->type = is_final(detail) ? &final_top_n_operator : &top_n_operator;
    out->spec = spec;
    out->needs_clock = spec->window && spec->window->is_processing_time;
    out->reads_watermarks = spec->window && !spec->window->is_processing_time;
    if (spec->late.corrects)
        lower_paced(context, node, (pacer_spec){PACE_BY_WINDOW_END, spec->window_end, spec->window}, out);
    lower_by_key(&inputs[0], spec->partition, breaks_ties(node));
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    static const char *const functions[] = {"ROW_NUMBER", "RANK", "DENSE_RANK"};
    const top_n_detail *detail = node->detail;
    const top_n_spec *spec = &detail->spec;
    silt_buffer *range = explain_attribute(out, functions[spec->function]);
    buffer_printf(range, "%llu..", (unsigned long long)spec->first);
    if (spec->last != TOP_NO_END)
        buffer_printf(range, "%llu", (unsigned long long)spec->last);
    explain_columns(out, "key", spec->partition, node->fields);
    explain_ordering(out, "order", spec->order, node->fields);
    explain_flag(out, "latest first", spec->later_wins_ties);
    explain_flag(out, "by window", spec->window);
    explain_flag(out, "revising", spec->late.corrects);
    explain_horizon(out, spec->late);
    explain_flag(out, "final", detail->waits_for_end);
    explain_flag(out, "folded", spec->folds);
}

static const plan_node_type top_n_node = {
    .name = "TopN",
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .prepare = prepare,
    .demand = demand,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_top_n(const plan_context *context, plan_node *input, top_n_spec spec) {
    top_n_detail detail = {spec, context->settings->is_batch};
    silt_field number = {"rank", &type_bigint};
    return plan_node_over(context, &top_n_node, input, &detail, sizeof detail, &number, spec.emits_number);
}
