/* SHOW and DESCRIBE. Results have Flink's column names. */
#include "session/session.h"

#include "catalog/functions.h"
#include "catalog/names.h"
#include "catalog/text.h"
#include "function/evaluate.h"
#include "function/listing.h"
#include "plan/describe.h"
#include "session/job/hooks.h"
#include "sql/secrets.h"

typedef VECTOR(const char *) cell_list;

static const char *const catalog_name = "default_catalog";

/* Whether the name passes the statement's LIKE, if it has one. */
static bool is_selected(const statement_run *run, const char *name, bool *out, silt_error *err) {
    const ast_statement *show = run->statement;
    *out = true;
    if (!show->pattern.text)
        return true;
    expr_env env = {run->arena, zone_utc()};
    const char *texts[] = {name, show->pattern.text};
    const silt_expr *args[COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        silt_value text = {.text = text_view(texts[i], strlen(texts[i]))};
        args[i] = expr_constant(run->arena, &type_string, text, show->pattern.at);
        if (show->is_pattern_caseless)
            TRY(expr_call(&env, "LOWER", &args[i], 1, show->pattern.at, &args[i], err));
    }
    const silt_expr *like = NULL;
    silt_value matches;
    TRY(expr_call(&env, "LIKE", args, 2, show->pattern.at, &like, err));
    TRY(evaluate_constant(like, run->arena, &matches, err));
    *out = matches.boolean != show->is_pattern_negated;
    return true;
}

/* Sends the rows whose first cell is selected. */
static bool send_rows(const statement_run *run, silt_schema schema, cell_list cells, silt_error *err) {
    size_t width = (size_t)schema.count;
    size_t row_count = 0;
    for (size_t first = 0; first < cells.count; first += width) {
        bool is_kept = false;
        TRY(is_selected(run, cells.items[first], &is_kept, err));
        if (is_kept)
            memmove(cells.items + width * row_count++, cells.items + first, width * sizeof *cells.items);
    }
    result_shape shape = statement_shape(run, schema);
    return result_send_strings(run->arena, run->output, &shape, cells.items, row_count, err);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool send_names(const statement_run *run, const char *title, cell_list names, silt_error *err) {
    if (names.count > 1)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    return send_rows(run, (silt_schema){&(silt_field){title, &type_string}, 1}, names, err);
}

static bool send_name(const statement_run *run, const char *title, const char *name, silt_error *err) {
    return send_names(run, title, (cell_list){&name, 1}, err);
}

static const char *current_schema(const statement_run *run) {
    return run->session->schema ? run->session->schema : CATALOG_DEFAULT_SCHEMA;
}

/* The one after FROM, or else the current one. */
static bool find_schema(const statement_run *run, catalog_schema **out, silt_error *err) {
    ast_name current = {current_schema(run), run->statement->at};
    ast_names path = run->statement->name.count ? run->statement->name : (ast_names){&current, 1};
    return catalog_find_schema(run->session->catalog, path, out, err);
}

static bool is_listed(ast_object object, relation_kind kind) {
    if (object == AST_OBJECT_METRIC || kind == RELATION_METRIC)
        return object == AST_OBJECT_METRIC && kind == RELATION_METRIC;
    return object == AST_OBJECT_TABLE || kind == RELATION_MATERIALIZED_VIEW ||
           (kind == RELATION_VIEW && object == AST_OBJECT_VIEW);
}

static bool show_relations(const statement_run *run, silt_error *err) {
    const ast_object object = run->statement->object;
    catalog_schema *schema = NULL;
    TRY(find_schema(run, &schema, err));
    cell_list names = {0};
    for (size_t i = 0; catalog_relation_at(schema, i); i++) {
        if (is_listed(object, catalog_relation_at(schema, i)->kind))
            ARENA_PUSH(run->arena, &names, catalog_relation_at(schema, i)->name);
    }
    if (object == AST_OBJECT_METRIC)
        return send_names(run, "metric name", names, err);
    return send_names(run, object == AST_OBJECT_TABLE ? "table name" : "view name", names, err);
}

static bool show_functions(const statement_run *run, silt_error *err) {
    catalog_schema *schema = NULL;
    TRY(find_schema(run, &schema, err));
    cell_list names = {0};
    function_listing built_in = function_list_all(run->arena);
    for (size_t i = 0; run->statement->object == AST_OBJECT_FUNCTION && i < built_in.count; i++) {
        if (i == 0 || strcmp(built_in.items[i].name, built_in.items[i - 1].name) != 0)
            ARENA_PUSH(run->arena, &names, built_in.items[i].name);
    }
    size_t cursor = 0;
    for (const catalog_function *own; (own = catalog_next_function(run->session->catalog, schema, &cursor));)
        ARENA_PUSH(run->arena, &names, own->callable.name);
    return send_names(run, "function name", names, err);
}

static bool show_full_functions(const statement_run *run, silt_error *err) {
    static const silt_field fields[] = {{"function name", &type_string}, {"family", &type_string},
                                        {"signature", &type_string},     {"summary", &type_string},
                                        {"example", &type_string},       {"result", &type_string}};
    function_listing built_in = function_list_all(run->arena);
    cell_list cells = {0};
    for (size_t i = 0; i < built_in.count; i++) {
        const listed_function *form = &built_in.items[i];
        const char *row[] = {form->name, form->family, form->signature, form->summary, form->example, form->result};
        for (size_t c = 0; c < COUNT_OF(row); c++)
            ARENA_PUSH(run->arena, &cells, row[c]);
    }
    return send_rows(run, (silt_schema){fields, COUNT_OF(fields)}, cells, err);
}

static bool show_schemas(const statement_run *run, silt_error *err) {
    cell_list names = {0};
    for (size_t i = 0; catalog_schema_at(run->session->catalog, i); i++)
        ARENA_PUSH(run->arena, &names, catalog_schema_name(catalog_schema_at(run->session->catalog, i)));
    return send_names(run, "database name", names, err);
}

static bool show_jobs(const statement_run *run, silt_error *err) {
    static const silt_field fields[] = {
        {"job name", &type_string}, {"kind", &type_string}, {"status", &type_string}, {"error", &type_string}};
    cell_list cells = {0};
    TRY(job_show(run, &cells.items, &cells.count, err));
    return send_rows(run, (silt_schema){fields, COUNT_OF(fields)}, cells, err);
}

static bool find_relation(const statement_run *run, const catalog_relation **out, silt_error *err) {
    const bool is_metric = run->statement->object == AST_OBJECT_METRIC;
    return (is_metric ? catalog_find_metric : catalog_find)(run->session->catalog, run->session->schema,
                                                            run->statement->name, out, err);
}

/* As in PRI(a, b), or for the first unique key that has the column, UNQ(a, b). */
static const char *describe_key(const statement_run *run, const catalog_relation *table,
                                const described_column *column) {
    const ast_schema *schema = &table->definition;
    if (column->is_in_key)
        return arena_printf(run->arena, "PRI(%s)", definition_key(run->arena, schema->primary_key, schema->key_period));
    for (size_t i = 0; i < schema->indexes.count; i++) {
        const ast_index *index = &schema->indexes.items[i];
        name_list names = NAMES_OF(index->columns.items, index->columns.count, text);
        if (index->is_unique && name_find_exact(names, column->field.name) >= 0)
            return arena_printf(run->arena, "UNQ(%s)", definition_key(run->arena, index->columns, index->period));
    }
    return NULL;
}

/* `table` is NULL for a query. */
static void add_column_cells(const statement_run *run, const catalog_relation *table, const described_column *column,
                             bool has_comments, cell_list *cells) {
    const ast_column *declared = column->declared;
    const char *attribute = column->is_event_time ? " *ROWTIME*" : column->is_processing_time ? " *PROCTIME*" : "";
    bool is_not_null = column->is_in_key || column->is_processing_time || (declared && declared->is_not_null);
    bool has_watermark = declared && column->is_event_time;
    const char *row[] = {
        column->field.name,
        arena_printf(run->arena, "%s%s", type_name(run->arena, column->field.type), attribute),
        is_not_null ? "false" : "true",
        declared ? describe_key(run, table, column) : NULL,
        declared ? definition_extras(run->arena, declared) : NULL,
        has_watermark ? secrets_mask_query(run->arena, table->definition.watermark->sql) : NULL,
        declared ? declared->comment : NULL,
    };
    for (size_t i = 0; i < COUNT_OF(row) - !has_comments; i++)
        ARENA_PUSH(run->arena, cells, row[i]);
}

static bool describe(const statement_run *run, silt_error *err) {
    static const silt_field fields[] = {{"name", &type_string},   {"type", &type_string},   {"null", &type_boolean},
                                        {"key", &type_string},    {"extras", &type_string}, {"watermark", &type_string},
                                        {"comment", &type_string}};
    plan_settings settings = statement_planning(run);
    const catalog_relation *relation = NULL;
    described_columns columns;
    if (run->statement->query) {
        TRY(describe_query(run->session->catalog, &settings, run->statement->query, run->arena, &columns, err));
    } else {
        TRY(find_relation(run, &relation, err));
        TRY(describe_relation(run->session->catalog, &settings, relation, run->arena, &columns, err));
    }
    bool has_comments = false;
    for (size_t i = 0; i < columns.count; i++)
        has_comments |= columns.items[i].declared && columns.items[i].declared->comment;
    cell_list cells = {0};
    for (size_t i = 0; i < columns.count; i++)
        add_column_cells(run, relation, &columns.items[i], has_comments, &cells);
    return send_rows(run, (silt_schema){fields, (int)COUNT_OF(fields) - !has_comments}, cells, err);
}

static void add_index_cells(const statement_run *run, const ast_index *index, cell_list *cells) {
    ARENA_PUSH(run->arena, cells, index->name.text);
    ARENA_PUSH(run->arena, cells, definition_key(run->arena, index->columns, index->period));
    ARENA_PUSH(run->arena, cells, index->is_unique ? "true" : "false");
}

static bool show_indexes(const statement_run *run, silt_error *err) {
    static const silt_field fields[] = {
        {"index name", &type_string}, {"columns", &type_string}, {"unique", &type_boolean}};
    const catalog_relation *table = NULL;
    if (!run->statement->name.count)
        return silt_fail(err, SILT_SYNTAX, run->statement->at, "SHOW INDEXES needs FROM and a table");
    TRY(find_relation(run, &table, err));
    const ast_schema *schema = &table->definition;
    cell_list cells = {0};
    ast_index key = {{schema->constraint.text ? schema->constraint.text : "PRIMARY"},
                     .columns = schema->primary_key,
                     .period = schema->key_period,
                     .is_unique = true};
    if (table->stored && key.columns.count)
        add_index_cells(run, &key, &cells);
    for (size_t i = 0; i < schema->indexes.count; i++)
        add_index_cells(run, &schema->indexes.items[i], &cells);
    return send_rows(run, (silt_schema){fields, COUNT_OF(fields)}, cells, err);
}

static bool show_create(const statement_run *run, silt_error *err) {
    const catalog_relation *relation = NULL;
    TRY(find_relation(run, &relation, err));
    const char *text = definition_text(run->arena, relation, SECRETS_MASKED);
    result_shape shape = statement_shape(run, (silt_schema){&(silt_field){"result", &type_string}, 1});
    shape.is_prose = true;
    return result_send_strings(run->arena, run->output, &shape, &text, 1, err);
}

static bool refuse(const statement_run *run, silt_error *err) {
    error_set(err, SILT_UNSUPPORTED, run->statement->at, "this kind of object cannot be shown");
    return silt_hint(
        err,
        "SHOW lists TABLES, VIEWS, METRICS, COLUMNS, INDEXES, DATABASES, CATALOGS, FUNCTIONS and JOBS. SHOW CREATE and "
        "DESCRIBE take a table or a view.");
}

static bool show_list(const statement_run *run, silt_error *err) {
    switch (run->statement->object) {
    case AST_OBJECT_TABLE:
    case AST_OBJECT_VIEW:
    case AST_OBJECT_MATERIALIZED:
    case AST_OBJECT_METRIC:
        return show_relations(run, err);
    case AST_OBJECT_FUNCTION:
    case AST_OBJECT_USER_FUNCTION:
        return show_functions(run, err);
    case AST_OBJECT_FULL_FUNCTION:
        return show_full_functions(run, err);
    case AST_OBJECT_COLUMN:
        return describe(run, err);
    case AST_OBJECT_INDEX:
        return show_indexes(run, err);
    case AST_OBJECT_SCHEMA:
        return show_schemas(run, err);
    case AST_OBJECT_CATALOG:
        return send_name(run, "catalog name", catalog_name, err);
    case AST_OBJECT_MODULE:
        return send_name(run, "module name", "core", err);
    case AST_OBJECT_JOB:
        return show_jobs(run, err);
    default:
        return refuse(run, err);
    }
}

bool statement_show(const statement_run *run, silt_error *err) {
    const ast_statement *statement = run->statement;
    if (statement->kind == AST_SHOW)
        return show_list(run, err);
    if (statement->kind == AST_SHOW_CURRENT && statement->object == AST_OBJECT_CATALOG)
        return send_name(run, "current catalog name", catalog_name, err);
    if (statement->kind == AST_SHOW_CURRENT)
        return send_name(run, "current database name", current_schema(run), err);
    if (statement->object != AST_OBJECT_TABLE && statement->object != AST_OBJECT_VIEW &&
        statement->object != AST_OBJECT_MATERIALIZED && statement->object != AST_OBJECT_METRIC)
        return refuse(run, err);
    return statement->kind == AST_DESCRIBE ? describe(run, err) : show_create(run, err);
}
