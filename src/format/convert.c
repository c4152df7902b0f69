#include "format/convert_field.h"

/* The kernels take `input` by value, so that the compiler knows that their stores leave it alone. */

static size_t convert_texts(convert_input input, silt_column *out, uint32_t *unusual) {
    silt_text *texts = out->texts;
    uint32_t max_length = (uint32_t)out->type->precision;
    size_t unusual_count = 0;
    for (size_t i = 0; i < input.count; i++) {
        field_text field = field_at(&input, i);
        texts[i] = text_view_padded(field.text, field.length);
        unusual[unusual_count] = (uint32_t)i;
        unusual_count += field.length - 1 >= max_length;
    }
    return unusual_count;
}

static size_t convert_booleans(convert_input input, silt_column *out, uint32_t *unusual) {
    size_t unusual_count = 0;
    for (size_t i = 0; i < input.count; i++) {
        field_text field = field_at(&input, i);
        uint64_t lower = load_word(field.text) | EACH_BYTE(0x20);
        bool is_true = (field.length == 4) & (lower << 32 == load_word("\0\0\0\0true"));
        bool is_false = (field.length == 5) & (lower << 24 == load_word("\0\0\0false"));
        out->booleans[i] = is_true;
        unusual[unusual_count] = (uint32_t)i;
        unusual_count += is_true == is_false;
    }
    return unusual_count;
}

static size_t convert_dates(convert_input input, silt_column *out, uint32_t *unusual) {
    size_t unusual_count = 0;
    for (size_t i = 0; i < input.count; i++) {
        field_text field = field_at(&input, i);
        if (field.length != DATE_LENGTH || !read_date(field.text, &out->i64[i]))
            unusual[unusual_count++] = (uint32_t)i;
    }
    return unusual_count;
}

static size_t convert_times(convert_input input, silt_column *out, uint32_t *unusual) {
    const silt_type type = *out->type;
    last_day day = FIRST_DAY;
    size_t unusual_count = 0;
    for (size_t i = 0; i < input.count; i++) {
        field_text field = field_at(&input, i);
        timestamp_parts time;
        bool is_usual = type.id == TYPE_TIME ? read_clock(field.text, field.length, (unsigned)type.precision, &time)
                                             : read_timestamp(field, (unsigned)type.precision, &day, &time);
        if (!is_usual)
            unusual[unusual_count++] = (uint32_t)i;
        else if (type.storage == STORAGE_I128)
            out->i128[i] = timestamp_to_ns(time);
        else
            out->i64[i] = time.us;
    }
    return unusual_count;
}

size_t convert_fields(const convert_input *input, bool use_avx2, silt_column *out, uint32_t *unusual) {
    const silt_type *type = out->type;
#if HAVE_AVX2_PATH
    if (use_avx2 && type_is_integer(type))
        return convert_integers_avx2(input, out, unusual);
    if (use_avx2 && type_is_numeric(type))
        return convert_numbers_avx2(input, out, unusual);
    if (use_avx2 && type_is_string(type))
        return convert_texts_avx2(input, out, unusual);
    if (use_avx2 && type_is_timestamp(type) && type->storage == STORAGE_I64)
        return convert_timestamps_avx2(input, out, unusual);
#else
    (void)use_avx2;
#endif
    if (type_is_numeric(type))
        return convert_numbers(*input, read_number, out, unusual);
    if (type_is_string(type))
        return convert_texts(*input, out, unusual);
    if (type_is_timestamp(type) || type->id == TYPE_TIME)
        return convert_times(*input, out, unusual);
    if (type->id == TYPE_DATE)
        return convert_dates(*input, out, unusual);
    if (type->id == TYPE_BOOLEAN)
        return convert_booleans(*input, out, unusual);
    for (size_t i = 0; i < input->count; i++)
        unusual[i] = (uint32_t)i;
    return input->count;
}

static size_t convert_spans(const char *bytes, const field_span *spans, size_t stride, const uint32_t *rows,
                            size_t count, bool use_avx2, silt_column *out, uint32_t *unusual) {
    uint32_t at[1024];
    convert_input input = {.bytes = bytes, .edges = (const uint32_t *)spans, .at = at, .point = '.'};
    size_t unusual_count = 0;
    for (size_t first = 0; first < count; first += input.count) {
        input.count = MIN(count - first, COUNT_OF(at));
        for (uint32_t i = 0; i < input.count; i++)
            at[i] = (rows ? rows[first + i] : (uint32_t)first + i) * (uint32_t)stride * 2;
        silt_column part = column_slice(out, first);
        for (size_t found = convert_fields(&input, use_avx2, &part, unusual + unusual_count); found > 0; found--)
            unusual[unusual_count++] += (uint32_t)first;
    }
    return unusual_count;
}

static size_t convert_spans_portable(const char *bytes, const field_span *spans, size_t stride, const uint32_t *rows,
                                     size_t count, silt_column *out, uint32_t *unusual) {
    return convert_spans(bytes, spans, stride, rows, count, false, out, unusual);
}

static size_t convert_spans_avx2(const char *bytes, const field_span *spans, size_t stride, const uint32_t *rows,
                                 size_t count, silt_column *out, uint32_t *unusual) {
    return convert_spans(bytes, spans, stride, rows, count, true, out, unusual);
}

convert_kernel *convert_kernel_for(const silt_type *type, bool use_avx2) {
    (void)type;
    return use_avx2 ? convert_spans_avx2 : convert_spans_portable;
}
