/* Making rows, arrays and maps, and reading their parts. */
#include "function/coerce.h"
#include "function/nested.h"

static bool construct(const silt_call *call, silt_column *out) {
    size_t count = (size_t)call->arg_count;
    silt_value *items = ARENA_ARRAY(call->arena, silt_value, count);
    for (size_t row = 0; row < call->row_count; row++) {
        for (size_t i = 0; i < count; i++)
            items[i] = column_get(&call->args[i], row);
        size_t kept = out->type->id == TYPE_MAP ? map_merge_keys(out->type, items, count) : count;
        TRY(call_pack(call, items, kept, &out->texts[row]));
    }
    return true;
}

static bool bind_row(silt_bind *bind) {
    silt_field *fields = ARENA_ARRAY(bind->arena, silt_field, bind->arg_count);
    for (int i = 0; i < bind->arg_count; i++)
        fields[i] = (silt_field){arena_printf(bind->arena, "EXPR$%d", i), bind_type(bind, i)};
    bind->type = type_row(bind->arena, fields, bind->arg_count);
    return true;
}

static bool bind_array(silt_bind *bind) {
    bind->type = type_array(bind->arena, bind_type(bind, 0));
    return true;
}

static bool bind_map(silt_bind *bind) {
    if (bind->arg_count % 2 != 0)
        return silt_fail(bind->err, SILT_UNDEFINED_FUNCTION, bind->at, "MAP needs a value for each key");
    const silt_type *key;
    const silt_type *value;
    TRY(bind_unify(bind, 0, 2, &key) && bind_unify(bind, 1, 2, &value));
    bind->type = type_map(bind->arena, key, value);
    return true;
}

static bool read_field(const silt_call *call, silt_column *out) {
    size_t field = (size_t)call->expr->args[1]->value.i64;
    for (size_t i = 0; i < call->row_count; i++)
        call_set(call, out, i, packed_get(&call->args[0].texts[i], field, out->type));
    return true;
}

const silt_expr *expr_field(const expr_env *env, const silt_expr *row, int field, silt_span at) {
    static const silt_function function = {.name = "FIELD", .flags = FUNCTION_COSTLY, .kernel = read_field};
    assert(row->type->id == TYPE_ROW && field >= 0 && field < row->type->field_count);
    if (expr_is_call(row, "ROW"))
        return row->args[field];
    const silt_expr *args[] = {row, expr_constant(env->arena, &type_int, (silt_value){.i64 = field}, NO_SPAN)};
    silt_bind bind = bind_start(env, &function, args, 2, at, NULL);
    bind.type = row->type->fields[field].type;
    bind.absorbed_count = 1;
    return bind_finish(&bind);
}

static bool array_item(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        const silt_text *array = &call->args[0].texts[i];
        size_t index = (size_t)call->args[1].i64[i] - 1;
        call_set(call, out, i, index < packed_count(array) ? packed_get(array, index, out->type) : NULL_VALUE);
    }
    return true;
}

static bool bind_array_item(silt_bind *bind) {
    const silt_value *index = bind_constant(bind, 1);
    if (index && index->i64 < 1)
        return silt_fail(bind->err, SILT_BAD_PARAMETER, bind->at,
                         "the elements of an array are counted from 1, so %lld is no index", (long long)index->i64);
    bind->type = bind_type(bind, 0)->fields[0].type;
    return true;
}

static bool map_item(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        silt_value key = column_get(&call->args[1], i);
        call_set(call, out, i, map_lookup(call->args[0].type, &call->args[0].texts[i], &key));
    }
    return true;
}

static bool bind_map_item(silt_bind *bind) {
    const silt_type *key = bind_type(bind, 0)->fields[0].type;
    const silt_type *common = type_common(bind->arena, key, bind_type(bind, 1));
    if (!common)
        return bind_mismatch(bind);
    bind->type = bind_type(bind, 0)->fields[1].type;
    if (!types_held_alike(key, common))
        TRY(bind_cast(bind, 0, type_map(bind->arena, common, bind->type)));
    return types_held_alike(bind_type(bind, 1), common) || bind_cast(bind, 1, common);
}

static bool bind_row_item(silt_bind *bind) {
    const silt_type *row = bind_type(bind, 0);
    const silt_value *key = bind_constant(bind, 1);
    for (int i = 0; key && row->id == TYPE_ROW && i < row->field_count; i++) {
        silt_text name = text_view(row->fields[i].name, strlen(row->fields[i].name));
        if (type_is_integer(bind_type(bind, 1)) ? key->i64 == i + 1 : text_equal(&key->text, &name)) {
            bind->replacement = expr_field(bind->env, bind->args[0], i, bind->at);
            return true;
        }
    }
    return silt_fail(bind->err, SILT_UNDEFINED_COLUMN, bind->at,
                     "the subscript is not the name or number of a field of %s", type_name(bind->arena, row));
}

static bool cardinality(const silt_call *call, silt_column *out) {
    const silt_type *type = call->args[0].type;
    for (size_t row = 0; row < call->row_count; row++) {
        const silt_text *packed = &call->args[0].texts[row];
        size_t count = packed_count(packed);
        out->i64[row] = type->id == TYPE_MULTISET ? 0 : (int64_t)(type->id == TYPE_MAP ? count / 2 : count);
        for (size_t i = 1; type->id == TYPE_MULTISET && i < count; i += 2)
            out->i64[row] += packed_get(packed, i, &type_int).i64;
    }
    return true;
}

#define CONSTRUCTOR(binder) .flags = FUNCTION_TAKES_NULL | FUNCTION_COSTLY, .kernel = construct, .bind = (binder)

const silt_function collection_functions[] = {
    {.name = "ROW",
     .signature = "(field ANY...) -> ROW",
     CONSTRUCTOR(bind_row),
     .summary = "A row of the arguments.",
     .example = "ROW(1, 'a')",
     .example_result = "(1, a)"},
    {.name = "ARRAY",
     .signature = "(element T...) -> ARRAY",
     CONSTRUCTOR(bind_array),
     .summary = "An array of the arguments.",
     .example = "ARRAY[1, 2.5]",
     .example_result = "[1.0, 2.5]"},
    {.name = "MAP",
     .signature = "(key ANY, value ANY...) -> MAP",
     CONSTRUCTOR(bind_map),
     .summary = "A map of keys and values in turn. Of two values for one key, the later stays.",
     .example = "MAP['a', 1, 'a', 2]",
     .example_result = "{a=2}"},
    {.name = "ITEM",
     .signature = "(array ARRAY, index INTEGER) -> ANY",
     .flags = FUNCTION_COSTLY,
     .kernel = array_item,
     .bind = bind_array_item,
     .summary = "The element at the index, counted from 1, or NULL if there is none.",
     .example = "ARRAY[5, 6][2]",
     .example_result = "6"},
    {.name = "ITEM",
     .signature = "(map MAP|MULTISET, key ANY) -> ANY",
     .flags = FUNCTION_COSTLY,
     .kernel = map_item,
     .bind = bind_map_item,
     .summary = "The value under the key, or NULL if there is none.",
     .example = "MAP['a', 1]['a']",
     .example_result = "1"},
    {.name = "ITEM",
     .signature = "(row ROW, field STRING|INTEGER) -> ANY",
     .bind = bind_row_item,
     .summary = "The field of that constant name, or number counted from 1.",
     .example = "ROW(5, 6)[2]",
     .example_result = "6"},
    {.name = "CARDINALITY",
     .signature = "(x ARRAY|MAP|MULTISET) -> INT",
     .flags = FUNCTION_COSTLY,
     .kernel = cardinality,
     .summary = "The number of elements or entries.",
     .example = "CARDINALITY(ARRAY[5, 6])",
     .example_result = "2"},
    {0},
};
