#include "function/user/invocation.h"

#include "base/utf8.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/packed.h"

#include <utf8proc.h>

static void *allocate(silt_function_call *call, size_t size) {
    return arena_zeroed(((invocation *)call)->arena, size);
}

static bool fail(silt_function_call *call, const char *message) {
    invocation *run = (invocation *)call;
    run->has_failed = true;
    return silt_fail(run->err, "38000", run->at, "function %s failed: %s", run->function->name,
                     message ? message : "it gave no reason");
}

static silt_datum *refuse_row(silt_function_call *call) {
    fail(call, "only a table function may call add_row");
    return NULL;
}

invocation invocation_start(const user_function *function, silt_arena *arena, silt_span at, silt_error *err) {
    return (invocation){{.allocate = allocate, .add_row = refuse_row, .fail = fail}, function, arena, at, err};
}

bool invocation_run(invocation *run, silt_function_step step) {
    if (!step(&run->call) && !run->has_failed)
        fail(&run->call, NULL);
    return !run->has_failed;
}

static silt_datum datum_of(silt_arena *arena, const silt_type *type, silt_value value) {
    if (value.is_null)
        return (silt_datum){.wide = {0, 0}, .is_null = true};
    if (type->storage != STORAGE_TEXT)
        return (silt_datum){.wide = {value.text.words[0], (int64_t)value.text.words[1]}};
    if (!type_is_nested(type)) {
        size_t length = value.text.length;
        return (silt_datum){
            .text = {length > TEXT_INLINE ? value.text.pointer : arena_copy(arena, value.text.bytes, length), length}};
    }
    size_t count = packed_count(&value.text);
    silt_datum *items = ARENA_ARRAY(arena, silt_datum, count);
    for (size_t i = 0; i < count; i++) {
        const silt_type *item_type = packed_item_type(type, i);
        items[i] = datum_of(arena, item_type, packed_get(&value.text, i, item_type));
    }
    return (silt_datum){.nested = {items, count}};
}

static const silt_datum *datums_of(silt_arena *arena, silt_column column, size_t count) {
    silt_datum *datums = ARENA_ARRAY(arena, silt_datum, count);
    if (!column.nulls && type_width(column.type) == sizeof(int64_t)) {
        for (size_t i = 0; i < count; i++)
            datums[i] = (silt_datum){.integer = column.i64[i]};
        return datums;
    }
    bool is_plain_text = column.type->storage == STORAGE_TEXT && !type_is_nested(column.type);
    for (size_t i = 0; i < count; i++) {
        if (is_plain_text && !column_is_null(&column, i))
            datums[i] = (silt_datum){.text = {text_data(&column.texts[i]), column.texts[i].length}};
        else
            datums[i] = datum_of(arena, column.type, column_get(&column, i));
    }
    return datums;
}

void invocation_set_args(invocation *run, const silt_column *args, size_t first, size_t count) {
    int arg_count = run->function->parameter_count;
    const silt_datum **columns = ARENA_ARRAY(run->arena, const silt_datum *, arg_count);
    for (int i = 0; i < arg_count; i++)
        columns[i] = datums_of(run->arena, column_slice(&args[i], first), count);
    run->call.args = columns;
    run->call.arg_count = arg_count;
    run->call.row_count = count;
}

static bool fail_result(const invocation *run, const silt_type *type, const char *fault) {
    return silt_fail(run->err, "39000", run->at, "function %s gave a value of type %s that %s", run->function->name,
                     type_name(run->arena, type), fault);
}

static bool is_utf8(const char *bytes, size_t length) {
    for (size_t i = 0; i < length;) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t width = 1;
        if ((uint8_t)bytes[i] > INT8_MAX)
            width = utf8proc_iterate((const uint8_t *)bytes + i, (utf8proc_ssize_t)(length - i), &code);
        TRY(width > 0);
        i += (size_t)width;
    }
    return true;
}

static bool take_text(const invocation *run, const silt_type *type, const silt_datum *datum, silt_value *out) {
    const char *bytes = datum->text.bytes;
    size_t length = datum->text.length;
    if (length > TEXT_MAX_BYTES || (length && !bytes))
        return fail_result(run, type, bytes ? "is too long" : "has a length but no bytes");
    if (type_is_string(type) && !is_utf8(bytes, length))
        return fail_result(run, type, "is not UTF-8");
    size_t most = (size_t)type->precision;
    if (length > most && (type_is_binary(type) || utf8_count_characters(bytes, length) > most))
        return fail_result(run, type, "is too long");
    *out = (silt_value){.text = text_copy(run->arena, bytes, length)};
    return true;
}

static bool take_nested(const invocation *run, const silt_type *type, const silt_datum *datum, silt_value *out) {
    size_t count = datum->nested.count;
    bool has_pairs = type->id == TYPE_MAP || type->id == TYPE_MULTISET;
    if ((count && !datum->nested.items) || (has_pairs && count % 2) || count > TEXT_MAX_BYTES / sizeof(uint32_t) ||
        (type->id == TYPE_ROW && count != (size_t)type->field_count))
        return fail_result(run, type, "has the wrong number of items");
    silt_value *items = ARENA_ARRAY(run->arena, silt_value, count);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        const silt_type *item_type = packed_item_type(type, i);
        TRY(invocation_take(run, item_type, &datum->nested.items[i], &items[i]));
        size += sizeof(uint32_t) + (item_type->storage == STORAGE_TEXT ? items[i].text.length : type_width(item_type));
        if (size > TEXT_MAX_BYTES)
            return fail_result(run, type, "is too long");
        if (type->id == TYPE_MULTISET && i % 2 && items[i].i64 <= 0)
            return fail_result(run, type, "has a count that is not positive");
    }
    *out = (silt_value){.text = packed_make(run->arena, type, items, count)};
    return true;
}

/* Drops the digits of a time that its type does not have. False if it is out of range. */
static bool fit_number(const silt_type *type, int128 *number) {
    enum { NANOSECOND_DIGITS = 9 };
    if (type_is_integer(type))
        return *number <= type_integer_max(type) && *number >= -type_integer_max(type) - 1;
    if (type->id == TYPE_DECIMAL)
        return decimal_fits(*number, type->precision);
    if (type->id == TYPE_DATE)
        return calendar_days_in_range((int64_t)*number);
    if (type->id != TYPE_TIME && !type_is_timestamp(type))
        return true;
    bool is_wide = type->storage == STORAGE_I128;
    int128 per_us = is_wide ? NS_PER_US : 1;
    int128 first = type->id == TYPE_TIME ? 0 : CALENDAR_MIN_US * per_us;
    TRY(*number >= first && *number < (type->id == TYPE_TIME ? US_PER_DAY : CALENDAR_MAX_US + 1) * per_us);
    int spare_digits = (is_wide ? NANOSECOND_DIGITS : TIMESTAMP_I64_PRECISION) - type->precision;
    if (spare_digits > 0)
        *number -= (*number - first) % decimal_powers[spare_digits];
    return true;
}

bool invocation_take(const invocation *run, const silt_type *type, const silt_datum *datum, silt_value *out) {
    *out = (silt_value){.i128 = 0, .is_null = datum->is_null || type->id == TYPE_NULL};
    if (out->is_null)
        return true;
    if (type->storage == STORAGE_TEXT)
        return (type_is_nested(type) ? take_nested : take_text)(run, type, datum, out);
    if (type->storage == STORAGE_BOOL) {
        out->boolean = (uint8_t)datum->integer != 0;
    } else if (type->storage == STORAGE_F64) {
        out->f64 = type->id == TYPE_FLOAT ? (float)datum->floating : datum->floating;
    } else {
        int128 number = datum->integer;
        if (type->storage == STORAGE_I128)
            number = (int128)((uint128)datum->wide.high << 64 | datum->wide.low);
        if (!fit_number(type, &number))
            return fail_result(run, type, "is out of range");
        *out = value_from_wide(type, number);
    }
    return true;
}

bool invocation_take_column(const invocation *run, const silt_datum *datums, size_t stride, size_t count,
                            silt_column *out) {
    bool takes_any_bits = out->type->id == TYPE_BIGINT || out->type->id == TYPE_DOUBLE;
    for (size_t i = 0; i < count; i++, datums += stride) {
        if (takes_any_bits && !datums->is_null) {
            out->i64[i] = datums->integer;
            continue;
        }
        silt_value value;
        TRY(invocation_take(run, out->type, datums, &value));
        if (value.is_null)
            memset((char *)out->values + i * type_width(out->type), 0, type_width(out->type));
        column_set(run->arena, out, count, i, value);
    }
    return true;
}
