/* plan/bind/alter_check.c: holds the rows that a table already has to the rules that ALTER TABLE gives it. Past
 * versions were right when they were made, and are left alone. */
#include "plan/bind/alter.h"

#include "catalog/rows.h"
#include "function/evaluate.h"
#include "table/constraints.h"

typedef struct {
    silt_evaluator *broken; /* TRUE for a row that breaks it. */
    const char *sqlstate, *message;
    silt_column_list shown;
} row_rule;

typedef struct {
    const alteration *change;
    const stored_table *table, *old;
    silt_arena *arena;
    const int *sources;
    VECTOR(row_rule) rules;
    bool *used;
    silt_column_list read;
    int numbered;    /* A field that has become AUTO_INCREMENT, or -1, */
    int128 greatest; /* and its greatest value. */
} row_checker;

static const silt_expr *field_of(const row_checker *self, int field) {
    return expr_column(self->arena, field, self->table->fields[field].type, self->change->at);
}

/* A row breaks it if the call of `test` on `args` is TRUE. */
static bool add_rule(row_checker *self, const char *test, plan_exprs args, row_rule rule, silt_error *err) {
    const silt_expr *broken = NULL;
    TRY(expr_call(&self->change->binder->plan.env, test, args.items, (int)args.count, self->change->at, &broken, err));
    bool *shown = ARENA_ZEROS(self->arena, bool, self->table->width);
    expr_mark_columns(broken, shown);
    if (!self->table->has_row_number)
        columns_mark(self->table->layout.key, shown);
    rule.shown = columns_keep(self->arena, columns_range(self->arena, 0, self->table->width), shown);
    columns_mark(rule.shown, self->used);
    rule.broken = evaluator_new(self->arena, &broken, 1);
    ARENA_PUSH(self->arena, &self->rules, rule);
    return true;
}

static bool add_not_null(row_checker *self, silt_error *err) {
    const ast_schema *schema = &self->change->relation->definition;
    for (size_t i = 0; i < schema->columns.count; i++) {
        const ast_column *column = &schema->columns.items[i];
        int field = column->is_not_null ? table_field_of(schema, (int)i) : -1;
        if (field < 0)
            continue;
        int origin = self->change->origins.items[i];
        if (origin < 0 ? !self->table->layout.columns[field].absent.is_null
                       : self->change->old->definition.columns.items[origin].is_not_null)
            continue;
        const char *message = arena_printf(self->arena, "column \"%s\" is NOT NULL%s, but is NULL", column->name.text,
                                           origin < 0 ? " and has no DEFAULT" : "");
        plan_exprs args = {(const silt_expr *[]){field_of(self, field)}, 1};
        TRY(add_rule(self, "IS NULL", args, (row_rule){NULL, SILT_NOT_NULL, message}, err));
    }
    return true;
}

static bool keeps_period(const row_checker *self) {
    stored_period period = self->table->period;
    return self->old->period.name && self->sources[period.start] == self->old->period.start &&
           self->sources[period.end] == self->old->period.end;
}

static bool add_period(row_checker *self, silt_error *err) {
    stored_period period = self->table->period;
    if (!period.name || keeps_period(self))
        return true;
    const char *message =
        arena_printf(self->arena, "period \"%s\" must start before it ends, but does not", period.name);
    plan_exprs args = {(const silt_expr *[]){field_of(self, period.start), field_of(self, period.end)}, 2};
    return add_rule(self, ">=", args, (row_rule){NULL, SILT_CHECK, message}, err);
}

/* Whether a column that was there, or that takes the name of one, may now read differently. */
static bool changes_values(const row_checker *self) {
    const ast_schema *schema = &self->change->relation->definition;
    const ast_schema *old = &self->change->old->definition;
    for (size_t i = 0; i < schema->columns.count; i++) {
        const ast_column *column = &schema->columns.items[i];
        int origin = self->change->origins.items[i];
        if (origin < 0
                ? name_find(NAMES_OF(old->columns.items, old->columns.count, name.text), column->name.text) >= 0
                : old->columns.items[origin].expr != column->expr || old->columns.items[origin].type != column->type)
            return true;
    }
    return false;
}

static bool add_checks(row_checker *self, const stored_rules *rules, silt_error *err) {
    const ast_schema *schema = &self->change->relation->definition;
    const ast_schema *old = &self->change->old->definition;
    bool trusts_old = !changes_values(self);
    for (size_t i = 0; i < schema->checks.count; i++) {
        const ast_check *check = &schema->checks.items[i];
        int found = name_find_exact(NAMES_OF(old->checks.items, old->checks.count, name.text), check->name.text);
        if (trusts_old && found >= 0 && old->checks.items[found].condition == check->condition)
            continue;
        const char *message = arena_printf(self->arena, "check \"%s\" fails", check->name.text);
        TRY(add_rule(self, "IS FALSE", (plan_exprs){&rules->checks[i], 1}, (row_rule){NULL, SILT_CHECK, message}, err));
    }
    return true;
}

static bool check_batch(void *context, const silt_batch *read, silt_arena *arena, silt_error *err) {
    row_checker *self = context;
    silt_batch rows = batch_new(arena, self->table->width, read->row_count);
    for (int i = 0; i < self->read.count; i++)
        rows.columns[self->read.items[i]] = read->columns[i];
    uint32_t *broken = ARENA_ARRAY(arena, uint32_t, rows.row_count);
    for (size_t i = 0; i < self->rules.count; i++) {
        const row_rule *rule = &self->rules.items[i];
        size_t count = 0;
        TRY(evaluator_select(rule->broken, &rows, arena, broken, &count, err));
        if (count) {
            return silt_fail(
                err, rule->sqlstate, NO_SPAN, "%s in the row with %s", rule->message,
                keys_describe(arena, self->table, rule->shown, batch_pick(arena, &rows, rule->shown), broken[0]));
        }
    }
    for (size_t row = 0; self->numbered >= 0 && row < rows.row_count; row++) {
        const silt_column *numbers = &rows.columns[self->numbered];
        silt_value number = column_get(numbers, row);
        if (!number.is_null)
            self->greatest = MAX(self->greatest, value_wide(numbers->type, &number));
    }
    return true;
}

bool alter_check_rows(const alteration *change, const stored_rules *rules, const int *sources, silt_error *err) {
    silt_arena *arena = change->binder->arena;
    store_txn *txn = catalog_txn(change->binder->catalog);
    const stored_table *table = change->relation->stored;
    const stored_table *old = change->old->stored;
    row_checker self = {change,        table, old, arena, sources, .used = ARENA_ZEROS(arena, bool, table->width),
                        .numbered = -1};
    TRY(add_not_null(&self, err) && add_period(&self, err) && add_checks(&self, rules, err));
    if (table->auto_increment >= 0 &&
        (old->auto_increment < 0 || sources[table->auto_increment] != old->auto_increment)) {
        self.numbered = table->auto_increment;
        self.used[self.numbered] = true;
    }
    self.read = columns_keep(arena, columns_range(arena, 0, table->width), self.used);
    if (self.rules.count || self.numbered >= 0)
        TRY(rows_visit(txn, table, STORE_PRESENT, self.read, check_batch, &self, err));
    if (self.numbered >= 0)
        store_take_numbers(txn, table->id, STORE_AUTO_INCREMENT, (int64_t)MIN(self.greatest + 1, INT64_MAX), 0);
    if (!table->is_key_without_overlaps || table->id != old->id ||
        (old->is_key_without_overlaps && keeps_period(&self)))
        return true;
    stored_key key = table_key_at(arena, table, TABLE_PRIMARY_KEY);
    return table_check_all(txn, &key, err);
}
