#include "plan/bind/table.h"

#include "catalog/mapped.h"
#include "catalog/stored.h"
#include "connector/registry.h"
#include "connector/values/values.h"
#include "plan/node/calc.h"
#include "plan/node/scan.h"
#include "plan/node/upserts.h"

enum { MAX_EVENT_TIME_PRECISION = 3 };

bind_surroundings bind_enter_table(silt_binder *binder, const catalog_relation *table) {
    bind_surroundings outside = {binder->plan.env.zone, binder->schema};
    if (table->stored)
        bind_leave_table(binder, (bind_surroundings){table->zone, table->lookup_schema});
    return outside;
}

void bind_leave_table(silt_binder *binder, bind_surroundings outside) {
    binder->plan.env.zone = outside.zone;
    binder->schema = outside.schema;
}

const ast_hint *bind_options_hint(ast_hints hints) {
    int found = name_find_exact(NAMES_OF(hints.items, hints.count, name.text), "OPTIONS");
    return found < 0 ? NULL : &hints.items[found];
}

static bool merge_options(silt_arena *arena, silt_properties own, const ast_hint *hint, silt_properties *out,
                          silt_error *err) {
    *out = own;
    if (!hint)
        return true;
    ast_properties merged = {0};
    for (size_t i = 0; i < own.count; i++) {
        if (!properties_find(ast_properties_view(hint->options), own.items[i].key))
            ARENA_PUSH(arena, &merged, own.items[i]);
    }
    for (size_t i = 0; i < hint->options.count; i++) {
        silt_property option = hint->options.items[i];
        if (!option.value)
            return silt_fail(err, SILT_SYNTAX, option.key_at, "option \"%s\" needs a value", option.key);
        ARENA_PUSH(arena, &merged, option);
    }
    *out = ast_properties_view(merged);
    return true;
}

static bool find_connector(silt_binder *binder, bound_table *table, silt_error *err) {
    const silt_property *name = properties_find(table->io->properties, "connector");
    TRY(check_connector_clauses(table->relation, err));
    TRY(connector_find(name->value, name->value_at, &table->connector, err));
    return table->connector->describe(table->io, binder->arena, &table->traits, err);
}

static bool find_declared(silt_binder *binder, const bound_table *table, ast_name name, int *column, silt_error *err) {
    const ast_schema *schema = &table->relation->definition;
    return bind_find_column(NAMES_OF(schema->columns.items, schema->columns.count, name.text), name,
                            arena_printf(binder->arena, "table \"%s\"", table->io->name), column, err);
}

/* Computed columns are left NULL in `table->columns`. */
static bool bind_io_columns(silt_binder *binder, bound_table *table, io_column *columns, silt_error *err) {
    const ast_schema *schema = &table->relation->definition;
    for (size_t i = 0; i < schema->columns.count; i++) {
        const ast_column *column = &schema->columns.items[i];
        const char *name = table->names[i] = column->name.text;
        if (name_find_exact(NAMES_OF(schema->columns.items, i, name.text), name) >= 0)
            return silt_fail(err, SILT_DUPLICATE_COLUMN, column->name.at, "column \"%s\" is declared twice", name);
        const silt_expr *value = NULL;
        if (column->kind != AST_COLUMN_COMPUTED) {
            if (!column->type || column->type->id == TYPE_NULL)
                return silt_fail(err, SILT_BAD_DEFINITION, column->name.at, "column \"%s\" needs a type", name);
            io_column io = {.name = name, .type = column->type, .not_null = column->is_not_null};
            if (column->kind == AST_COLUMN_METADATA)
                io.metadata_key = column->metadata_key.text ? column->metadata_key.text : name;
            value = expr_column(binder->arena, table->io->column_count, column->type, column->name.at);
            columns[table->io->column_count++] = io;
        }
        ARENA_PUSH(binder->arena, &table->columns, value);
    }
    return true;
}

static bool bind_primary_key(silt_binder *binder, bound_table *table, io_column *columns, silt_error *err) {
    const ast_schema *schema = &table->relation->definition;
    int *declared = ARENA_ARRAY(binder->arena, int, schema->primary_key.count);
    int *physical = ARENA_ARRAY(binder->arena, int, schema->primary_key.count);
    table->primary_key.items = declared;
    table->io->primary_key = physical;
    for (size_t i = 0; i < schema->primary_key.count; i++) {
        ast_name name = schema->primary_key.items[i];
        TRY(find_declared(binder, table, name, &declared[i], err));
        if (schema->columns.items[declared[i]].kind != AST_COLUMN_PHYSICAL) {
            return silt_fail(err, SILT_BAD_DEFINITION, name.at,
                             "column \"%s\" is not physical, so it cannot be in the primary key", name.text);
        }
        if (columns_contain(table->primary_key, declared[i]))
            return silt_fail(err, SILT_DUPLICATE_COLUMN, name.at, "the primary key has column \"%s\" twice", name.text);
        physical[i] = table->columns.items[declared[i]]->column;
        columns[physical[i]].not_null = true;
        table->io->primary_key_count = ++table->primary_key.count;
    }
    return true;
}

static bool bind_partition_key(silt_binder *binder, bound_table *table, silt_error *err) {
    ast_names names = table->relation->partitioned_by;
    int *key = ARENA_ARRAY(binder->arena, int, names.count);
    table->io->partition_key = key;
    for (size_t i = 0; i < names.count; i++) {
        ast_name name = names.items[i];
        int declared;
        TRY(find_declared(binder, table, name, &declared, err));
        if (table->relation->definition.columns.items[declared].kind != AST_COLUMN_PHYSICAL) {
            return silt_fail(err, SILT_BAD_DEFINITION, name.at,
                             "column \"%s\" is not physical, so the table cannot be partitioned by it", name.text);
        }
        key[i] = table->columns.items[declared]->column;
        if (columns_contain((silt_column_list){key, (int)i}, key[i]))
            return silt_fail(err, SILT_DUPLICATE_COLUMN, name.at, "PARTITIONED BY has column \"%s\" twice", name.text);
        table->io->partition_key_count++;
    }
    return true;
}

/* The reader gives metadata in a type of its own, which is cast to the declared one. */
static bool bind_metadata(silt_binder *binder, bound_table *table, io_column *io, const silt_expr **value,
                          silt_error *err) {
    const io_metadata *known = table->traits.metadata;
    size_t count = 0;
    while (known && known[count].key)
        count++;
    silt_span at = (*value)->at;
    int found = name_find_exact(NAMES_OF(known, count, key), io->metadata_key);
    if (found < 0) {
        error_set(err, SILT_UNDEFINED_OBJECT, at, "connector \"%s\" has no metadata \"%s\"", table->connector->name,
                  io->metadata_key);
        name_suggest(NAMES_OF(known, count, key), io->metadata_key, err);
        return false;
    }
    const silt_type *declared = io->type;
    io->type = known[found].type;
    *value = expr_column(binder->arena, (*value)->column, io->type, at);
    return expr_cast(&binder->plan.env, *value, declared, CAST_EXPLICIT, at, value, err);
}

/* The declared columns that have a value so far. The others have no name in it. */
static bind_scope declared_scope(silt_binder *binder, const bound_table *table, const char *clause) {
    silt_field *fields = ARENA_ZEROS(binder->arena, silt_field, table->columns.count);
    for (size_t i = 0; i < table->columns.count; i++) {
        if (table->columns.items[i])
            fields[i] = (silt_field){table->names[i], table->columns.items[i]->type};
    }
    return (bind_scope){.fields = fields, .width = (int)table->columns.count, .clause = clause};
}

static bool bind_derived_columns(silt_binder *binder, bound_table *table, io_column *io, silt_error *err) {
    const ast_schema *schema = &table->relation->definition;
    const silt_expr **values = table->columns.items;
    for (size_t i = 0; i < schema->columns.count && table->connector && table->connector->open_source; i++) {
        if (schema->columns.items[i].kind == AST_COLUMN_METADATA)
            TRY(bind_metadata(binder, table, &io[values[i]->column], &values[i], err));
    }
    bind_scope scope = declared_scope(binder, table, "a computed column");
    for (size_t i = 0; i < schema->columns.count; i++) {
        if (values[i])
            continue;
        const silt_expr *computed;
        if (!bind_expr(binder, &scope, schema->columns.items[i].expr, &computed, err)) {
            bool is_unexplained = strcmp(err->sqlstate, SILT_UNDEFINED_COLUMN) == 0 && !err->hint[0];
            return is_unexplained && silt_hint(err, "A computed column can use only physical and metadata columns.");
        }
        const silt_type *declared = schema->columns.items[i].type;
        if (declared)
            TRY(expr_cast(&binder->plan.env, computed, declared, CAST_EXPLICIT, computed->at, &computed, err));
        values[i] = expr_substitute(binder->arena, computed, values);
    }
    return true;
}

static bool bind_watermark(silt_binder *binder, bound_table *table, silt_error *err) {
    const ast_schema *schema = &table->relation->definition;
    ast_name name = schema->watermark_column;
    TRY(find_declared(binder, table, name, &table->time_column, err));
    const silt_expr *time = table->columns.items[table->time_column];
    if (expr_is_call(time, "PROCTIME"))
        return silt_fail(err, SILT_BAD_DEFINITION, name.at, "column \"%s\" is processing time, which has no watermark",
                         name.text);
    if (!type_is_timestamp(time->type) || time->type->precision > MAX_EVENT_TIME_PRECISION) {
        error_set(err, SILT_BAD_DEFINITION, name.at, "column \"%s\" is %s, so it cannot have a watermark", name.text,
                  type_name(binder->arena, time->type));
        return silt_hint(err, "Event time is a TIMESTAMP or TIMESTAMP_LTZ of precision 0 to 3. Declare it so, or "
                              "compute one, as in ts AS TO_TIMESTAMP_LTZ(millis, 3).");
    }
    bind_scope scope = declared_scope(binder, table, "a watermark");
    const silt_expr *watermark;
    TRY(bind_expr(binder, &scope, schema->watermark, &watermark, err));
    if (!type_is_timestamp(watermark->type)) {
        return silt_fail(err, SILT_BAD_DEFINITION, watermark->at, "the watermark of \"%s\" is %s, not a timestamp",
                         name.text, type_name(binder->arena, watermark->type));
    }
    const silt_type *type = watermark->type;
    if (type->id != time->type->id || type->storage != STORAGE_I64)
        type = type_sized(binder->arena, time->type->id, MAX_EVENT_TIME_PRECISION);
    return expr_cast(&binder->plan.env, watermark, type, CAST_EXPLICIT, watermark->at, &table->watermark, err);
}

bool bind_table(silt_binder *binder, const catalog_relation *relation, ast_hints hints, bound_table *out,
                silt_error *err) {
    silt_arena *arena = binder->arena;
    size_t width = relation->definition.columns.count;
    TRY(bind_check_width(width, relation->at, err));
    io_column *columns = ARENA_ZEROS(arena, io_column, width);
    *out = (bound_table){.relation = relation, .io = ARENA_NEW(arena, io_table), .time_column = -1};
    out->names = ARENA_ARRAY(arena, const char *, width);
    *out->io = (io_table){
        .name = relation->name,
        .schema = catalog_schema_name(relation->schema),
        .at = relation->at,
        .columns = columns,
        .base_folder = relation->base_folder,
        .zone = binder->plan.env.zone,
    };
    TRY(merge_options(arena, options_without_history(arena, relation->options), bind_options_hint(hints),
                      &out->io->properties, err));
    TRY(bind_io_columns(binder, out, columns, err));
    TRY(bind_primary_key(binder, out, columns, err));
    TRY(bind_partition_key(binder, out, err));
    if (table_has_connector(relation))
        TRY(find_connector(binder, out, err));
    bind_surroundings outside = bind_enter_table(binder, relation);
    bool is_bound = bind_derived_columns(binder, out, columns, err);
    bind_leave_table(binder, outside);
    TRY(is_bound);
    return !relation->definition.watermark || bind_watermark(binder, out, err);
}

/* Makes the scan compute the event time, and turns `columns` to expressions over the scan's row. */
static void scan_event_time(silt_arena *arena, const bound_table *table, plan_exprs columns, dataflow_scan *scan) {
    const silt_expr **time = &columns.items[table->time_column];
    if ((*time)->kind != EXPR_COLUMN) {
        scan->computed = arena_copy(arena, time, sizeof(const silt_expr *));
        scan->computed_count = 1;
        *time = expr_column(arena, table->io->column_count, (*time)->type, (*time)->at);
    }
    scan->time_column = (*time)->column;
    scan->time_name = table->names[table->time_column];
    scan->watermark = expr_substitute(arena, table->watermark, columns.items);
}

static bool bind_computed_rows(silt_binder *binder, const bound_table *table, silt_span at, plan_node **out,
                               silt_error *err) {
    catalog_cells cells = {0};
    binder->plan.is_single_use = true;
    TRY(table->relation->compute(binder->catalog, binder->arena, &cells, err));
    size_t width = (size_t)table->io->column_count;
    const silt_expr **constants = ARENA_ARRAY(binder->arena, const silt_expr *, cells.count);
    for (size_t i = 0; i < cells.count; i++)
        constants[i] = expr_constant(binder->arena, table->io->columns[i % width].type, cells.items[i], at);
    values_table *values = ARENA_NEW(binder->arena, values_table);
    *values = (values_table){*table->io, constants, cells.count / width};
    dataflow_scan scan = {.connector = &values_connector, .table = &values->table, .time_column = -1};
    *out = plan_scan(&binder->plan, scan, &(io_traits){.source_changes = CHANGES_INSERT}, at);
    return true;
}

bool bind_table_rows(silt_binder *binder, const bound_table *table, silt_span at, plan_node **out, silt_error *err) {
    const plan_context *context = &binder->plan;
    if (table->relation->compute)
        return bind_computed_rows(binder, table, at, out, err);
    if (!table->connector->open_source) {
        return silt_fail(err, SILT_UNSUPPORTED, at, "table \"%s\" cannot be read, as connector \"%s\" only writes",
                         table->io->name, table->connector->name);
    }
    plan_exprs columns = exprs_copy(binder->arena, table->columns);
    dataflow_scan scan = {.connector = table->connector, .table = table->io, .time_column = -1};
    if (table->watermark)
        scan_event_time(binder->arena, table, columns, &scan);
    plan_node *node = plan_scan(context, scan, &table->traits, at);

    /* Columns are computed before the row is kept, so that its retraction has the same values, even random ones. */
    bool is_keyed = plan_updates(node) && table->primary_key.count;
    if (is_keyed)
        node = plan_upserts(context, node, (silt_column_list){table->io->primary_key, table->io->primary_key_count});
    node = plan_project(context, node, columns, table->names);
    *out = is_keyed ? plan_normalize(context, node, table->primary_key) : node;
    return true;
}
