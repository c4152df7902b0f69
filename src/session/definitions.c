#include "session/definitions.h"

static void put_quoted(silt_buffer *out, char quote, const char *text) {
    buffer_put(out, quote);
    for (; *text; text++) {
        if (*text == quote)
            buffer_put(out, quote);
        buffer_put(out, *text);
    }
    buffer_put(out, quote);
}

static void put_names(silt_buffer *out, ast_names names) {
    for (size_t i = 0; i < names.count; i++) {
        buffer_puts(out, i ? ", " : "(");
        put_quoted(out, '`', names.items[i].text);
    }
    buffer_put(out, ')');
}

static void put_comment(silt_buffer *out, const char *before, const char *comment) {
    if (!comment)
        return;
    buffer_printf(out, "%sCOMMENT ", before);
    put_quoted(out, '\'', comment);
}

static const char *source_of(const statement_run *run, silt_span at) {
    return scripts_excerpt(&run->session->scripts, at, run->arena);
}

const char *definition_extras(const statement_run *run, const ast_column *column) {
    if (column->kind == AST_COLUMN_PHYSICAL)
        return NULL;
    if (column->kind == AST_COLUMN_COMPUTED)
        return arena_printf(run->arena, "AS %s", source_of(run, column->expr->at));
    SCOPED(buffer_free) silt_buffer text = {0};
    buffer_puts(&text, "METADATA");
    if (column->metadata_key.text) {
        buffer_puts(&text, " FROM ");
        put_quoted(&text, '\'', column->metadata_key.text);
    }
    buffer_puts(&text, column->is_virtual ? " VIRTUAL" : "");
    return arena_strndup(run->arena, text.data, text.length);
}

const char *definition_key(const statement_run *run, const catalog_relation *table) {
    SCOPED(buffer_free) silt_buffer text = {0};
    ast_names key = table->definition.primary_key;
    for (size_t i = 0; i < key.count; i++)
        buffer_printf(&text, "%s%s", i ? ", " : "", key.items[i].text);
    return arena_printf(run->arena, "PRI(%s)", buffer_string(&text));
}

static void put_column(const statement_run *run, silt_buffer *out, const ast_column *column) {
    put_quoted(out, '`', column->name.text);
    if (column->type)
        buffer_printf(out, " %s%s", type_name(run->arena, column->type), column->is_not_null ? " NOT NULL" : "");
    const char *extras = definition_extras(run, column);
    if (extras)
        buffer_printf(out, " %s", extras);
    put_comment(out, " ", column->comment);
}

static void put_schema(const statement_run *run, silt_buffer *out, const ast_schema *schema) {
    for (size_t i = 0; i < schema->columns.count; i++) {
        buffer_puts(out, i ? ",\n  " : " (\n  ");
        put_column(run, out, &schema->columns.items[i]);
    }
    if (schema->watermark) {
        buffer_puts(out, ",\n  WATERMARK FOR ");
        put_quoted(out, '`', schema->watermark_column.text);
        buffer_printf(out, " AS %s", source_of(run, schema->watermark->at));
    }
    if (schema->primary_key.count) {
        buffer_puts(out, ",\n  ");
        if (schema->constraint.text) {
            buffer_puts(out, "CONSTRAINT ");
            put_quoted(out, '`', schema->constraint.text);
            buffer_put(out, ' ');
        }
        buffer_puts(out, "PRIMARY KEY ");
        put_names(out, schema->primary_key);
        buffer_puts(out, " NOT ENFORCED");
    }
    buffer_puts(out, "\n)");
}

static void put_table(const statement_run *run, silt_buffer *out, const catalog_relation *table) {
    put_schema(run, out, &table->definition);
    put_comment(out, " ", table->comment);
    if (table->partitioned_by.count) {
        buffer_puts(out, " PARTITIONED BY ");
        put_names(out, table->partitioned_by);
    }
    for (size_t i = 0; i < table->options.count; i++) {
        const silt_property *option = &table->options.items[i];
        buffer_puts(out, i ? ",\n  " : " WITH (\n  ");
        put_quoted(out, '\'', option->key);
        buffer_puts(out, " = ");
        put_quoted(out, '\'', key_names_secret(option->key) ? "******" : option->value);
    }
    buffer_puts(out, table->options.count ? "\n)" : "");
}

static void put_view(const statement_run *run, silt_buffer *out, const catalog_relation *view) {
    if (view->column_names.count) {
        buffer_put(out, ' ');
        put_names(out, view->column_names);
    }
    put_comment(out, " ", view->comment);
    buffer_printf(out, " AS\n%s", source_of(run, view->query->at));
}

const char *definition_statement(const statement_run *run, const catalog_relation *relation) {
    SCOPED(buffer_free) silt_buffer text = {0};
    bool is_view = relation->kind == RELATION_VIEW;
    buffer_printf(&text, "CREATE %s%s ", relation->is_temporary ? "TEMPORARY " : "", is_view ? "VIEW" : "TABLE");
    put_quoted(&text, '`', catalog_schema_name(relation->schema));
    buffer_put(&text, '.');
    put_quoted(&text, '`', relation->name);
    if (is_view)
        put_view(run, &text, relation);
    else
        put_table(run, &text, relation);
    return arena_strndup(run->arena, text.data, text.length);
}
