#include "column/type.h"

#include "base/buffer.h"

const silt_type type_null = {TYPE_NULL, STORAGE_BOOL};
const silt_type type_symbol = {TYPE_SYMBOL, STORAGE_TEXT};
const silt_type type_boolean = {TYPE_BOOLEAN, STORAGE_BOOL};
const silt_type type_tinyint = {TYPE_TINYINT, STORAGE_I64, 3};
const silt_type type_smallint = {TYPE_SMALLINT, STORAGE_I64, 5};
const silt_type type_int = {TYPE_INT, STORAGE_I64, 10};
const silt_type type_bigint = {TYPE_BIGINT, STORAGE_I64, 19};
const silt_type type_float = {TYPE_FLOAT, STORAGE_F64};
const silt_type type_double = {TYPE_DOUBLE, STORAGE_F64};
const silt_type type_string = {TYPE_VARCHAR, STORAGE_TEXT, TYPE_MAX_LENGTH};
const silt_type type_bytes = {TYPE_VARBINARY, STORAGE_TEXT, TYPE_MAX_LENGTH};
const silt_type type_date = {TYPE_DATE, STORAGE_I64};
const silt_type type_interval_months = {TYPE_INTERVAL_MONTHS, STORAGE_I64};
const silt_type type_interval_time = {TYPE_INTERVAL_TIME, STORAGE_I64};

const silt_type *type_decimal(silt_arena *arena, int precision, int scale) {
    silt_type type = {TYPE_DECIMAL, precision > DECIMAL_I64_PRECISION ? STORAGE_I128 : STORAGE_I64, precision, scale};
    return arena_copy(arena, &type, sizeof type);
}

const silt_type *type_sized(silt_arena *arena, silt_type_id id, int precision) {
    silt_type type = {id, STORAGE_I64, precision};
    if (type_is_string(&type) || type_is_binary(&type))
        type.storage = STORAGE_TEXT;
    else if (type_is_timestamp(&type) && precision > TIMESTAMP_I64_PRECISION)
        type.storage = STORAGE_I128;
    return arena_copy(arena, &type, sizeof type);
}

static const silt_type *nested(silt_arena *arena, silt_type_id id, const silt_field *fields, int field_count) {
    silt_type type = {.id = id, .storage = STORAGE_TEXT, .field_count = field_count};
    type.fields = arena_copy(arena, fields, sizeof *fields * (size_t)field_count);
    return arena_copy(arena, &type, sizeof type);
}

const silt_type *type_array(silt_arena *arena, const silt_type *element) {
    return nested(arena, TYPE_ARRAY, (silt_field[]){{"element", element}}, 1);
}

const silt_type *type_map(silt_arena *arena, const silt_type *key, const silt_type *value) {
    return nested(arena, TYPE_MAP, (silt_field[]){{"key", key}, {"value", value}}, 2);
}

const silt_type *type_multiset(silt_arena *arena, const silt_type *element) {
    return nested(arena, TYPE_MULTISET, (silt_field[]){{"element", element}, {"count", &type_int}}, 2);
}

const silt_type *type_row(silt_arena *arena, const silt_field *fields, int field_count) {
    return nested(arena, TYPE_ROW, fields, field_count);
}

bool type_equal(const silt_type *a, const silt_type *b) {
    if (a->id != b->id || a->precision != b->precision || a->scale != b->scale || a->field_count != b->field_count)
        return false;
    for (int i = 0; i < a->field_count; i++) {
        if (strcmp(a->fields[i].name, b->fields[i].name) != 0 || !type_equal(a->fields[i].type, b->fields[i].type))
            return false;
    }
    return true;
}

static const char *const keywords[] = {
    [TYPE_NULL] = "NULL",
    [TYPE_SYMBOL] = "SYMBOL",
    [TYPE_BOOLEAN] = "BOOLEAN",
    [TYPE_TINYINT] = "TINYINT",
    [TYPE_SMALLINT] = "SMALLINT",
    [TYPE_INT] = "INT",
    [TYPE_BIGINT] = "BIGINT",
    [TYPE_DECIMAL] = "DECIMAL",
    [TYPE_FLOAT] = "FLOAT",
    [TYPE_DOUBLE] = "DOUBLE",
    [TYPE_CHAR] = "CHAR",
    [TYPE_VARCHAR] = "VARCHAR",
    [TYPE_BINARY] = "BINARY",
    [TYPE_VARBINARY] = "VARBINARY",
    [TYPE_DATE] = "DATE",
    [TYPE_TIME] = "TIME",
    [TYPE_TIMESTAMP] = "TIMESTAMP",
    [TYPE_TIMESTAMP_LTZ] = "TIMESTAMP_LTZ",
    [TYPE_INTERVAL_MONTHS] = "INTERVAL YEAR TO MONTH",
    [TYPE_INTERVAL_TIME] = "INTERVAL DAY TO SECOND",
    [TYPE_ARRAY] = "ARRAY",
    [TYPE_MAP] = "MAP",
    [TYPE_MULTISET] = "MULTISET",
    [TYPE_ROW] = "ROW",
};

static void write_field_name(silt_buffer *out, const char *name) {
    buffer_put(out, '`');
    for (; *name; name++) {
        if (*name == '`')
            buffer_put(out, '`');
        buffer_put(out, *name);
    }
    buffer_puts(out, "` ");
}

static void write_name(silt_buffer *out, const silt_type *type) {
    if ((type->id == TYPE_VARCHAR || type->id == TYPE_VARBINARY) && type->precision == TYPE_MAX_LENGTH) {
        buffer_puts(out, type->id == TYPE_VARCHAR ? "STRING" : "BYTES");
        return;
    }
    buffer_puts(out, keywords[type->id]);
    if (type->id == TYPE_DECIMAL) {
        buffer_printf(out, "(%d, %d)", type->precision, type->scale);
    } else if (type_is_string(type) || type_is_binary(type) || type_is_timestamp(type) || type->id == TYPE_TIME) {
        buffer_printf(out, "(%d)", type->precision);
    } else if (type_is_nested(type)) {
        int shown = type->id == TYPE_MULTISET ? 1 : type->field_count;
        buffer_put(out, '<');
        for (int i = 0; i < shown; i++) {
            buffer_puts(out, i ? ", " : "");
            if (type->id == TYPE_ROW)
                write_field_name(out, type->fields[i].name);
            write_name(out, type->fields[i].type);
        }
        buffer_put(out, '>');
    }
}

const char *type_name(silt_arena *arena, const silt_type *type) {
    SCOPED(buffer_free) silt_buffer name = {0};
    write_name(&name, type);
    return arena_strndup(arena, name.data, name.length);
}
