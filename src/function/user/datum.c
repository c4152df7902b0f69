#include "function/user/datum.h"

#include "base/utf8.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/packed.h"

#include <utf8proc.h>

silt_datum datum_of(silt_arena *arena, const silt_type *type, silt_value value) {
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

static bool refuse(datum_fault *fault, const silt_type *type, const char *sqlstate, const char *phrase) {
    *fault = (datum_fault){type, sqlstate, phrase};
    return false;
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

static bool take_text(silt_arena *arena, const silt_type *type, const silt_datum *datum, silt_value *out,
                      datum_fault *fault) {
    const char *bytes = datum->text.bytes;
    size_t length = datum->text.length;
    if (length > TEXT_MAX_BYTES || (length && !bytes))
        return refuse(fault, type, bytes ? SILT_TOO_LONG : SILT_BAD_DATA,
                      bytes ? "is too long" : "has a length but no bytes");
    if (type_is_string(type) && !is_utf8(bytes, length))
        return refuse(fault, type, SILT_BAD_ENCODING, "is not UTF-8");
    size_t most = (size_t)type->precision;
    if (length > most && (type_is_binary(type) || utf8_count_characters(bytes, length) > most))
        return refuse(fault, type, SILT_TOO_LONG, "is too long");
    *out = (silt_value){.text = text_copy(arena, bytes, length)};
    return true;
}

static bool take_nested(silt_arena *arena, const silt_type *type, const silt_datum *datum, silt_value *out,
                        datum_fault *fault) {
    size_t count = datum->nested.count;
    bool has_pairs = type->id == TYPE_MAP || type->id == TYPE_MULTISET;
    if ((count && !datum->nested.items) || (has_pairs && count % 2) || count > TEXT_MAX_BYTES / sizeof(uint32_t) ||
        (type->id == TYPE_ROW && count != (size_t)type->field_count))
        return refuse(fault, type, SILT_BAD_DATA, "has the wrong number of items");
    silt_value *items = ARENA_ARRAY(arena, silt_value, count);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        const silt_type *item_type = packed_item_type(type, i);
        TRY(datum_take(arena, item_type, &datum->nested.items[i], &items[i], fault));
        size += sizeof(uint32_t) + (item_type->storage == STORAGE_TEXT ? items[i].text.length : type_width(item_type));
        if (size > TEXT_MAX_BYTES)
            return refuse(fault, type, SILT_TOO_LONG, "is too long");
        if (type->id == TYPE_MULTISET && i % 2 && items[i].i64 <= 0)
            return refuse(fault, type, SILT_BAD_DATA, "has a count that is not positive");
    }
    *out = (silt_value){.text = packed_make(arena, type, items, count)};
    return true;
}

bool datum_fit_number(const silt_type *type, int128 *number) {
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

bool datum_take(silt_arena *arena, const silt_type *type, const silt_datum *datum, silt_value *out,
                datum_fault *fault) {
    *out = (silt_value){.i128 = 0, .is_null = datum->is_null || type->id == TYPE_NULL};
    if (out->is_null)
        return true;
    if (type->storage == STORAGE_TEXT)
        return (type_is_nested(type) ? take_nested : take_text)(arena, type, datum, out, fault);
    if (type->storage == STORAGE_BOOL) {
        out->boolean = (uint8_t)datum->integer != 0;
    } else if (type->storage == STORAGE_F64) {
        out->f64 = type->id == TYPE_FLOAT ? (float)datum->floating : datum->floating;
    } else {
        int128 number = datum->integer;
        if (type->storage == STORAGE_I128)
            number = (int128)((uint128)datum->wide.high << 64 | datum->wide.low);
        if (!datum_fit_number(type, &number))
            return refuse(fault, type, SILT_OUT_OF_RANGE, "is out of range");
        *out = value_from_wide(type, number);
    }
    return true;
}
