/* plan/bind/define_rules.c: the defaults, computed columns and checks of a stored table. */
#include "plan/bind/define.h"

#include "catalog/syntax.h"
#include "function/evaluate.h"
#include "plan/bind/clock.h"
#include "plan/bind/user_function.h"
#include "plan/bind/write_target.h"

bool expr_is_random(const silt_expr *expr) {
    for (int i = 0; i < expr->arg_count; i++) {
        if (expr_is_random(expr->args[i]))
            return true;
    }
    return expr->kind == EXPR_CALL && expr->function->flags & FUNCTION_RANDOM;
}

static bool check_lasting(silt_binder *binder, const catalog_relation *table, ast_expr *expr, silt_error *err) {
    ast_exprs parts = {0};
    expr_gather(binder->arena, expr, AST_PARAMETER, &parts);
    if (parts.count)
        return silt_fail(err, SILT_BAD_DEFINITION, parts.items[0]->at, "a table's definition cannot have a parameter");
    expr_gather(binder->arena, expr, AST_CALL, &parts);
    for (size_t i = 0; i < parts.count && !table->is_temporary; i++) {
        const catalog_function *function = bind_find_function(binder, parts.items[i]);
        if (function && function->is_temporary) {
            return silt_fail(err, SILT_BAD_DEFINITION, parts.items[i]->at,
                             "function \"%s\" is temporary, so table \"%s\" cannot use it", function->name,
                             table->name);
        }
    }
    return true;
}

/* A computed column is worked out when it is read, also in the past. */
static bool check_computed(silt_binder *binder, const ast_column *column, const silt_expr *value, silt_error *err) {
    ast_exprs calls = {0};
    expr_gather(binder->arena, column->expr, AST_CALL, &calls);
    bool varies = value->is_volatile;
    for (size_t i = 0; i < calls.count; i++)
        varies |= bind_is_clock(calls.items[i]);
    if (!varies)
        return true;
    error_set(err, SILT_BAD_DEFINITION, column->expr->at,
              "column \"%s\" reads a clock or a random value, so it would differ at every read", column->name.text);
    return silt_hint(err, "Give it a type, and that expression as its DEFAULT.");
}

static bool bind_field_value(silt_binder *binder, const catalog_relation *table, int field, const char *clause,
                             const ast_expr *ast, const silt_expr **out, silt_error *err) {
    if (!ast)
        return true;
    TRY(bind_expr(binder, &(bind_scope){.clause = clause}, ast, out, err));
    TRY(target_assign(&(write_target){binder, table, table->stored}, field, out, err));
    silt_value tried;
    return evaluate_constant(*out, binder->arena, &tried, err) ||
           silt_prefix(err, "the %s of column \"%s\": ", clause, table->stored->fields[field].name);
}

static bool bind_checks(silt_binder *binder, const bound_table *table, const silt_expr **out, silt_error *err) {
    const ast_schema *schema = &table->relation->definition;
    silt_field *declared = ARENA_ARRAY(binder->arena, silt_field, table->columns.count);
    int *fields = ARENA_ARRAY(binder->arena, int, table->io->column_count);
    for (size_t i = 0, field = 0; i < table->columns.count; i++) {
        ast_column_kind kind = schema->columns.items[i].kind;
        declared[i] = (silt_field){table->names[i], table->columns.items[i]->type};
        if (kind != AST_COLUMN_COMPUTED)
            fields[table->columns.items[i]->column] = kind == AST_COLUMN_PHYSICAL ? (int)field++ : -1;
    }
    bind_scope scope = {.fields = declared, .width = (int)table->columns.count};
    for (size_t i = 0; i < schema->checks.count; i++) {
        const ast_expr *ast = schema->checks.items[i].condition;
        const silt_expr *condition = NULL;
        TRY(bind_condition(binder, &scope, "CHECK", ast, &condition, err));
        if (expr_is_random(condition))
            return silt_fail(err, SILT_BAD_DEFINITION, ast->at, "a CHECK cannot use a random value");
        out[i] = expr_renumber(binder->arena, expr_substitute(binder->arena, condition, table->columns.items), fields);
        if (!out[i])
            return silt_fail(err, SILT_BAD_DEFINITION, ast->at,
                             "a CHECK cannot read system time, which only the commit sets");
    }
    return true;
}

static bool bind_rules(silt_binder *binder, const catalog_relation *table, stored_rules *out, silt_error *err) {
    const ast_schema *schema = &table->definition;
    ast_exprs exprs = schema_exprs(binder->arena, schema);
    for (size_t i = 0; i < exprs.count; i++)
        TRY(check_lasting(binder, table, exprs.items[i], err));
    bound_table bound;
    TRY(bind_table(binder, table, (ast_hints){0}, &bound, err));
    out->defaults = ARENA_ZEROS(binder->arena, const silt_expr *, table->stored->width);
    out->checks = ARENA_ZEROS(binder->arena, const silt_expr *, schema->checks.count);
    int field = 0;
    for (size_t i = 0; i < schema->columns.count; i++) {
        const ast_column *column = &schema->columns.items[i];
        const silt_expr *on_update = NULL;
        if (column->kind == AST_COLUMN_COMPUTED)
            TRY(check_computed(binder, column, bound.columns.items[i], err));
        if (column->kind != AST_COLUMN_PHYSICAL)
            continue;
        TRY(bind_field_value(binder, table, field, "DEFAULT", column->default_value, &out->defaults[field], err));
        TRY(bind_field_value(binder, table, field++, "ON UPDATE", column->on_update, &on_update, err));
    }
    binder->plan.env.zone = table->zone;
    return bind_checks(binder, &bound, out->checks, err);
}

bool bind_stored_rules(silt_binder *binder, const catalog_relation *table, stored_rules *out, silt_error *err) {
    bind_surroundings outside = {binder->plan.env.zone, binder->schema};
    binder->schema = table->lookup_schema;
    bool is_bound = bind_rules(binder, table, out, err);
    bind_leave_table(binder, outside);
    return is_bound;
}
