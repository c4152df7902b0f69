#include "plan/bind/define.h"

#include "plan/bind/table.h"

static bool define_view(silt_binder *binder, const ast_statement *create, silt_arena *keep, catalog_relation *view,
                        silt_error *err) {
    view->query = create->query;
    view->column_names = create->columns;
    view->zone = binder->plan.env.zone;
    view->lookup_schema = binder->schema ? arena_strdup(keep, binder->schema) : NULL;

    /* Marked as being bound, so that a view that replaces another cannot come to read itself. */
    const catalog_relation *old;
    silt_error absent;
    if (create->or_replace && catalog_find(binder->catalog, binder->schema, create->name, &old, &absent))
        ARENA_PUSH(binder->arena, &binder->relations, (bound_relation){old, NULL});
    plan_node *node;
    return bind_view(binder, view, &node, err);
}

static const silt_type *keep_type(silt_arena *keep, const silt_type *type) {
    silt_type *copy = arena_copy(keep, type, sizeof *type);
    silt_field *fields = ARENA_ARRAY(keep, silt_field, type->field_count);
    for (int i = 0; i < type->field_count; i++)
        fields[i] = (silt_field){arena_strdup(keep, type->fields[i].name), keep_type(keep, type->fields[i].type)};
    copy->fields = type->field_count ? fields : NULL;
    return copy;
}

/* Declared columns that the query lacks come first, then the query's, in the type that was declared, if any was.
 * A list of bare names gives the order instead. */
static bool take_query_columns(silt_arena *keep, const plan_node *rows, catalog_relation *table, silt_error *err) {
    ast_schema declared = table->definition;
    ast_schema *schema = &table->definition;
    name_list results = NAMES_OF(rows->fields, rows->width, name);
    name_list declared_names = NAMES_OF(declared.columns.items, declared.columns.count, name.text);
    memset(&schema->columns, 0, sizeof schema->columns);
    for (size_t i = 0; i < declared.columns.count; i++) {
        ast_column column = declared.columns.items[i];
        int result = name_find_exact(results, column.name.text);
        bool is_bare_name = column.kind == AST_COLUMN_PHYSICAL && !column.type;
        if (is_bare_name) {
            TRY(bind_find_column(results, column.name, "the query", &result, err));
            column.name.text = arena_strdup(keep, rows->fields[result].name);
            column.type = keep_type(keep, rows->fields[result].type);
        }
        if (is_bare_name || result < 0)
            ARENA_PUSH(keep, &schema->columns, column);
    }
    size_t placed = schema->columns.count;
    for (int i = 0; i < rows->width; i++) {
        const char *name = rows->fields[i].name;
        if (name_find_exact(NAMES_OF(schema->columns.items, placed, name.text), name) >= 0)
            continue;
        int found = name_find_exact(declared_names, name);
        ast_column implied = {.name = {arena_strdup(keep, name), table->at},
                              .type = keep_type(keep, rows->fields[i].type)};
        ARENA_PUSH(keep, &schema->columns, found < 0 ? implied : declared.columns.items[found]);
    }
    return true;
}

static bool define_table(silt_binder *binder, const ast_statement *create, silt_arena *keep, bound_definition *out,
                         silt_error *err) {
    catalog_relation *table = &out->relation;
    const char *base_folder = binder->plan.settings->base_folder;
    table->definition = create->schema;
    table->options = ast_properties_view(create->options);
    table->base_folder = base_folder ? arena_strdup(keep, base_folder) : NULL;
    table->partitioned_by = create->partitioned_by;
    if (create->distributed_by.count)
        return bind_unsupported(ast_path_span(create->distributed_by), "DISTRIBUTED BY", err);
    TRY(bind_check_width(create->schema.columns.count, table->at, err));
    if (create->like.count)
        TRY(bind_like(binder, create, keep, table, err));
    plan_node *rows = NULL;
    if (create->query) {
        TRY(bind_query(binder, create->query, &rows, err));
        TRY(take_query_columns(keep, rows, table, err));
    }
    if (!table->definition.columns.count)
        return silt_fail(err, SILT_BAD_DEFINITION, table->at, "table \"%s\" has no columns", table->name);

    bound_table bound;
    TRY(bind_table(binder, table, (ast_hints){0}, &bound, err));
    if (!rows)
        return true;
    ast_names targets = {0};
    for (int i = 0; i < rows->width; i++)
        ARENA_PUSH(binder->arena, &targets, (ast_name){rows->fields[i].name, table->at});
    return bind_table_sink(binder, &bound, targets, rows, table->at, &out->sink, err);
}

bool bind_definition(silt_binder *binder, const ast_statement *create, silt_arena *keep, bound_definition *out,
                     silt_error *err) {
    *out = (bound_definition){0};
    TRY(catalog_prepare(binder->catalog, binder->schema, create, &out->relation, &out->is_skipped, err));
    if (out->is_skipped)
        return true;
    if (create->kind == AST_CREATE_VIEW)
        return define_view(binder, create, keep, &out->relation, err);
    return define_table(binder, create, keep, out, err);
}
