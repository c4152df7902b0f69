#include "catalog/syntax.h"

#include "catalog/state.h"
#include "catalog/text.h"
#include "sql/parser.h"

ast_exprs schema_exprs(silt_arena *arena, const ast_schema *schema) {
    ast_exprs exprs = {0};
    for (size_t i = 0; i < schema->columns.count; i++) {
        const ast_column *column = &schema->columns.items[i];
        ast_expr *parts[] = {column->expr, column->default_value, column->on_update};
        for (size_t part = 0; part < COUNT_OF(parts); part++) {
            if (parts[part])
                ARENA_PUSH(arena, &exprs, parts[part]);
        }
    }
    for (size_t i = 0; i < schema->checks.count; i++)
        ARENA_PUSH(arena, &exprs, schema->checks.items[i].condition);
    if (schema->watermark)
        ARENA_PUSH(arena, &exprs, schema->watermark);
    return exprs;
}

static void keep_sources(silt_arena *keep, const ast_statement *whole, const ast_statement *part) {
    for (size_t i = 0; i < part->schema.checks.count; i++)
        part->schema.checks.items[i].condition->sql = part->schema.checks.items[i].implied;
    ast_exprs exprs = schema_exprs(keep, &part->schema);
    for (size_t i = 0; i < exprs.count; i++) {
        if (!exprs.items[i]->sql)
            exprs.items[i]->sql = ast_source(keep, whole, exprs.items[i]->at);
    }
    if (part->query)
        part->query->sql = ast_source(keep, whole, part->query->at);
    for (size_t i = 0; i < part->statements.count; i++)
        keep_sources(keep, whole, part->statements.items[i]);
}

bool catalog_keep(silt_catalog *catalog, const ast_statement *statement, const ast_statement **out, silt_error *err) {
    sql_script script = {.text = statement->text, .length = statement->at.length, .base = statement->at.start};
    ast_statement *copy = NULL;
    TRY(sql_parse_next(&script, catalog_arena(catalog), &copy, err));
    if (!copy)
        return silt_fail(err, SILT_SYNTAX, NO_SPAN, "the statement is empty");
    keep_sources(catalog_arena(catalog), copy, copy);
    *out = copy;
    return true;
}

bool catalog_keep_text(silt_catalog *catalog, const char *name, const char *sql, const ast_statement **out,
                       silt_error *err) {
    ast_statement unparsed = {.text = sql, .at = {0, (uint32_t)strlen(sql)}};
    if (catalog->keep_text)
        unparsed.at.start = catalog->keep_text(catalog->keep_context, name, sql, unparsed.at.length);
    return catalog_keep(catalog, &unparsed, out, err);
}

void expr_gather(silt_arena *arena, ast_expr *expr, ast_expr_kind kind, ast_exprs *out) {
    if (expr->kind == kind)
        ARENA_PUSH(arena, out, expr);
    for (size_t i = 0; i < expr->args.count; i++)
        expr_gather(arena, expr->args.items[i], kind, out);
}

int schema_find_column(const ast_schema *schema, const char *name) {
    return name_find(NAMES_OF(schema->columns.items, schema->columns.count, name.text), name);
}

static int compare_starts(const void *a, const void *b) {
    uint32_t left = (*(ast_expr *const *)a)->path.items[0].at.start;
    uint32_t right = (*(ast_expr *const *)b)->path.items[0].at.start;
    return (left > right) - (left < right);
}

bool expr_rename_column(silt_arena *keep, const ast_schema *schema, int column, const char *new_name, ast_expr **expr,
                        silt_error *err) {
    if (!*expr)
        return true;
    /* Parsed again, so that its spans are offsets in its own text. */
    SCOPED(arena_free) silt_arena arena = {0};
    const char *sql = (*expr)->sql;
    ast_expr *parsed = NULL;
    TRY(sql_parse_expression(sql, NO_SPAN, &arena, &parsed, err));
    ast_exprs reads = {0};
    expr_gather(&arena, parsed, AST_COLUMN, &reads);
    if (reads.count > 1)
        qsort(reads.items, reads.count, sizeof(ast_expr *), compare_starts);
    SCOPED(buffer_free) silt_buffer text = {0};
    size_t copied = 0;
    for (size_t i = 0; i < reads.count; i++) {
        ast_name name = reads.items[i]->path.items[0];
        if (name.at.start < copied || schema_find_column(schema, name.text) != column)
            continue;
        buffer_append(&text, sql + copied, name.at.start - copied);
        definition_put_name(&text, new_name);
        copied = name.at.start + name.at.length;
    }
    if (!copied)
        return true;
    sql = arena_printf(keep, "%s%s", buffer_string(&text), sql + copied);
    TRY(sql_parse_expression(sql, (*expr)->at, keep, &parsed, err));
    parsed->sql = sql;
    *expr = parsed;
    return true;
}
