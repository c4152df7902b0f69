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

/* Whether no two rows can have the same primary key at once. */
static bool is_keyed_by_primary_key(const stored_table *table, const plan_node *rows, const int *sources) {
    TRY(rows->has_key && gives_primary_key(table, sources));
    for (int k = 0; k < rows->key.count; k++) {
        const int column = rows->key.items[k];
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

static plan_node *below_calcs(plan_node *node, bool *has_filter) {
    for (; plan_as_calc(node); node = node->inputs[0])
        *has_filter |= plan_as_calc(node)->filter.count > 0;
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
    const silt_expr *one = target_number(target, 1);
    if (is_keyed)
        plan_materialize(context, input, (plan_exprs){.items = &one, .count = 1});
    else
        target_number_matches(target, table->layout.key, input);
    const silt_expr *kind = target_number(target, ROW_INSERT);
    plan_materialize(context, input, (plan_exprs){.items = &kind, .count = 1});

    plan_node *raw;
    TRY(raw_changes(context, stream, &raw, err));
    TRY(target_new_row(target, raw, sources, &target->inputs, err));
    for (int f = 0; f < table->width; f++) {
        if (!columns_contain(table->layout.key, f))
            target->inputs.items[f] = target_null(target, table->fields[f].type);
    }
    ARENA_PUSH(context->arena, &target->inputs, one);
    ARENA_PUSH(context->arena, &target->inputs, target_null(target, &type_bigint));
    plan_node *both[] = {*input, target_project(target, raw)};
    *input = plan_union_all(context, both, COUNT_OF(both));
    target->spec->match_column = table->width;
    target->spec->kind_column = table->width + 1;
    return true;
}

bool target_bind_stream(write_target *target, plan_node *rows, const int *sources, plan_node **out, silt_error *err) {
    const plan_context *context = &target->binder->plan;
    const stored_table *table = target->table;
    const bool is_keyed = is_keyed_by_primary_key(table, rows, sources);
    bool has_filter = false;
    plan_node *bottom = below_calcs(rows, &has_filter);
    const bool is_change_stream =
        (plan_is_normalize(bottom) || !bottom->input_count) && gives_primary_key(table, sources);
    if (is_change_stream || (is_keyed && !context->settings->is_batch))
        target->spec->action = TABLE_SINK_UPSERT;
    if (is_change_stream) {
        target->spec->io.primary_key = table->layout.key.items;
        target->spec->io.primary_key_count = table->layout.key.count;
    }
    /* Where the stream's own key is the table's, the table is all the state that it needs. */
    const bool is_direct = is_change_stream && is_keyed && !has_filter && plan_is_normalize(bottom) &&
                           rows->key.count == table->layout.key.count;
    plan_node *input =
        is_direct ? plan_graft(context, rows, bottom, bottom->inputs[0], -1) : plan_final_rows(context, rows);
    TRY(project_rows(target, sources, &input, err));
    if (is_change_stream && !is_direct)
        TRY(add_retractions(target, rows, sources, is_keyed, &input, err));
    *out = target_sink(target, input);
    return true;
}
