#include "plan/node/time_join.h"

#include "base/clock.h"
#include "operator/time_join.h"
#include "plan/explain.h"
#include "plan/node/calc.h"
#include "plan/node/join_side.h"
#include "plan/node/join_stored.h"
#include "plan/node/window_aggregate.h"
#include "plan/time_bounds.h"

typedef struct {
    time_join_spec spec;  /* Without what `lower` adds: the condition, the tables and the hold. */
    plan_exprs condition; /* On the joined row. */
} time_join_detail;

static const plan_node_type interval_join_node;

static int joined_width(const time_join_spec *spec) {
    return spec->sides[0].kept.count + spec->sides[1].kept.count;
}

static bool corrects(const plan_context *context, const time_join_spec *spec) {
    return plan_corrects(context) && spec->clock != JOIN_IN_PROCESSING_TIME;
}

static void derive(const plan_context *context, plan_node *node) {
    const time_join_spec *spec = &((const time_join_detail *)node->detail)->spec;
    const int left_width = spec->sides[JOIN_LEFT_SIDE].kept.count;
    const bool shows_unmatched = spec->kind != JOIN_INNER && spec->kind != JOIN_SEMI;
    if (plan_updates(node->inputs[0]) || plan_updates(node->inputs[1]) || (corrects(context, spec) && shows_unmatched))
        node->changes |= CHANGES_DELETE;
    for (int i = 0; i < node->width; i++) {
        const int side = i >= left_width;
        const plan_node *input = node->inputs[side];
        const int column = spec->sides[side].kept.items[side ? i - left_width : i];
        const plan_window_role role = input->windows[column];
        if (!spec->window) {
            bool stays = spec->clock == JOIN_IN_EVENT_TIME || input->times[column] == TIME_PROCESSING;
            node->times[i] = stays ? input->times[column] : TIME_NONE;
        } else if (!join_pads(spec->kind, !side) && role.shape == input->windows[spec->sides[side].time_column].shape) {
            node->windows[i] = (plan_window_role){spec->window, role.which};
            node->times[i] = role.which == WINDOW_TIME ? input->times[column] : TIME_NONE;
        }
    }
}

static bool filter_side(const plan_context *context, plan_node *node, int side, const silt_expr *condition) {
    const time_join_spec *spec = &((const time_join_detail *)node->detail)->spec;
    const silt_column_list kept = spec->sides[side].kept;
    const int first = side == JOIN_LEFT_SIDE ? 0 : spec->sides[JOIN_LEFT_SIDE].kept.count;
    TRY(expr_reads_within(condition, first, first + kept.count));
    int *map = ARENA_ZEROS(context->arena, int, joined_width(spec));
    for (int i = 0; i < kept.count; i++)
        map[first + i] = kept.items[i];
    plan_filter_input(context, node, side, expr_renumber(context->arena, condition, map));
    return true;
}

static void add_key(const plan_context *context, time_join_spec *spec, plan_node **inputs, plan_join_key key) {
    const int count = spec->sides[0].key.count;
    bool *matches_nulls = ARENA_ARRAY(context->arena, bool, count + 1);
    for (int k = 0; k <= count; k++)
        matches_nulls[k] = k < count ? spec->matches_nulls[k] : key.matches_nulls;
    spec->matches_nulls = matches_nulls;
    for (int side = 0; side < 2; side++) {
        int *columns = ARENA_ARRAY(context->arena, int, count + 1);
        for (int k = 0; k < count; k++)
            columns[k] = spec->sides[side].key.items[k];
        plan_exprs expr = {.items = &key.sides[side], .count = 1};
        columns[count] = plan_materialize(context, &inputs[side], expr).items[0];
        spec->sides[side].key = (silt_column_list){columns, count + 1};
    }
}

/* An equality in WHERE is as good a key of an inner join as one in ON. */
static bool take_as_key(const plan_context *context, plan_node *node, const silt_expr *condition) {
    time_join_spec *spec = &((time_join_detail *)node->detail)->spec;
    const int left_width = spec->sides[JOIN_LEFT_SIDE].kept.count;
    int *map = ARENA_ARRAY(context->arena, int, node->width);
    for (int i = 0; i < node->width; i++) {
        map[i] = i < left_width ? spec->sides[JOIN_LEFT_SIDE].kept.items[i]
                                : node->inputs[0]->width + spec->sides[JOIN_RIGHT_SIDE].kept.items[i - left_width];
    }
    condition = expr_renumber(context->arena, condition, map);
    plan_join join = plan_join_of(context, JOIN_INNER, node->inputs[0], node->inputs[1],
                                  (plan_exprs){.items = &condition, .count = 1}, node->at);
    TRY(join.keys.count == 1);
    add_key(context, spec, node->inputs, join.keys.items[0]);
    return true;
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    const join_kind kind = ((const time_join_detail *)node->detail)->spec.kind;
    for (int side = 0; side < 2; side++) {
        if (!join_pads(kind, !side) && filter_side(context, node, side, condition))
            return true;
    }
    return kind == JOIN_INNER && take_as_key(context, node, condition);
}

static void prune_side(const plan_context *context, plan_pruner *pruner, plan_node *node, int input, const bool *kept) {
    time_join_side *side = &((time_join_detail *)node->detail)->spec.sides[input];
    prune_join_input(context, pruner, node, input, kept, &side->kept, &side->key, &side->time_column);
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    time_join_detail *join = node->detail;
    const int width = joined_width(&join->spec);
    bool *joined = ARENA_ZEROS(context->arena, bool, width);
    memcpy(joined, kept, (size_t)node->width);
    exprs_mark_columns(join->condition, joined);
    memcpy(kept, joined, (size_t)node->width);
    join->condition =
        exprs_renumber(context->arena, join->condition, columns_compaction(context->arena, joined, width));
    prune_side(context, pruner, node, JOIN_RIGHT_SIDE, joined + join->spec.sides[JOIN_LEFT_SIDE].kept.count);
    prune_side(context, pruner, node, JOIN_LEFT_SIDE, joined);
}

/* How far apart the time attributes of one of the node's rows can be. */
static int64_t spread_us(const plan_context *context, plan_node *node) {
    static const int64_t most_us = INT64_MAX / 8;
    plan_graph below = {0};
    int64_t total_us = 0;
    ARENA_PUSH(context->arena, &below, node);
    for (size_t i = 0; i < below.count; i++) {
        const plan_node *next = below.items[i];
        if (next->type == &interval_join_node) {
            const time_join_side *sides = ((const time_join_detail *)next->detail)->spec.sides;
            total_us = MIN(total_us + MAX(MAX(sides[0].reach_us, sides[1].reach_us), 0), most_us);
        }
        for (int input = 0; input < next->input_count; input++) {
            size_t seen = 0;
            while (seen < below.count && below.items[seen] != next->inputs[input])
                seen++;
            if (seen == below.count)
                ARENA_PUSH(context->arena, &below, next->inputs[input]);
        }
    }
    return total_us;
}

/* Just enough that no time attribute in the output is behind the watermark. */
static int64_t hold_us(const plan_context *context, const plan_node *node, const time_join_spec *spec) {
    int64_t hold = 0;
    const plan_time *times = node->times;
    for (int input = 0; input < 2; input++) {
        const time_join_side *side = &spec->sides[input];
        for (int i = 0; i < side->kept.count; i++) {
            if (*times++ != TIME_EVENT)
                continue;
            int64_t behind_us = side->kept.items[i] == side->time_column ? 0 : spread_us(context, node->inputs[input]);
            hold = MAX(hold, MAX(side->reach_us, 0) + behind_us + US_PER_MS);
        }
    }
    return (hold + US_PER_MS - 1) / US_PER_MS * US_PER_MS;
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    const time_join_detail *join = node->detail;
    time_join_spec *spec = arena_copy(context->arena, &join->spec, sizeof *spec);
    TRY(exprs_conjunction(&context->env, join->condition, &spec->condition, err));
    for (int i = 0; i < 2; i++) {
        time_join_side *side = &spec->sides[i];
        side->table = node->inputs[i]->table;
        side->retracts = plan_updates(node->inputs[i]);
        TRY(lower_check_repeatable(node->inputs[i], join->condition, err));
        bool goes_by_window = spec->window && side->key.count == 0;
        lower_by_key(&inputs[i], goes_by_window ? (silt_column_list){&side->time_column, 1} : side->key, false);
    }
    if (!spec->window)
        spec->hold_us = hold_us(context, node, spec);
    /* In batch mode a row that waited for the end of the input would count as late. */
    if (context->settings->is_batch && spec->clock == JOIN_IN_EVENT_TIME)
        spec->clock = JOIN_WITHOUT_LATENESS;
    out->type = spec->window ? &window_join_operator : &interval_join_operator;
    spec->corrects = corrects(context, spec);
    spec->horizon_us = plan_horizon_us(context);
    if (spec->corrects)
        out->type = &revising_time_join_operator;
    out->spec = spec;
    out->reads_watermarks = spec->clock == JOIN_IN_EVENT_TIME;
    out->needs_clock = spec->clock == JOIN_IN_PROCESSING_TIME;
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    static const char *const labels[2][3] = {{"key", "time", "keep"}, {"right key", "right time", "right keep"}};
    const time_join_detail *join = node->detail;
    const time_join_spec *spec = &join->spec;
    silt_field *joined = memory_new(sizeof *joined * (size_t)(joined_width(spec) + 1));
    int width = 0;
    explain_flag(out, join_kind_name(spec->kind), true);
    for (int i = 0; i < 2; i++) {
        const time_join_side *side = &spec->sides[i];
        const silt_field *fields = node->inputs[i]->fields;
        explain_columns(out, labels[i][0], side->key, fields);
        buffer_puts(explain_attribute(out, labels[i][1]), fields[side->time_column].name);
        explain_columns(out, labels[i][2], side->kept, fields);
        for (int c = 0; c < side->kept.count; c++)
            joined[width++] = fields[side->kept.items[c]];
    }
    if (!spec->window) {
        explain_duration(out, "from", -spec->sides[JOIN_RIGHT_SIDE].reach_us);
        explain_duration(out, "to", spec->sides[JOIN_LEFT_SIDE].reach_us);
    }
    explain_filter(out, "on", join->condition, joined);
    free(joined);
}

static const plan_node_type interval_join_node = {
    .name = "IntervalJoin",
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .lower = lower,
    .explain = explain,
};

static const plan_node_type window_join_node = {
    .name = "WindowJoin",
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .lower = lower,
    .explain = explain,
};

/* `spec` has its clock, its window and what its sides say about time. */
static plan_node *build(const plan_context *context, plan_join join, time_join_spec spec) {
    silt_arena *arena = context->arena;
    time_join_detail detail = {.spec = spec, .condition = join.residual};
    detail.spec.kind = join.kind;
    plan_node model = {.type = spec.window ? &window_join_node : &interval_join_node, .detail = &detail, .at = join.at};
    model.inputs = join.inputs;
    model.input_count = 2;
    model.fields = ARENA_ARRAY(arena, silt_field, join.inputs[0]->width + join.inputs[1]->width);
    for (int side = 0; side < 2; side++) {
        const plan_node *input = join.inputs[side];
        for (int c = 0; c < input->width && (side == JOIN_LEFT_SIDE || join_emits_pairs(join.kind)); c++)
            model.fields[model.width++] = input->fields[c];
        detail.spec.sides[side].kept = columns_range(arena, 0, input->width);
    }
    for (size_t k = 0; k < join.keys.count; k++)
        add_key(context, &detail.spec, join.inputs, join.keys.items[k]);
    return plan_node_new(context, model, sizeof detail);
}

/* The window whose `which` one side of the key is, or NULL. */
static const window_shape *key_window(const plan_join *join, size_t key, int side, window_column which) {
    const silt_expr *expr = join->keys.items[key].sides[side];
    if (expr->kind != EXPR_COLUMN || join->inputs[side]->windows[expr->column].which != which)
        return NULL;
    return join->inputs[side]->windows[expr->column].shape;
}

/* Rows of one window close together, so its bounds need stay in the key only where that does not tell them. */
static plan_node *join_windows(const plan_context *context, plan_join join, size_t start, size_t end) {
    time_join_spec spec = {.window = key_window(&join, end, JOIN_LEFT_SIDE, WINDOW_END)};
    for (int side = 0; side < 2; side++)
        spec.sides[side].time_column = join.keys.items[end].sides[side]->column;
    const bool has_fixed_size = spec.window->kind == WINDOW_TUMBLE || spec.window->kind == WINDOW_HOP;
    plan_join rest = join;
    memset(&rest.keys, 0, sizeof rest.keys);
    for (size_t k = 0; k < join.keys.count; k++) {
        if (!(k == start && has_fixed_size) && !(k == end && !spec.window->zone))
            ARENA_PUSH(context->arena, &rest.keys, join.keys.items[k]);
    }
    return build(context, rest, spec);
}

static plan_node *try_window_join(const plan_context *context, const plan_join *join) {
    for (size_t end = 0; end < join->keys.count; end++) {
        const window_shape *left = key_window(join, end, JOIN_LEFT_SIDE, WINDOW_END);
        const window_shape *right = key_window(join, end, JOIN_RIGHT_SIDE, WINDOW_END);
        if (!left || !right || left->is_processing_time || left->has_no_clock || !window_shapes_match(left, right))
            continue;
        for (size_t start = 0; start < join->keys.count; start++) {
            if (key_window(join, start, JOIN_LEFT_SIDE, WINDOW_START) == left &&
                key_window(join, start, JOIN_RIGHT_SIDE, WINDOW_START) == right)
                return join_windows(context, *join, start, end);
        }
    }
    return NULL;
}

static bool are_time_attributes(const plan_context *context, const plan_join *join, const int columns[2]) {
    (void)context;
    plan_time left = join->inputs[0]->times[columns[0]];
    return left != TIME_NONE && left == join->inputs[1]->times[columns[1]];
}

/* A window aggregate emits a window before the watermark reaches its end, and revises it only up to the horizon. */
static bool is_never_late(plan_node *node, int column) {
    const plan_window_role role = node->windows[column];
    return role.shape && role.which == WINDOW_END && !role.shape->zone && !role.shape->is_processing_time &&
           !role.shape->has_no_clock && plan_is_window_aggregate(plan_trace(node, &column));
}

/* Such a join gives just what a regular one would. */
static bool can_forget_safely(const plan_context *context, const plan_join *join, const int columns[2]) {
    return context->settings->is_batch || (join->kind == JOIN_INNER && (is_never_late(join->inputs[0], columns[0]) ||
                                                                        is_never_late(join->inputs[1], columns[1])));
}

static plan_node *try_interval_join(const plan_context *context, const plan_join *join) {
    time_bounds bounds;
    time_join_spec spec = {.clock = JOIN_WITHOUT_LATENESS};
    if (time_bounds_find(context, join, are_time_attributes, &bounds)) {
        bool is_event_time = join->inputs[0]->times[bounds.columns[0]] == TIME_EVENT;
        if (!is_event_time && (plan_updates(join->inputs[0]) || plan_updates(join->inputs[1])))
            return NULL;
        spec.clock = is_event_time ? JOIN_IN_EVENT_TIME : JOIN_IN_PROCESSING_TIME;
    } else if (!time_bounds_find(context, join, can_forget_safely, &bounds)) {
        return NULL;
    }
    for (int side = 0; side < 2; side++) {
        spec.sides[side].time_column = bounds.columns[side];
        spec.sides[side].reach_us = bounds.reach_us[side];
        spec.sides[side].never_expires =
            spec.clock == JOIN_WITHOUT_LATENESS && !is_never_late(join->inputs[!side], bounds.columns[!side]);
    }
    return build(context, bounds.rest, spec);
}

/* It never reuses the room of a row that is taken back, which will do for the few that late rows revise. */
static bool suits_input(const plan_context *context, plan_node *input) {
    if (!plan_updates(input))
        return true;
    TRY(plan_corrects(context));
    const plan_sources sources = plan_sources_of(context, input);
    return sources.has_stored || !sources.has_updates;
}

plan_node *plan_time_join(const plan_context *context, plan_join join) {
    if (join.kind == JOIN_MARK || join.is_single || context->settings->stored_mode == STORED_MAINTAINED ||
        !suits_input(context, join.inputs[0]) || !suits_input(context, join.inputs[1]))
        return NULL;
    plan_node *node = try_window_join(context, &join);
    return node || !join_emits_pairs(join.kind) ? node : try_interval_join(context, &join);
}
