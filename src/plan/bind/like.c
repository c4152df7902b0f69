/* plan/bind/like.c: CREATE TABLE ... LIKE. */
#include "plan/bind/define.h"

#include "catalog/syntax.h"

/* A part that is named wins over ALL. With neither, everything is included, and options overwrite. */
static ast_like_mode mode_of(const ast_statement *create, ast_like_part part) {
    ast_like_mode mode = part == AST_LIKE_OPTIONS ? AST_LIKE_OVERWRITING : AST_LIKE_INCLUDING;
    for (size_t i = 0; i < create->like_options.count; i++) {
        ast_like_option option = create->like_options.items[i];
        if (option.part == part)
            return option.mode;
        if (option.part == AST_LIKE_ALL)
            mode = option.mode;
    }
    return mode;
}

static ast_like_mode column_mode(const ast_statement *create, const ast_column *column) {
    if (column->kind != AST_COLUMN_COMPUTED && column->kind != AST_COLUMN_METADATA)
        return AST_LIKE_INCLUDING;
    return mode_of(create, column->kind == AST_COLUMN_COMPUTED ? AST_LIKE_GENERATED : AST_LIKE_METADATA);
}

static bool merge_columns(const ast_statement *create, const catalog_relation *model, silt_arena *keep, ast_schema *out,
                          silt_error *err) {
    memset(&out->columns, 0, sizeof out->columns);
    for (size_t i = 0; i < model->definition.columns.count; i++) {
        const ast_column *column = &model->definition.columns.items[i];
        if (column_mode(create, column) != AST_LIKE_EXCLUDING)
            ARENA_PUSH(keep, &out->columns, *column);
    }
    size_t inherited = out->columns.count;
    for (size_t i = 0; i < create->schema.columns.count; i++) {
        const ast_column *column = &create->schema.columns.items[i];
        int found = name_find_exact(NAMES_OF(out->columns.items, inherited, name.text), column->name.text);
        if (found < 0) {
            ARENA_PUSH(keep, &out->columns, *column);
        } else if (out->columns.items[found].kind == column->kind &&
                   column_mode(create, column) == AST_LIKE_OVERWRITING) {
            out->columns.items[found] = *column;
        } else {
            error_set(err, SILT_DUPLICATE_COLUMN, column->name.at, "table \"%s\" already has column \"%s\"",
                      model->name, column->name.text);
            return silt_hint(err, "Only OVERWRITING GENERATED and OVERWRITING METADATA let a column be replaced.");
        }
    }
    return true;
}

static bool merge_watermark(const ast_statement *create, const catalog_relation *model, ast_schema *out,
                            silt_error *err) {
    ast_like_mode mode = mode_of(create, AST_LIKE_WATERMARKS);
    if (!model->definition.watermark || mode == AST_LIKE_EXCLUDING || (out->watermark && mode == AST_LIKE_OVERWRITING))
        return true;
    if (out->watermark) {
        error_set(err, SILT_BAD_DEFINITION, out->watermark_column.at, "table \"%s\" already has a watermark",
                  model->name);
        return silt_hint(err, "Add (OVERWRITING WATERMARKS) after its name.");
    }
    out->watermark_column = model->definition.watermark_column;
    out->watermark = model->definition.watermark;
    return true;
}

static bool merge_primary_key(const ast_statement *create, const catalog_relation *model, ast_schema *out,
                              silt_error *err) {
    if (!model->definition.primary_key.count || mode_of(create, AST_LIKE_CONSTRAINTS) == AST_LIKE_EXCLUDING)
        return true;
    if (out->primary_key.count) {
        error_set(err, SILT_BAD_DEFINITION, out->primary_key_at, "table \"%s\" already has a primary key", model->name);
        return silt_hint(err, "Add (EXCLUDING CONSTRAINTS) after its name.");
    }
    out->primary_key = model->definition.primary_key;
    out->primary_key_at = model->definition.primary_key_at;
    out->constraint = model->definition.constraint;
    out->is_key_enforced = model->definition.is_key_enforced;
    out->key_period = model->definition.key_period;
    return true;
}

static bool merge_options(const ast_statement *create, const catalog_relation *model, silt_arena *keep,
                          silt_properties *options, silt_error *err) {
    ast_like_mode mode = mode_of(create, AST_LIKE_OPTIONS);
    ast_properties merged = {0};
    for (size_t i = 0; i < model->options.count && mode != AST_LIKE_EXCLUDING; i++) {
        const silt_property *own = properties_find(*options, model->options.items[i].key);
        if (own && mode == AST_LIKE_INCLUDING) {
            error_set(err, SILT_BAD_DEFINITION, own->key_at, "table \"%s\" already has option \"%s\"", model->name,
                      own->key);
            return silt_hint(err, "Add OVERWRITING OPTIONS after its name.");
        }
        if (!own)
            ARENA_PUSH(keep, &merged, model->options.items[i]);
    }
    for (size_t i = 0; i < options->count; i++)
        ARENA_PUSH(keep, &merged, options->items[i]);
    *options = ast_properties_view(merged);
    return true;
}

/* What only a stored table has. A clause of the new table's own wins. */
static void merge_stored_clauses(const ast_statement *create, const ast_schema *model, silt_arena *keep,
                                 ast_schema *out) {
    if (!out->period.start.text)
        out->period = model->period;
    if (!out->versioning_at.length)
        out->versioning_at = model->versioning_at;
    if (mode_of(create, AST_LIKE_CONSTRAINTS) == AST_LIKE_EXCLUDING)
        return;
    COPY_VECTOR(keep, &out->indexes);
    COPY_VECTOR(keep, &out->checks);
    for (size_t i = 0; i < model->indexes.count; i++)
        ARENA_PUSH(keep, &out->indexes, model->indexes.items[i]);
    for (size_t i = 0; i < model->checks.count; i++)
        ARENA_PUSH(keep, &out->checks, model->checks.items[i]);
}

/* A connector table takes the shape of a stored table's rows, but not its rules. */
static void leave_stored_clauses(const catalog_relation *model, silt_arena *keep, catalog_relation *table) {
    ast_schema *schema = &table->definition;
    for (size_t i = 0; i < schema->columns.count; i++) {
        ast_column *column = &schema->columns.items[i];
        if (column->kind == AST_COLUMN_COMPUTED || schema_find_column(&model->definition, column->name.text) < 0)
            continue;
        *column = (ast_column){AST_COLUMN_PHYSICAL, column->at,          column->name,
                               column->type,        column->is_not_null, .comment = column->comment};
    }
    if (schema->key_period.text && model->definition.key_period.text) {
        COPY_VECTOR(keep, &schema->primary_key);
        ARENA_PUSH(keep, &schema->primary_key, model->definition.period.start);
        schema->key_period = (ast_name){0};
    }
    ast_properties options = {0};
    for (size_t i = 0; i < table->options.count; i++) {
        if (!properties_find(model->options, table->options.items[i].key))
            ARENA_PUSH(keep, &options, table->options.items[i]);
    }
    table->options = ast_properties_view(options);
}

bool bind_like(silt_binder *binder, const ast_statement *create, silt_arena *keep, catalog_relation *table,
               silt_error *err) {
    const catalog_relation *model;
    TRY(catalog_find(binder->catalog, binder->schema, create->like, &model, err));
    if (model->query)
        return silt_fail(err, "42809", ast_path_span(create->like), "\"%s\" is a view, and LIKE needs a table",
                         model->name);
    TRY(merge_columns(create, model, keep, &table->definition, err));
    TRY(merge_watermark(create, model, &table->definition, err));
    TRY(merge_primary_key(create, model, &table->definition, err));
    if (!table->partitioned_by.count && mode_of(create, AST_LIKE_PARTITIONS) != AST_LIKE_EXCLUDING)
        table->partitioned_by = model->partitioned_by;
    TRY(merge_options(create, model, keep, &table->options, err));
    if (model->stored && table_has_connector(table))
        leave_stored_clauses(model, keep, table);
    else if (model->stored)
        merge_stored_clauses(create, &model->definition, keep, &table->definition);
    const silt_property *path = properties_find(ast_properties_view(create->options), "path");
    if (model->base_folder && !path)
        table->base_folder = model->base_folder;
    return true;
}
