#include "plan/bind/match.h"

#include "plan/bind/match_expr.h"
#include "plan/node/calc.h"
#include "plan/node/match.h"
#include "plan/ordering.h"

static bool add_variable(const ast_pattern *part, match_spec *spec, silt_error *err) {
    const bool repeats = part->kind == AST_PATTERN_REPEAT;
    const ast_pattern *atom = repeats ? part->parts.items[0] : part;
    if (atom->kind != AST_PATTERN_VARIABLE) {
        error_set(err, SILT_UNSUPPORTED, part->at, "a pattern cannot have repeated groups, |, PERMUTE or exclusions");
        return silt_hint(err, "Write a sequence of variables, each with its own quantifier.");
    }
    if (spec->variable_count == MATCH_MAX_VARIABLES)
        return silt_fail(err, SILT_LIMIT, part->at, "a pattern may have at most %d variables", MATCH_MAX_VARIABLES);
    match_variable variable = {.name = atom->variable.text, .min = 1, .max = 1, .gate = -1};
    for (int v = 0; v < spec->variable_count; v++) {
        if (strcmp(spec->variables[v].name, variable.name) == 0) {
            error_set(err, SILT_UNSUPPORTED, atom->at, "the pattern names \"%s\" twice", variable.name);
            return silt_hint(err, "Pattern variables must be unique. Add another with the same condition.");
        }
    }
    if (repeats && part->is_reluctant && part->min == 0 && part->max == 1)
        return bind_unsupported(part->at, "the reluctant optional quantifier ??", err);
    if (repeats) {
        variable.min = (uint32_t)part->min;
        variable.max = part->max < 0 ? UINT32_MAX : (uint32_t)part->max;
        variable.is_greedy = !part->is_reluctant && variable.max > 1 && variable.min != variable.max;
    }
    spec->variables[spec->variable_count++] = variable;
    return true;
}

static bool add_variables(const ast_pattern *pattern, match_spec *spec, silt_error *err) {
    if (pattern->kind != AST_PATTERN_SEQUENCE)
        return add_variable(pattern, spec, err);
    for (size_t i = 0; i < pattern->parts.count; i++)
        TRY(add_variables(pattern->parts.items[i], spec, err));
    return true;
}

static bool bind_pattern(silt_arena *arena, const ast_pattern *pattern, match_spec *spec, silt_error *err) {
    spec->variables = ARENA_ARRAY(arena, match_variable, MATCH_MAX_VARIABLES);
    TRY(add_variables(pattern, spec, err));
    const match_variable *greedy = NULL;
    for (int v = spec->variable_count; v-- > 0;) {
        const match_variable *variable = &spec->variables[v];
        greedy = variable->is_greedy ? variable : greedy;
        if (!variable->min)
            continue;
        if (!greedy)
            return true;
        error_set(err, SILT_UNSUPPORTED, pattern->at, "a pattern cannot end in a greedy quantifier, as on \"%s\"",
                  greedy->name);
        return silt_hint(err, "Follow it with a variable for the row that ends the run, or make it reluctant with ?.");
    }
    error_set(err, SILT_UNSUPPORTED, pattern->at, "the pattern can match no rows at all, and a match cannot be empty");
    return silt_hint(err, "At least one variable must need a row.");
}

static bool bind_order(silt_binder *binder, const ast_from *from, plan_exprs order, const plan_node *input,
                       match_spec *spec, silt_error *err) {
    const ast_orders written = from->match->order_by;
    if (!order.count)
        return silt_fail(err, SILT_SYNTAX, from->at, "MATCH_RECOGNIZE needs an ORDER BY");
    spec->timeline.clock = TIMELINE_END;
    if (binder->plan.settings->is_batch)
        return true;
    const silt_expr *lead = order.items[0];
    plan_time time = lead->kind == EXPR_COLUMN ? input->times[lead->column] : TIME_NONE;
    const bool is_rising = !written.items[0].is_descending && lead->type->storage == STORAGE_I64;
    if (plan_corrects(&binder->plan) && time != TIME_PROCESSING && !(time == TIME_EVENT && is_rising))
        return true; /* Its matches are revised, so it needs no clock. */
    if (time == TIME_NONE || !is_rising) {
        error_set(err, SILT_BAD_DEFINITION, lead->at,
                  "the ORDER BY of MATCH_RECOGNIZE must start with a time attribute, in ascending order");
        return silt_hint(err, "That is a WATERMARK or PROCTIME() column. In batch mode any order will do.");
    }
    spec->timeline.clock = time == TIME_EVENT ? TIMELINE_EVENT : TIMELINE_ARRIVAL;
    return true;
}

static bool bind_within(const match_binder *match, const ast_match *ast, bool has_time, match_spec *spec,
                        silt_error *err) {
    if (!ast->within)
        return true;
    const silt_expr *limit;
    TRY(bind_expr(match->binder, &match->input, ast->within, &limit, err));
    if (limit->kind != EXPR_CONSTANT || limit->type->id != TYPE_INTERVAL_TIME || limit->value.is_null ||
        limit->value.i64 <= 0)
        return silt_fail(err, SILT_BAD_PARAMETER, limit->at, "WITHIN takes a positive interval of days to seconds");
    if (!has_time) {
        return silt_fail(err, SILT_BAD_DEFINITION, limit->at,
                         "WITHIN needs an ORDER BY that starts with a rising timestamp of at most 6 fraction digits");
    }
    spec->within_us = MIN(limit->value.i64, INT64_MAX / 4);
    return true;
}

static bool bind_skip(const match_binder *match, const ast_match *ast, match_spec *spec, silt_error *err) {
    static const match_skip skips[] = {[AST_SKIP_TO_NEXT_ROW] = MATCH_SKIP_NEXT,
                                       [AST_SKIP_PAST_LAST_ROW] = MATCH_SKIP_PAST,
                                       [AST_SKIP_TO_FIRST] = MATCH_SKIP_FIRST,
                                       [AST_SKIP_TO_LAST] = MATCH_SKIP_LAST};
    spec->skip = skips[ast->skip];
    return !ast->skip_to.text || bind_match_variable(match, ast->skip_to, &spec->skip_variable, err);
}

static bool is_candidate_row(const match_term *term, int variable) {
    return term->kind == TERM_ROW && !term->is_from_first && !term->offset && !term->back &&
           (term->variable == variable || term->variable == MATCH_ALL_ROWS);
}

/* Leaves the variable just the terms that its condition reads. */
static void drop_unread_terms(silt_arena *arena, match_variable *variable) {
    const size_t count = variable->terms.count;
    bool *is_read = ARENA_ZEROS(arena, bool, count);
    if (variable->condition) {
        expr_mark_columns(variable->condition, is_read);
        variable->condition = expr_renumber(arena, variable->condition, columns_compaction(arena, is_read, (int)count));
    }
    variable->terms.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_read[i])
            variable->terms.items[variable->terms.count++] = variable->terms.items[i];
    }
}

/* What a condition asks of the row alone is computed for all rows beforehand, unless that could fail on a row which
 * would never have been asked. */
static bool split_condition(match_binder *match, match_variable *variable, int position, silt_error *err) {
    silt_arena *arena = match->binder->arena;
    const silt_expr **in_input = ARENA_ZEROS(arena, const silt_expr *, variable->terms.count);
    VECTOR(int) own = {0};
    for (size_t i = 0; i < variable->terms.count; i++) {
        if (is_candidate_row(&variable->terms.items[i], position)) {
            in_input[i] = match->operands.items[variable->terms.items[i].column];
            ARENA_PUSH(arena, &own, (int)i);
        }
    }
    plan_exprs conjuncts = {0};
    plan_exprs gate = {0};
    plan_exprs rest = {0};
    exprs_add_conjuncts(arena, &conjuncts, variable->condition);
    for (size_t i = 0; i < conjuncts.count; i++) {
        const silt_expr *conjunct = conjuncts.items[i];
        bool sees_every_row = position == 0 && !rest.count;
        if (expr_reads_only(conjunct, (silt_column_list){own.items, (int)own.count}) &&
            (sees_every_row || !expr_can_fail(conjunct)))
            ARENA_PUSH(arena, &gate, expr_substitute(arena, conjunct, in_input));
        else
            ARENA_PUSH(arena, &rest, conjunct);
    }
    const silt_expr *gate_condition;
    TRY(exprs_conjunction(&match->binder->plan.env, gate, &gate_condition, err));
    TRY(exprs_conjunction(&match->binder->plan.env, rest, &variable->condition, err));
    if (gate_condition)
        variable->gate = exprs_intern(arena, &match->operands, gate_condition);
    drop_unread_terms(arena, variable);
    return true;
}

static bool bind_definitions(match_binder *match, const ast_match *ast, match_spec *spec, silt_error *err) {
    bool is_defined[MATCH_MAX_VARIABLES] = {0};
    for (const ast_item *item = ast->definitions.items; item < ast->definitions.items + ast->definitions.count;
         item++) {
        int position;
        TRY(bind_match_variable(match, item->alias, &position, err));
        if (is_defined[position])
            return silt_fail(err, SILT_BAD_DEFINITION, item->alias.at, "\"%s\" is defined twice", item->alias.text);
        is_defined[position] = true;
        match_variable *variable = &spec->variables[position];
        TRY(bind_match_expr(match, item->expr, true, &variable->terms, &variable->condition, err));
        TRY(split_condition(match, variable, position, err));
    }
    return true;
}

/* The columns of PARTITION BY, and then the measures. */
static bool bind_outputs(match_binder *match, const ast_match *ast, plan_exprs partition, match_spec *spec,
                         plan_exprs *outputs, bind_names *names, silt_error *err) {
    silt_arena *arena = match->binder->arena;
    for (size_t i = 0; i < partition.count; i++) {
        const silt_expr *key = partition.items[i];
        if (key->kind != EXPR_COLUMN)
            return silt_fail(err, SILT_SYNTAX, key->at, "the PARTITION BY of MATCH_RECOGNIZE takes only columns");
        match_term term = {TERM_ROW, key->type, MATCH_ALL_ROWS, exprs_intern(arena, &match->operands, key)};
        ARENA_PUSH(arena, outputs, expr_column(arena, (int)spec->outputs.count, key->type, key->at));
        ARENA_PUSH(arena, &spec->outputs, term);
        ARENA_PUSH(arena, names, match->input.fields[key->column].name);
    }
    for (const ast_item *item = ast->measures.items; item < ast->measures.items + ast->measures.count; item++) {
        for (size_t i = 0; i < names->count; i++) {
            if (strcmp(names->items[i], item->alias.text) == 0) {
                return silt_fail(err, SILT_DUPLICATE_COLUMN, item->alias.at,
                                 "MATCH_RECOGNIZE has two columns named \"%s\"", item->alias.text);
            }
        }
        const silt_expr *measure;
        TRY(bind_match_expr(match, item->expr, false, &spec->outputs, &measure, err));
        ARENA_PUSH(arena, outputs, measure);
        ARENA_PUSH(arena, names, item->alias.text);
        TRY(bind_check_width(outputs->count, item->alias.at, err));
    }
    return true;
}

static void place_terms(match_terms terms, const int *columns) {
    for (size_t i = 0; i < terms.count; i++) {
        if (terms.items[i].kind == TERM_ROW)
            terms.items[i].column = columns[terms.items[i].column];
    }
}

static void materialize_operands(const match_binder *match, match_spec *spec, plan_node **node) {
    const int *columns = plan_materialize(&match->binder->plan, node, match->operands).items;
    place_terms(spec->outputs, columns);
    for (int v = 0; v < spec->variable_count; v++) {
        place_terms(spec->variables[v].terms, columns);
        if (spec->variables[v].gate >= 0)
            spec->variables[v].gate = columns[spec->variables[v].gate];
    }
}

bool bind_match(silt_binder *binder, const ast_from *from, plan_node **out, silt_error *err) {
    const ast_match *ast = from->match;
    const plan_context *context = &binder->plan;
    if (ast->has_all_rows || ast->subsets.count)
        return bind_unsupported(from->at, ast->has_all_rows ? "ALL ROWS PER MATCH" : "SUBSET", err);
    bind_scope input;
    TRY(bind_from(binder, from->left, &input, err));
    if (input.links.count)
        return bind_unsupported(input.links.items[0]->at, "a column of an outer query under MATCH_RECOGNIZE", err);
    match_spec spec = {.at = ast->pattern->at};
    TRY(bind_pattern(binder->arena, ast->pattern, &spec, err));
    match_binder match = match_binder_new(binder, &input, &spec);

    plan_exprs partition = {0};
    plan_exprs order = {0};
    bind_scope keys = match.input;
    keys.clause = "the keys of MATCH_RECOGNIZE";
    TRY(bind_exprs(binder, &keys, ast->partition_by, &partition, err));
    TRY(bind_order_exprs(binder, &keys, ast->order_by, &order, err));
    TRY(bind_order(binder, from, order, input.node, &spec, err));
    const silt_type *lead = order.items[0]->type;
    bool has_time = type_is_timestamp(lead) && lead->storage == STORAGE_I64 && !ast->order_by.items[0].is_descending;
    match.time_type = has_time && spec.timeline.clock != TIMELINE_ARRIVAL ? lead : NULL;
    TRY(bind_within(&match, ast, has_time, &spec, err));
    TRY(bind_skip(&match, ast, &spec, err));
    TRY(bind_definitions(&match, ast, &spec, err));
    plan_exprs outputs = {0};
    bind_names names = {0};
    TRY(bind_outputs(&match, ast, partition, &spec, &outputs, &names, err));
    if (!outputs.count)
        return silt_fail(err, SILT_SYNTAX, from->at, "MATCH_RECOGNIZE needs MEASURES or a PARTITION BY");

    plan_node *node = input.node;
    materialize_operands(&match, &spec, &node);
    spec.timeline.partitions.key = plan_materialize(context, &node, partition);
    spec.timeline.partitions.order =
        ordering_of(binder->arena, plan_materialize(context, &node, order), ast->order_by.items);
    *out = plan_project(context, plan_match(context, node, spec), outputs, names.items);
    return true;
}
