#include "plan/node/calc.h"

#include "operator/stamping_calc.h"
#include "plan/explain.h"
#include "plan/revising.h"

static const plan_node_type calc_node;

plan_calc *plan_as_calc(const plan_node *node) {
    return node->type == &calc_node ? node->detail : NULL;
}

static plan_node *calc_new(const plan_context *context, plan_node *input, plan_calc calc, const char *const *names) {
    plan_node model = {.type = &calc_node, .detail = &calc, .inputs = &input, .input_count = 1};
    model.width = (int)calc.outputs.count;
    model.fields = ARENA_ARRAY(context->arena, silt_field, model.width);
    for (int i = 0; i < model.width; i++) {
        const silt_expr *output = calc.outputs.items[i];
        const char *name = names ? names[i] : NULL;
        if (!name && output->kind == EXPR_COLUMN)
            name = input->fields[output->column].name;
        model.fields[i] = (silt_field){name ? name : arena_printf(context->arena, "$f%d", i), output->type};
    }
    return plan_node_new(context, model, sizeof calc);
}

static plan_exprs column_exprs(const plan_context *context, const plan_node *input, silt_column_list columns) {
    plan_exprs exprs = {0};
    for (int i = 0; i < columns.count; i++)
        ARENA_PUSH(context->arena, &exprs, plan_column(context, input, columns.items[i]));
    return exprs;
}

static plan_exprs all_columns(const plan_context *context, const plan_node *input) {
    return column_exprs(context, input, columns_range(context->arena, 0, input->width));
}

plan_node *plan_project(const plan_context *context, plan_node *input, plan_exprs outputs, const char *const *names) {
    return calc_new(context, input, (plan_calc){.outputs = outputs}, names);
}

plan_node *plan_filter(const plan_context *context, plan_node *input, plan_exprs conjuncts) {
    plan_calc calc = {.filter = exprs_copy(context->arena, conjuncts), .outputs = all_columns(context, input)};
    return calc_new(context, input, calc, NULL);
}

plan_node *plan_pick(const plan_context *context, plan_node *input, silt_column_list columns) {
    return plan_project(context, input, column_exprs(context, input, columns), NULL);
}

silt_column_list plan_materialize(const plan_context *context, plan_node **node, plan_exprs exprs) {
    plan_exprs outputs = all_columns(context, *node);
    int *positions = ARENA_ARRAY(context->arena, int, exprs.count);
    for (size_t i = 0; i < exprs.count; i++) {
        const silt_expr *expr = exprs.items[i];
        positions[i] = expr->kind == EXPR_COLUMN ? expr->column : exprs_intern(context->arena, &outputs, expr);
    }
    if ((int)outputs.count > (*node)->width)
        *node = plan_project(context, *node, outputs, NULL);
    return (silt_column_list){positions, (int)exprs.count};
}

plan_node *plan_trace(plan_node *node, int *column) {
    for (;;) {
        const plan_calc *calc = plan_as_calc(node);
        if (!calc || calc->outputs.items[*column]->kind != EXPR_COLUMN)
            return node;
        *column = calc->outputs.items[*column]->column;
        node = node->inputs[0];
    }
}

/* A calc like `original`, whose outputs may go on past the original's. */
static plan_node *calc_like(const plan_context *context, const plan_node *original, plan_node *input, plan_calc calc) {
    const char **names = ARENA_ZEROS(context->arena, const char *, calc.outputs.count);
    for (int i = 0; i < original->width; i++)
        names[i] = original->fields[i].name;
    return calc_new(context, input, calc, names);
}

plan_node *plan_graft(const plan_context *context, plan_node *top, const plan_node *bottom, plan_node *replacement,
                      int carried) {
    if (top == bottom && carried < 0)
        return replacement;
    plan_node *input = replacement;
    plan_calc calc = {0};
    if (top == bottom) {
        calc.outputs = all_columns(context, replacement);
    } else {
        input = plan_graft(context, top->inputs[0], bottom, replacement, carried);
        calc.filter = exprs_copy(context->arena, plan_as_calc(top)->filter);
        calc.outputs = exprs_copy(context->arena, plan_as_calc(top)->outputs);
    }
    if (carried >= 0)
        ARENA_PUSH(context->arena, &calc.outputs,
                   plan_column(context, input, top == bottom ? carried : input->width - 1));
    return calc_like(context, top, input, calc);
}

/* Where each input column comes out unchanged. */
static const int *passed_columns(silt_arena *arena, const plan_calc *calc, int input_width) {
    int *map = ARENA_ARRAY(arena, int, input_width);
    for (int i = 0; i < input_width; i++)
        map[i] = -1;
    for (size_t i = calc->outputs.count; i-- > 0;) {
        if (calc->outputs.items[i]->kind == EXPR_COLUMN)
            map[calc->outputs.items[i]->column] = (int)i;
    }
    return map;
}

/* Otherwise an update can lose its +U, and only the -U says that the row has gone. */
static bool filters_whole_keys(const plan_node *node) {
    const plan_calc *calc = node->detail;
    const plan_node *input = node->inputs[0];
    for (size_t i = 0; i < calc->filter.count; i++)
        TRY(input->has_key && expr_reads_only(calc->filter.items[i], input->key));
    return true;
}

static void derive(const plan_context *context, plan_node *node) {
    const plan_calc *calc = node->detail;
    const plan_node *input = node->inputs[0];
    for (int i = 0; i < node->width; i++) {
        const silt_expr *output = calc->outputs.items[i];
        if (output->kind == EXPR_COLUMN) {
            node->times[i] = input->times[output->column];
            node->windows[i] = input->windows[output->column];
        } else if (expr_is_call(output, "PROCTIME")) {
            node->times[i] = TIME_PROCESSING;
        }
    }
    node->changes = input->changes & (CHANGES_INSERT | CHANGES_DELETE | plan_update_changes(node));
    if (input->has_key && filters_whole_keys(node))
        node->has_key = plan_pass_key(context, input, passed_columns(context->arena, calc, input->width), &node->key);
}

/* A version that the filter removes still ends the one before it, so the filter becomes a column. */
static bool versions(const plan_context *context, plan_node *node, plan_versions *out, silt_error *err) {
    silt_arena *arena = context->arena;
    const plan_calc *calc = node->detail;
    TRY(plan_versions_of(context, node->inputs[0], out, err));
    silt_column_list key = columns_renumber(arena, out->key, passed_columns(arena, calc, out->node->width));
    for (int i = 0; i < key.count; i++) {
        if (key.items[i] < 0) {
            error_set(err, SILT_BAD_DEFINITION, out->at, "\"%s\" is not versioned, as it leaves out key column \"%s\"",
                      out->name, out->node->fields[out->key.items[i]].name);
            return silt_hint(err, "Select every column of the key, unchanged.");
        }
    }

    plan_exprs conditions = {0};
    if (out->visible_column >= 0)
        ARENA_PUSH(arena, &conditions, plan_column(context, out->node, out->visible_column));
    for (size_t i = 0; i < calc->filter.count; i++)
        ARENA_PUSH(arena, &conditions, calc->filter.items[i]);
    const silt_expr *visible;
    TRY(exprs_conjunction(&context->env, conditions, &visible, err));

    plan_calc versioned = {.outputs = exprs_copy(arena, calc->outputs)};
    if (visible) {
        int column = plan_materialize(context, &out->node, (plan_exprs){.items = &visible, .count = 1}).items[0];
        visible = plan_column(context, out->node, column);
        for (int i = 0; i < node->width; i++) {
            if (expr_can_fail(versioned.outputs.items[i]))
                TRY(expr_guard(&context->env, visible, &versioned.outputs.items[i], err));
        }
        out->visible_column = exprs_intern(arena, &versioned.outputs, visible);
    }
    out->time_column = exprs_intern(arena, &versioned.outputs, plan_column(context, out->node, out->time_column));
    out->key = key;
    out->node = calc_like(context, node, out->node, versioned);
    return true;
}

static bool reads_trivial_outputs(const plan_calc *calc, const silt_expr *expr) {
    for (int i = 0; i < expr->arg_count; i++)
        TRY(reads_trivial_outputs(calc, expr->args[i]));
    return expr->kind != EXPR_COLUMN || expr_is_trivial(calc->outputs.items[expr->column]);
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    plan_calc *calc = node->detail;
    TRY(reads_trivial_outputs(calc, condition));
    exprs_add_conjuncts(context->arena, &calc->filter, expr_substitute(context->arena, condition, calc->outputs.items));
    return true;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    plan_calc *calc = node->detail;
    plan_exprs outputs = exprs_keep(context->arena, calc->outputs, kept);
    bool *needed = ARENA_ZEROS(context->arena, bool, node->inputs[0]->width);
    exprs_mark_columns(outputs, needed);
    exprs_mark_columns(calc->filter, needed);
    const int *map = prune_input(pruner, node, 0, needed);
    calc->outputs = exprs_renumber(context->arena, outputs, map);
    calc->filter = exprs_renumber(context->arena, calc->filter, map);
}

typedef struct {
    const plan_context *context;
    const plan_node *input;
    bool is_read;
    const silt_expr *misused;
} watermark_use;

/* The operator gives the watermark as one more column. */
static const silt_expr *read_watermark(void *untyped, const silt_expr *part) {
    watermark_use *use = untyped;
    if (!expr_is_call(part, "CURRENT_WATERMARK"))
        return NULL;
    const silt_expr *time = part->args[0];
    if (time->kind != EXPR_COLUMN || use->input->times[time->column] != TIME_EVENT)
        use->misused = time;
    use->is_read = true;
    return expr_column(use->context->arena, use->input->width, part->type, part->at);
}

static plan_exprs read_watermarks(watermark_use *use, plan_exprs exprs) {
    exprs = exprs_copy(use->context->arena, exprs);
    for (size_t i = 0; i < exprs.count; i++) {
        if (exprs.items[i]->is_volatile)
            exprs.items[i] = expr_rewrite(use->context->arena, exprs.items[i], read_watermark, use);
    }
    return exprs;
}

static void route_stamping(const plan_context *context, const plan_node *input, dataflow_input *route) {
    if (!plan_updates(input))
        route->route = ROUTE_SPREAD;
    else
        lower_by_key(route, input->has_key ? input->key : columns_range(context->arena, 0, input->width), false);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    const plan_calc *calc = node->detail;
    const plan_node *input = node->inputs[0];
    watermark_use use = {context, input};
    plan_exprs filter = read_watermarks(&use, calc->filter);
    stamping_calc_spec *spec = ARENA_NEW(context->arena, stamping_calc_spec);
    spec->calc.outputs = read_watermarks(&use, calc->outputs).items;
    if (use.misused) {
        error_set(err, SILT_TYPE_MISMATCH, use.misused->at, "CURRENT_WATERMARK needs a column that is an event time");
        return silt_hint(err, "Give it the column that the table's WATERMARK is for.");
    }
    bool is_volatile = exprs_find_volatile(calc->filter) || exprs_find_volatile(calc->outputs);
    spec->calc.drops_update_before = node->changes != input->changes;
    spec->recalls = is_volatile && plan_updates(input) && node->demand.needs_update_before;
    spec->reads_watermark = use.is_read;
    out->type = &calc_operator;
    out->spec = &spec->calc;
    if (spec->recalls || spec->reads_watermark) {
        out->type = &stamping_calc_operator;
        out->spec = spec;
        out->reads_watermarks = spec->reads_watermark;
        route_stamping(context, input, &inputs[0]);
    }
    return exprs_conjunction(&context->env, filter, &spec->calc.filter, err);
}

static void explain(const plan_node *node, plan_explainer *out) {
    const plan_calc *calc = node->detail;
    explain_outputs(out, "select", calc->outputs, node->inputs[0]->fields, node->fields);
    explain_filter(out, "where", calc->filter, node->inputs[0]->fields);
}

static const plan_node_type calc_node = {
    .name = "Calc",
    .trusts_retractions = true,
    .derive = derive,
    .versions = versions,
    .push_filter = push_filter,
    .takes_fallible_filters = true,
    .prune = prune,
    .demand = plan_pass_demand,
    .lower = lower,
    .explain = explain,
};
