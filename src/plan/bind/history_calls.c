/* plan/bind/history_calls.c: CHANGES and DIFF. Both read only the versions that began or ended between their times. */
#include "plan/bind/stored.h"

#include "plan/bind/sameness.h"
#include "plan/bind/time_clause.h"
#include "plan/node/calc.h"
#include "plan/node/expand.h"
#include "plan/node/set_operation.h"
#include "plan/node/sort.h"

enum { BEFORE, AFTER };

typedef struct {
    silt_binder *binder;
    const expr_env *env;
    const catalog_relation *relation;
    silt_span at;
    plan_node *scans[2]; /* The rows that were taken away, and those that were added. */
} history_call;

/* What both functions make first: the source's columns, and then these. */
enum { EXTRA_IS_AFTER, EXTRA_IS_UPDATE, EXTRA_COUNT };

bool bind_is_history_call(const ast_expr *call) {
    return !call->path.count &&
           (name_equal_in_any_case(call->name.text, "CHANGES") || name_equal_in_any_case(call->name.text, "DIFF"));
}

static const silt_expr *text_constant(const history_call *self, const char *text) {
    return expr_constant(self->env->arena, &type_string, (silt_value){.text = text_view(text, strlen(text))}, self->at);
}

static const silt_expr *boolean_constant(const history_call *self, bool value) {
    return expr_constant(self->env->arena, &type_boolean, (silt_value){.boolean = value}, self->at);
}

static bool call_two(const history_call *self, const char *name, const silt_expr *a, const silt_expr *b,
                     const silt_expr **out, silt_error *err) {
    return expr_call(self->env, name, (const silt_expr *[]){a, b}, 2, self->at, out, err);
}

static bool choose(const history_call *self, const silt_expr *test, const silt_expr *then, const silt_expr *otherwise,
                   const silt_expr **out, silt_error *err) {
    return expr_call(self->env, "CASE", (const silt_expr *[]){test, then, otherwise}, 3, self->at, out, err);
}

static plan_exprs columns_of(const history_call *self, const plan_node *node, int first, int count) {
    plan_exprs columns = {0};
    for (int i = 0; i < count; i++)
        ARENA_PUSH(self->env->arena, &columns, plan_column(&self->binder->plan, node, first + i));
    return columns;
}

static plan_node *with_extras(const history_call *self, plan_node *input, plan_exprs columns, int side,
                              const silt_expr *is_update) {
    ARENA_PUSH(self->env->arena, &columns, boolean_constant(self, side == AFTER));
    ARENA_PUSH(self->env->arena, &columns, is_update);
    return plan_project(&self->binder->plan, input, columns, NULL);
}

/* On both sides, the hidden columns of a version's start then tell of the change. */
static bool all_changes(const history_call *self, plan_node **out, silt_error *err) {
    plan_node *sides[2];
    for (int side = BEFORE; side <= AFTER; side++) {
        plan_node *scan = self->scans[side];
        plan_exprs columns = columns_of(self, scan, 0, scan->width);
        const silt_expr **hidden = columns.items + self->relation->stored->width;
        const silt_expr *is_update;
        TRY(call_two(self, "=", hidden[side == AFTER ? HIDDEN_OPERATION : HIDDEN_END_OPERATION],
                     text_constant(self, "UPDATE"), &is_update, err));
        hidden[HIDDEN_START_TXN] = hidden[side == AFTER ? HIDDEN_START_TXN : HIDDEN_END_TXN];
        sides[side] = with_extras(self, scan, columns, side, is_update);
    }
    *out = plan_union_all(&self->binder->plan, sides, COUNT_OF(sides));
    return true;
}

/* Without a key, rows are told apart by their values, so the result has no hidden columns. */
static plan_node *keyless_difference(const history_call *self) {
    const plan_context *context = &self->binder->plan;
    const int width = self->relation->stored->width - 1;
    plan_node *values[2];
    plan_node *sides[2];
    for (int side = BEFORE; side <= AFTER; side++)
        values[side] = plan_pick(context, self->scans[side], columns_range(context->arena, 0, width));
    for (int side = BEFORE; side <= AFTER; side++) {
        plan_node *rest = plan_set_operation(context, values[side], values[!side], (set_operation_spec){true, true});
        plan_exprs columns = columns_of(self, rest, 0, width);
        for (int i = width; i < self->scans[side]->width; i++)
            ARENA_PUSH(context->arena, &columns,
                       expr_constant(context->arena, self->scans[side]->fields[i].type, NULL_VALUE, self->at));
        sides[side] = with_extras(self, rest, columns, side, boolean_constant(self, false));
    }
    return plan_union_all(context, sides, COUNT_OF(sides));
}

static bool compare_sides(const history_call *self, int column, const char *name, plan_exprs *out, silt_error *err) {
    const silt_type *type = self->scans[BEFORE]->fields[column].type;
    const silt_expr *test;
    const silt_expr *before = expr_column(self->env->arena, column, type, self->at);
    const silt_expr *after = expr_column(self->env->arena, self->scans[BEFORE]->width + column, type, self->at);
    TRY(call_two(self, name, bind_identity(self->env, before), bind_identity(self->env, after), &test, err));
    ARENA_PUSH(self->env->arena, out, test);
    return true;
}

/* Both rows of each key that has not come back to what it was. */
static bool differing_pairs(const history_call *self, plan_node **out, silt_error *err) {
    const stored_table *stored = self->relation->stored;
    plan_exprs same_key = {0};
    for (int i = 0; i < stored->layout.key.count; i++)
        TRY(compare_sides(self, stored->layout.key.items[i], "=", &same_key, err));
    plan_exprs differences = {0};
    for (int i = 0; i < stored->width; i++) {
        if (i == stored->layout.key.items[0] || !columns_contain(stored->layout.key, i))
            TRY(compare_sides(self, i, "IS DISTINCT FROM", &differences, err));
    }
    const silt_expr *differs = differences.items[0];
    if (differences.count > 1)
        TRY(expr_call(self->env, "OR", differences.items, (int)differences.count, self->at, &differs, err));
    *out = bind_join_on(self->binder, JOIN_FULL, self->scans[BEFORE], self->scans[AFTER], same_key, self->at);
    *out = plan_filter(&self->binder->plan, *out, (plan_exprs){.items = &differs, .count = 1});
    return true;
}

static bool is_present(const history_call *self, const plan_node *node, int first, const silt_expr **out,
                       silt_error *err) {
    const silt_expr *key = plan_column(&self->binder->plan, node, first + self->relation->stored->layout.key.items[0]);
    return expr_call(self->env, "IS NOT NULL", &key, 1, self->at, out, err);
}

static bool keyed_difference(const history_call *self, plan_node **out, silt_error *err) {
    const plan_context *context = &self->binder->plan;
    const int width = self->scans[BEFORE]->width;
    plan_node *pairs;
    TRY(differing_pairs(self, &pairs, err));
    const silt_expr *has[2];
    const silt_expr *has_both;
    TRY(is_present(self, pairs, 0, &has[BEFORE], err) && is_present(self, pairs, width, &has[AFTER], err));
    TRY(call_two(self, "AND", has[BEFORE], has[AFTER], &has_both, err));
    int update_column = plan_materialize(context, &pairs, (plan_exprs){.items = &has_both, .count = 1}).items[0];

    plan_exprs *projections = ARENA_ARRAY(context->arena, plan_exprs, 2);
    for (int side = BEFORE; side <= AFTER; side++) {
        projections[side] = columns_of(self, pairs, side * width, width);
        ARENA_PUSH(context->arena, &projections[side], boolean_constant(self, side == AFTER));
        ARENA_PUSH(context->arena, &projections[side], plan_column(context, pairs, update_column));
    }
    silt_field *fields = ARENA_ARRAY(context->arena, silt_field, width + EXTRA_COUNT);
    memcpy(fields, self->scans[BEFORE]->fields, sizeof *fields * (size_t)width);
    fields[width + EXTRA_IS_AFTER] = (silt_field){"$after", &type_boolean};
    fields[width + EXTRA_IS_UPDATE] = (silt_field){"$update", &type_boolean};
    *out = plan_expand(context, pairs, projections, 2, fields);
    const silt_expr *is_row;
    TRY(is_present(self, *out, 0, &is_row, err));
    *out = plan_filter(context, *out, (plan_exprs){.items = &is_row, .count = 1});
    return true;
}

/* Whether these rows are printed as they come. Anywhere else their order means nothing, and is not worth a sort. */
static bool is_printed(const silt_binder *binder, const ast_from *from) {
    const ast_query *select = binder->select;
    TRY(binder->plan.settings->stored_mode == STORED_ONCE);
    TRY(binder->depth == 1 && select && select->from == from && !select->order_by.count && !select->has_group_by);
    for (size_t i = 0; i < select->items.count; i++)
        TRY(select->items.items[i].expr->kind != AST_CALL || !bind_is_aggregate(select->items.items[i].expr));
    return true;
}

static plan_node *in_order(const history_call *self, plan_node *rows, bool is_by_commit) {
    const stored_table *stored = self->relation->stored;
    VECTOR(sort_key) keys = {0};
    if (is_by_commit)
        ARENA_PUSH(self->env->arena, &keys, (sort_key){stored->width + HIDDEN_START_TXN});
    bool is_by_values = stored->has_row_number && !is_by_commit;
    silt_column_list key = is_by_values ? columns_range(self->env->arena, 0, stored->width - 1) : stored->layout.key;
    for (int i = 0; i < key.count; i++)
        ARENA_PUSH(self->env->arena, &keys, (sort_key){key.items[i]});
    ARENA_PUSH(self->env->arena, &keys, (sort_key){rows->width - EXTRA_COUNT + EXTRA_IS_AFTER});
    plan_sorting sorting = {.order = {keys.items, (int)keys.count}, .limit = TOP_NO_END};
    return plan_sort(&self->binder->plan, rows, sorting, self->at);
}

static bool name_columns(const history_call *self, bool has_commit, plan_node **rows, silt_error *err) {
    silt_arena *arena = self->env->arena;
    plan_exprs source = columns_of(self, *rows, 0, (*rows)->width);
    const silt_expr *const *hidden = source.items + self->relation->stored->width;
    const silt_expr *const *extra = hidden + HIDDEN_COUNT;
    const silt_expr *ops[2];
    const silt_expr *leading[] = {NULL, NULL, hidden[HIDDEN_START_TXN]};
    TRY(choose(self, extra[EXTRA_IS_UPDATE], text_constant(self, "-U"), text_constant(self, "-D"), &ops[BEFORE], err));
    TRY(choose(self, extra[EXTRA_IS_UPDATE], text_constant(self, "+U"), text_constant(self, "+I"), &ops[AFTER], err));
    TRY(choose(self, extra[EXTRA_IS_AFTER], ops[AFTER], ops[BEFORE], &leading[0], err));
    TRY(choose(self, extra[EXTRA_IS_AFTER], hidden[HIDDEN_ROW_START], hidden[HIDDEN_ROW_END], &leading[1], err));

    static const char *const leading_names[] = {"op", "committed_at", "txn"};
    const size_t leading_count = has_commit ? COUNT_OF(leading) : 1;
    plan_exprs columns = {0};
    bind_names names = {0};
    for (size_t i = 0; i < leading_count; i++) {
        ARENA_PUSH(arena, &columns, leading[i]);
        ARENA_PUSH(arena, &names, leading_names[i]);
    }
    TRY(bind_declared_columns(self->binder, self->relation, source, &columns, &names, err));
    bind_number_repeats(arena, names);
    *rows = plan_project(&self->binder->plan, *rows, columns, names.items);
    return true;
}

static bool find_table(silt_binder *binder, const ast_expr *call, const catalog_relation **out, silt_error *err) {
    const ast_expr *table = call->args.count == 3 ? call->args.items[0] : NULL;
    const ast_from *from = table && table->kind == AST_TABLE ? table->query->from : NULL;
    if (!from || from->kind != AST_FROM_TABLE || from->system_time.form || from->valid_time.form ||
        table->query->where || table->partition_by.count || table->order_by.count) {
        error_set(err, SILT_SYNTAX, call->at, "%s takes a table and two times", call->name.text);
        return silt_hint(err, "Write %s(TABLE t, from, to), with timestamps or transaction numbers.", call->name.text);
    }
    const silt_span at = ast_path_span(from->path);
    bool is_with = from->path.count == 1 && bind_find_with(binder->withs, from->path.items[0].text);
    TRY(is_with || catalog_find(binder->catalog, binder->schema, from->path, out, err));
    if (!is_with && (*out)->stored && (*out)->stored->layout.keeps_history)
        return true;
    error_set(err, SILT_BAD_DEFINITION, at, "\"%s\" keeps no history of its own, so %s cannot read it",
              from->path.items[from->path.count - 1].text, call->name.text);
    return silt_hint(err, "Only a stored table WITH SYSTEM VERSIONING does.");
}

bool bind_history_call(silt_binder *binder, const ast_from *from, plan_node **out, silt_error *err) {
    const ast_expr *call = from->call;
    const bool is_diff = name_equal_in_any_case(call->name.text, "DIFF");
    history_call self = {binder, &binder->plan.env, .at = call->at};
    read_time time = {0};
    TRY(find_table(binder, call, &self.relation, err));
    TRY(bind_any_point(binder, call->args.items[1], &time.from, err));
    TRY(bind_any_point(binder, call->args.items[2], &time.to, err));
    if (is_diff && (time.from->type->id == TYPE_BIGINT) != (time.to->type->id == TYPE_BIGINT))
        return silt_fail(err, SILT_TYPE_MISMATCH, call->at, "DIFF takes two timestamps or two transaction numbers");
    static const read_form forms[2][2] = {{READ_ENDED, READ_STARTED}, {READ_LOST, READ_GAINED}};
    for (int side = BEFORE; side <= AFTER; side++) {
        time.form = forms[is_diff][side];
        TRY(bind_stored_scan(binder, self.relation, time, call->at, &self.scans[side], err));
    }
    if (is_diff && self.relation->stored->has_row_number)
        *out = keyless_difference(&self);
    else
        TRY((is_diff ? keyed_difference : all_changes)(&self, out, err));
    if (is_printed(binder, from))
        *out = in_order(&self, *out, !is_diff);
    return name_columns(&self, !is_diff, out, err);
}
