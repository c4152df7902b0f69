#include "plan/bind/copy.h"

#include "connector/filesystem/one_file.h"
#include "connector/filesystem/options.h"
#include "plan/bind/copy_options.h"
#include "plan/bind/history.h"
#include "plan/bind/table.h"
#include "plan/bind/write.h"
#include "plan/node/sink.h"

static bool bind_copy_to(silt_binder *binder, const ast_statement *copy, copy_options options, plan_node **out,
                         silt_error *err) {
    plan_node *rows;
    TRY(bind_query(binder, copy->query, &rows, err));
    if (rows->is_unbounded) {
        error_set(err, SILT_UNSUPPORTED, copy->query->at, "the query never ends, so it cannot be copied");
        return silt_hint(err, "Insert it into a table of the filesystem connector.");
    }
    io_column *columns = ARENA_ARRAY(binder->arena, io_column, rows->width);
    for (int i = 0; i < rows->width; i++)
        columns[i] = (io_column){rows->fields[i].name, rows->fields[i].type};
    one_file_spec *spec = ARENA_NEW(binder->arena, one_file_spec);
    spec->has_header = options.has_header;
    spec->io = (io_table){.name = copy->file.text ? copy->file.text : "STDOUT",
                          .at = copy->query->at,
                          .columns = columns,
                          .column_count = rows->width,
                          .properties = options.properties,
                          .base_folder = binder->plan.settings->base_folder,
                          .zone = binder->plan.env.zone};
    io_traits traits;
    TRY(filesystem_connector.describe(&spec->io, binder->arena, &traits, err));
    *out = plan_sink(&binder->plan, rows, &one_file_connector, &spec->io, &traits, spec->io.at);
    return true;
}

/* The reader refuses a NULL that the table would, since only it can name the line. */
static void add_file_column(silt_arena *arena, const ast_column *column, ast_name name, catalog_relation *file) {
    ast_column own = {.at = name.at,
                      .name = name,
                      .type = column->type,
                      .is_not_null = column->is_not_null && !column->is_auto_increment};
    ARENA_PUSH(arena, &file->definition.columns, own);
}

static bool describe_file(silt_binder *binder, const ast_statement *copy, const catalog_relation *table,
                          catalog_relation *file, silt_error *err) {
    const ast_schema *schema = &table->definition;
    for (size_t i = 0; i < schema->columns.count && !copy->columns.count; i++) {
        const ast_column *column = &schema->columns.items[i];
        if (column->kind == AST_COLUMN_PHYSICAL)
            add_file_column(binder->arena, column, (ast_name){column->name.text, file->at}, file);
    }
    const char *owner = arena_printf(binder->arena, "table \"%s\"", table->name);
    for (size_t i = 0; i < copy->columns.count; i++) {
        ast_name name = copy->columns.items[i];
        int found;
        TRY(bind_find_column(NAMES_OF(schema->columns.items, schema->columns.count, name.text), name, owner, &found,
                             err));
        const ast_column *column = &schema->columns.items[found];
        if (column->kind != AST_COLUMN_PHYSICAL)
            return silt_fail(err, "428C9", name.at, "column \"%s\" is generated, so it cannot be copied to", name.text);
        add_file_column(binder->arena, column, (ast_name){column->name.text, name.at}, file);
    }
    return true;
}

static bool bind_copy_from(silt_binder *binder, const ast_statement *copy, copy_options options, plan_node **out,
                           silt_error *err) {
    const catalog_relation *table;
    TRY(bind_find_stored(binder->catalog, binder->schema, copy->name, &table, err));
    catalog_relation *file = ARENA_NEW(binder->arena, catalog_relation);
    *file = (catalog_relation){.kind = RELATION_CONNECTOR_TABLE,
                               .name = table->name,
                               .schema = table->schema,
                               .at = copy->file.text ? copy->file.at : ast_path_span(copy->name),
                               .options = options.properties,
                               .base_folder = binder->plan.settings->base_folder};
    TRY(describe_file(binder, copy, table, file, err));
    bound_table source;
    plan_node *rows;
    TRY(bind_table(binder, file, (ast_hints){0}, &source, err));
    TRY(bind_table_rows(binder, &source, file->at, &rows, err));
    ast_names columns = {0};
    for (size_t i = 0; i < file->definition.columns.count; i++)
        ARENA_PUSH(binder->arena, &columns, file->definition.columns.items[i].name);
    return bind_stored_insert(binder, table, columns, rows, ast_path_span(copy->name), out, err);
}

bool bind_copy(silt_binder *binder, const ast_statement *copy, plan_node **out, silt_error *err) {
    copy_options options;
    TRY(copy_options_of(copy, binder->arena, &options, err));
    if (copy->kind == AST_COPY_FROM)
        return bind_copy_from(binder, copy, options, out, err);
    binder_make_batch(binder);
    return bind_copy_to(binder, copy, options, out, err);
}
