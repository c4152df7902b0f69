/* Which clauses go with which kind of table. */
#include "catalog/stored.h"

#include "base/suggest.h"
#include "catalog/mapped.h"
#include "catalog/names.h"
#include "catalog/syntax.h"

/* A table whose connector was forgotten or misspelt must not quietly become a stored one. */
static bool fail_needs_connector(const catalog_relation *table, const char *what, silt_span at, silt_error *err) {
    error_set(err, SILT_BAD_DEFINITION, at, "table \"%s\" has no connector, so it cannot have %s", table->name, what);
    return silt_hint(err, "Add WITH ('connector' = ...) to say where its rows are, or leave this out to store them.");
}

static bool check_option_names(const catalog_relation *table, silt_error *err) {
    const silt_property *unknown = NULL;
    for (size_t i = 0; i < table->options.count; i++) {
        const silt_property *option = &table->options.items[i];
        if (strcmp(option->key, RETENTION_OPTION) == 0 || history_owns_option(option->key))
            continue;
        suggestion search = {.typed = option->key};
        suggest_offer(&search, "connector");
        suggest_offer(&search, RETENTION_OPTION);
        if (search.best) {
            error_set(err, SILT_UNDEFINED_OBJECT, option->key_at, "there is no option \"%s\"", option->key);
            return suggest_hint(&search, err);
        }
        unknown = unknown ? unknown : option;
    }
    SCOPED(arena_free) silt_arena arena = {0};
    return !unknown ||
           fail_needs_connector(table, arena_printf(&arena, "option \"%s\"", unknown->key), unknown->key_at, err);
}

static bool take_retention(const catalog_relation *table, int64_t *out, silt_error *err) {
    const silt_property *option = properties_find(table->options, RETENTION_OPTION);
    if (!option)
        return true;
    if (!table->definition.versioning_at.length) {
        error_set(err, SILT_BAD_DEFINITION, option->key_at, "table \"%s\" keeps no history, so it cannot have \"%s\"",
                  table->name, option->key);
        return silt_hint(err, "Add WITH SYSTEM VERSIONING.");
    }
    /* Elsewhere a bare number is milliseconds, which here would delete nearly everything. */
    if (!option->value[strspn(option->value, "0123456789 ")]) {
        return silt_fail(err, SILT_BAD_PARAMETER, option->value_at, "option \"%s\" needs a unit, as in \"30 d\"",
                         option->key);
    }
    TRY(option_parse(&(silt_option){RETENTION_OPTION, OPTION_DURATION}, option, out, err));
    return *out > 0 ||
           silt_fail(err, SILT_BAD_PARAMETER, option->value_at, "option \"%s\" must be above zero", option->key);
}

/* NULL if it has none of these. */
static const char *written_clause(const ast_column *column) {
    if (column->default_value)
        return "DEFAULT";
    if (column->on_update)
        return "ON UPDATE";
    return column->is_auto_increment ? "AUTO_INCREMENT" : NULL;
}

static bool check_column(const catalog_relation *table, size_t position, silt_error *err) {
    const ast_column *columns = table->definition.columns.items;
    const ast_column *column = &columns[position];
    ast_name name = column->name;
    if (name_find_exact(NAMES_OF(columns, position, name.text), name.text) >= 0)
        return silt_fail(err, SILT_DUPLICATE_COLUMN, name.at, "column \"%s\" is declared twice", name.text);
    if (column->kind == AST_COLUMN_METADATA)
        return fail_needs_connector(table, "a METADATA column", name.at, err);
    if (column->kind != AST_COLUMN_COMPUTED && (!column->type || column->type->id == TYPE_NULL))
        return silt_fail(err, SILT_BAD_DEFINITION, name.at, "column \"%s\" needs a type", name.text);
    if (column->kind != AST_COLUMN_PHYSICAL && written_clause(column)) {
        return silt_fail(err, SILT_BAD_DEFINITION, name.at, "column \"%s\" is generated, so it cannot have %s",
                         name.text, written_clause(column));
    }
    if (column->kind == AST_COLUMN_COMPUTED && column->is_not_null) {
        error_set(err, SILT_BAD_DEFINITION, name.at, "column \"%s\" is computed, so it cannot be NOT NULL", name.text);
        return silt_hint(err, "Use CHECK (... IS NOT NULL).");
    }
    return true;
}

bool check_stored_clauses(const catalog_relation *table, int64_t *retention_us, silt_error *err) {
    const ast_schema *schema = &table->definition;
    TRY(check_option_names(table, err));
    if (schema->watermark)
        return fail_needs_connector(table, "a watermark", schema->watermark_column.at, err);
    if (table->partitioned_by.count)
        return fail_needs_connector(table, "PARTITIONED BY", table->partitioned_by.items[0].at, err);
    for (size_t i = 0; i < schema->columns.count; i++)
        TRY(check_column(table, i, err));
    return take_retention(table, retention_us, err);
}

static bool fail_has_connector(const catalog_relation *table, const char *what, silt_span at, silt_error *err) {
    error_set(err, SILT_BAD_DEFINITION, at, "table \"%s\" has a connector, so it cannot have %s", table->name, what);
    return silt_hint(err, "That is for stored tables, which are created without a connector.");
}

bool check_connector_clauses(const catalog_relation *table, silt_error *err) {
    const ast_schema *schema = &table->definition;
    if (schema->versioning_at.length)
        return fail_has_connector(table, "SYSTEM VERSIONING", schema->versioning_at, err);
    for (size_t i = 0; i < schema->columns.count; i++) {
        const ast_column *column = &schema->columns.items[i];
        if (column->kind == AST_COLUMN_ROW_START || column->kind == AST_COLUMN_ROW_END)
            return fail_has_connector(table, "ROW START or ROW END", column->name.at, err);
        if (written_clause(column))
            return fail_has_connector(table, written_clause(column), column->name.at, err);
    }
    if (schema->first_number)
        return fail_has_connector(table, "AUTO_INCREMENT", table->at, err);
    const ast_name periods[] = {schema->period.start, schema->system_period.start, schema->key_period};
    for (size_t i = 0; i < COUNT_OF(periods); i++) {
        if (periods[i].text)
            return fail_has_connector(table, "a period", periods[i].at, err);
    }
    if (schema->indexes.count) {
        const ast_index *index = &schema->indexes.items[0];
        return fail_has_connector(table, index->is_unique ? "a UNIQUE constraint" : "an index", index->at, err);
    }
    if (schema->checks.count) {
        const ast_check *check = &schema->checks.items[0];
        return fail_has_connector(table, check->implied ? "UNSIGNED" : "a CHECK", check->condition->at, err);
    }
    return true;
}

/* How many of the table's key, indexes and checks have this name. */
static int count_uses(const ast_schema *schema, const char *name) {
    int count = schema->constraint.text && name_equal_in_any_case(schema->constraint.text, name);
    for (size_t i = 0; i < schema->indexes.count; i++)
        count += schema->indexes.items[i].name.text && name_equal_in_any_case(schema->indexes.items[i].name.text, name);
    for (size_t i = 0; i < schema->checks.count; i++)
        count += schema->checks.items[i].name.text && name_equal_in_any_case(schema->checks.items[i].name.text, name);
    return count;
}

static bool settle_name(silt_arena *keep, const catalog_relation *table, const char *stem, silt_span at, ast_name *name,
                        silt_error *err) {
    if (name->text) {
        return count_uses(&table->definition, name->text) == 1 ||
               silt_fail(err, "42710", name->at, "table \"%s\" already has an index or a constraint \"%s\"",
                         table->name, name->text);
    }
    const char *text = stem;
    for (int number = 2; count_uses(&table->definition, text); number++)
        text = arena_printf(keep, "%s_%d", stem, number);
    *name = (ast_name){text, at};
    return true;
}

/* An index is named after its first column, as in MariaDB, and a check likewise. */
bool name_constraints(silt_arena *keep, catalog_relation *table, silt_error *err) {
    ast_schema *schema = &table->definition;
    for (size_t i = 0; i < schema->indexes.count; i++) {
        ast_index *index = &schema->indexes.items[i];
        const char *stem = index->columns.count ? index->columns.items[0].text : index->period.text;
        TRY(settle_name(keep, table, stem, index->at, &index->name, err));
    }
    for (size_t i = 0; i < schema->checks.count; i++) {
        ast_check *check = &schema->checks.items[i];
        ast_exprs reads = {0};
        expr_gather(keep, check->condition, AST_COLUMN, &reads);
        const char *stem = arena_printf(keep, "%s%s", reads.count ? reads.items[0]->path.items[0].text : table->name,
                                        check->implied ? UNSIGNED_CHECK_SUFFIX : "_check");
        TRY(settle_name(keep, table, stem, check->condition->at, &check->name, err));
    }
    return true;
}
