#include "catalog/text.h"

#include "catalog/materialized.h"
#include "sql/secrets.h"

#include <inttypes.h>

typedef struct {
    silt_buffer *out;
    silt_arena *arena;
    secrets_mode secrets;
} sql_writer;

static void put_quoted(silt_buffer *out, char quote, const char *text) {
    buffer_put(out, quote);
    for (; *text; text++) {
        if (*text == quote)
            buffer_put(out, quote);
        buffer_put(out, *text);
    }
    buffer_put(out, quote);
}

void definition_put_name(silt_buffer *out, const char *name) {
    put_quoted(out, '`', name);
}

/* These three put nothing, not even `before`, for a part that is absent. */
static void put_name(const sql_writer *writer, const char *before, const char *name) {
    if (!name)
        return;
    buffer_puts(writer->out, before);
    definition_put_name(writer->out, name);
}

static void put_string(const sql_writer *writer, const char *before, const char *text) {
    if (!text)
        return;
    buffer_puts(writer->out, before);
    put_quoted(writer->out, '\'', text);
}

static void put_expr(const sql_writer *writer, const char *before, const ast_expr *expr) {
    if (!expr)
        return;
    buffer_puts(writer->out, before);
    buffer_puts(writer->out,
                writer->secrets == SECRETS_KEPT ? expr->sql : secrets_mask_query(writer->arena, expr->sql));
}

static void put_names(const sql_writer *writer, const char *before, ast_names names, ast_name period) {
    buffer_printf(writer->out, "%s(", before);
    for (size_t i = 0; i < names.count; i++)
        put_name(writer, i ? ", " : "", names.items[i].text);
    put_name(writer, names.count ? ", " : "", period.text);
    buffer_puts(writer->out, period.text ? " WITHOUT OVERLAPS)" : ")");
}

static void put_extras(const sql_writer *writer, const ast_column *column) {
    static const char *const kinds[] = {[AST_COLUMN_PHYSICAL] = "",
                                        [AST_COLUMN_COMPUTED] = "",
                                        [AST_COLUMN_METADATA] = " METADATA",
                                        [AST_COLUMN_ROW_START] = " GENERATED ALWAYS AS ROW START",
                                        [AST_COLUMN_ROW_END] = " GENERATED ALWAYS AS ROW END"};
    buffer_puts(writer->out, kinds[column->kind]);
    put_expr(writer, column->type ? " AS (" : " AS ", column->expr);
    buffer_puts(writer->out, column->type && column->expr ? ")" : "");
    put_string(writer, " FROM ", column->metadata_key.text);
    buffer_puts(writer->out, column->kind == AST_COLUMN_METADATA && column->is_virtual ? " VIRTUAL" : "");
    put_expr(writer, " DEFAULT ", column->default_value);
    put_expr(writer, " ON UPDATE ", column->on_update);
    buffer_puts(writer->out, column->is_auto_increment ? " AUTO_INCREMENT" : "");
}

const char *definition_extras(silt_arena *arena, const ast_column *column) {
    SCOPED(buffer_free) silt_buffer text = {0};
    put_extras(&(sql_writer){&text, arena, SECRETS_MASKED}, column);
    return text.length ? arena_strndup(arena, text.data + 1, text.length - 1) : NULL;
}

const char *definition_key(silt_arena *arena, ast_names columns, ast_name period) {
    SCOPED(buffer_free) silt_buffer text = {0};
    for (size_t i = 0; i < columns.count; i++)
        buffer_printf(&text, "%s%s", i ? ", " : "", columns.items[i].text);
    if (period.text)
        buffer_printf(&text, "%s%s WITHOUT OVERLAPS", columns.count ? ", " : "", period.text);
    return arena_strdup(arena, buffer_string(&text));
}

static void put_column(const sql_writer *writer, const char *before, const ast_column *column) {
    put_name(writer, before, column->name.text);
    if (column->type)
        buffer_printf(writer->out, " %s%s", type_name(writer->arena, column->type),
                      column->is_not_null ? " NOT NULL" : "");
    put_extras(writer, column);
    put_string(writer, " COMMENT ", column->comment);
}

static void put_period(const sql_writer *writer, ast_period period) {
    if (!period.start.text)
        return;
    buffer_puts(writer->out, period.name.text ? ",\n  PERIOD FOR" : ",\n  PERIOD FOR SYSTEM_TIME");
    put_name(writer, " ", period.name.text);
    put_names(writer, " ", (ast_names){(ast_name[]){period.start, period.end}, 2}, (ast_name){0});
}

static void put_constraints(const sql_writer *writer, const ast_schema *schema, bool is_stored) {
    if (schema->primary_key.count || schema->key_period.text) {
        buffer_puts(writer->out, ",\n ");
        put_name(writer, " CONSTRAINT ", schema->constraint.text);
        put_names(writer, " PRIMARY KEY ", schema->primary_key, schema->key_period);
        buffer_puts(writer->out, is_stored ? "" : " NOT ENFORCED");
    }
    for (size_t i = 0; i < schema->indexes.count; i++) {
        const ast_index *index = &schema->indexes.items[i];
        put_name(writer, index->is_unique ? ",\n  CONSTRAINT " : ",\n  INDEX ", index->name.text);
        put_names(writer, index->is_unique ? " UNIQUE " : " ", index->columns, index->period);
    }
    for (size_t i = 0; i < schema->checks.count; i++) {
        put_name(writer, ",\n  CONSTRAINT ", schema->checks.items[i].name.text);
        put_expr(writer, " CHECK (", schema->checks.items[i].condition);
        buffer_put(writer->out, ')');
    }
}

static void put_options(const sql_writer *writer, const catalog_relation *table) {
    for (size_t i = 0; i < table->options.count; i++) {
        silt_property option = table->options.items[i];
        if (writer->secrets == SECRETS_MASKED)
            option.value = secrets_mask_option(writer->arena, option.key, option.value);
        put_string(writer, i ? ",\n  " : " WITH (\n  ", option.key);
        put_string(writer, " = ", option.value);
    }
    buffer_puts(writer->out, table->options.count ? "\n)" : "");
}

static void put_table(const sql_writer *writer, const catalog_relation *table) {
    const ast_schema *schema = &table->definition;
    for (size_t i = 0; i < schema->columns.count; i++)
        put_column(writer, i ? ",\n  " : " (\n  ", &schema->columns.items[i]);
    put_name(writer, ",\n  WATERMARK FOR ", schema->watermark_column.text);
    put_expr(writer, " AS ", schema->watermark);
    put_period(writer, schema->period);
    put_period(writer, schema->system_period);
    put_constraints(writer, schema, table->kind == RELATION_STORED_TABLE);
    buffer_puts(writer->out, schema->versioning_at.length ? "\n) WITH SYSTEM VERSIONING" : "\n)");
    put_string(writer, " COMMENT ", table->comment);
    if (table->partitioned_by.count)
        put_names(writer, " PARTITIONED BY ", table->partitioned_by, (ast_name){0});
    put_options(writer, table);
}

static void put_freshness(const sql_writer *writer, int64_t length_us) {
    static const struct {
        const char *name;
        int64_t us;
    } units[] = {
        {"DAY", INT64_C(86400000000)}, {"HOUR", INT64_C(3600000000)}, {"MINUTE", 60000000}, {"SECOND", 1000000}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && length_us % units[unit].us)
        unit++;
    buffer_printf(writer->out, " FRESHNESS = INTERVAL '%" PRId64, length_us / units[unit].us);
    if (length_us % units[unit].us)
        buffer_printf(writer->out, ".%06" PRId64, length_us % units[unit].us);
    buffer_printf(writer->out, "' %s", units[unit].name);
}

static void put_materialized_clauses(const sql_writer *writer, const catalog_relation *view) {
    const ast_names names = view->column_names;
    const ast_schema *schema = &view->definition;
    for (size_t i = 0; i < names.count; i++)
        put_name(writer, i ? ", " : " (", names.items[i].text);
    if (schema->primary_key.count)
        put_names(writer, names.count ? ", PRIMARY KEY " : " (PRIMARY KEY ", schema->primary_key, (ast_name){0});
    buffer_puts(writer->out, names.count || schema->primary_key.count ? ")" : "");
    buffer_puts(writer->out, schema->versioning_at.length ? " WITH SYSTEM VERSIONING" : "");
    put_options(writer, view);
    if (view->upkeep->freshness_us)
        put_freshness(writer, view->upkeep->freshness_us);
}

static void put_view(const sql_writer *writer, const catalog_relation *view) {
    const char *query = view->query->sql;
    if (view->upkeep)
        put_materialized_clauses(writer, view);
    else if (view->column_names.count)
        put_names(writer, " ", view->column_names, (ast_name){0});
    put_string(writer, " COMMENT ", view->comment);
    buffer_printf(writer->out, "%s%s", view->kind == RELATION_METRIC ? " " : " AS\n",
                  writer->secrets == SECRETS_KEPT ? query : secrets_mask_query(writer->arena, query));
}

const char *definition_text(silt_arena *arena, const catalog_relation *relation, secrets_mode secrets) {
    SCOPED(buffer_free) silt_buffer text = {0};
    sql_writer writer = {&text, arena, secrets};
    buffer_printf(&text, "CREATE %s%s", relation->is_temporary ? "TEMPORARY " : "", relation_keyword(relation->kind));
    put_name(&writer, " ", catalog_schema_name(relation->schema));
    put_name(&writer, ".", relation->name);
    if (relation->query)
        put_view(&writer, relation);
    else
        put_table(&writer, relation);
    return arena_strndup(arena, text.data, text.length);
}
