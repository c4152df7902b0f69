/* plan/bind/view_table.c: the table that holds a materialized view's rows, and what a new query does to it.
 * Columns are matched by name. Adding and dropping them costs nothing. A new key or type rewrites every version. */
#include "plan/bind/materialized.h"

#include "function/evaluate.h"
#include "plan/bind/alter.h"
#include "plan/bind/subscribe.h"
#include "state/pager.h"
#include "state/table.h"
#include "table/keys.h"

typedef struct {
    silt_binder *binder;
    catalog_relation *view;
    const stored_table *old;
    view_keying keying;
    table_outline outline;
    int width;                   /* Of the view's columns, without the row's number. */
    int *sources;                /* For each of them, the old field of its name, or -1. */
    silt_evaluator **converters; /* For each whose bytes change, over an old row. Otherwise NULL. */
    bool keeps_key;
    state_table copies; /* How many current rows each new key has been given. */
    int64_t last_ended; /* Ended versions are numbered downwards from -1. */
} reshaper;

static int old_width(const reshaper *self) {
    return self->old->width - self->old->has_row_number;
}

/* Without the row's number. */
static silt_column_list choose_key(silt_arena *arena, const catalog_relation *view, const plan_node *rows,
                                   view_keying *keying) {
    const ast_schema *schema = &view->definition;
    const bool mostly_inserts = *keying == VIEW_BY_NUMBER;
    *keying = VIEW_BY_KEY;
    if (schema->primary_key.count) {
        int *key = ARENA_ARRAY(arena, int, schema->primary_key.count);
        name_list names = NAMES_OF(schema->columns.items, schema->columns.count, name.text);
        for (size_t i = 0; i < schema->primary_key.count; i++)
            key[i] = name_find_exact(names, schema->primary_key.items[i].text);
        return (silt_column_list){key, (int)schema->primary_key.count};
    }
    const silt_column_list *unique = plan_unique_key(arena, rows);
    if (unique)
        return *unique;
    *keying = mostly_inserts ? VIEW_BY_NUMBER : VIEW_BY_COPY;
    return columns_range(arena, 0, mostly_inserts ? 0 : rows->width);
}

static bool make_outline(reshaper *self, silt_column_list key, bool has_number, silt_error *err) {
    int *fields = ARENA_ARRAY(self->binder->arena, int, key.count + 1);
    for (int i = 0; i < key.count; i++)
        fields[i] = key.items[i];
    fields[key.count] = self->width;
    return outline_view(catalog_arena(self->binder->catalog), self->view,
                        (silt_column_list){fields, key.count + has_number}, &self->outline, err);
}

/* A table without history needs none of its old values, as the new rows replace them. */
static bool match_column(const reshaper *self, int field, silt_error *err) {
    const ast_column *column = &self->view->definition.columns.items[field];
    const int source = name_find_exact(NAMES_OF(self->old->fields, old_width(self), name), column->name.text);
    self->sources[field] = MAX(source, -1);
    if (source < 0 || alter_only_widens(self->old->fields[source].type, column->type))
        return true;
    if (!self->old->layout.keeps_history) {
        self->sources[field] = -1;
        return true;
    }
    silt_arena *arena = self->binder->arena;
    const silt_expr **cast = ARENA_NEW(arena, const silt_expr *);
    *cast = expr_column(arena, source, self->old->fields[source].type, self->view->at);
    TRY(expr_cast(&self->binder->plan.env, *cast, column->type, CAST_EXPLICIT, self->view->at, cast, err));
    self->converters[field] = evaluator_new(arena, cast, 1);
    return true;
}

static bool fits_old_key(const reshaper *self, silt_column_list key, view_keying old_keying) {
    const silt_column_list old_key = self->old->layout.key;
    TRY(self->keying == old_keying && key.count == old_key.count - self->old->has_row_number);
    for (int i = 0; i < key.count; i++)
        TRY(self->sources[key.items[i]] == old_key.items[i] && !self->converters[key.items[i]]);
    return true;
}

/* Current rows get the numbers that the sink would give them, so that those that stay make no versions. */
static bool number_versions(reshaper *self, const silt_batch *rows, const bool *is_current, silt_arena *arena,
                            silt_error *err) {
    const stored_table *table = self->outline.table;
    int64_t *numbers = (rows->columns[self->width] = column_new(arena, &type_bigint, rows->row_count)).i64;
    state_ref *entries = ARENA_ARRAY(arena, state_ref, rows->row_count);
    if (self->copies.heap) {
        silt_batch keys =
            rows_pick(arena, rows, (silt_column_list){table->layout.key.items, table->layout.key.count - 1});
        table_upsert(&self->copies, keys_canonical(arena, &keys), rows->row_count, arena, entries);
    }
    for (size_t i = 0; i < rows->row_count; i++) {
        const bool is_counted = self->copies.heap && is_current[i];
        numbers[i] = is_counted ? (*HEAP_WRITE(self->copies.heap, int64_t, entries[i]))++ : --self->last_ended;
    }
    return !self->copies.heap || heap_rest(self->copies.heap, err);
}

static bool map_versions(void *context, const silt_batch *stored, const bool *is_current, silt_arena *arena,
                         silt_batch *out, silt_error *err) {
    reshaper *self = context;
    const stored_table *table = self->outline.table;
    silt_batch old = rows_pick(arena, stored, first_columns(arena, self->old->width));
    for (int i = 0; i < old.column_count; i++)
        old.columns[i].type = self->old->fields[i].type;
    *out = batch_new(arena, table->width, old.row_count);
    for (int i = 0; i < self->width; i++) {
        if (self->converters[i])
            TRY(evaluator_run(self->converters[i], &old, arena, &out->columns[i], err));
        else if (self->sources[i] >= 0)
            out->columns[i] = old.columns[self->sources[i]];
        else
            out->columns[i] = column_repeat(arena, table->fields[i].type, NULL_VALUE, old.row_count);
    }
    if (!self->keeps_key)
        return number_versions(self, out, is_current, arena, err);
    if (table->has_row_number)
        out->columns[self->width] = old.columns[old.column_count - 1];
    return true;
}

static void destroy_heap(void *heap) {
    heap_destroy(heap);
}

static bool rewrite(reshaper *self, store_txn *txn, silt_error *err) {
    const stored_table *table = self->outline.table;
    store_layout layout = table->layout;
    layout.keeps_history = self->old->layout.keeps_history;
    if (!self->keeps_key && self->keying != VIEW_BY_NUMBER) {
        silt_column_list key = {layout.key.items, layout.key.count - 1};
        self->copies =
            table_open(heap_new(NULL), row_layout_pick(self->binder->arena, table->fields, key), sizeof(int64_t));
        arena_defer(self->binder->arena, destroy_heap, self->copies.heap);
    }
    return store_rewrite_table(txn, table->id, &layout, map_versions, self, err);
}

static bool is_unchanged(const stored_table *old, const stored_table *table) {
    TRY(old->width == table->width && old->layout.keeps_history == table->layout.keeps_history);
    for (int i = 0; i < table->width; i++)
        TRY(old->layout.columns[i].id == table->layout.columns[i].id);
    return strcmp(old->name, table->name) == 0;
}

static bool fail_history(const reshaper *self, silt_error *err) {
    error_add_prefix(err, "the history of view \"%s\" does not fit its new columns: ", self->view->name);
    return silt_hint(err, "Give the column another name, or drop the view and its history first.");
}

static bool reshape(reshaper *self, const catalog_relation *old, silt_column_list key, silt_error *err) {
    silt_arena *arena = self->binder->arena;
    store_txn *txn = catalog_txn(self->binder->catalog);
    self->sources = ARENA_ARRAY(arena, int, self->width);
    self->converters = ARENA_ZEROS(arena, silt_evaluator *, self->width);
    for (int i = 0; i < self->width; i++)
        TRY(match_column(self, i, err) || fail_history(self, err));
    self->keeps_key = fits_old_key(self, key, old->upkeep->keying);
    TRY(make_outline(self, key, !self->keeps_key || self->old->has_row_number, err));
    stored_table *table = self->outline.table;
    table->id = self->old->id;
    self->view->next_column_id = old->next_column_id;
    bool is_rewritten = !self->keeps_key;
    for (int i = 0; i < self->width; i++)
        is_rewritten |= self->converters[i] != NULL;
    for (int i = 0; i < table->width; i++) {
        const int source = i < self->width ? self->sources[i] : old_width(self);
        const bool is_new = is_rewritten || source < 0;
        self->outline.columns[i].id = is_new ? self->view->next_column_id++ : self->old->layout.columns[source].id;
    }
    if (is_rewritten && !rewrite(self, txn, err))
        return strncmp(err->sqlstate, "22", 2) == 0 && fail_history(self, err);
    return is_unchanged(self->old, table) || store_alter_table(txn, table->id, table->name, &table->layout, err);
}

bool bind_view_table(silt_binder *binder, const catalog_relation *old, catalog_relation *view, const plan_node *rows,
                     view_keying *keying, silt_error *err) {
    const silt_column_list key = choose_key(binder->arena, view, rows, keying);
    reshaper self = {binder, view, old ? old->stored : NULL, *keying, .width = rows->width};
    if (old)
        return reshape(&self, old, key, err);
    store_txn *txn = catalog_txn(binder->catalog);
    TRY(make_outline(&self, key, *keying != VIEW_BY_KEY || !key.count, err));
    bind_give_ids(txn, view, &self.outline);
    return bind_create_rows(txn, view->stored, err);
}
