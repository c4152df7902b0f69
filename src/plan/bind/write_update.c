/* plan/bind/write_update.c: UPDATE and DELETE, also FOR PORTION OF a period. */
#include "plan/bind/write_target.h"

#include "plan/bind/stored.h"
#include "plan/bind/subquery.h"
#include "plan/node/calc.h"

typedef struct {
    write_target *target;
    bind_scope scope;  /* The table is its first range. */
    const int *fields; /* Where it has each field of the old row. */
    plan_exprs bounds; /* Of the portion, if there is one. */
} chosen_rows;

static bool call_two(const write_target *target, const char *name, const silt_expr *a, const silt_expr *b,
                     const silt_expr **out, silt_error *err) {
    return expr_call(&target->binder->plan.env, name, (const silt_expr *[]){a, b}, 2, target->at, out, err);
}

static const silt_expr *old_field(const chosen_rows *rows, int field) {
    return plan_column(&rows->target->binder->plan, rows->scope.node, rows->fields[field]);
}

static bool bind_bound(chosen_rows *rows, const ast_expr *ast, silt_error *err) {
    const write_target *target = rows->target;
    bind_scope nothing = {.node = rows->scope.node, .subqueries = rows->scope.subqueries, .clause = "FOR PORTION OF"};
    const silt_expr *bound;
    if (!bind_expr(target->binder, &nothing, ast, &bound, err)) {
        return strcmp(err->sqlstate, SILT_UNDEFINED_COLUMN) == 0 &&
               silt_hint(err, "The bounds of a portion are the same for all rows, so they cannot read a column.");
    }
    TRY(target_assign(target, target->table->period.start, &bound, err));
    ARENA_PUSH(target->binder->arena, &rows->bounds, bound);
    return true;
}

/* Keeps the rows that overlap the portion. */
static bool bind_portion(chosen_rows *rows, const ast_time *portion, silt_error *err) {
    silt_binder *binder = rows->target->binder;
    const stored_table *table = rows->target->table;
    const ast_name name = portion->period;
    if (name.text && (!table->period.name || !name_equal_in_any_case(table->period.name, name.text)))
        return silt_fail(err, SILT_UNDEFINED_OBJECT, name.at, "table \"%s\" has no period \"%s\"", table->name,
                         name.text);
    if (!table->period.name)
        return silt_fail(err, SILT_UNDEFINED_OBJECT, portion->at, "table \"%s\" has no period", table->name);
    TRY(bind_bound(rows, portion->from, err) && bind_bound(rows, portion->to, err));
    const expr_lists lists = {.items = &rows->bounds, .count = 1};
    TRY(bind_subquery_values(binder, &rows->scope, lists, lists, err));
    scope_widen(binder, &rows->scope);
    const silt_expr *from = rows->bounds.items[0];
    const silt_expr *to = rows->bounds.items[1];
    if (from->is_volatile || to->is_volatile)
        return silt_fail(err, SILT_UNSUPPORTED, portion->at, "the bounds of a portion cannot be random");
    const silt_expr *overlaps[3];
    TRY(call_two(rows->target, "<", old_field(rows, table->period.start), to, &overlaps[0], err));
    TRY(call_two(rows->target, ">", old_field(rows, table->period.end), from, &overlaps[1], err));
    TRY(call_two(rows->target, "<", from, to, &overlaps[2], err));
    bind_filter_all(binder, (plan_exprs){.items = overlaps, .count = COUNT_OF(overlaps)}, &rows->scope.node);
    return true;
}

/* As in MariaDB, SET reads the period of the part that it updates. The old one moves to new columns. */
static bool cut_to_portion(chosen_rows *rows, silt_error *err) {
    silt_binder *binder = rows->target->binder;
    const stored_table *table = rows->target->table;
    const int ends[] = {table->period.start, table->period.end};
    int *fields = arena_copy(binder->arena, rows->fields, (size_t)table->width * sizeof *fields);
    plan_exprs outputs = {0};
    for (int c = 0; c < rows->scope.node->width; c++)
        ARENA_PUSH(binder->arena, &outputs, plan_column(&binder->plan, rows->scope.node, c));
    for (int i = 0; i < 2; i++) {
        const silt_expr *own = old_field(rows, ends[i]);
        TRY(call_two(rows->target, i ? "LEAST" : "GREATEST", own, rows->bounds.items[i], &outputs.items[own->column],
                     err));
        fields[ends[i]] = (int)outputs.count;
        ARENA_PUSH(binder->arena, &outputs, own);
        rows->target->assigned[ends[i]] = true;
    }
    rows->scope.node = plan_project(&binder->plan, rows->scope.node, outputs, NULL);
    rows->fields = fields;
    scope_widen(binder, &rows->scope);
    return true;
}

static bool join_others(chosen_rows *rows, const ast_from *from, silt_error *err) {
    silt_binder *binder = rows->target->binder;
    const bind_scope own = rows->scope;
    bind_scope others;
    TRY(bind_from(binder, from, &others, err));
    TRY(scope_join(binder, &own, &others, from->at, &rows->scope, err));
    rows->scope.node = bind_join_in_order(binder, own.node, others.node, (plan_exprs){0}, from->at);
    return true;
}

static bool choose_rows(chosen_rows *rows, const ast_statement *statement, silt_error *err) {
    silt_binder *binder = rows->target->binder;
    TRY(bind_stored_target(binder, rows->target->relation, statement->alias, NULL, &rows->scope, &rows->fields, err));
    rows->scope.subqueries = ARENA_NEW(binder->arena, bind_subqueries);
    if (statement->portion.form != AST_TIME_NONE)
        TRY(bind_portion(rows, &statement->portion, err));
    binder->where = statement->where;
    TRY(!statement->from || join_others(rows, statement->from, err));
    binder->where = NULL;
    rows->scope.subqueries = ARENA_NEW(binder->arena, bind_subqueries);
    return !statement->where || bind_where(binder, &rows->scope, "WHERE", statement->where, err);
}

static bool bind_new_row(chosen_rows *rows, ast_items assignments, silt_error *err) {
    write_target *target = rows->target;
    const int *fields = rows->fields;
    TRY(!rows->bounds.count || cut_to_portion(rows, err));
    TRY(target_bind_set(target, &rows->scope, fields, assignments, &target->inputs, err));
    const expr_lists lists = {.items = &target->inputs, .count = 1};
    return bind_subquery_values(target->binder, &rows->scope, lists, lists, err);
}

bool target_bind_update(write_target *target, const ast_statement *statement, plan_node **out, silt_error *err) {
    table_sink_spec *spec = target->spec;
    chosen_rows rows = {target};
    TRY(choose_rows(&rows, statement, err));
    spec->action = statement->kind == AST_UPDATE ? TABLE_SINK_UPDATE : TABLE_SINK_DELETE;
    spec->may_repeat = statement->from != NULL;
    if (rows.bounds.count)
        spec->portion_column = spec->action == TABLE_SINK_UPDATE ? target->table->width : 0;
    if (spec->action == TABLE_SINK_UPDATE)
        TRY(bind_new_row(&rows, statement->assignments, err));
    for (size_t i = 0; i < rows.bounds.count; i++)
        ARENA_PUSH(target->binder->arena, &target->inputs, rows.bounds.items[i]);
    TRY(target_bind_returning(target, statement, &rows.scope, &rows.scope.ranges.items[0], err));
    target_carry_old(target, rows.scope.node, rows.fields);
    *out = target_sink(target, target_project(target, rows.scope.node));
    return true;
}
