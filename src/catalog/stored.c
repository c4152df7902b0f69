#include "catalog/stored.h"

#include "catalog/names.h"
#include "catalog/syntax.h"

enum { MAX_KEY_COLUMNS = 32, MAX_INDEXES = 64 };

typedef struct {
    silt_arena *keep;
    catalog_relation *relation;
    ast_schema *schema;
    stored_table *table;
} table_outliner;

bool table_has_connector(const catalog_relation *table) {
    return properties_find(table->options, "connector") != NULL;
}

int table_field_of(const ast_schema *schema, int column) {
    int field = 0;
    for (int i = 0; i < column; i++)
        field += schema->columns.items[i].kind == AST_COLUMN_PHYSICAL;
    return schema->columns.items[column].kind == AST_COLUMN_PHYSICAL ? field : -1;
}

/* Spells *name as the column was declared. */
static bool find_column(const table_outliner *self, ast_name *name, ast_column **out, silt_error *err) {
    const ast_schema *schema = self->schema;
    int found = schema_find_column(schema, name->text);
    if (found == NAME_AMBIGUOUS)
        return silt_fail(err, SILT_AMBIGUOUS_COLUMN, name->at, "column \"%s\" is ambiguous", name->text);
    if (found == NAME_MISSING) {
        error_set(err, SILT_UNDEFINED_COLUMN, name->at, "table \"%s\" has no column \"%s\"", self->table->name,
                  name->text);
        name_suggest(NAMES_OF(schema->columns.items, schema->columns.count, name.text), name->text, err);
        return false;
    }
    *out = &schema->columns.items[found];
    name->text = (*out)->name.text;
    return true;
}

/* `place` is as in "the primary key". */
static bool find_field(const table_outliner *self, ast_name *name, const char *place, bool is_not_null, int *out,
                       silt_error *err) {
    ast_column *column = NULL;
    TRY(find_column(self, name, &column, err));
    column->is_not_null |= is_not_null;
    *out = table_field_of(self->schema, (int)(column - self->schema->columns.items));
    return *out >= 0 || silt_fail(err, SILT_BAD_DEFINITION, name->at,
                                  "column \"%s\" is not physical, so it cannot be in %s", name->text, place);
}

static bool take_auto_increment(const table_outliner *self, ast_column *column, silt_error *err) {
    ast_name name = column->name;
    if (self->table->auto_increment >= 0)
        return silt_fail(err, SILT_BAD_DEFINITION, name.at, "a table can have only one AUTO_INCREMENT column");
    if (!type_is_integer(column->type) && (column->type->id != TYPE_DECIMAL || column->type->scale)) {
        return silt_fail(err, SILT_BAD_DEFINITION, name.at, "column \"%s\" is %s, but AUTO_INCREMENT needs an integer",
                         name.text, type_name(self->keep, column->type));
    }
    if (column->default_value) {
        return silt_fail(err, SILT_BAD_DEFINITION, name.at,
                         "column \"%s\" cannot have both AUTO_INCREMENT and a DEFAULT", name.text);
    }
    column->is_not_null = true;
    self->table->auto_increment = self->table->width;
    return true;
}

static bool take_fields(const table_outliner *self, silt_error *err) {
    stored_table *table = self->table;
    silt_field *fields = ARENA_ARRAY(self->keep, silt_field, self->schema->columns.count + 1);
    table->fields = fields;
    for (size_t i = 0; i < self->schema->columns.count; i++) {
        ast_column *column = &self->schema->columns.items[i];
        if (column->kind != AST_COLUMN_PHYSICAL)
            continue;
        if (column->is_auto_increment)
            TRY(take_auto_increment(self, column, err));
        fields[table->width++] = (silt_field){column->name.text, column->type};
    }
    if (!table->width)
        return silt_fail(err, SILT_BAD_DEFINITION, self->relation->at, "table \"%s\" has no physical column",
                         table->name);
    table->has_row_number = !self->schema->primary_key.count && !self->schema->key_period.text;
    if (table->has_row_number)
        fields[table->width++] = (silt_field){NULL, &type_bigint};
    return true;
}

static bool take_period(const table_outliner *self, silt_error *err) {
    ast_period *declared = &self->schema->period;
    stored_period *period = &self->table->period;
    ast_name name = declared->name;
    if (!declared->start.text)
        return true;
    if (schema_find_column(self->schema, name.text) != NAME_MISSING)
        return silt_fail(err, SILT_DUPLICATE_COLUMN, name.at, "period \"%s\" has the name of a column", name.text);
    period->name = name.text;
    TRY(find_field(self, &declared->start, "a period", true, &period->start, err));
    TRY(find_field(self, &declared->end, "a period", true, &period->end, err));
    if (period->start == period->end)
        return silt_fail(err, SILT_BAD_DEFINITION, declared->end.at, "period \"%s\" needs two columns", name.text);
    const silt_type *start = self->table->fields[period->start].type;
    const silt_type *end = self->table->fields[period->end].type;
    if ((start->id == TYPE_DATE || type_is_timestamp(start)) && type_equal(start, end))
        return true;
    error_set(err, SILT_BAD_DEFINITION, name.at, "period \"%s\" has \"%s\", which is %s, and \"%s\", which is %s",
              name.text, declared->start.text, type_name(self->keep, start), declared->end.text,
              type_name(self->keep, end));
    return silt_hint(err, "Both must be DATE, or timestamps of one type and precision.");
}

static bool check_system_column(const table_outliner *self, const ast_column *column, ast_name *listed,
                                const char *role, silt_error *err) {
    ast_name name = column->name;
    if (!self->schema->versioning_at.length) {
        error_set(err, SILT_BAD_DEFINITION, name.at, "column \"%s\" is %s, but table \"%s\" keeps no history",
                  name.text, role, self->table->name);
        return silt_hint(err, "Add WITH SYSTEM VERSIONING.");
    }
    if (!type_is_timestamp(column->type) || column->type->precision != TIMESTAMP_I64_PRECISION) {
        error_set(err, SILT_BAD_DEFINITION, name.at,
                  "column \"%s\" is %s, so it must be TIMESTAMP(6) or TIMESTAMP_LTZ(6)", name.text, role);
        return silt_hint(err, "The hidden columns ROW_START_TXN and ROW_END_TXN have the transactions' numbers.");
    }
    if (!listed->text)
        *listed = name;
    ast_column *found = NULL;
    TRY(find_column(self, listed, &found, err));
    return found == column || silt_fail(err, SILT_BAD_DEFINITION, name.at,
                                        "column \"%s\" is %s, but that of PERIOD FOR SYSTEM_TIME is \"%s\"", name.text,
                                        role, listed->text);
}

static bool take_system_period(const table_outliner *self, silt_error *err) {
    ast_period *period = &self->schema->system_period;
    int count = 0;
    for (size_t i = 0; i < self->schema->columns.count; i++) {
        const ast_column *column = &self->schema->columns.items[i];
        if (column->kind == AST_COLUMN_ROW_START)
            TRY(check_system_column(self, column, &period->start, "ROW START", err));
        else if (column->kind == AST_COLUMN_ROW_END)
            TRY(check_system_column(self, column, &period->end, "ROW END", err));
        else
            continue;
        count++;
    }
    if (count == 2 || (!period->start.text && !period->end.text))
        return true;
    return silt_fail(err, SILT_BAD_DEFINITION, period->start.text ? period->start.at : period->end.at,
                     "system time needs one column that is GENERATED ALWAYS AS ROW START, and one that is ROW END");
}

/* Keys are compared by their bytes, which differ between equal values of some types. */
static bool has_one_form(const silt_type *type) {
    TRY(type->id != TYPE_MAP && type->id != TYPE_MULTISET);
    for (int i = 0; i < type->field_count; i++)
        TRY(!type_is_floating(type->fields[i].type) && has_one_form(type->fields[i].type));
    return true;
}

static bool check_key_period(const table_outliner *self, ast_name *name, silt_error *err) {
    const char *period = self->table->period.name;
    if (!period || !name_equal_in_any_case(period, name->text)) {
        error_set(err, SILT_UNDEFINED_OBJECT, name->at, "table \"%s\" has no period \"%s\"", self->table->name,
                  name->text);
        return silt_hint(err, "WITHOUT OVERLAPS follows a name that PERIOD FOR declares.");
    }
    name->text = period;
    return true;
}

/* The fields of a key or an index. The period's start follows them in memory. */
static bool take_key_columns(const table_outliner *self, ast_names *names, ast_name *period, const char *place,
                             bool is_not_null, silt_column_list *out, silt_error *err) {
    const stored_table *table = self->table;
    if (names->count > MAX_KEY_COLUMNS)
        return silt_fail(err, SILT_LIMIT, ast_path_span(*names), "%s has more than %d columns", place, MAX_KEY_COLUMNS);
    if (period->text)
        TRY(check_key_period(self, period, err));
    COPY_VECTOR(self->keep, names);
    int *fields = ARENA_ARRAY(self->keep, int, names->count + 1);
    for (size_t i = 0; i < names->count; i++) {
        ast_name *name = &names->items[i];
        TRY(find_field(self, name, place, is_not_null, &fields[i], err));
        bool is_in_period = period->text && (fields[i] == table->period.start || fields[i] == table->period.end);
        if (is_in_period || name_find_exact(NAMES_OF(names->items, i, text), name->text) >= 0) {
            return silt_fail(err, SILT_DUPLICATE_COLUMN, name->at, "%s has column \"%s\" twice%s", place, name->text,
                             is_in_period ? ", as its period has it too" : "");
        }
        const silt_type *type = table->fields[fields[i]].type;
        if (!has_one_form(type)) {
            return silt_fail(err, SILT_BAD_DEFINITION, name->at, "column \"%s\" is %s, so it cannot be in %s",
                             name->text, type_name(self->keep, type), place);
        }
    }
    fields[names->count] = table->period.start;
    *out = (silt_column_list){fields, (int)names->count};
    return true;
}

static bool take_primary_key(const table_outliner *self, silt_error *err) {
    stored_table *table = self->table;
    ast_schema *schema = self->schema;
    silt_column_list *key = &table->layout.key;
    if (table->has_row_number) {
        *key = (silt_column_list){arena_copy(self->keep, &(int){table->width - 1}, sizeof(int)), 1};
        return true;
    }
    schema->is_key_enforced = true;
    TRY(take_key_columns(self, &schema->primary_key, &schema->key_period, "the primary key", true, key, err));
    table->is_key_without_overlaps = schema->key_period.text != NULL;
    key->count += table->is_key_without_overlaps;
    return true;
}

static bool take_indexes(const table_outliner *self, stored_index *indexes, silt_error *err) {
    if (self->schema->indexes.count > MAX_INDEXES) {
        return silt_fail(err, SILT_LIMIT, self->schema->indexes.items[MAX_INDEXES].at,
                         "table \"%s\" has more than %d indexes", self->table->name, MAX_INDEXES);
    }
    for (size_t i = 0; i < self->schema->indexes.count; i++) {
        ast_index *index = &self->schema->indexes.items[i];
        if (index->period.text && !index->is_unique)
            return silt_fail(err, SILT_BAD_DEFINITION, index->period.at,
                             "WITHOUT OVERLAPS needs UNIQUE or PRIMARY KEY");
        indexes[i] = (stored_index){.is_unique = index->is_unique, .is_without_overlaps = index->period.text != NULL};
        TRY(take_key_columns(self, &index->columns, &index->period, "an index", false, &indexes[i].columns, err));
    }
    TRY(name_constraints(self->keep, self->relation, err));
    for (size_t i = 0; i < self->schema->indexes.count; i++)
        indexes[i].name = self->schema->indexes.items[i].name.text;
    self->table->indexes = indexes;
    self->table->index_count = (int)self->schema->indexes.count;
    return true;
}

bool outline_table(silt_arena *keep, catalog_relation *relation, table_outline *out, silt_error *err) {
    ast_schema *schema = &relation->definition;
    COPY_VECTOR(keep, &schema->columns);
    COPY_VECTOR(keep, &schema->indexes);
    COPY_VECTOR(keep, &schema->checks);
    stored_table *table = ARENA_NEW(keep, stored_table);
    *table = (stored_table){.name = relation->name, .auto_increment = -1};
    *out = (table_outline){table, .indexes = ARENA_ARRAY(keep, stored_index, schema->indexes.count)};
    table_outliner self = {keep, relation, schema, table};
    TRY(check_stored_clauses(relation, &table->retention_us, err));
    TRY(take_fields(&self, err));
    TRY(take_period(&self, err));
    TRY(take_system_period(&self, err));
    TRY(take_primary_key(&self, err));
    TRY(take_indexes(&self, out->indexes, err));

    out->columns = ARENA_ARRAY(keep, store_column, table->width);
    for (int i = 0; i < table->width; i++)
        out->columns[i] = (store_column){.storage = table->fields[i].type->storage, .absent = NULL_VALUE};
    table->layout.columns = out->columns;
    table->layout.column_count = table->width;
    table->layout.keeps_history = schema->versioning_at.length > 0;
    relation->kind = RELATION_STORED_TABLE;
    relation->stored = table;
    return true;
}
