#include "plan/node/join_stored.h"

#include "plan/node/calc.h"
#include "plan/node/join_range.h"
#include "plan/node/scan.h"
#include "plan/node/stored_scan.h"
#include "table/mapped/read.h"

plan_sources plan_sources_of(const plan_context *context, plan_node *node) {
    const plan_graph graph = plan_graph_of(context, (plan_graph){.items = &node, .count = 1});
    plan_sources sources = {0};
    for (size_t i = 0; i < graph.count; i++) {
        const plan_node *source = graph.items[i];
        if (source->input_count)
            continue;
        sources.has_outside |= plan_is_connector_scan(source);
        sources.has_stored |= !plan_is_connector_scan(source) && source->is_unbounded;
        sources.has_updates |= plan_updates(source);
    }
    return sources;
}

/* Two values of the column that differ still do after the cast. */
static bool keeps_apart(const silt_type *from, const silt_type *to) {
    return (type_is_string(from) && type_equal(to, &type_string)) || (type_is_integer(from) && type_is_integer(to));
}

/* Which column of the scan under `rows` the expression is, or -1. Its columns are numbered from `first`. */
static int scan_column(plan_node *rows, const silt_expr *expr, int first) {
    if (expr_is_call(expr, "CAST") && keeps_apart(expr->args[0]->type, expr->type))
        expr = expr->args[0];
    if (expr->kind != EXPR_COLUMN)
        return -1;
    int column = expr->column - first;
    return plan_as_stored_scan(plan_trace(rows, &column)) ? column : -1;
}

static bool is_in_key(const plan_join *join, int column) {
    for (size_t k = 0; k < join->keys.count; k++) {
        if (scan_column(join->inputs[JOIN_RIGHT_SIDE], join->keys.items[k].sides[JOIN_RIGHT_SIDE], 0) == column)
            return true;
    }
    return false;
}

/* Whether the conditions put one value of the left row inside that half-open period of the scan. */
static bool has_point_in(const plan_join *join, range_tests tests, int start, int end) {
    plan_node *rows = join->inputs[JOIN_RIGHT_SIDE];
    const int split = join->inputs[JOIN_LEFT_SIDE]->width;
    for (const range_test *from = tests.items; from < tests.items + tests.count; from++) {
        if (from->lesser_side != JOIN_RIGHT_SIDE || scan_column(rows, from->operands[JOIN_RIGHT_SIDE], split) != start)
            continue;
        for (const range_test *to = tests.items; to < tests.items + tests.count; to++) {
            if (to->lesser_side == JOIN_LEFT_SIDE && to->is_strict &&
                scan_column(rows, to->operands[JOIN_RIGHT_SIDE], split) == end &&
                expr_equal(from->operands[JOIN_LEFT_SIDE], to->operands[JOIN_LEFT_SIDE]))
                return true;
        }
    }
    return false;
}

bool join_matches_once(const plan_context *context, const plan_join *join) {
    const plan_node *scan = join->inputs[JOIN_RIGHT_SIDE];
    while (plan_as_calc(scan))
        scan = scan->inputs[0];
    const stored_read *read = plan_as_stored_scan(scan);
    const range_tests tests = range_tests_of(context->arena, join->residual, join->inputs[JOIN_LEFT_SIDE]->width);
    TRY(read && tests.count && (join->kind == JOIN_INNER || join->kind == JOIN_LEFT));
    const stored_table *table = read->stored;
    const int hidden = table->width;
    const bool spans_system_time = read_time_spans(read->time);
    TRY(!spans_system_time || has_point_in(join, tests, hidden + HIDDEN_START_US, hidden + HIDDEN_END_US));
    TRY(!read->spans_valid_time || has_point_in(join, tests, hidden + HIDDEN_VALID_FROM, hidden + HIDDEN_VALID_TO));
    bool has_range = spans_system_time || read->spans_valid_time;
    for (int k = 0; k < table->layout.key.count; k++) {
        const int column = table->layout.key.items[k];
        if (is_in_key(join, column))
            continue;
        TRY(table->is_key_without_overlaps && column == table->period.start);
        TRY(has_point_in(join, tests, table->period.start, table->period.end));
        has_range = true;
    }
    return has_range;
}
