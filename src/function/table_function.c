/* The built-in table functions: UNNEST and GENERATE_SERIES. */
#include "function/table_function.h"

#include "column/packed.h"

#include <strings.h>

static const silt_type *element_type(const silt_type *collection) {
    return collection->fields[0].type;
}

static bool spreads_rows(const silt_type *collection) {
    return collection->id != TYPE_MAP && element_type(collection)->id == TYPE_ROW;
}

/* Lists the next elements, each by its row and its position among that row's packed items. */
static size_t next_elements(table_call *call, uint32_t *causes, uint32_t *positions) {
    const silt_column *collections = &call->args[0];
    const bool is_multiset = collections->type->id == TYPE_MULTISET;
    const uint64_t stride = collections->type->id == TYPE_ARRAY ? 1 : 2;
    size_t count = 0;
    for (; call->row < call->row_count; call->row++, call->position = 0) {
        const silt_text *packed = &collections->texts[call->row];
        size_t end = column_is_null(collections, call->row) ? 0 : packed_count(packed);
        for (; call->position < end; call->position += stride, call->repeat = 0) {
            int64_t copies = is_multiset ? packed_get(packed, call->position + 1, &type_int).i64 : 1;
            for (; (int64_t)call->repeat < copies; call->repeat++) {
                if (count == call->capacity)
                    return count;
                causes[count] = (uint32_t)call->row;
                positions[count++] = (uint32_t)call->position;
            }
        }
    }
    return count;
}

static silt_column read_items(const table_call *call, const table_rows *rows, const uint32_t *positions, int offset) {
    const silt_column *collections = &call->args[0];
    const silt_type *type = collections->type->fields[offset].type;
    silt_column items = column_repeat(call->scratch, type, (silt_value){.i128 = 0}, rows->row_count);
    for (size_t i = 0; i < rows->row_count; i++) {
        silt_value item = packed_get(&collections->texts[rows->causes[i]], positions[i] + (size_t)offset, type);
        column_set(call->scratch, &items, rows->row_count, i, item);
    }
    return items;
}

static silt_column read_field(silt_arena *scratch, const silt_column *rows, size_t count, int field) {
    const silt_type *type = rows->type->fields[field].type;
    silt_column values = column_repeat(scratch, type, (silt_value){.i128 = 0}, count);
    for (size_t i = 0; i < count; i++) {
        silt_value value = column_is_null(rows, i) ? NULL_VALUE : packed_get(&rows->texts[i], (size_t)field, type);
        column_set(scratch, &values, count, i, value);
    }
    return values;
}

static bool unnest(table_call *call, table_rows *out, silt_error *err) {
    (void)err;
    uint32_t *positions = ARENA_ARRAY(call->scratch, uint32_t, call->capacity);
    out->causes = ARENA_ARRAY(call->scratch, uint32_t, call->capacity);
    out->row_count = next_elements(call, out->causes, positions);
    const bool spreads = spreads_rows(call->args[0].type);
    const silt_column rows = spreads ? read_items(call, out, positions, 0) : (silt_column){0};
    for (int field = 0; field < call->binding->field_count; field++) {
        if (call->wanted[field])
            out->columns[field] = spreads ? read_field(call->scratch, &rows, out->row_count, field)
                                          : read_items(call, out, positions, field);
    }
    return true;
}

bool table_bind_unnest(const expr_env *env, table_binding *out, silt_error *err) {
    if (out->arg_count != 1)
        return silt_fail(err, SILT_SYNTAX, out->at, "UNNEST takes one argument");
    const silt_type *type = out->args[0]->type;
    if (!type_is_nested(type) || type->id == TYPE_ROW) {
        return silt_fail(err, SILT_TYPE_MISMATCH, out->args[0]->at,
                         "UNNEST needs an ARRAY, a MAP or a MULTISET, not %s", type_name(env->arena, type));
    }
    out->kernel = unnest;
    if (spreads_rows(type)) {
        out->fields = element_type(type)->fields;
        out->field_count = element_type(type)->field_count;
        return true;
    }
    silt_field *fields = ARENA_ARRAY(env->arena, silt_field, 2);
    fields[0] = (silt_field){type->id == TYPE_MAP ? "KEY" : "EXPR$0", element_type(type)};
    if (type->id == TYPE_MAP)
        fields[1] = (silt_field){"VALUE", type->fields[1].type};
    out->fields = fields;
    out->field_count = type->id == TYPE_MAP ? 2 : 1;
    return true;
}

static bool has_null_argument(const table_call *call) {
    for (int i = 0; i < call->binding->arg_count; i++) {
        if (column_is_null(&call->args[i], call->row))
            return true;
    }
    return false;
}

static bool generate_series(table_call *call, table_rows *out, silt_error *err) {
    out->causes = ARENA_ARRAY(call->scratch, uint32_t, call->capacity);
    out->columns[0] = column_new(call->scratch, call->binding->fields[0].type, call->capacity);
    for (; call->row < call->row_count; call->row++, call->position = 0) {
        if (has_null_argument(call))
            continue;
        int64_t last = call->args[1].i64[call->row];
        int64_t step = call->binding->arg_count > 2 ? call->args[2].i64[call->row] : 1;
        if (step == 0)
            return silt_fail(err, SILT_BAD_PARAMETER, call->binding->at, "the step of GENERATE_SERIES cannot be 0");
        int128 value = call->args[0].i64[call->row] + (int128)call->position * step;
        for (; step > 0 ? value <= last : value >= last; value += step, call->position++) {
            if (out->row_count == call->capacity)
                return true;
            out->causes[out->row_count] = (uint32_t)call->row;
            out->columns[0].i64[out->row_count++] = (int64_t)value;
        }
    }
    return true;
}

static bool bind_series(const table_function *function, const expr_env *env, table_binding *out, silt_error *err) {
    (void)function;
    bool is_sound = out->arg_count == 2 || out->arg_count == 3;
    const silt_type *type = &type_int;
    for (int i = 0; i < out->arg_count; i++) {
        is_sound &= type_is_integer(out->args[i]->type);
        type = out->args[i]->type->id == TYPE_BIGINT ? &type_bigint : type;
    }
    if (!is_sound)
        return silt_fail(err, SILT_TYPE_MISMATCH, out->at, "GENERATE_SERIES takes whole numbers: first, last [, step]");
    out->fields = arena_copy(env->arena, &(silt_field){"EXPR$0", type}, sizeof(silt_field));
    out->field_count = 1;
    out->kernel = generate_series;
    return true;
}

static bool bind_unnest(const table_function *function, const expr_env *env, table_binding *out, silt_error *err) {
    (void)function;
    return table_bind_unnest(env, out, err);
}

const table_function *table_function_find(const char *name) {
    static const table_function functions[] = {{"UNNEST", bind_unnest}, {"GENERATE_SERIES", bind_series}};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcasecmp(functions[i].name, name) == 0)
            return &functions[i];
    }
    return NULL;
}
