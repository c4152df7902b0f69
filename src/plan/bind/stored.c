#include "plan/bind/stored.h"

#include "plan/bind/table.h"
#include "plan/bind/time_clause.h"
#include "plan/node/calc.h"
#include "plan/node/stored_scan.h"

static bool bind_computed_columns(silt_binder *binder, const catalog_relation *relation, plan_exprs columns,
                                  silt_error *err) {
    const ast_column *declared = relation->definition.columns.items;
    silt_field *fields = ARENA_ZEROS(binder->arena, silt_field, columns.count);
    for (size_t i = 0; i < columns.count; i++) {
        if (columns.items[i])
            fields[i] = (silt_field){declared[i].name.text, columns.items[i]->type};
    }
    const bind_scope scope = {.fields = fields, .width = (int)columns.count, .clause = "a computed column"};
    for (size_t i = 0; i < columns.count; i++) {
        if (columns.items[i])
            continue;
        const silt_expr *computed;
        TRY(bind_expr(binder, &scope, declared[i].expr, &computed, err));
        if (declared[i].type)
            TRY(expr_cast(&binder->plan.env, computed, declared[i].type, CAST_EXPLICIT, computed->at, &computed, err));
        columns.items[i] = expr_substitute(binder->arena, computed, columns.items);
    }
    return true;
}

bool bind_declared_columns(silt_binder *binder, const catalog_relation *relation, plan_exprs source, plan_exprs *out,
                           bind_names *names, silt_error *err) {
    const ast_schema *schema = &relation->definition;
    const size_t first = out->count;
    for (size_t i = 0, field = 0; i < schema->columns.count; i++) {
        const ast_column *column = &schema->columns.items[i];
        const silt_expr *value = NULL;
        if (column->kind == AST_COLUMN_PHYSICAL || column->kind == AST_COLUMN_METADATA) {
            value = source.items[field++];
        } else if (column->kind != AST_COLUMN_COMPUTED) {
            const silt_expr *const *hidden = source.items + relation->stored->width;
            bool is_start = column->kind == AST_COLUMN_ROW_START;
            /* Not by way of local time, which repeats when the clocks go back. */
            if (column->type && column->type->id == TYPE_TIMESTAMP_LTZ)
                value = stored_instant(&binder->plan.env, hidden[is_start ? HIDDEN_START_US : HIDDEN_END_US]);
            else
                value = hidden[is_start ? HIDDEN_ROW_START : HIDDEN_ROW_END];
            TRY(!column->type ||
                expr_cast(&binder->plan.env, value, column->type, CAST_EXPLICIT, value->at, &value, err));
        }
        ARENA_PUSH(binder->arena, out, value);
        ARENA_PUSH(binder->arena, names, column->name.text);
    }
    bind_surroundings outside = bind_enter_table(binder, relation);
    const silt_expr *first_volatile = binder->first_volatile;
    bool is_bound = bind_computed_columns(binder, relation, (plan_exprs){out->items + first, out->count - first}, err);
    binder->first_volatile = first_volatile;
    bind_leave_table(binder, outside);
    return is_bound;
}

static plan_node *new_scan(silt_binder *binder, stored_read read) {
    binder->stored_reads++;
    store_table_facts facts = {0};
    store_txn *txn = catalog_txn(binder->catalog);
    uint64_t row_count = 0;
    if (txn && store_describe(txn, read.stored->id, &facts))
        row_count = read.time.form == READ_PRESENT || read.time.form == READ_AS_OF
                        ? facts.row_estimate
                        : MAX(facts.version_count, facts.row_estimate);
    read.version_count = facts.version_count;
    return plan_stored_scan(&binder->plan, read, row_count);
}

/* Over the columns of `scan`. A table without valid time holds at every one. */
static bool valid_conditions(silt_binder *binder, const stored_table *stored, const plan_node *scan, plan_exprs *out,
                             silt_error *err) {
    const bound_time *valid = binder->times.valid;
    const stored_period *period = &stored->period;
    if (!valid || !period->name || (valid->period.text && !name_equal_in_any_case(valid->period.text, period->name)))
        return true;
    if (valid->has_met_period)
        *valid->has_met_period = true;
    bound_time time;
    TRY(time_from_here(binder, valid, &time, err));
    return time_conditions(&binder->plan.env, &time, plan_column(&binder->plan, scan, period->start),
                           plan_column(&binder->plan, scan, period->end), out, err);
}

bool bind_stored_scan(silt_binder *binder, const catalog_relation *relation, read_time time, silt_span at,
                      plan_node **out, silt_error *err) {
    if (time_is_correlated(binder->times.valid))
        return fail_correlated(binder->times.valid->at, "the valid time of CHANGES or DIFF", err);
    stored_read read = stored_read_of(&binder->plan.env, relation->stored, at);
    read.time = time;
    plan_exprs conditions = {0};
    *out = new_scan(binder, read);
    TRY(valid_conditions(binder, relation->stored, *out, &conditions, err));
    bind_filter_all(binder, conditions, out);
    return true;
}

/* Each row of another table has its own system time, so all versions are read, and these choose among them. */
static bool system_conditions(silt_binder *binder, bound_time time, const plan_node *scan, plan_exprs *out,
                              silt_error *err) {
    const plan_context *context = &binder->plan;
    const stored_read *read = plan_as_stored_scan(scan);
    const int hidden = read->stored->width;
    const bool by_txn = time.from->type->id == TYPE_BIGINT;
    if (time.to && by_txn != (time.to->type->id == TYPE_BIGINT))
        return silt_fail(err, SILT_TYPE_MISMATCH, time.at, "both ends must be times, or both transactions");
    time.from = time.to ? stored_point(&context->env, time.from) : stored_checked_point(&context->env, time.from, read);
    time.to = time.to ? stored_point(&context->env, time.to) : NULL;
    const silt_expr *start = plan_column(context, scan, hidden + (by_txn ? HIDDEN_START_TXN : HIDDEN_START_US));
    const silt_expr *end = plan_column(context, scan, hidden + (by_txn ? HIDDEN_END_TXN : HIDDEN_END_US));
    if (by_txn) {
        const silt_expr *open =
            expr_constant(binder->arena, &type_bigint, (silt_value){.i64 = STORE_OPEN_TXN}, time.at);
        TRY(expr_call(&context->env, "COALESCE", (const silt_expr *[]){end, open}, 2, time.at, &end, err));
    }
    return time_conditions(&context->env, &time, start, end, out, err);
}

/* The conditions are over the scan's columns, and may read parameters. */
static bool scan_at_times(silt_binder *binder, const stored_table *stored, silt_span at, plan_node **scan,
                          plan_exprs *conditions, silt_error *err) {
    static const read_form forms[] = {[AST_TIME_AS_OF] = READ_AS_OF,
                                      [AST_TIME_FROM_TO] = READ_FROM_TO,
                                      [AST_TIME_BETWEEN] = READ_BETWEEN,
                                      [AST_TIME_ALL] = READ_ALL};
    stored_read read = stored_read_of(&binder->plan.env, stored, at);
    const bound_time *system = binder->times.system;
    bound_time time = {0};
    if (system) {
        TRY(time_from_here(binder, system, &time, err));
        read.time = (read_time){forms[time.form], time.from, time.to};
    }
    if (time_is_correlated(system)) {
        read.time = (read_time){READ_COMMITTED};
        read.whole_from = ARENA_NEW(binder->arena, store_stamp);
    }
    *scan = new_scan(binder, read);
    if (time_is_correlated(system))
        TRY(system_conditions(binder, time, *scan, conditions, err));
    return valid_conditions(binder, stored, *scan, conditions, err);
}

typedef struct {
    silt_arena *arena;
    const int *places;
} placement;

/* Parameters stay as they are. */
static const silt_expr *placed_column(void *context, const silt_expr *part) {
    const placement *self = context;
    if (part->kind != EXPR_COLUMN || reads_outer(part))
        return NULL;
    return expr_column(self->arena, self->places[part->column], part->type, part->at);
}

/* The node has the declared columns, the hidden ones, and then the row's number if there is one. `places` gets where
 * each column of the source is among them. */
static bool bind_rows(silt_binder *binder, const catalog_relation *relation, silt_span at, bind_scope *out,
                      const int **places, silt_error *err) {
    silt_arena *arena = binder->arena;
    const stored_table *stored = relation->stored;
    plan_node *scan;
    plan_exprs conditions = {0};
    TRY(scan_at_times(binder, stored, at, &scan, &conditions, err));
    plan_exprs source = {0};
    for (int i = 0; i < scan->width; i++)
        ARENA_PUSH(arena, &source, plan_column(&binder->plan, scan, i));
    plan_exprs columns = {0};
    bind_names names = {0};
    TRY(bind_declared_columns(binder, relation, source, &columns, &names, err));

    const int declared_count = (int)columns.count;
    int *place = ARENA_ARRAY(arena, int, scan->width);
    for (int i = 0, field = 0; i < declared_count; i++) {
        if (relation->definition.columns.items[i].kind == AST_COLUMN_PHYSICAL)
            place[field++] = i;
    }
    for (int i = 0; i < HIDDEN_COUNT + stored->has_row_number; i++) {
        int column = i < HIDDEN_COUNT ? stored->width + i : stored->width - 1;
        place[column] = (int)columns.count;
        ARENA_PUSH(arena, &columns, source.items[column]);
        ARENA_PUSH(arena, &names, NULL);
    }
    bool is_as_stored = declared_count == stored->width && (int)columns.count == scan->width && !stored->has_row_number;
    *out = scope_of(binder, is_as_stored ? scan : plan_project(&binder->plan, scan, columns, names.items), NULL, NULL);
    out->ranges.items[0] = (scope_range){.count = declared_count,
                                         .relation = relation,
                                         .hidden_count = stored->layout.keeps_history ? HIDDEN_NAMED_COUNT : 0};
    scope_show(binder, out, columns_range(arena, 0, declared_count));
    plan_exprs placed = {0};
    for (size_t i = 0; i < conditions.count; i++)
        ARENA_PUSH(arena, &placed, expr_rewrite(arena, conditions.items[i], placed_column, &(placement){arena, place}));
    bind_filter_or_link(binder, out, placed);
    *places = place;
    return true;
}

bool bind_stored_table(silt_binder *binder, const catalog_relation *relation, silt_span at, bind_scope *out,
                       silt_error *err) {
    if (binder->times.system && !relation->stored->layout.keeps_history)
        return fail_no_history(relation->name, binder->times.system, at, err);
    const int *places;
    return bind_rows(binder, relation, at, out, &places, err);
}

bool bind_stored_target(silt_binder *binder, const catalog_relation *relation, ast_name alias,
                        const ast_time *system_time, bind_scope *out, const int **fields, silt_error *err) {
    const stored_table *stored = relation->stored;
    const bind_times outer_times = binder->times;
    const bound_time *system = NULL;
    TRY(!system_time || bind_system_time(binder, system_time, &system, err));
    if (system && system->form != AST_TIME_ALL && !stored->layout.keeps_history)
        return fail_no_history(relation->name, system, system->at, err);
    binder->times.system = stored->layout.keeps_history ? system : NULL;
    binder->times.valid = NULL;
    const int *places;
    bool is_bound = bind_rows(binder, relation, alias.text ? alias.at : NO_SPAN, out, &places, err);
    binder->times = outer_times;
    TRY(is_bound);
    int *result = ARENA_ARRAY(binder->arena, int, stored->width + 1 + HIDDEN_COUNT);
    memcpy(result, places, sizeof(int) * (size_t)stored->width);
    memcpy(result + stored->width + 1, places + stored->width, sizeof(int) * HIDDEN_COUNT);
    result[stored->width] = places[stored->width + HIDDEN_START_TXN];
    *fields = result;
    out->ranges.items[0].name = alias.text ? alias.text : relation->name;
    out->ranges.items[0].schema = alias.text ? NULL : catalog_schema_name(relation->schema);
    return true;
}
