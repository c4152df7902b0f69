/* plan/bind/write_stream.c: inserting rows that update into a stored table.
 *
 * A query's final rows are written, since the rows that it takes back on the way depend on timing. They replace the
 * table's rows if its primary key tells them apart, and are plain inserts otherwise.
 * A change stream, seen through projections and filters, also deletes: it may take back a row that an earlier statement
 * loaded. */
#include "plan/bind/write_target.h"

#include "plan/node/calc.h"
#include "plan/node/set_operation.h"
#include "plan/node/sink.h"
#include "plan/node/upserts.h"

static bool keeps_values_apart(const silt_type *from, const silt_type *to) {
    const bool is_exact = type_is_integer(from) || from->id == TYPE_DECIMAL;
    if (type_equal(from, to) || (type_is_string(from) && to->id == TYPE_VARCHAR))
        return true;
    if (is_exact && (type_is_integer(to) || to->id == TYPE_DECIMAL))
        return to->scale >= from->scale;
    if (type_is_integer(from))
        return to->id == TYPE_VARCHAR;
    return from->id == to->id && (to->id == TYPE_VARBINARY || to->precision >= from->precision);
}

static bool gives_primary_key(const stored_table *table, const int *sources) {
    for (int i = 0; i < table->layout.key.count; i++)
        TRY(sources[table->layout.key.items[i]] >= 0);
    return true;
}

/* Columns that tell the rows apart. Unlike a node's own key, they outlast any filter. */
static bool find_unique_columns(const plan_context *context, const plan_node *node, silt_column_list *out) {
    const plan_calc *calc = plan_as_calc(node);
    *out = node->key;
    if (!calc)
        return node->has_key;
    TRY(find_unique_columns(context, node->inputs[0], out));
    int *passed = ARENA_ARRAY(context->arena, int, out->count);
    for (int i = 0; i < out->count; i++) {
        passed[i] = exprs_find(calc->outputs, plan_column(context, node->inputs[0], out->items[i]));
        TRY(passed[i] >= 0);
    }
    out->items = passed;
    return true;
}

/* Whether no two rows can have the same primary key at once. */
static bool is_keyed_by_primary_key(const write_target *target, const plan_node *rows, const int *sources) {
    const stored_table *table = target->table;
    silt_column_list unique;
    TRY(gives_primary_key(table, sources) && find_unique_columns(&target->binder->plan, rows, &unique));
    for (int k = 0; k < unique.count; k++) {
        const int column = unique.items[k];
        bool is_in_key = false;
        for (int i = 0; i < table->layout.key.count; i++) {
            const int field = table->layout.key.items[i];
            is_in_key |=
                sources[field] == column && keeps_values_apart(rows->fields[column].type, table->fields[field].type);
        }
        TRY(is_in_key);
    }
    return true;
}

/* `is_plain` is cleared by a filter, a clock or a random value. */
static plan_node *below_calcs(plan_node *node, bool *is_plain) {
    for (; plan_as_calc(node); node = node->inputs[0])
        *is_plain &= !plan_as_calc(node)->filter.count && !exprs_find_volatile(plan_as_calc(node)->outputs);
    return node;
}

/* The changes as the source has them. A filter keeps those that it cannot judge, such as a delete with only its key. */
static bool raw_changes(const plan_context *context, plan_node *node, plan_node **out, silt_error *err) {
    *out = node;
    if (!node->input_count)
        return true;
    TRY(raw_changes(context, node->inputs[0], out, err));
    const plan_calc *calc = plan_as_calc(node);
    if (!calc)
        return true;
    plan_exprs filter = exprs_copy(context->arena, calc->filter);
    for (size_t i = 0; i < filter.count; i++)
        TRY(expr_call(&context->env, "IS NOT FALSE", &calc->filter.items[i], 1, node->at, &filter.items[i], err));
    *out = plan_project(context, plan_filter(context, *out, filter), calc->outputs, NULL);
    return true;
}

static bool project_rows(write_target *target, const int *sources, plan_node **rows, silt_error *err) {
    TRY(target_new_row(target, *rows, sources, &target->inputs, err));
    *rows = target_project(target, *rows);
    return true;
}

/* Puts the stream's retractions before its final rows, which are *input. The last change of a key wins. */
static bool add_retractions(write_target *target, plan_node *stream, const int *sources, bool is_keyed,
                            plan_node **input, silt_error *err) {
    const plan_context *context = &target->binder->plan;
    const stored_table *table = target->table;
    const silt_expr *kind = target_number(target, ROW_INSERT);
    plan_materialize(context, input, (plan_exprs){.items = &kind, .count = 1});

    plan_node *raw;
    TRY(raw_changes(context, stream, &raw, err));
    TRY(target_new_row(target, raw, sources, &target->inputs, err));
    for (int f = 0; f < table->width; f++) {
        if (!columns_contain(table->layout.key, f))
            target->inputs.items[f] = target_null(target, table->fields[f].type);
    }
    ARENA_PUSH(context->arena, &target->inputs, target_null(target, &type_bigint));
    plan_node *both[] = {*input, target_project(target, raw)};
    *input = plan_union_all(context, both, COUNT_OF(both));
    target->spec->may_repeat = !is_keyed;
    target->spec->kind_column = table->width;
    return true;
}

/* Where the stream's own key is the table's, the table is all the state that it needs. Leaves *out NULL if not. */
static bool write_directly(write_target *target, plan_node *rows, const int *sources, plan_node **out,
                           silt_error *err) {
    bool is_plain = true;
    plan_node *bottom = below_calcs(rows, &is_plain);
    if (!is_plain || !plan_is_normalize(bottom) || bottom->key.count != target->table->layout.key.count)
        return true;
    plan_node *input = plan_graft(&target->binder->plan, rows, bottom, bottom->inputs[0], -1);
    TRY(project_rows(target, sources, &input, err));
    *out = exprs_find_volatile(target->inputs) ? NULL : input;
    return true;
}

static bool write_change_stream(write_target *target, plan_node *rows, const int *sources, plan_node **out,
                                silt_error *err) {
    const plan_context *context = &target->binder->plan;
    const bool is_keyed = is_keyed_by_primary_key(target, rows, sources);
    target->spec->action = TABLE_SINK_UPSERT;
    target->spec->io.primary_key = target->table->layout.key.items;
    target->spec->io.primary_key_count = target->table->layout.key.count;
    *out = NULL;
    TRY(!is_keyed || write_directly(target, rows, sources, out, err));
    if (*out)
        return true;
    *out = rows;
    if (!plan_is_normalize(below_calcs(rows, &(bool){true}))) {
        /* With the whole row as its key, it does not mind the retraction of a row that it has not seen. */
        const silt_column_list all = columns_range(context->arena, 0, rows->width);
        *out = plan_normalize(context, plan_upserts(context, rows, all), all);
    }
    *out = plan_final_rows(context, *out);
    return project_rows(target, sources, out, err) && add_retractions(target, rows, sources, is_keyed, out, err);
}

/* Changes that never end cannot wait to be folded into final rows, so each acts on the row of its key. */
static bool write_endless_changes(write_target *target, plan_node *rows, const int *sources, plan_node **out,
                                  silt_error *err) {
    if (!is_keyed_by_primary_key(target, rows, sources)) {
        error_set(err, SILT_UNSUPPORTED, target->at,
                  "the query never ends, and the primary key of table \"%s\" is not the key of its updates",
                  target->table->name);
        return silt_hint(err, "Declare the columns that the query groups or deduplicates by as the PRIMARY KEY, or use "
                              "CREATE MATERIALIZED VIEW.");
    }
    target->spec->action = TABLE_SINK_UPSERT;
    target->spec->io.primary_key = target->table->layout.key.items;
    target->spec->io.primary_key_count = target->table->layout.key.count;
    *out = NULL;
    TRY(write_directly(target, rows, sources, out, err));
    if (*out)
        return true;
    *out = rows;
    return project_rows(target, sources, out, err);
}

bool target_bind_stream(write_target *target, plan_node *rows, const int *sources, plan_node **out, silt_error *err) {
    const plan_context *context = &target->binder->plan;
    const plan_node *bottom = below_calcs(rows, &(bool){true});
    plan_node *input;
    if (rows->is_unbounded) {
        TRY(write_endless_changes(target, rows, sources, &input, err));
    } else if ((plan_is_normalize(bottom) || !bottom->input_count) && gives_primary_key(target->table, sources)) {
        TRY(write_change_stream(target, rows, sources, &input, err));
    } else {
        if (!context->settings->is_batch && is_keyed_by_primary_key(target, rows, sources))
            target->spec->action = TABLE_SINK_UPSERT;
        input = plan_final_rows(context, rows);
        TRY(project_rows(target, sources, &input, err));
    }
    *out = target_sink(target, input);
    return true;
}
