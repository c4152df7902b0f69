/* plan/bind/insert.c: writing a query's rows to a table. */
#include "plan/bind/table.h"

#include "plan/node/calc.h"
#include "plan/node/sink.h"

/* The table without its computed and virtual columns, which are not written. */
static bool written_table(silt_arena *arena, const bound_table *table, silt_span at, io_table *out, silt_error *err) {
    const ast_schema *schema = &table->relation->definition;
    io_column *columns = ARENA_ARRAY(arena, io_column, table->io->column_count);
    int *map = ARENA_ARRAY(arena, int, table->io->column_count);
    *out = *table->io;
    out->columns = columns;
    out->column_count = 0;
    for (size_t i = 0; i < schema->columns.count; i++) {
        const ast_column *column = &schema->columns.items[i];
        if (column->kind == AST_COLUMN_METADATA && !column->is_virtual) {
            error_set(err, SILT_UNSUPPORTED, at, "connector \"%s\" cannot write metadata column \"%s\"",
                      table->connector->name, column->name.text);
            return silt_hint(err, "Declare it VIRTUAL.");
        }
        if (column->kind != AST_COLUMN_PHYSICAL)
            continue;
        int position = table->columns.items[i]->column;
        map[position] = out->column_count;
        columns[out->column_count++] = table->io->columns[position];
    }
    silt_column_list key = {out->primary_key, out->primary_key_count};
    out->primary_key = columns_renumber(arena, key, map).items;
    return true;
}

/* Puts each column of `rows` in the place of the table's column that it goes to. */
static bool match_columns(silt_binder *binder, const io_table *table, ast_names listed, const plan_node *rows,
                          silt_span at, const silt_expr **values, silt_error *err) {
    size_t wanted = listed.count ? listed.count : (size_t)table->column_count;
    if ((size_t)rows->width != wanted) {
        return silt_fail(err, SILT_SYNTAX, at, "the query has %d columns, but %zu are to be written to table \"%s\"",
                         rows->width, wanted, table->name);
    }
    const char *owner = arena_printf(binder->arena, "what is written to table \"%s\"", table->name);
    for (int i = 0; i < rows->width; i++) {
        int column = i;
        if (listed.count) {
            ast_name name = listed.items[i];
            TRY(bind_find_column(NAMES_OF(table->columns, table->column_count, name), name, owner, &column, err));
            if (values[column])
                return silt_fail(err, SILT_DUPLICATE_COLUMN, name.at, "column \"%s\" is listed twice", name.text);
        }
        const plan_calc *select = plan_as_calc(rows);
        silt_span value_at = select ? select->outputs.items[i]->at : at;
        values[column] = expr_column(binder->arena, i, rows->fields[i].type, value_at);
    }
    return true;
}

static bool assign(silt_binder *binder, const io_table *table, int column, silt_span at, const silt_expr **value,
                   silt_error *err) {
    const io_column *target = &table->columns[column];
    const char *what = arena_printf(binder->arena, "column \"%s\" of table \"%s\"", target->name, table->name);
    if (!*value) {
        *value = expr_constant(binder->arena, target->type, NULL_VALUE, at);
        return !target->not_null || silt_fail(err, SILT_NOT_NULL, at, "%s is NOT NULL, but is given no value", what);
    }
    if (!expr_cast(&binder->plan.env, *value, target->type, CAST_ASSIGN, (*value)->at, value, err))
        return silt_prefix(err, "%s: ", what);
    if (target->not_null)
        *value = expr_not_null(&binder->plan.env, *value, what);
    return true;
}

bool bind_table_sink(silt_binder *binder, const bound_table *table, ast_names columns, plan_node *rows, silt_span at,
                     plan_node **out, silt_error *err) {
    if (!table->connector->open_sink) {
        return silt_fail(err, SILT_UNSUPPORTED, at, "writing to table \"%s\" with connector \"%s\" is not supported",
                         table->io->name, table->connector->name);
    }
    io_table *written = ARENA_NEW(binder->arena, io_table);
    TRY(written_table(binder->arena, table, at, written, err));
    size_t width = (size_t)written->column_count;
    plan_exprs values = {ARENA_ZEROS(binder->arena, const silt_expr *, width), width, width};
    const char **names = ARENA_ARRAY(binder->arena, const char *, width);
    TRY(match_columns(binder, written, columns, rows, at, values.items, err));
    for (int i = 0; i < written->column_count; i++) {
        TRY(assign(binder, written, i, at, &values.items[i], err));
        names[i] = written->columns[i].name;
    }
    plan_node *assigned = plan_project(&binder->plan, rows, values, names);
    *out = plan_sink(&binder->plan, assigned, table->connector, written, &table->traits, at);
    return true;
}

bool bind_insert(silt_binder *binder, const ast_statement *insert, plan_node **out, silt_error *err) {
    silt_span at = ast_path_span(insert->name);
    if (insert->is_overwrite || insert->partition.count)
        return bind_unsupported(at, insert->is_overwrite ? "INSERT OVERWRITE" : "INSERT with PARTITION", err);
    const catalog_relation *relation;
    TRY(catalog_find(binder->catalog, binder->schema, insert->name, &relation, err));
    if (relation->kind == RELATION_VIEW)
        return silt_fail(err, "42809", at, "\"%s\" is a view, which cannot be written to", relation->name);
    bound_table table;
    plan_node *rows;
    TRY(bind_table(binder, relation, insert->hints, &table, err));
    TRY(bind_query(binder, insert->query, &rows, err));
    return bind_table_sink(binder, &table, insert->columns, rows, at, out, err);
}
