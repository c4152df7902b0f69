/* plan/bind/insert.c: writing a query's rows to a table. */
#include "plan/bind/table.h"

#include "function/evaluate.h"
#include "plan/bind/streaming_hint.h"
#include "plan/bind/write.h"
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
    silt_column_list partition_key = {out->partition_key, out->partition_key_count};
    out->partition_key = columns_renumber(arena, partition_key, map).items;
    return true;
}

/* Puts each column of `rows` in the place of the table's column that it goes to. PARTITION has filled some. */
static bool match_columns(silt_binder *binder, const io_table *table, ast_names listed, const plan_node *rows,
                          silt_span at, const silt_expr **values, silt_error *err) {
    VECTOR(int) unfilled = {0};
    for (int i = 0; i < table->column_count; i++) {
        if (!values[i])
            ARENA_PUSH(binder->arena, &unfilled, i);
    }
    size_t wanted = listed.count ? listed.count : unfilled.count;
    if ((size_t)rows->width != wanted) {
        return silt_fail(err, SILT_SYNTAX, at, "the query has %d columns, but %zu are to be written to table \"%s\"",
                         rows->width, wanted, table->name);
    }
    const char *owner = arena_printf(binder->arena, "what is written to table \"%s\"", table->name);
    for (int i = 0; i < rows->width; i++) {
        int column = listed.count ? 0 : unfilled.items[i];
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

/* As in Hive, text stands for a value of any type, and any value for text. */
static bool bind_partition_value(silt_binder *binder, const io_table *table, int column, const ast_expr *ast,
                                 const silt_expr **out, silt_value *value, silt_error *err) {
    const silt_type *type = table->columns[column].type;
    TRY(bind_expr(binder, &(bind_scope){.clause = "PARTITION"}, ast, out, err));
    silt_span at = (*out)->at;
    if (type_is_string((*out)->type) != type_is_string(type))
        TRY(expr_cast(&binder->plan.env, *out, type_is_string(type) ? &type_string : type, CAST_EXPLICIT, at, out,
                      err));
    TRY(assign(binder, table, column, at, out, err));
    TRY(evaluate_constant(*out, binder->arena, value, err));
    *out = expr_constant(binder->arena, type, *value, at);
    return true;
}

/* Fills in `values` for the columns that PARTITION gives one. */
static bool bind_partition(silt_binder *binder, ast_items partition, io_table *table, const silt_expr **values,
                           silt_error *err) {
    const char **names = ARENA_ARRAY(binder->arena, const char *, table->partition_key_count);
    for (int level = 0; level < table->partition_key_count; level++)
        names[level] = table->columns[table->partition_key[level]].name;
    const char *owner = arena_printf(binder->arena, "the PARTITIONED BY of table \"%s\"", table->name);
    silt_value *constants = ARENA_ARRAY(binder->arena, silt_value, table->partition_key_count);
    int constant_count = 0;
    for (size_t i = 0; i < partition.count; i++) {
        ast_item item = partition.items[i];
        int level;
        TRY(bind_find_column((name_list){names, (size_t)table->partition_key_count, sizeof *names}, item.alias, owner,
                             &level, err));
        int column = table->partition_key[level];
        if (values[column])
            return silt_fail(err, SILT_DUPLICATE_COLUMN, item.alias.at, "column \"%s\" is listed twice", names[level]);
        if (item.expr)
            TRY(bind_partition_value(binder, table, column, item.expr, &values[column], &constants[level], err));
        constant_count += item.expr != NULL;
    }
    table->only_partition = constant_count == table->partition_key_count ? constants : NULL;
    return true;
}

/* Of `insert`, only what follows the table's name is read. */
static bool bind_sink(silt_binder *binder, const bound_table *table, const ast_statement *insert, plan_node *rows,
                      silt_span at, plan_node **out, silt_error *err) {
    if (table->relation->is_system)
        return silt_fail(err, "42501", at, "table \"%s\" is Silt's own, and cannot be written", table->io->name);
    if (!table->connector->open_sink) {
        return silt_fail(err, SILT_UNSUPPORTED, at, "writing to table \"%s\" with connector \"%s\" is not supported",
                         table->io->name, table->connector->name);
    }
    if (insert->is_overwrite && !table->traits.sink_overwrites) {
        error_set(err, SILT_UNSUPPORTED, at, "connector \"%s\" cannot overwrite table \"%s\"", table->connector->name,
                  table->io->name);
        return silt_hint(err, "Use INSERT INTO.");
    }
    io_table *written = ARENA_NEW(binder->arena, io_table);
    TRY(written_table(binder->arena, table, at, written, err));
    written->is_overwritten = insert->is_overwrite;
    size_t width = (size_t)written->column_count;
    plan_exprs values = {ARENA_ZEROS(binder->arena, const silt_expr *, width), width, width};
    const char **names = ARENA_ARRAY(binder->arena, const char *, width);
    TRY(bind_partition(binder, insert->partition, written, values.items, err));
    TRY(match_columns(binder, written, insert->columns, rows, at, values.items, err));
    for (int i = 0; i < written->column_count; i++) {
        TRY(assign(binder, written, i, at, &values.items[i], err));
        names[i] = written->columns[i].name;
    }
    plan_node *assigned = plan_project(&binder->plan, rows, values, names);
    *out = plan_sink(&binder->plan, assigned, table->connector, written, &table->traits, at);
    return true;
}

bool bind_table_sink(silt_binder *binder, const bound_table *table, ast_names columns, plan_node *rows, silt_span at,
                     plan_node **out, silt_error *err) {
    return bind_sink(binder, table, &(ast_statement){.columns = columns}, rows, at, out, err);
}

bool bind_insert(silt_binder *binder, const ast_statement *insert, plan_node **out, silt_error *err) {
    silt_span at = ast_path_span(insert->name);
    const catalog_relation *relation;
    TRY(catalog_find(binder->catalog, binder->schema, insert->name, &relation, err));
    ast_statement *unhinted = arena_copy(binder->arena, insert, sizeof *insert);
    TRY(bind_streaming_hint(binder, insert->hints, &unhinted->hints, err));
    insert = unhinted;
    if (relation->kind != RELATION_CONNECTOR_TABLE || insert->conflict.action != AST_CONFLICT_FAIL ||
        insert->returning.count)
        return bind_write(binder, insert, out, err);
    bound_table table;
    plan_node *rows;
    TRY(bind_table(binder, relation, insert->hints, &table, err));
    TRY(bind_query(binder, insert->query, &rows, err));
    return bind_sink(binder, &table, insert, rows, at, out, err);
}
