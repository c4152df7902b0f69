/* plan/bind/temporal_join.c: JOIN r FOR SYSTEM_TIME AS OF l.time. */
#include "plan/bind/binder.h"

#include "plan/node/calc.h"
#include "plan/node/deduplicate.h"
#include "plan/node/latest_join.h"
#include "plan/node/scan.h"
#include "plan/node/temporal_join.h"

/* *column is -1 for processing time. */
static bool bind_probe_time(silt_binder *binder, const ast_expr *as_of, bind_scope left, int *column, silt_error *err) {
    const silt_expr *time;
    left.clause = "FOR SYSTEM_TIME";
    TRY(bind_expr(binder, &left, as_of, &time, err));
    plan_time kind = time->kind == EXPR_COLUMN ? left.node->times[time->column] : TIME_NONE;
    if (kind != TIME_NONE || expr_is_call(time, "PROCTIME") ||
        (time->kind == EXPR_COLUMN && plan_was_processing_time(left.node, time->column))) {
        *column = kind == TIME_EVENT ? time->column : -1;
        return true;
    }
    if (time->kind == EXPR_COLUMN)
        error_set(err, SILT_BAD_DEFINITION, as_of->at, "column \"%s\" is not a time attribute",
                  left.fields[time->column].name);
    else
        error_set(err, SILT_BAD_DEFINITION, as_of->at, "FOR SYSTEM_TIME AS OF needs a time attribute of the left side");
    return silt_hint(err, "Use a column that has a WATERMARK or is computed AS PROCTIME(), selected unchanged.");
}

/* The column itself, if a comparison has only widened it. */
static const silt_expr *without_widening(silt_arena *arena, const silt_expr *expr) {
    if (!expr_is_call(expr, "CAST"))
        return expr;
    const silt_type *common = type_common(arena, expr->args[0]->type, expr->type);
    return common && type_equal(common, expr->type) ? expr->args[0] : expr;
}

/* What the condition says that `key`, a column of the joined row, equals on the probe side. Otherwise NULL. */
static const silt_expr *probe_operand(silt_arena *arena, const silt_expr *condition, int key, int probe_width) {
    for (int side = 0; side < 2 && expr_is_call(condition, "="); side++) {
        const silt_expr *column = without_widening(arena, condition->args[side]);
        const silt_expr *other = condition->args[!side];
        if (column->kind == EXPR_COLUMN && column->column == key && expr_reads_within(other, 0, probe_width) &&
            type_common(arena, column->type, other->type))
            return other;
    }
    return NULL;
}

/* Takes one equality for each column of the versions' key out of the condition. */
static bool extract_keys(silt_binder *binder, const plan_versions *versions, int probe_width, plan_exprs *condition,
                         plan_exprs keys[2], silt_error *err) {
    silt_arena *arena = binder->arena;
    bool *stays = ARENA_ARRAY(arena, bool, condition->count);
    memset(stays, true, condition->count);
    for (int i = 0; i < versions->key.count; i++) {
        int column = versions->key.items[i];
        const silt_expr *pair[] = {NULL, plan_column(&binder->plan, versions->node, column)};
        for (size_t j = 0; j < condition->count && !pair[0]; j++) {
            pair[0] = probe_operand(arena, condition->items[j], probe_width + column, probe_width);
            stays[j] &= !pair[0];
        }
        if (!pair[0]) {
            error_set(err, SILT_BAD_DEFINITION, versions->at, "the join does not match key column \"%s\" of \"%s\"",
                      versions->node->fields[column].name, versions->name);
            return silt_hint(err, "ON must set every column of the key equal to something from the left side.");
        }
        const silt_type *type = type_common(arena, pair[0]->type, pair[1]->type);
        if (type_is_string(type) && !type_equal(pair[0]->type, pair[1]->type))
            type = &type_string; /* A longer CHAR would pad. */
        for (int side = 0; side < 2; side++) {
            TRY(expr_cast(&binder->plan.env, pair[side], type, CAST_EXPLICIT, pair[side]->at, &pair[side], err));
            ARENA_PUSH(arena, &keys[side], pair[side]);
        }
    }
    *condition = exprs_keep(arena, *condition, stays);
    return true;
}

static bool check_time_types(silt_binder *binder, const silt_field *probe_time, const plan_versions *versions,
                             silt_span at, silt_error *err) {
    const silt_type *type = versions->node->fields[versions->time_column].type;
    if (type->id == probe_time->type->id)
        return true;
    error_set(err, SILT_TYPE_MISMATCH, at, "\"%s\" is %s, but the event time of \"%s\" is %s", probe_time->name,
              type_name(binder->arena, probe_time->type), versions->name, type_name(binder->arena, type));
    return silt_hint(err, "Both must be TIMESTAMP, or both TIMESTAMP_LTZ.");
}

/* A table that only inserts may repeat a primary key, and the last row then holds: by event time, if it has one. */
static plan_node *latest_rows(const plan_context *context, plan_node *relation) {
    plan_node *scan = relation;
    while (plan_as_calc(scan))
        scan = scan->inputs[0];
    silt_column_list key = plan_scan_primary_key(scan);
    if (key.count == 0 || plan_updates(scan))
        return relation;
    int time_column = scan->width - 1;
    while (time_column > 0 && scan->times[time_column] != TIME_EVENT)
        time_column--;
    return plan_graft(context, relation, scan, plan_deduplicate(context, scan, key, time_column, true), -1);
}

bool bind_temporal_join(silt_binder *binder, const ast_from *join, const bind_scope *left, const bind_scope *right,
                        plan_exprs condition, plan_node **out, silt_error *err) {
    const plan_context *context = &binder->plan;
    const ast_from *versioned = join->right;
    if (join->join == AST_JOIN_RIGHT || join->join == AST_JOIN_FULL)
        return silt_fail(err, SILT_UNSUPPORTED, versioned->at, "a temporal join must be an inner or a left join");
    plan_probe_join temporal = {.is_left_join = join->join == AST_JOIN_LEFT, .condition = condition};
    TRY(bind_probe_time(binder, versioned->system_time.from, *left, &temporal.sides[0].time_column, err));
    if (temporal.sides[0].time_column < 0) {
        join_kind kind = temporal.is_left_join ? JOIN_LEFT : JOIN_INNER;
        plan_node *table = latest_rows(context, right->node);
        *out = plan_latest_join(context, plan_join_of(context, kind, left->node, table, condition, join->at));
        return true;
    }

    plan_versions versions = {.name = versioned->alias.text ? versioned->alias.text : "subquery", .at = versioned->at};
    if (versioned->path.count) {
        versions.name = versioned->path.items[versioned->path.count - 1].text;
        versions.at = ast_path_span(versioned->path);
    }
    TRY(plan_versions_of(context, right->node, &versions, err));
    TRY(check_time_types(binder, &left->fields[temporal.sides[0].time_column], &versions,
                         versioned->system_time.from->at, err));
    temporal.sides[1].time_column = versions.time_column;

    plan_exprs keys[2] = {0};
    TRY(extract_keys(binder, &versions, left->width, &temporal.condition, keys, err));
    if (versions.visible_column >= 0) {
        plan_exprs rest = temporal.condition;
        temporal.condition = (plan_exprs){0};
        ARENA_PUSH(binder->arena, &temporal.condition,
                   expr_column(binder->arena, left->width + versions.visible_column, &type_boolean, versioned->at));
        for (size_t i = 0; i < rest.count; i++)
            ARENA_PUSH(binder->arena, &temporal.condition, rest.items[i]);
    }
    plan_node *inputs[] = {left->node, versions.node};
    for (int side = 0; side < 2; side++) {
        temporal.sides[side].kept = columns_range(binder->arena, 0, inputs[side]->width);
        temporal.sides[side].key = plan_materialize(context, &inputs[side], keys[side]);
    }
    plan_node *joined = plan_temporal_join(context, inputs[0], inputs[1], temporal, join->at);
    *out = plan_pick(context, joined, columns_range(binder->arena, 0, left->width + right->width));
    return true;
}
