/* Taking maps apart and putting them together, and Flink's structured objects, which are rows here. */
#include "function/by_row.h"
#include "function/nested.h"

enum { KEYS, VALUES, ENTRIES };

ROW_KERNEL(list_parts) {
    const silt_type *type = row->call->args[0].type;
    const silt_text *map = &row->call->args[0].texts[row->index];
    int part = call_variant(row->call);
    size_t count = packed_count(map) / 2;
    silt_value *items = ARENA_ARRAY(&row->scratch, silt_value, count);
    for (size_t i = 0; i < count; i++) {
        silt_value entry[] = {packed_get(map, 2 * i, type->fields[KEYS].type),
                              packed_get(map, 2 * i + 1, type->fields[VALUES].type)};
        items[i] = part == ENTRIES ? (silt_value){.text = packed_make(&row->scratch, type, entry, 2)} : entry[part];
    }
    return row_give_items(row, items, count, out);
}

static bool bind_list_parts(silt_bind *bind) {
    const silt_field *fields = bind_type(bind, 0)->fields;
    int part = bind->function->variant;
    const silt_field entry[] = {{"key", fields[KEYS].type}, {"value", fields[VALUES].type}};
    bind->type = type_array(bind->arena, part == ENTRIES ? type_row(bind->arena, entry, 2) : fields[part].type);
    return true;
}

ROW_KERNEL(from_arrays) {
    const silt_call *call = row->call;
    size_t count = packed_count(&call->args[KEYS].texts[row->index]);
    size_t value_count = packed_count(&call->args[VALUES].texts[row->index]);
    if (count != value_count)
        return call_fail(call, SILT_BAD_PARAMETER, "MAP_FROM_ARRAYS has %zu keys but %zu values", count, value_count);
    silt_value *items = ARENA_ARRAY(&row->scratch, silt_value, 2 * count);
    for (size_t i = 0; i < 2 * count; i++)
        items[i] = packed_get(&call->args[i % 2].texts[row->index], i / 2, packed_item_type(call->expr->type, i));
    return row_give_items(row, items, map_merge_keys(call->expr->type, items, 2 * count), out);
}

static bool bind_from_arrays(silt_bind *bind) {
    bind->type = type_map(bind->arena, bind_type(bind, KEYS)->fields[0].type, bind_type(bind, VALUES)->fields[0].type);
    return true;
}

ROW_KERNEL(unite) {
    const silt_type *type = row->call->expr->type;
    value_list list = {0};
    for (int arg = 0; arg < row->call->arg_count; arg++) {
        const silt_text *map = &row->call->args[arg].texts[row->index];
        for (size_t i = 0, count = packed_count(map); i < count; i++)
            TRY(row_push(row, &list, packed_get(map, i, packed_item_type(type, i))));
    }
    return row_give_items(row, list.items, map_merge_keys(type, list.items, list.count), out);
}

static bool bind_unite(silt_bind *bind) {
    return bind_unify(bind, 0, 1, &bind->type);
}

static int find_field(const silt_field *fields, int count, const char *name) {
    int index = 0;
    while (index < count && strcmp(fields[index].name, name) != 0)
        index++;
    return index;
}

/* Makes a row of `base`'s fields, if there is one, and the names and values from the second argument on. */
static bool bind_fields(silt_bind *bind, const silt_expr *base, const silt_expr **out) {
    int count = base ? base->type->field_count : 0;
    silt_field *fields = ARENA_ARRAY(bind->arena, silt_field, count + bind->arg_count);
    const silt_expr **values = ARENA_ARRAY(bind->arena, const silt_expr *, count + bind->arg_count);
    for (int i = 0; i < count; i++) {
        fields[i] = base->type->fields[i];
        values[i] = expr_field(bind->env, base, i, bind->at);
    }
    for (int arg = 1; arg < bind->arg_count; arg += 2) {
        const silt_value *key = type_is_string(bind_type(bind, arg)) ? bind_constant(bind, arg) : NULL;
        if (!key || arg + 1 == bind->arg_count)
            return silt_fail(bind->err, SILT_BAD_PARAMETER, bind->at, "%s takes constant names, each with a value",
                             bind->function->name);
        const char *name = arena_strndup(bind->arena, text_data(&key->text), key->text.length);
        int index = find_field(fields, count, name);
        if (base && index == count)
            return silt_fail(bind->err, SILT_UNDEFINED_COLUMN, bind->at, "the object has no field \"%s\"", name);
        if (!base && index < count)
            return silt_fail(bind->err, SILT_DUPLICATE_COLUMN, bind->at, "field \"%s\" is given twice", name);
        fields[index] = (silt_field){name, bind_type(bind, arg + 1)};
        values[index] = bind->args[arg + 1];
        count += !base;
    }
    return expr_call(bind->env, "ROW", values, count, bind->at, out, bind->err) &&
           expr_cast(bind->env, *out, type_row(bind->arena, fields, count), CAST_EXPLICIT, bind->at, out, bind->err);
}

static bool bind_object_of(silt_bind *bind) {
    return bind_fields(bind, NULL, &bind->replacement);
}

static bool bind_object_update(silt_bind *bind) {
    if (bind_type(bind, 0)->id != TYPE_ROW)
        return bind_mismatch(bind);
    const silt_expr *choice[] = {NULL, NULL, expr_constant(bind->arena, &type_null, NULL_VALUE, NO_SPAN)};
    return expr_call(bind->env, "IS NOT NULL", bind->args, 1, bind->at, &choice[0], bind->err) &&
           bind_fields(bind, bind->args[0], &choice[1]) &&
           expr_call(bind->env, "CASE", choice, 3, bind->at, &bind->replacement, bind->err);
}

#define LISTING(part) .flags = FUNCTION_COSTLY, .kernel = list_parts, .bind = bind_list_parts, .variant = (part)

const silt_function map_functions[] = {
    {.name = "MAP_KEYS",
     .signature = "(map MAP) -> ARRAY",
     LISTING(KEYS),
     .summary = "The keys.",
     .example = "MAP_KEYS(MAP['a', 1, 'b', 2])",
     .example_result = "[a, b]"},
    {.name = "MAP_VALUES",
     .signature = "(map MAP) -> ARRAY",
     LISTING(VALUES),
     .summary = "The values.",
     .example = "MAP_VALUES(MAP['a', 1, 'b', 2])",
     .example_result = "[1, 2]"},
    {.name = "MAP_ENTRIES",
     .signature = "(map MAP) -> ARRAY",
     LISTING(ENTRIES),
     .summary = "The entries, as rows with the fields key and value.",
     .example = "MAP_ENTRIES(MAP['a', 1])",
     .example_result = "[(a, 1)]"},
    {.name = "MAP_FROM_ARRAYS",
     .signature = "(keys ARRAY, values ARRAY) -> MAP",
     .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     .kernel = from_arrays,
     .bind = bind_from_arrays,
     .summary = "A map from two arrays of one length.",
     .example = "MAP_FROM_ARRAYS(ARRAY['a', 'b'], ARRAY[1, 2])",
     .example_result = "{a=1, b=2}"},
    {.name = "MAP_UNION",
     .signature = "(map MAP...) -> MAP",
     .flags = FUNCTION_COSTLY,
     .kernel = unite,
     .bind = bind_unite,
     .summary = "The entries of all the maps. Of two values for one key, the later stays.",
     .example = "MAP_UNION(MAP['a', 1], MAP['a', 2, 'b', 3])",
     .example_result = "{a=2, b=3}"},
    {.name = "OBJECT_OF",
     .signature = "(class STRING, name STRING, value ANY...) -> ROW",
     .bind = bind_object_of,
     .summary = "A row with these names and values in turn. The class is ignored.",
     .example = "OBJECT_OF('User', 'name', 'Ada', 'age', 36)",
     .example_result = "(Ada, 36)"},
    {.name = "OBJECT_UPDATE",
     .signature = "(object ROW, name STRING, value ANY...) -> ROW",
     .bind = bind_object_update,
     .summary = "The row with new values in the named fields.",
     .example = "OBJECT_UPDATE(OBJECT_OF('User', 'name', 'Ada', 'age', 36), 'age', 37)",
     .example_result = "(Ada, 37)"},
    {0},
};
