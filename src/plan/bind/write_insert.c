/* plan/bind/write_insert.c: INSERT into a stored table. */
#include "plan/bind/write_target.h"

#include "plan/bind/stored.h"
#include "plan/bind/subquery.h"
#include "plan/bind/table.h"
#include "plan/bind/values.h"
#include "plan/node/calc.h"
#include "plan/node/set_operation.h"
#include "plan/node/sink.h"
#include "plan/node/sort.h"
#include "plan/ordering.h"

enum { MAX_ROWS_WITH_SUBQUERIES = 1000 };

bool target_new_row(const write_target *target, const plan_node *rows, const int *sources, plan_exprs *out,
                    silt_error *err) {
    const plan_calc *select = plan_as_calc(rows);
    *out = target_blank_row(target);
    for (int f = 0; f < target->table->width; f++) {
        if (sources[f] < 0)
            continue;
        const silt_span at = select ? select->outputs.items[sources[f]]->at : target->at;
        out->items[f] = expr_column(target->binder->arena, sources[f], rows->fields[sources[f]].type, at);
        TRY(target_assign(target, f, &out->items[f], err));
    }
    return target_fill_defaults(target, *out, err);
}

/* For each field, the position of its value among those for `columns`, or -1. Leaves out generated columns. */
static int *sources_of(const write_target *target, silt_column_list columns) {
    int *sources = ARENA_ARRAY(target->binder->arena, int, target->table->width);
    for (int f = 0; f < target->table->width; f++)
        sources[f] = -1;
    for (int i = 0; i < columns.count; i++) {
        if (target->field_of[columns.items[i]] >= 0)
            sources[target->field_of[columns.items[i]]] = i;
    }
    return sources;
}

static bool match_query(const write_target *target, ast_names listed, const plan_node *rows, int **sources,
                        silt_error *err) {
    silt_column_list columns;
    TRY(target_list_columns(target, listed, (size_t)(rows->width - target->source_count), target->at, &columns, err));
    for (int i = 0; i < columns.count; i++)
        TRY(target->field_of[columns.items[i]] >= 0 ||
            target_fail_generated(target, columns.items[i], target->at, err));
    *sources = sources_of(target, columns);
    return true;
}

/* The rows of VALUES, in parts that keep their order. A row with a subquery is a part of its own. */
typedef struct {
    const write_target *target;
    silt_column_list columns, fields; /* Those that are listed, and the fields of those that have one. */
    plan_exprs cells;                 /* Of the part that is being gathered. */
    size_t row_count;
    plan_graph parts;
} values_binder;

static void end_part(values_binder *values) {
    const write_target *target = values->target;
    io_column *columns = ARENA_ZEROS(target->binder->arena, io_column, values->fields.count);
    for (int i = 0; i < values->fields.count; i++) {
        const silt_field *field = &target->table->fields[values->fields.items[i]];
        columns[i] = (io_column){field->name, field->type};
    }
    values_table table = {
        {.columns = columns, .column_count = values->fields.count}, values->cells.items, values->row_count};
    if (values->row_count)
        ARENA_PUSH(target->binder->arena, &values->parts, bind_scan_values(target->binder, table, target->at));
    values->cells = (plan_exprs){0};
    values->row_count = 0;
}

static bool bind_values_row(values_binder *values, bind_scope *scope, const ast_expr *ast, plan_exprs row,
                            silt_error *err) {
    silt_binder *binder = values->target->binder;
    if (ast->args.count != (size_t)values->columns.count) {
        return silt_fail(err, SILT_SYNTAX, ast->at, "this row of VALUES has %zu values, but the first has %d",
                         ast->args.count, values->columns.count);
    }
    for (int i = 0; i < values->columns.count; i++)
        TRY(target_bind_value(values->target, scope, values->columns.items[i], ast->args.items[i], row, err));
    const bool has_subquery = scope->subqueries->pending.count;
    if (has_subquery)
        end_part(values);
    for (int i = 0; i < values->fields.count; i++)
        ARENA_PUSH(binder->arena, &values->cells, row.items[values->fields.items[i]]);
    values->row_count += !has_subquery;
    if (!has_subquery)
        return true;
    if (values->parts.count >= MAX_ROWS_WITH_SUBQUERIES)
        return silt_fail(err, SILT_LIMIT, ast->at, "VALUES may have at most %d rows with subqueries",
                         MAX_ROWS_WITH_SUBQUERIES);
    bind_scope own = *scope;
    own.node = bind_one_empty_row(binder, ast->at);
    const expr_lists cells = {.items = &values->cells, .count = 1};
    TRY(bind_subquery_values(binder, &own, cells, cells, err));
    ARENA_PUSH(binder->arena, &values->parts, plan_project(&binder->plan, own.node, values->cells, NULL));
    values->cells = (plan_exprs){0};
    *scope->subqueries = (bind_subqueries){0};
    return true;
}

/* Joins the parts. Where there are several, a sort restores their order, on which numbers and conflicts depend. */
static plan_node *join_parts(const values_binder *values) {
    const plan_context *context = &values->target->binder->plan;
    const plan_graph parts = values->parts;
    if (parts.count == 1)
        return parts.items[0];
    for (size_t i = 0; i < parts.count; i++) {
        const silt_expr *turn = target_number(values->target, (int64_t)i);
        if (plan_updates(parts.items[i]))
            parts.items[i] = plan_final_rows(context, parts.items[i]);
        plan_materialize(context, &parts.items[i], (plan_exprs){.items = &turn, .count = 1});
    }
    plan_node *all = plan_union_all(context, parts.items, (int)parts.count);
    const silt_column_list turn = columns_range(context->arena, values->fields.count, 1);
    const plan_sorting sorting = {.order = ordering_of(context->arena, turn, &(ast_order){0}), .limit = TOP_NO_END};
    return plan_sort(context, all, sorting, values->target->at);
}

/* Each cell is assigned by itself, so the rows need not agree on types, and may say DEFAULT. */
static bool bind_assigned_values(const write_target *target, const ast_statement *insert, plan_node **rows,
                                 int **sources, silt_error *err) {
    silt_binder *binder = target->binder;
    const ast_exprs asts = insert->query->rows;
    values_binder values = {target};
    TRY(target_list_columns(target, insert->columns, asts.items[0]->args.count, asts.items[0]->at, &values.columns,
                            err));
    *sources = sources_of(target, values.columns);
    int *fields = ARENA_ARRAY(binder->arena, int, target->table->width);
    values.fields.items = fields;
    for (int f = 0; f < target->table->width; f++) {
        if ((*sources)[f] >= 0) {
            (*sources)[f] = values.fields.count;
            fields[values.fields.count++] = f;
        }
    }
    bind_scope scope = {.node = bind_one_empty_row(binder, target->at), .clause = "VALUES"};
    scope.subqueries = ARENA_NEW(binder->arena, bind_subqueries);
    const plan_exprs row = target_blank_row(target);
    for (size_t i = 0; i < asts.count; i++)
        TRY(bind_values_row(&values, &scope, asts.items[i], row, err));
    end_part(&values);
    *rows = join_parts(&values);
    if (plan_updates(*rows))
        *rows = plan_final_rows(&binder->plan, *rows);
    return true;
}

static bool is_plain_values(const ast_query *query) {
    return query->kind == AST_VALUES && query->rows.count && !query->with.count && !query->order_by.count &&
           !query->limit && !query->offset;
}

/* Deletes every row that the table has, beside inserting those of *input. */
static bool add_overwrite(write_target *target, plan_node **input, silt_error *err) {
    silt_binder *binder = target->binder;
    const int width = target->table->width;
    bind_scope old;
    const int *fields;
    TRY(bind_stored_target(binder, target->relation, (ast_name){0}, NULL, &old, &fields, err));
    bool *needed = ARENA_ZEROS(binder->arena, bool, width);
    target->spec->action = TABLE_SINK_MERGE;
    table_sink_needs_old(target->spec, needed);
    plan_exprs deleted = {0};
    plan_exprs inserted = {0};
    for (int f = 0; f < width; f++) {
        const silt_type *type = target->table->fields[f].type;
        ARENA_PUSH(binder->arena, &deleted,
                   needed[f] ? plan_column(&binder->plan, old.node, fields[f]) : target_null(target, type));
        ARENA_PUSH(binder->arena, &inserted, plan_column(&binder->plan, *input, f));
    }
    ARENA_PUSH(binder->arena, &deleted, target_number(target, ROW_DELETE));
    ARENA_PUSH(binder->arena, &inserted, target_number(target, ROW_INSERT));
    plan_node *both[] = {plan_project(&binder->plan, *input, inserted, NULL),
                         plan_project(&binder->plan, old.node, deleted, NULL)};
    *input = plan_union_all(&binder->plan, both, COUNT_OF(both));
    target->spec->old_columns = columns_range(binder->arena, 0, width).items;
    target->spec->kind_column = width;
    return true;
}

/* Of `insert`, only the clauses around its query are read. */
static bool insert_rows(write_target *target, const ast_statement *insert, plan_node *rows, const int *sources,
                        plan_node **out, silt_error *err) {
    silt_binder *binder = target->binder;
    const bool has_conflict = insert->conflict.action != AST_CONFLICT_FAIL;
    TRY(target_bind_returning(target, insert, NULL, NULL, err));
    if (plan_updates(rows) && !has_conflict && !insert->is_overwrite)
        return target_bind_stream(target, rows, sources, out, err);
    if (plan_updates(rows) && rows->is_unbounded)
        return silt_fail(
            err, SILT_UNSUPPORTED, target->at,
            "a query that never ends and makes updates takes no clause for conflicts, and cannot overwrite");
    if (plan_updates(rows))
        rows = plan_final_rows(&binder->plan, rows);
    TRY(target_new_row(target, rows, sources, &target->inputs, err));
    for (int c = rows->width - target->source_count; c < rows->width; c++)
        ARENA_PUSH(binder->arena, &target->inputs, plan_column(&binder->plan, rows, c));
    rows = target_project(target, rows);
    if (has_conflict)
        TRY(target_bind_conflict(target, insert, &rows, err));
    if (insert->is_overwrite)
        TRY(add_overwrite(target, &rows, err));
    *out = target_sink(target, rows);
    return true;
}

static bool check_clauses(const write_target *target, const ast_statement *insert, silt_error *err) {
    const char *name = target->relation->name;
    if (insert->partition.count)
        return silt_fail(err, "42809", insert->partition.items[0].alias.at, "stored table \"%s\" has no partitions",
                         name);
    const ast_hint *options = bind_options_hint(insert->hints);
    if (options)
        return silt_fail(err, SILT_BAD_PARAMETER, options->name.at, "stored table \"%s\" takes no OPTIONS", name);
    if (insert->is_overwrite && (insert->returning.count || insert->conflict.action != AST_CONFLICT_FAIL))
        return silt_fail(err, SILT_SYNTAX, target->at,
                         "INSERT OVERWRITE takes no clause for conflicts, and no RETURNING");
    return true;
}

bool target_bind_insert(write_target *target, const ast_statement *insert, plan_node **out, silt_error *err) {
    TRY(check_clauses(target, insert, err));
    insert = target_select_sources(target, insert);
    plan_node *rows;
    int *sources;
    if (is_plain_values(insert->query)) {
        TRY(bind_assigned_values(target, insert, &rows, &sources, err));
    } else {
        TRY(bind_query(target->binder, insert->query, &rows, err));
        TRY(match_query(target, insert->columns, rows, &sources, err));
    }
    return insert_rows(target, insert, rows, sources, out, err);
}

bool bind_stored_insert(silt_binder *binder, const catalog_relation *relation, ast_names columns, plan_node *rows,
                        silt_span at, plan_node **out, silt_error *err) {
    write_target target;
    int *sources;
    TRY(target_open(binder, relation, at, &target, err));
    TRY(match_query(&target, columns, rows, &sources, err));
    return insert_rows(&target, &(ast_statement){0}, rows, sources, out, err);
}
