/* plan/bind/values.c: VALUES, and the one row of a SELECT without FROM. */
#include "plan/bind/values.h"

#include "connector/push/given.h"
#include "plan/node/scan.h"
#include "plan/parameters.h"

plan_node *bind_scan_values(silt_binder *binder, values_table values, silt_span at) {
    values.table.name = "VALUES";
    values.table.at = at;
    values.table.zone = binder->plan.env.zone;
    const values_table *kept = arena_copy(binder->arena, &values, sizeof values);
    dataflow_scan scan = {.connector = &values_connector, .table = &kept->table, .time_column = -1};
    return plan_scan(&binder->plan, scan, &(io_traits){.source_changes = CHANGES_INSERT}, at);
}

plan_node *bind_one_empty_row(silt_binder *binder, silt_span at) {
    return bind_scan_values(binder, (values_table){.row_count = 1}, at);
}

/* Casts every `width`th cell, from `first` on, to the type that holds them all. */
static bool unify_column(silt_binder *binder, plan_exprs cells, size_t first, size_t width, const silt_type **out,
                         silt_error *err) {
    const silt_type *type = cells.items[first]->type;
    for (size_t i = first + width; i < cells.count; i += width) {
        const silt_expr *cell = cells.items[i];
        const silt_type *common = type_common(binder->arena, type, cell->type);
        if (!common) {
            error_set(err, SILT_TYPE_MISMATCH, cell->at, "column %zu of VALUES has both %s and %s", first + 1,
                      type_name(binder->arena, type), type_name(binder->arena, cell->type));
            return silt_hint(err, "CAST them to one type.");
        }
        type = common;
    }
    for (size_t i = first; i < cells.count; i += width)
        TRY(expr_cast(&binder->plan.env, cells.items[i], type, CAST_EXPLICIT, cells.items[i]->at, &cells.items[i],
                      err));
    *out = type;
    return true;
}

static plan_node *scan_given_rows(silt_binder *binder, silt_span at) {
    const given_table *given = binder->plan.settings->parameters->given;
    dataflow_scan scan = {.connector = &given_connector, .table = &given->table, .time_column = -1};
    return plan_scan(&binder->plan, scan, &(io_traits){.source_changes = CHANGES_INSERT}, at);
}

bool bind_values(silt_binder *binder, const ast_query *query, plan_node **out, silt_error *err) {
    if (!query->rows.count) {
        *out = scan_given_rows(binder, query->at);
        return true;
    }
    size_t width = query->rows.items[0]->args.count;
    TRY(bind_check_width(width, query->at, err));
    if (!width)
        return silt_fail(err, SILT_SYNTAX, query->at, "a row of VALUES needs at least one value");
    bind_scope scope = {.clause = "VALUES"};
    plan_exprs cells = {0};
    for (size_t i = 0; i < query->rows.count; i++) {
        const ast_expr *row = query->rows.items[i];
        if (row->args.count != width) {
            return silt_fail(err, SILT_SYNTAX, row->at, "this row of VALUES has %zu values, but the first has %zu",
                             row->args.count, width);
        }
        TRY(bind_exprs(binder, &scope, row->args, &cells, err));
    }
    io_column *columns = ARENA_ZEROS(binder->arena, io_column, width);
    for (size_t i = 0; i < width; i++) {
        columns[i].name = arena_printf(binder->arena, "EXPR$%zu", i);
        TRY(unify_column(binder, cells, i, width, &columns[i].type, err));
    }
    values_table values = {{.columns = columns, .column_count = (int)width}, cells.items, query->rows.count};
    *out = bind_scan_values(binder, values, query->at);
    return true;
}
