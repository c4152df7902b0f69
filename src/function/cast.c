/* Which casts exist, what a failed one says, and casts of nested values. */
#include "function/cast.h"

#include "column/print.h"
#include "function/characters.h"
#include "function/nested.h"
#include "function/parameter.h"

static const silt_function casts[] = {
    [CAST_EXPLICIT] = {.name = "CAST", .variant = CAST_EXPLICIT},
    [CAST_TRY] = {.name = "TRY_CAST", .variant = CAST_TRY},
    [CAST_ASSIGN] = {.name = "CAST", .variant = CAST_ASSIGN},
};

static const char *show_value(const silt_call *call, size_t row) {
    enum { MAX_SHOWN = 80 };
    const silt_column *input = &call->args[0];
    if (type_is_binary(input->type))
        return arena_printf(call->arena, "%u bytes", input->texts[row].length);
    silt_value value = column_get(input, row);
    SCOPED(buffer_free) silt_buffer text = {0};
    print_value(&text, input->type, &value, call->zone);
    size_t shown = span_skip_characters((text_span){buffer_string(&text), text.length}, MAX_SHOWN);
    const char *quote = type_is_string(input->type) ? "'" : "";
    return arena_printf(call->arena, "%s%.*s%s%s", quote, (int)shown, text.data, shown < text.length ? "..." : "",
                        quote);
}

bool cast_reject(const silt_call *call, silt_column *out, size_t row, parse_status why) {
    if (cast_mode_of(call->expr) == CAST_TRY) {
        call_set_null(call, out, row);
        return true;
    }
    const char *value = show_value(call, row);
    const char *type = type_name(call->arena, out->type);
    silt_span at = call->expr->at;
    bool is_time = out->type->id >= TYPE_DATE && out->type->id <= TYPE_TIMESTAMP_LTZ;
    if (why == PARSE_OUT_OF_RANGE && out->type->storage == STORAGE_TEXT)
        error_set(call->err, SILT_TOO_LONG, at, "value %s is too long for %s", value, type);
    else if (why == PARSE_OUT_OF_RANGE)
        error_set(call->err, SILT_OUT_OF_RANGE, at, "value %s is out of range for %s", value, type);
    else if (type_is_binary(call->args[0].type))
        error_set(call->err, SILT_BAD_ENCODING, at, "cannot cast %s to %s: they are not UTF-8", value, type);
    else
        error_set(call->err, is_time ? SILT_BAD_DATETIME : SILT_BAD_TEXT, at, "cannot cast %s to %s%s", value, type,
                  why == PARSE_AMBIGUOUS ? ": it can be read in more than one way" : "");
    return cast_mode_of(call->expr) == CAST_EXPLICIT && silt_hint(call->err, "TRY_CAST gives NULL instead.");
}

static bool is_number_or_boolean(const silt_type *type) {
    return type_is_numeric(type) || type->id == TYPE_BOOLEAN;
}

static bool is_date_or_time(const silt_type *type) {
    return type->id >= TYPE_DATE && type->id <= TYPE_TIMESTAMP_LTZ;
}

static bool can_assign(const silt_type *from, const silt_type *to) {
    return from->id == to->id || (type_is_numeric(from) && type_is_numeric(to)) ||
           (type_is_string(from) && type_is_string(to)) || (type_is_binary(from) && type_is_binary(to)) ||
           ((from->id == TYPE_DATE || type_is_timestamp(from)) && type_is_timestamp(to));
}

static bool can_cast(const silt_type *from, const silt_type *to, cast_mode mode) {
    if (from->id == TYPE_NULL)
        return true;
    if (type_is_nested(to)) {
        bool is_possible = (from->id == to->id || (from->id == TYPE_MULTISET && to->id == TYPE_MAP)) &&
                           from->field_count == to->field_count;
        for (int i = 0; is_possible && i < to->field_count; i++)
            is_possible = can_cast(from->fields[i].type, to->fields[i].type, mode);
        return is_possible;
    }
    bool is_assignable = can_assign(from, to);
    if (is_assignable || mode == CAST_ASSIGN)
        return is_assignable;
    if (type_is_string(from))
        return is_number_or_boolean(to) || is_date_or_time(to) || type_is_binary(to);
    if (is_date_or_time(from) && is_date_or_time(to))
        return type_is_timestamp(from) || type_is_timestamp(to);
    return type_is_string(to) || (is_number_or_boolean(from) && is_number_or_boolean(to));
}

/* The items of all rows that belong to one field of the type, as a column. */
static silt_column unpack_field(const silt_call *call, int field, size_t count) {
    const silt_type *type = call->args[0].type;
    const silt_type *item_type = type->fields[field].type;
    silt_column items = column_new(call->arena, item_type, count);
    size_t next = 0;
    for (size_t row = 0; row < call->row_count; row++) {
        const silt_text *packed = &call->args[0].texts[row];
        for (size_t i = (size_t)field; i < packed_count(packed); i += (size_t)type->field_count)
            column_set(call->arena, &items, count, next++, packed_get(packed, i, item_type));
    }
    return items;
}

static bool cast_field(const silt_call *call, const silt_expr *cast, const silt_column *items, size_t count,
                       silt_column *out) {
    if (cast->kind != EXPR_CALL || count == 0) {
        *out = cast->kind == EXPR_CONSTANT ? column_repeat(call->arena, cast->type, NULL_VALUE, count) : *items;
        return true;
    }
    silt_call inner = *call;
    inner.expr = cast;
    inner.args = items;
    inner.row_count = count;
    inner.data = cast->binding->data;
    return call_run(&inner, out);
}

static bool cast_nested(const silt_call *call, silt_column *out) {
    const silt_expr *const *field_casts = call->data;
    size_t field_count = (size_t)out->type->field_count;
    size_t total = 0;
    size_t longest = 0;
    for (size_t row = 0; row < call->row_count; row++) {
        total += packed_count(&call->args[0].texts[row]);
        longest = MAX(longest, packed_count(&call->args[0].texts[row]));
    }
    silt_column *before = ARENA_ARRAY(call->arena, silt_column, field_count);
    silt_column *after = ARENA_ARRAY(call->arena, silt_column, field_count);
    for (size_t f = 0; f < field_count; f++) {
        before[f] = unpack_field(call, (int)f, total / field_count);
        TRY(cast_field(call, field_casts[f], &before[f], total / field_count, &after[f]));
    }

    bool keys_may_merge = out->type->id == TYPE_MAP && after[0].values != before[0].values;
    silt_value *items = ARENA_ARRAY(call->arena, silt_value, longest);
    size_t entry = 0;
    for (size_t row = 0; row < call->row_count; row++) {
        size_t count = packed_count(&call->args[0].texts[row]);
        bool has_failed = false;
        for (size_t i = 0; i < count; i += field_count, entry++) {
            for (size_t f = 0; f < field_count; f++) {
                items[i + f] = column_get(&after[f], entry);
                has_failed |= items[i + f].is_null && !column_is_null(&before[f], entry);
            }
        }
        if (has_failed)
            call_set_null(call, out, row);
        else
            TRY(call_pack(call, items, keys_may_merge ? map_merge_keys(out->type, items, count) : count,
                          &out->texts[row]));
    }
    return true;
}

static bool choose_nested(silt_bind *bind, cast_mode mode) {
    const silt_type *from = bind_type(bind, 0);
    const silt_expr **field_casts = ARENA_ARRAY(bind->arena, const silt_expr *, from->field_count);
    bind->kernel = kernel_pass;
    bind->data = field_casts;
    for (int i = 0; i < from->field_count; i++) {
        const silt_expr *item = expr_column(bind->arena, 0, from->fields[i].type, bind->at);
        TRY(expr_cast(bind->env, item, bind->type->fields[i].type, mode, bind->at, &field_casts[i], bind->err));
        if (field_casts[i]->kind == EXPR_CALL && field_casts[i]->binding->kernel != kernel_pass) {
            bind->kernel = cast_nested;
            bind->flags |= FUNCTION_COSTLY | field_casts[i]->binding->flags;
        }
    }
    return true;
}

static bool refuse(const expr_env *env, const silt_type *from, const silt_type *to, cast_mode mode, silt_span at,
                   silt_error *err) {
    const char *from_name = type_name(env->arena, from);
    const char *to_name = type_name(env->arena, to);
    if (mode == CAST_ASSIGN) {
        error_set(err, SILT_TYPE_MISMATCH, at, "a value of type %s cannot be assigned to %s", from_name, to_name);
        return can_cast(from, to, CAST_EXPLICIT) && silt_hint(err, "Use CAST to convert it.");
    }
    error_set(err, SILT_CANNOT_CAST, at, "cannot cast %s to %s", from_name, to_name);
    if (type_is_timestamp(from) && type_is_numeric(to))
        return silt_hint(err, "Use UNIX_TIMESTAMP(CAST(x AS STRING)) for seconds since 1970.");
    if (type_is_numeric(from) && type_is_timestamp(to))
        return silt_hint(err, "Use TO_TIMESTAMP_LTZ(x, 0) for seconds since 1970, or (x, 3) for milliseconds.");
    return false;
}

const silt_expr *expr_idle_cast(const expr_env *env, const silt_expr *input, silt_span at) {
    silt_bind bind = bind_start(env, &casts[CAST_EXPLICIT], &input, 1, at, NULL);
    bind.type = input->type;
    bind.kernel = kernel_pass;
    bind.flags &= ~(unsigned)FUNCTION_CAN_FAIL;
    return bind_finish(&bind);
}

bool expr_cast(const expr_env *env, const silt_expr *input, const silt_type *type, cast_mode mode, silt_span at,
               const silt_expr **out, silt_error *err) {
    const silt_type *from = input->type;
    if (type_equal(from, type)) {
        *out = input;
        return true;
    }
    /* A quoted literal is how a date or a time is usually written into a column. */
    bool is_time_literal =
        (input->kind == EXPR_CONSTANT || expr_is_slot(input)) && type_is_string(from) && is_date_or_time(type);
    if (!is_time_literal && !can_cast(from, type, mode))
        return refuse(env, from, type, mode, at, err);
    if (from->id == TYPE_NULL) {
        *out = expr_constant(env->arena, type, NULL_VALUE, input->at);
        return true;
    }

    silt_bind bind = bind_start(env, &casts[mode], &input, 1, at, err);
    bind.type = type;
    if (type_is_nested(type))
        TRY(choose_nested(&bind, mode));
    else if (type->storage == STORAGE_TEXT)
        cast_choose_to_text(&bind);
    else if (type_is_string(from))
        cast_choose_from_text(&bind);
    else if (is_date_or_time(type))
        cast_choose_time(&bind);
    else if (type_is_interval(type))
        bind.kernel = kernel_pass;
    else
        cast_choose_number(&bind);
    if (mode == CAST_TRY)
        bind.flags &= ~(unsigned)FUNCTION_CAN_FAIL;
    *out = bind_finish(&bind);
    return true;
}
