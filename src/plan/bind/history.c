#include "plan/bind/history.h"

#include "function/evaluate.h"
#include "plan/bind/sameness.h"
#include "plan/bind/stored.h"
#include "plan/bind/subquery.h"
#include "plan/bind/time_clause.h"
#include "plan/bind/write.h"
#include "plan/node/calc.h"
#include "plan/node/join.h"
#include "plan/node/set_operation.h"
#include "plan/node/sink.h"

#include <inttypes.h>

#define WRONG_KIND "42809"

bool bind_find_stored(const silt_catalog *catalog, const char *schema, ast_names path, const catalog_relation **out,
                      silt_error *err) {
    TRY(catalog_find(catalog, schema, path, out, err));
    return (*out)->stored ||
           silt_fail(err, WRONG_KIND, ast_path_span(path), "\"%s\" is not a stored table", (*out)->name);
}

bound_tables bind_all_stored(const silt_catalog *catalog, silt_arena *arena) {
    bound_tables tables = {0};
    const catalog_schema *schema;
    for (size_t i = 0; (schema = catalog_schema_at(catalog, i)); i++) {
        const catalog_relation *relation;
        for (size_t j = 0; (relation = catalog_relation_at(schema, j)); j++) {
            if (relation->stored && !relation->is_system)
                ARENA_PUSH(arena, &tables, relation);
        }
    }
    return tables;
}

static bool find_target(const silt_binder *binder, ast_names path, const catalog_relation **out, silt_error *err) {
    TRY(bind_find_stored(binder->catalog, binder->schema, path, out, err));
    return !(*out)->is_system || silt_fail(err, "42501", ast_path_span(path),
                                           "table \"%s\" is Silt's own, and cannot be changed", (*out)->name);
}

static bool check_versioned(const catalog_relation *relation, silt_span at, silt_error *err) {
    return relation->stored->layout.keeps_history ||
           silt_fail(err, WRONG_KIND, at, "table \"%s\" is not system-versioned, so it has no history", relation->name);
}

/* A read at a NULL time has no rows, which must not pass for a state of the table. */
static bool evaluate_moment(silt_binder *binder, const ast_time *time, int64_t *out, silt_error *err) {
    const silt_expr *point;
    silt_value value;
    binder->plan.is_single_use = true;
    TRY(bind_system_point(binder, time->from, time->from_is_transaction, &point, err));
    if (point->is_volatile)
        return silt_fail(err, SILT_BAD_PARAMETER, time->at, "this point in time changes each time that it is read");
    TRY(evaluate_constant(point, binder->arena, &value, err));
    *out = value.i64;
    return !value.is_null || silt_fail(err, SILT_BAD_PARAMETER, time->at, "this point in time is NULL");
}

static const silt_expr *read_hidden(silt_binder *binder, const catalog_relation *relation, const bind_scope *scope,
                                    const int *fields, int hidden) {
    return plan_column(&binder->plan, scope->node, fields[relation->stored->width + 1 + hidden]);
}

/* DELETE HISTORY */

bool bind_delete_history(silt_binder *binder, const ast_statement *statement, const catalog_relation **table,
                         int64_t *before_us, silt_error *err) {
    TRY(catalog_find(binder->catalog, binder->schema, statement->name, table, err));
    if (!(*table)->mapping) {
        TRY(find_target(binder, statement->name, table, err));
        TRY(check_versioned(*table, ast_path_span(statement->name), err));
    }
    *before_us = INT64_MAX;
    const ast_time *time = &statement->time;
    if (time->form == AST_TIME_NONE)
        return true;
    if (time->from_is_transaction) {
        error_set(err, SILT_UNSUPPORTED, time->at, "DELETE HISTORY takes a time, not a transaction");
        return silt_hint(err, "The table silt.transactions has the time of each.");
    }
    return evaluate_moment(binder, time, before_us, err);
}

/* FLASHBACK */

typedef struct {
    const ast_time *time;
    int64_t point; /* An instant, or a transaction's number. */
} flashback_moment;

/* Whether the commits since the moment are all that sets the present apart from it. */
static bool differs_by_commits(const silt_binder *binder, const catalog_relation *relation, const ast_time *time) {
    size_t count = 0;
    const store_table_id *written = store_written_tables(catalog_txn(binder->catalog), &count);
    for (size_t i = 0; i < count; i++)
        TRY(written[i] != relation->stored->id);
    return !bind_is_present(time);
}

/* The table's fields and then ROW_START_TXN, then or now. Versions that both have are left out where that is known. */
static bool bind_state(silt_binder *binder, const catalog_relation *relation, flashback_moment moment, bool is_past,
                       plan_node **out, silt_error *err) {
    const ast_time *time = moment.time;
    bind_scope scope;
    const int *fields;
    TRY(bind_stored_target(binder, relation, (ast_name){0}, is_past ? time : NULL, &scope, &fields, err));
    if (differs_by_commits(binder, relation, time)) {
        int start = time->from_is_transaction ? HIDDEN_START_TXN : HIDDEN_START_US;
        const silt_expr *column = read_hidden(binder, relation, &scope, fields, is_past ? HIDDEN_END_TXN : start);
        const silt_expr *operands[] = {
            column,
            expr_constant(binder->arena, column->type, (silt_value){.i64 = is_past ? 0 : moment.point}, time->at)};
        const silt_expr *has_changed;
        TRY(expr_call(&binder->plan.env, ">", operands, 2, time->at, &has_changed, err));
        bind_filter(binder, has_changed, &scope.node);
    }
    *out = plan_pick(&binder->plan, scope.node, (silt_column_list){fields, relation->stored->width + 1});
    return true;
}

/* The rows that equal none of `others` in the `compared` columns, as changes for bind_stored_changes. */
static bool unmatched(silt_binder *binder, plan_node *rows, plan_node *others, silt_column_list compared, bool deletes,
                      plan_node **out, silt_error *err) {
    const plan_context *context = &binder->plan;
    plan_exprs conjuncts = {0};
    for (int i = 0; i < compared.count; i++) {
        const silt_expr *own = plan_column(context, rows, compared.items[i]);
        const silt_expr *other = expr_column(binder->arena, rows->width + own->column, own->type, rows->at);
        const silt_expr *equal;
        const silt_expr *operands[] = {bind_identity(&context->env, own), bind_identity(&context->env, other)};
        TRY(expr_call(&context->env, "=", operands, 2, rows->at, &equal, err));
        ARENA_PUSH(binder->arena, &conjuncts, equal);
    }
    plan_node *join = plan_regular_join(context, plan_join_of(context, JOIN_ANTI, rows, others, conjuncts, rows->at));
    plan_exprs outputs = {0};
    for (int i = 0; i < rows->width - 1; i++)
        ARENA_PUSH(binder->arena, &outputs, plan_column(context, join, i));
    ARENA_PUSH(binder->arena, &outputs,
               expr_constant(binder->arena, &type_boolean, (silt_value){.boolean = deletes}, rows->at));
    *out = plan_project(context, join, outputs, NULL);
    return true;
}

/* Puts back the versions that have ended since, and deletes the keys that are new. Only keys are held in the joins. */
static bool flash_back(silt_binder *binder, const catalog_relation *relation, flashback_moment moment, plan_node **out,
                       silt_error *err) {
    TRY(check_versioned(relation, moment.time->at, err));
    silt_column_list key = relation->stored->layout.key;
    int *version = ARENA_ARRAY(binder->arena, int, key.count + 1);
    memcpy(version, key.items, sizeof(int) * (size_t)key.count);
    version[key.count] = relation->stored->width;
    plan_node *changes[2];
    for (int deletes = 0; deletes < 2; deletes++) {
        plan_node *rows;
        plan_node *others;
        TRY(bind_state(binder, relation, moment, !deletes, &rows, err));
        TRY(bind_state(binder, relation, moment, deletes, &others, err));
        silt_column_list compared = {version, key.count + !deletes};
        TRY(unmatched(binder, rows, others, compared, deletes, &changes[deletes], err));
    }
    return bind_stored_changes(binder, relation, plan_union_all(&binder->plan, changes, 2), moment.time->at, out, err);
}

bool bind_flashback(silt_binder *binder, const ast_statement *flashback, plan_graph *sinks, silt_error *err) {
    binder_make_batch(binder);
    flashback_moment moment = {&flashback->time};
    TRY(evaluate_moment(binder, moment.time, &moment.point, err));
    bound_tables tables = flashback->tables.count ? (bound_tables){0} : bind_all_stored(binder->catalog, binder->arena);
    for (size_t i = 0; i < flashback->tables.count; i++) {
        const catalog_relation *relation;
        TRY(find_target(binder, flashback->tables.items[i], &relation, err));
        bool is_repeated = false;
        for (size_t j = 0; j < tables.count; j++)
            is_repeated |= tables.items[j] == relation;
        if (!is_repeated)
            ARENA_PUSH(binder->arena, &tables, relation);
    }
    for (size_t i = 0; i < tables.count; i++) {
        if (!flashback->tables.count && tables.items[i]->is_temporary)
            continue;
        plan_node *sink;
        TRY(flash_back(binder, tables.items[i], moment, &sink, err));
        ARENA_PUSH(binder->arena, sinks, sink);
    }
    return true;
}
