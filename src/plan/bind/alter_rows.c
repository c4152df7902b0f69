/* plan/bind/alter_rows.c: makes a stored table's rows fit its new definition. Most changes touch only the layout. A new
 * type converts its column. A new key, or a column with a value of its own for each row, copies the table. */
#include "plan/bind/alter.h"

#include "catalog/rows.h"
#include "function/evaluate.h"
#include "plan/bind/write_target.h"
#include "table/writer.h"

typedef struct {
    const alteration *change;
    silt_arena *arena;
    store_txn *txn;
    const stored_table *old;
    const table_outline *outline;
    const stored_rules *rules;
    int *sources;            /* For each field, the old one that it is, or -1. */
    const silt_expr **casts; /* For each field whose bytes change, over the old value as column 0. Otherwise NULL. */
} reshaping;

static void find_sources(const reshaping *self) {
    const alteration *change = self->change;
    const stored_table *table = self->outline->table;
    int field = 0;
    for (size_t i = 0; i < change->origins.count; i++) {
        int origin = change->origins.items[i];
        if (change->relation->definition.columns.items[i].kind == AST_COLUMN_PHYSICAL)
            self->sources[field++] = origin < 0 ? -1 : table_field_of(&change->old->definition, origin);
    }
    if (table->has_row_number)
        self->sources[field] = self->old->has_row_number ? self->old->width - 1 : -1;
}

bool alter_only_widens(const silt_type *from, const silt_type *to) {
    if (type_equal(from, to) || (from->id == TYPE_FLOAT && to->id == TYPE_DOUBLE))
        return true;
    bool is_alike = (from->id == to->id && !type_is_nested(to) && to->id != TYPE_CHAR && to->id != TYPE_BINARY) ||
                    (type_is_integer(from) && type_is_integer(to)) || (from->id == TYPE_CHAR && to->id == TYPE_VARCHAR);
    return is_alike && from->storage == to->storage && from->scale == to->scale && from->precision <= to->precision;
}

/* As when the value is written to such a column, or failing that, as CAST. */
static bool bind_retyping(const reshaping *self, int field, silt_error *err) {
    const expr_env *env = &self->change->binder->plan.env;
    silt_span at = self->change->at;
    const silt_field *target = &self->outline->table->fields[field];
    const silt_type *from = self->old->fields[self->sources[field]].type;
    if (alter_only_widens(from, target->type))
        return true;
    write_target column = {self->change->binder, self->change->relation, self->outline->table};
    const silt_expr *old = expr_column(self->arena, 0, from, at);
    self->casts[field] = old;
    if (target_assign(&column, field, &self->casts[field], err))
        return true;
    const silt_type *between = type_is_string(target->type) ? &type_string : target->type;
    if (!expr_cast(env, old, between, CAST_EXPLICIT, at, &self->casts[field], err))
        return silt_prefix(err, "column \"%s\": ", target->name);
    return target_assign(&column, field, &self->casts[field], err);
}

static bool keeps_fields(const reshaping *self, silt_column_list fields, silt_column_list old_fields) {
    TRY(fields.count == old_fields.count);
    for (int i = 0; i < fields.count; i++)
        TRY(self->sources[fields.items[i]] == old_fields.items[i] && !self->casts[fields.items[i]]);
    return true;
}

/* Why the rows must be copied, or NULL. */
static const char *reason_to_copy(const reshaping *self) {
    const stored_table *table = self->outline->table;
    if (!keeps_fields(self, table->layout.key, self->old->layout.key))
        return "its versions are tied together by its primary key, so that cannot be added, dropped or converted";
    for (int i = 0; i < table->width; i++) {
        const silt_expr *fill = self->rules->defaults[i];
        if (self->sources[i] < 0 && (i == table->auto_increment || (fill && expr_is_random(fill))))
            return "its past versions cannot be given random values or new numbers";
    }
    return NULL;
}

/* In place */

typedef struct {
    silt_evaluator *evaluator;
    const silt_type *from;
    const char *name;
} column_converter;

static bool convert(void *context, const silt_column *in, size_t count, silt_arena *arena, silt_column *out,
                    silt_error *err) {
    const column_converter *converter = context;
    silt_column typed = *in;
    typed.type = converter->from;
    return evaluator_run(converter->evaluator, &(silt_batch){count, 1, &typed}, arena, out, err) ||
           silt_prefix(err, "column \"%s\": ", converter->name);
}

static bool change_layout(const reshaping *self, silt_error *err) {
    const stored_table *table = self->outline->table;
    store_column *columns = self->outline->columns;
    uint32_t *next_id = &self->change->relation->next_column_id;
    for (int i = 0; i < table->width; i++) {
        if (self->sources[i] >= 0) {
            columns[i] = self->old->layout.columns[self->sources[i]];
            continue;
        }
        columns[i].id = (*next_id)++;
        if (self->rules->defaults[i])
            TRY(evaluate_constant(self->rules->defaults[i], self->arena, &columns[i].absent, err));
        columns[i].absent = value_copy(self->change->keep, table->fields[i].type, columns[i].absent);
    }
    TRY(store_alter_table(self->txn, table->id, table->name, &table->layout, err));
    for (int i = 0; i < table->width; i++) {
        if (!self->casts[i])
            continue;
        columns[i] = (store_column){(*next_id)++, table->fields[i].type->storage, NULL_VALUE};
        column_converter converter = {evaluator_new(self->arena, &self->casts[i], 1),
                                      self->old->fields[self->sources[i]].type, table->fields[i].name};
        TRY(store_convert_column(self->txn, table->id, &table->layout, i, i, convert, &converter, err));
    }
    return true;
}

static bool keeps_index(const reshaping *self, const stored_index *index, const stored_index *old) {
    return strcmp(index->name, old->name) == 0 && index->is_unique == old->is_unique &&
           index->is_without_overlaps == old->is_without_overlaps && index->columns.count == old->columns.count &&
           keeps_fields(self, table_index_columns(self->arena, self->outline->table, index),
                        table_index_columns(self->arena, self->old, old));
}

static bool change_indexes(const reshaping *self, silt_error *err) {
    const stored_table *table = self->outline->table;
    stored_index *indexes = self->outline->indexes;
    for (int i = 0; i < self->old->index_count; i++) {
        const stored_index *old = &self->old->indexes[i];
        int found = name_find_exact(NAMES_OF(indexes, table->index_count, name), old->name);
        if (found >= 0 && keeps_index(self, &indexes[found], old))
            indexes[found].id = old->id;
        else
            TRY(store_drop_table(self->txn, old->id, err));
    }
    for (int i = 0; i < table->index_count; i++) {
        if (indexes[i].id)
            continue;
        indexes[i].id = store_new_table_id(self->txn);
        TRY(table_build_index(self->txn, table, &indexes[i], err));
    }
    return true;
}

/* By copying */

typedef struct {
    const reshaping *reshaping;
    silt_evaluator *evaluator;
    table_writer *writer;
} row_copier;

static bool copy_rows(void *context, const silt_batch *rows, silt_arena *arena, silt_error *err) {
    const row_copier *copier = context;
    const reshaping *self = copier->reshaping;
    const stored_table *table = self->outline->table;
    silt_batch copy = batch_new(arena, table->width, rows->row_count);
    TRY(evaluator_run(copier->evaluator, rows, arena, copy.columns, err));
    if (table->auto_increment >= 0 && self->sources[table->auto_increment] < 0) {
        const silt_field *field = &table->fields[table->auto_increment];
        int64_t first = store_take_numbers(self->txn, table->id, STORE_AUTO_INCREMENT, 1, (int64_t)rows->row_count);
        if (type_is_integer(field->type) && first + (int64_t)rows->row_count - 1 > type_integer_max(field->type))
            return silt_fail(err, SILT_OUT_OF_RANGE, NO_SPAN, "column \"%s\" is too narrow to number the rows",
                             field->name);
        silt_column *numbers = &copy.columns[table->auto_increment];
        *numbers = column_new(arena, field->type, rows->row_count);
        for (size_t row = 0; row < rows->row_count; row++)
            column_set(arena, numbers, rows->row_count, row, value_from_wide(field->type, first + (int64_t)row));
    }
    for (int i = 0; i < table->layout.key.count && !table->has_row_number; i++) {
        const silt_column *key = &copy.columns[table->layout.key.items[i]];
        if (key->nulls && memchr(key->nulls, 1, rows->row_count)) {
            return silt_fail(err, SILT_NOT_NULL, NO_SPAN, "column \"%s\" is NULL in some rows",
                             table->fields[table->layout.key.items[i]].name);
        }
    }
    return table_writer_write(copier->writer, &copy, err);
}

static silt_evaluator *copying_evaluator(const reshaping *self) {
    const stored_table *table = self->outline->table;
    const silt_expr **values = ARENA_ARRAY(self->arena, const silt_expr *, table->width);
    for (int i = 0; i < table->width; i++) {
        int source = table->fields[i].name ? self->sources[i] : -1;
        if (source >= 0) {
            const silt_type *type = self->casts[i] ? self->old->fields[source].type : table->fields[i].type;
            const silt_expr *old = expr_column(self->arena, source, type, self->change->at);
            values[i] = self->casts[i] ? expr_substitute(self->arena, self->casts[i], &old) : old;
        } else {
            const silt_expr *fill = self->rules->defaults[i];
            values[i] = fill ? fill : expr_constant(self->arena, table->fields[i].type, NULL_VALUE, self->change->at);
        }
    }
    return evaluator_new(self->arena, values, table->width);
}

static bool check_no_history(const reshaping *self, const char *reason, silt_error *err) {
    store_table_facts facts;
    bool has_versions = false;
    if (!self->old->layout.keeps_history || !self->outline->table->layout.keeps_history)
        return true;
    TRY(rows_exist(self->txn, self->old, STORE_ALL_VERSIONS, &has_versions, err));
    if (!has_versions && store_describe(self->txn, self->old->id, &facts) && facts.whole_from.time_us == INT64_MIN)
        return true;
    error_set(err, SILT_BAD_DEFINITION, self->change->at, "it has a history, and %s", reason);
    return silt_hint(err, "Add UNIQUE or a plain column instead, or copy the rows to a new table.");
}

/* The copy is made without history, so that one that is turned on is whole only from now. */
static bool copy_table(const reshaping *self, silt_error *err) {
    stored_table *table = self->outline->table;
    table->id = store_new_table_id(self->txn);
    for (int i = 0; i < table->width; i++)
        self->outline->columns[i].id = self->change->relation->next_column_id++;
    for (int i = 0; i < table->index_count; i++)
        self->outline->indexes[i].id = store_new_table_id(self->txn);
    stored_table copy = *table;
    copy.layout.keeps_history &= self->old->layout.keeps_history;
    TRY(bind_create_rows(self->txn, &copy, err));
    if (table->auto_increment >= 0 && self->sources[table->auto_increment] >= 0) {
        int64_t next = store_take_numbers(self->txn, self->old->id, STORE_AUTO_INCREMENT, 1, 0);
        store_take_numbers(self->txn, table->id, STORE_AUTO_INCREMENT, next, 0);
    }
    SCOPED(arena_free) silt_arena arena = {0};
    row_copier copier = {self, copying_evaluator(self),
                         table_writer_open(self->txn, &copy, TABLE_WRITE_CHANGES, NULL, &arena)};
    TRY(rows_visit(self->txn, self->old, STORE_PRESENT, columns_range(&arena, 0, self->old->width), copy_rows, &copier,
                   err));
    TRY(table_writer_finish(copier.writer, err));
    TRY(store_alter_table(self->txn, table->id, table->name, &table->layout, err));
    return catalog_drop_rows(self->txn, self->old, err);
}

bool alter_rows(const alteration *change, const table_outline *outline, const stored_rules *rules, silt_error *err) {
    silt_arena *arena = change->binder->arena;
    stored_table *table = outline->table;
    reshaping self = {change, arena, catalog_txn(change->binder->catalog), change->old->stored, outline, rules};
    self.sources = ARENA_ARRAY(arena, int, table->width);
    self.casts = ARENA_ZEROS(arena, const silt_expr *, table->width);
    find_sources(&self);
    for (int i = 0; i < table->width; i++)
        TRY(self.sources[i] < 0 || bind_retyping(&self, i, err));
    const char *reason = reason_to_copy(&self);
    table->id = self.old->id;
    if (reason)
        TRY(check_no_history(&self, reason, err) && copy_table(&self, err));
    else
        TRY(change_layout(&self, err) && change_indexes(&self, err));
    for (int i = 0; i < table->width; i++)
        self.sources[i] = self.casts[i] ? -1 : self.sources[i];
    bind_raise_counter(self.txn, change->relation);
    return alter_check_rows(change, rules, self.sources, err);
}
