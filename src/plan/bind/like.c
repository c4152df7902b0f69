/* plan/bind/like.c: CREATE TABLE ... LIKE. */
#include "plan/bind/define.h"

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
    if (column->kind == AST_COLUMN_PHYSICAL)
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

bool bind_like(silt_binder *binder, const ast_statement *create, silt_arena *keep, catalog_relation *table,
               silt_error *err) {
    const catalog_relation *model;
    TRY(catalog_find(binder->catalog, binder->schema, create->like, &model, err));
    if (model->kind == RELATION_VIEW)
        return silt_fail(err, "42809", ast_path_span(create->like), "\"%s\" is a view, and LIKE needs a table",
                         model->name);
    TRY(merge_columns(create, model, keep, &table->definition, err));
    TRY(merge_watermark(create, model, &table->definition, err));
    TRY(merge_primary_key(create, model, &table->definition, err));
    if (!table->partitioned_by.count && mode_of(create, AST_LIKE_PARTITIONS) != AST_LIKE_EXCLUDING)
        table->partitioned_by = model->partitioned_by;
    return merge_options(create, model, keep, &table->options, err);
}
