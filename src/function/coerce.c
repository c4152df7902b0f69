#include "function/coerce.h"

#include "function/parameter.h"

static const silt_type *common_number(silt_arena *arena, const silt_type *a, const silt_type *b) {
    if (a->id > b->id)
        return common_number(arena, b, a);
    if (b->id != TYPE_DECIMAL)
        return a->id == TYPE_DECIMAL ? &type_double : b;
    int whole = MAX(type_whole_digits(a), type_whole_digits(b));
    int scale = MIN(MAX(a->scale, b->scale), DECIMAL_MAX_PRECISION - whole);
    return type_decimal(arena, whole + scale, scale);
}

static const silt_type *common_nested(silt_arena *arena, const silt_type *a, const silt_type *b) {
    if (a->field_count != b->field_count)
        return NULL;
    silt_field *fields = arena_copy(arena, a->fields, sizeof *fields * (size_t)a->field_count);
    for (int i = 0; i < a->field_count; i++) {
        fields[i].type = type_common(arena, a->fields[i].type, b->fields[i].type);
        if (!fields[i].type)
            return NULL;
    }
    silt_type *result = arena_copy(arena, a, sizeof *a);
    result->fields = fields;
    return result;
}

static bool is_point_in_time(const silt_type *type) {
    return type->id == TYPE_DATE || type_is_timestamp(type);
}

const silt_type *type_common(silt_arena *arena, const silt_type *a, const silt_type *b) {
    if (a->id == TYPE_NULL)
        return b;
    if (b->id == TYPE_NULL || type_equal(a, b))
        return a;
    if (type_is_numeric(a) && type_is_numeric(b))
        return common_number(arena, a, b);
    int precision = MAX(a->precision, b->precision);
    if (type_is_string(a) && type_is_string(b))
        return type_sized(arena, TYPE_VARCHAR, precision);
    if (type_is_binary(a) && type_is_binary(b))
        return type_sized(arena, TYPE_VARBINARY, precision);
    if ((is_point_in_time(a) && is_point_in_time(b)) || (a->id == TYPE_TIME && b->id == TYPE_TIME))
        return type_sized(arena, MAX(a->id, b->id), precision);
    return a->id == b->id && type_is_nested(a) ? common_nested(arena, a, b) : NULL;
}

bool types_held_alike(const silt_type *a, const silt_type *b) {
    if (a->storage != b->storage || a->scale != b->scale || a->field_count != b->field_count)
        return false;
    for (int i = 0; i < a->field_count; i++) {
        if (!types_held_alike(a->fields[i].type, b->fields[i].type))
            return false;
    }
    return a->id == b->id || (type_is_exact(a) && type_is_exact(b)) || (type_is_floating(a) && type_is_floating(b)) ||
           (type_is_string(a) && type_is_string(b)) || (type_is_binary(a) && type_is_binary(b));
}

const silt_expr *constant_as(silt_arena *arena, const silt_expr *constant, const silt_type *type) {
    const silt_type *from = constant->type;
    if (constant->kind != EXPR_CONSTANT || constant->value.is_null || !type_is_exact(from) || !type_is_exact(type))
        return NULL;
    int128 number = value_wide(from, &constant->value);
    int128 rescaled;
    if (!decimal_rescale(number, from->scale, type->scale, &rescaled) ||
        decimal_compare(number, from->scale, rescaled, type->scale) != 0)
        return NULL;
    int128 largest = type_exact_max(type);
    if (rescaled > largest || rescaled < -largest)
        return NULL;
    return expr_constant(arena, type, value_from_wide(type, rescaled), constant->at);
}

/* The type in which a literal keeps its time of day and its fraction, which would otherwise be cut before comparing. */
static const silt_type *uncut_time(const silt_bind *bind, const silt_expr *literal, const silt_type *type) {
    if (type->id != TYPE_DATE)
        return type_sized(bind->arena, type->id, MAX(type->precision, TIMESTAMP_I64_PRECISION));
    const silt_text *text = &literal->value.text;
    bool is_bare_date = literal->kind == EXPR_CONSTANT && !memchr(text_data(text), ':', text->length);
    return is_bare_date ? type : type_sized(bind->arena, TYPE_TIMESTAMP, TIMESTAMP_I64_PRECISION);
}

/* Text is read as a value of the other argument's type. */
static bool read_text_as_other(silt_bind *bind, int text, int other, bool text_may_be_number) {
    const silt_type *type = bind_type(bind, other);
    if (!type_is_string(bind_type(bind, text)))
        return true;
    bool is_literal = bind_constant(bind, text) || expr_is_slot(bind->args[text]);
    if (type->id == TYPE_TIME || is_point_in_time(type))
        return bind_cast(bind, text, is_literal ? uncut_time(bind, bind->args[text], type) : type);
    if (type->id == TYPE_BOOLEAN)
        return bind_cast(bind, text, type);
    /* A slot is refused, and so planned again as a constant: only that can take a key's type, and be looked up. */
    if (!type_is_numeric(type) || expr_is_slot(bind->args[text]) || (!text_may_be_number && !bind_constant(bind, text)))
        return true;
    /* Not as the number's own type, which would make 1 equal to '1.5'. */
    int scale = type_is_integer(type) ? DECIMAL_I64_PRECISION : DECIMAL_MAX_PRECISION - type_whole_digits(type);
    scale = MAX(type->scale, MIN(scale, DECIMAL_I64_PRECISION));
    return bind_cast(bind, text, type_is_exact(type) ? type_decimal(bind->arena, DECIMAL_MAX_PRECISION, scale) : type);
}

static void adapt_constant(silt_bind *bind, int constant, int other) {
    if (types_held_alike(bind_type(bind, constant), bind_type(bind, other)))
        return;
    const silt_expr *adapted = constant_as(bind->arena, bind->args[constant], bind_type(bind, other));
    if (adapted)
        bind->args[constant] = adapted;
}

bool bind_comparable(silt_bind *bind, int left, int right, bool text_may_be_number) {
    TRY(read_text_as_other(bind, left, right, text_may_be_number));
    TRY(read_text_as_other(bind, right, left, text_may_be_number));
    adapt_constant(bind, right, left);
    adapt_constant(bind, left, right);

    const silt_type *a = bind_type(bind, left);
    const silt_type *b = bind_type(bind, right);
    if (types_held_alike(a, b))
        return true;
    const silt_type *common = type_common(bind->arena, a, b);
    if (!common)
        return bind_mismatch(bind);
    if (type_is_exact(common) && common->scale < MAX(a->scale, b->scale))
        return true;
    if (!types_held_alike(a, common))
        TRY(bind_cast(bind, left, common));
    return types_held_alike(b, common) || bind_cast(bind, right, common);
}
