#include "plan/node/match.h"

#include "plan/node/hold.h"
#include "plan/ordering.h"
#include "plan/revising.h"

static void derive(const plan_context *context, plan_node *node) {
    match_spec *spec = node->detail;
    spec->late = plan_late_policy(context);
    spec->late.corrects &= spec->timeline.clock != TIMELINE_ARRIVAL;
    if (spec->timeline.clock != TIMELINE_EVENT)
        spec->late.horizon_us = HORIZON_UNLIMITED;
    if (spec->late.corrects)
        node->changes = CHANGES_ALL;
    for (int i = 0; i < node->width; i++) {
        if (spec->outputs.items[i].kind == TERM_TIME && spec->timeline.clock == TIMELINE_EVENT)
            node->times[i] = TIME_EVENT;
    }
}

static void mark_terms(match_terms terms, bool *needed) {
    for (const match_term *term = terms.items; term < terms.items + terms.count; term++) {
        if (term->kind == TERM_ROW)
            needed[term->column] = true;
        exprs_mark_columns((plan_exprs){term->operands, (size_t)term->operand_count}, needed);
    }
}

static void renumber_terms(silt_arena *arena, match_terms terms, const int *map) {
    for (match_term *term = terms.items; term < terms.items + terms.count; term++) {
        if (term->kind == TERM_ROW)
            term->column = map[term->column];
        term->operands = exprs_renumber(arena, (plan_exprs){term->operands, (size_t)term->operand_count}, map).items;
    }
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    match_spec *spec = node->detail;
    partition_spec *partitions = &spec->timeline.partitions;
    spec->outputs.count = 0;
    for (int i = 0; i < node->width; i++) {
        if (kept[i])
            spec->outputs.items[spec->outputs.count++] = spec->outputs.items[i];
    }
    bool *needed = ARENA_ZEROS(context->arena, bool, node->inputs[0]->width);
    columns_mark(partitions->key, needed);
    ordering_mark(partitions->order, needed);
    columns_mark(plan_tie_key(context, node), needed);
    mark_terms(spec->outputs, needed);
    for (int v = 0; v < spec->variable_count; v++) {
        mark_terms(spec->variables[v].terms, needed);
        if (spec->variables[v].gate >= 0)
            needed[spec->variables[v].gate] = true;
    }

    const int *map = prune_input(pruner, node, 0, needed);
    partitions->key = columns_renumber(context->arena, partitions->key, map);
    partitions->order = ordering_renumber(context->arena, partitions->order, map);
    renumber_terms(context->arena, spec->outputs, map);
    for (int v = 0; v < spec->variable_count; v++) {
        renumber_terms(context->arena, spec->variables[v].terms, map);
        if (spec->variables[v].gate >= 0)
            spec->variables[v].gate = map[spec->variables[v].gate];
    }
}

static bool refine(const plan_context *context, plan_node *node) {
    const partition_spec *partitions = &((const match_spec *)node->detail)->timeline.partitions;
    return plan_hold_input(context, node, partitions->key, partitions->order);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    match_spec *spec = arena_copy(context->arena, node->detail, sizeof *spec);
    timeline_spec *timeline = &spec->timeline;
    timeline->table = node->table;
    timeline->partitions.retracts = plan_updates(node->inputs[0]);
    if (timeline->partitions.retracts && timeline->clock == TIMELINE_ARRIVAL) {
        error_set(err, SILT_UNSUPPORTED, node->at, "MATCH_RECOGNIZE in processing time cannot read updating rows");
        return silt_hint(err, "Order it by the WATERMARK column, or run it in batch mode.");
    }
    timeline->alarm_after_us = spec->within_us;
    timeline->alarm_column = spec->variables[0].min ? spec->variables[0].gate : -1;
    timeline->partitions.row_key = plan_tie_key(context, node);
    out->type = spec->late.corrects ? &revising_match_operator : &match_operator;
    out->spec = spec;
    if (spec->late.corrects)
        lower_paced(context, node, (pacer_spec){PACE_ALL_ROWS}, out);
    out->reads_watermarks = timeline->clock == TIMELINE_EVENT;
    out->needs_clock = timeline->clock == TIMELINE_ARRIVAL && spec->within_us;
    lower_by_key(&inputs[0], timeline->partitions.key, true);
    return true;
}

static void explain_variable(silt_buffer *text, const match_variable *variable) {
    buffer_puts(text, variable->name);
    if (variable->max == UINT32_MAX)
        buffer_printf(text, "{%u,}", variable->min);
    else if (variable->min != variable->max)
        buffer_printf(text, "{%u,%u}", variable->min, variable->max);
    else if (variable->min != 1)
        buffer_printf(text, "{%u}", variable->min);
    buffer_puts(text, variable->max > MAX(variable->min, 1) && !variable->is_greedy ? "?" : "");
}

static void explain(const plan_node *node, plan_explainer *out) {
    static const char *const skips[] = {"TO NEXT ROW", "PAST LAST ROW", "TO FIRST ", "TO LAST "};
    const match_spec *spec = node->detail;
    explain_columns(out, "key", spec->timeline.partitions.key, node->inputs[0]->fields);
    explain_ordering(out, "order", spec->timeline.partitions.order, node->inputs[0]->fields);
    silt_buffer *text = explain_attribute(out, "pattern");
    for (int v = 0; v < spec->variable_count; v++) {
        buffer_put(text, v ? ' ' : '(');
        explain_variable(text, &spec->variables[v]);
    }
    buffer_put(text, ')');
    buffer_printf(explain_attribute(out, "skip"), "%s%s", skips[spec->skip],
                  spec->skip >= MATCH_SKIP_FIRST ? spec->variables[spec->skip_variable].name : "");
    if (spec->within_us)
        explain_duration(out, "within", spec->within_us);
    explain_flag(out, "revising", spec->late.corrects);
}

static const plan_node_type match_node = {
    .name = "Match",
    .derive = derive,
    .prune = prune,
    .refine = refine,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_match(const plan_context *context, plan_node *input, match_spec spec) {
    plan_node model = {.type = &match_node, .detail = &spec, .at = spec.at, .inputs = &input, .input_count = 1};
    model.width = (int)spec.outputs.count;
    model.fields = ARENA_ARRAY(context->arena, silt_field, model.width);
    for (int i = 0; i < model.width; i++)
        model.fields[i] = (silt_field){arena_printf(context->arena, "$m%d", i), spec.outputs.items[i].type};
    return plan_node_new(context, model, sizeof spec);
}
