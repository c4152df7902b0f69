/* The kernels for AVX2. Fields go four at a time, and a group with an odd member one by one. */
#include "format/convert_field.h"

#if HAVE_AVX2_PATH

#include <immintrin.h>

#define AVX2_INLINE TARGET_AVX2 ALWAYS_INLINE

enum { GROUP = 4 };

AVX2_INLINE __m128i load_half(const void *bytes) {
    return _mm_loadu_si128(bytes);
}

AVX2_INLINE __m256i load_halves(const void *low, const void *high) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(load_half(low)), load_half(high), 1);
}

AVX2_INLINE __m256i twice(const void *bytes) {
    return _mm256_broadcastsi128_si256(load_half(bytes));
}

AVX2_INLINE __m256i repeat_word(const void *bytes) {
    return _mm256_castpd_si256(_mm256_broadcast_sd(bytes));
}

/* Loads and blends are quicker than a gather. */
AVX2_INLINE __m256i load_words(const void *a, const void *b, const void *c, const void *d) {
    return _mm256_blend_epi32(_mm256_blend_epi32(repeat_word(a), repeat_word(b), 0x0c),
                              _mm256_blend_epi32(repeat_word(c), repeat_word(d), 0xc0), 0xf0);
}

typedef struct {
    const char *text[GROUP];
    __m256i lengths;
} field_group;

AVX2_INLINE field_group group_at(const convert_input *input, size_t first) {
    const uint32_t *edges[GROUP];
    field_group group;
    for (int i = 0; i < GROUP; i++) {
        edges[i] = input->edges + input->at[first + (size_t)i];
        group.text[i] = input->bytes + (uint32_t)(edges[i][0] + input->gap);
    }
    __m256i pairs = load_words(edges[0], edges[1], edges[2], edges[3]);
    __m256i starts = _mm256_slli_epi64(_mm256_add_epi32(pairs, _mm256_set1_epi32((int)input->gap)), 32);
    group.lengths = _mm256_srli_epi64(_mm256_sub_epi32(pairs, starts), 32);
    return group;
}

/* Takes up to 16 bytes with no branch on their length, their sign or the place of their point. */
TARGET_AVX2 static inline bool read_number_avx2(field_text field, char point, plain_number *out) {
    if (UNLIKELY(field.length - 1 >= 16))
        return read_number(field, point, out);
    __m128i text = load_half(field.text);
    unsigned is_negative = field.text[0] == '-';
    unsigned points = _bzhi_u32((unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(text, _mm_set1_epi8(point))), field.length);
    unsigned has_point = points != 0;
    unsigned point_at = _tzcnt_u32(points | 1U << field.length);

    /* Align the digits to the right. Those before the point move one place further, over it. */
    __m128i from = _mm_add_epi8(_mm_setr_epi8(-16, -15, -14, -13, -12, -11, -10, -9, -8, -7, -6, -5, -4, -3, -2, -1),
                                _mm_set1_epi8((char)field.length));
    from = _mm_add_epi8(from, _mm_cmpgt_epi8(_mm_set1_epi8((char)((point_at + 1) & -has_point)), from));
    from = _mm_or_si128(from, _mm_cmpgt_epi8(_mm_set1_epi8((char)is_negative), from));
    __m128i digits = _mm_shuffle_epi8(_mm_xor_si128(text, _mm_set1_epi8('0')), from);
    __m128i excess = _mm_subs_epu8(digits, _mm_set1_epi8(9));

    __m128i fours = _mm_madd_epi16(_mm_maddubs_epi16(digits, _mm_set1_epi16(0x010a)), _mm_set1_epi32(0x00010064));
    uint64_t eights =
        (uint64_t)_mm_cvtsi128_si64(_mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(0x00012710)));
    *out = (plain_number){.digits = (eights & UINT32_MAX) * 100000000 + (eights >> 32),
                          .fraction_length = field.length - point_at - has_point,
                          .is_negative = is_negative};
    return _mm_testz_si128(excess, excess) & (point_at > is_negative) & (point_at + 1 != field.length);
}

typedef size_t column_converter(const convert_input *input, silt_column *out, uint32_t *unusual);

TARGET_AVX2 static size_t convert_numbers_singly(const convert_input *input, silt_column *out, uint32_t *unusual) {
    return convert_numbers(*input, read_number_avx2, out, unusual);
}

/* What a column needs to take numbers of up to eight bytes. */
typedef struct {
    __m256i point;  /* As it reads once '0' is taken from each byte. */
    __m256i max;    /* Of an integer or a decimal. */
    __m256i powers; /* For each length of a fraction: its multiplier in a decimal (0 if none), or its divisor. */
    bool is_float;
} short_number_rules;

/* Moves each text to the top of its word, as digits behind zeros. One that does not fit is at fault. */
AVX2_INLINE __m256i align_digits(__m256i digits, __m256i lengths, __m256i *faults) {
    __m256i shifts = _mm256_slli_epi64(_mm256_sub_epi64(_mm256_set1_epi64x(8), lengths), 3);
    *faults = _mm256_srli_epi64(shifts, 6);
    return _mm256_sllv_epi64(digits, shifts);
}

AVX2_INLINE __m256i sum_digits(__m256i digits, __m256i *faults) {
    *faults = _mm256_or_si256(*faults, _mm256_subs_epu8(digits, _mm256_set1_epi8(9)));
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(0x010a));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(0x00010064));
    return _mm256_add_epi64(_mm256_mul_epu32(fours, _mm256_set1_epi64x(10000)), _mm256_srli_epi64(fours, 32));
}

AVX2_INLINE __m256i load_digits(const field_group *group) {
    return _mm256_xor_si256(load_words(group->text[0], group->text[1], group->text[2], group->text[3]),
                            _mm256_set1_epi8('0'));
}

AVX2_INLINE __m256i is_zero(__m256i words) {
    return _mm256_cmpeq_epi64(words, _mm256_setzero_si256());
}

typedef struct {
    __m256i digits, is_negative, powers, faults;
} number_group;

AVX2_INLINE number_group read_short_numbers(const field_group *group, const short_number_rules *rules) {
    number_group numbers;
    __m256i digits = load_digits(group);
    __m256i minus = _mm256_set1_epi64x('-' ^ '0');
    numbers.is_negative = _mm256_cmpeq_epi64(_mm256_and_si256(digits, _mm256_set1_epi64x(0xff)), minus);
    digits = _mm256_xor_si256(digits, _mm256_and_si256(numbers.is_negative, minus));
    digits = align_digits(digits, group->lengths, &numbers.faults);

    /* The digits before the first point move up, over it. */
    __m256i points = _mm256_cmpeq_epi8(digits, rules->point);
    __m256i has_no_point = is_zero(points);
    __m256i before = _mm256_andnot_si256(points, _mm256_add_epi64(points, _mm256_set1_epi64x(-1)));
    __m256i after = _mm256_slli_epi64(_mm256_xor_si256(before, _mm256_set1_epi64x(-1)), 8);
    __m256i kept = _mm256_and_si256(digits, _mm256_or_si256(after, has_no_point));
    __m256i moved = _mm256_slli_epi64(_mm256_andnot_si256(has_no_point, _mm256_and_si256(digits, before)), 8);
    numbers.digits = sum_digits(_mm256_or_si256(kept, moved), &numbers.faults);

    __m256i fraction_lengths = _mm256_sad_epu8(_mm256_and_si256(after, _mm256_set1_epi8(1)), _mm256_setzero_si256());
    numbers.powers =
        _mm256_blend_epi32(_mm256_permutevar8x32_epi32(rules->powers, fraction_lengths), _mm256_setzero_si256(), 0xaa);
    /* What is left without the sign, the point and the fraction must be a digit or more, as must a fraction. */
    __m256i whole_lengths = _mm256_add_epi64(_mm256_sub_epi64(group->lengths, fraction_lengths), numbers.is_negative);
    __m256i lacks_whole = _mm256_cmpgt_epi64(_mm256_add_epi64(_mm256_set1_epi64x(2), has_no_point), whole_lengths);
    __m256i lacks_fraction = _mm256_andnot_si256(has_no_point, is_zero(fraction_lengths));
    numbers.faults = _mm256_or_si256(numbers.faults, _mm256_or_si256(lacks_whole, lacks_fraction));
    return numbers;
}

/* Each of these stores four values, and gives a vector that is zero if they are right. */
typedef __m256i group_reader(const field_group *group, const short_number_rules *rules, void *out);

TARGET_AVX2 static inline __m256i read_short_naturals(const field_group *group, const short_number_rules *rules,
                                                      void *out) {
    __m256i faults;
    __m256i digits = align_digits(load_digits(group), group->lengths, &faults);
    __m256i values = sum_digits(digits, &faults);
    _mm256_storeu_si256(out, values);
    return _mm256_or_si256(faults, _mm256_cmpgt_epi64(values, rules->max));
}

TARGET_AVX2 static inline __m256i read_short_exacts(const field_group *group, const short_number_rules *rules,
                                                    void *out) {
    number_group numbers = read_short_numbers(group, rules);
    __m256i values = _mm256_mul_epu32(numbers.digits, numbers.powers);
    _mm256_storeu_si256(out, _mm256_sub_epi64(_mm256_xor_si256(values, numbers.is_negative), numbers.is_negative));
    return _mm256_or_si256(numbers.faults,
                           _mm256_or_si256(is_zero(numbers.powers), _mm256_cmpgt_epi64(values, rules->max)));
}

/* For words below 2 to the 52nd, which can stand as the mantissa of that power. */
AVX2_INLINE __m256d to_doubles(__m256i words) {
    __m256d power = _mm256_set1_pd(0x1p52);
    return _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(words), power), power);
}

TARGET_AVX2 static inline __m256i read_short_floatings(const field_group *group, const short_number_rules *rules,
                                                       void *out) {
    number_group numbers = read_short_numbers(group, rules);
    __m256d values = _mm256_div_pd(to_doubles(numbers.digits), to_doubles(numbers.powers));
    /* Rounding twice does no harm to a quotient of operands this short. */
    if (rules->is_float)
        values = _mm256_cvtps_pd(_mm256_cvtpd_ps(values));
    _mm256_storeu_pd(out, _mm256_or_pd(values, _mm256_castsi256_pd(_mm256_slli_epi64(numbers.is_negative, 63))));
    return numbers.faults;
}

TARGET_AVX2 static short_number_rules rules_for(const silt_type *type, char point) {
    bool is_floating = type_is_floating(type);
    exact_range range = is_floating ? (exact_range){0, 0} : exact_range_of(type);
    uint32_t powers[8];
    for (unsigned length = 0; length < COUNT_OF(powers); length++) {
        unsigned exponent = is_floating ? length : range.scale - length;
        powers[length] = exponent <= 9 ? (uint32_t)power_of_ten(exponent) : 0;
    }
    return (short_number_rules){.point = _mm256_set1_epi8((char)(point ^ '0')),
                                .max = _mm256_set1_epi64x((int64_t)range.max),
                                .powers = _mm256_loadu_si256((const __m256i *)powers),
                                .is_float = type->id == TYPE_FLOAT};
}

/* Converts groups with `read`, and hands those that it does not take to `otherwise`. */
AVX2_INLINE size_t convert_groups(const convert_input fields, group_reader *read, column_converter *otherwise,
                                  silt_column *out, uint32_t *unusual) {
    const short_number_rules rules = rules_for(out->type, fields.point);
    int64_t *values = out->i64;
    size_t unusual_count = 0;
    size_t detour = GROUP;
    for (size_t i = 0; i < fields.count;) {
        size_t start = i;
        for (; i + GROUP <= fields.count; i += GROUP) {
            field_group group = group_at(&fields, i);
            __m256i faults = read(&group, &rules, values + i);
            if (LIKELY(_mm256_testz_si256(faults, faults)))
                continue;
            __m256i is_empty = is_zero(group.lengths);
            if (!_mm256_testc_si256(is_empty, faults))
                break;
            unsigned empty_bits = (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(is_empty));
            for (uint32_t member = 0; member < GROUP; member++) {
                unusual[unusual_count] = (uint32_t)i + member;
                unusual_count += empty_bits >> member & 1;
            }
        }
        /* Where groups keep failing, try them less and less often. */
        detour = i - start < 4 * (size_t)GROUP ? 2 * detour : GROUP;
        convert_input rest = fields;
        rest.at += i;
        rest.count = MIN(detour, fields.count - i);
        size_t found = otherwise(&rest, &(silt_column){out->type, .i64 = values + i}, unusual + unusual_count);
        for (; found > 0; found--)
            unusual[unusual_count++] += (uint32_t)i;
        i += rest.count;
    }
    return unusual_count;
}

TARGET_AVX2 size_t convert_numbers_avx2(const convert_input *input, silt_column *out, uint32_t *unusual) {
    if (out->type->storage == STORAGE_I64)
        return convert_groups(*input, read_short_exacts, convert_numbers_singly, out, unusual);
    if (out->type->storage == STORAGE_F64)
        return convert_groups(*input, read_short_floatings, convert_numbers_singly, out, unusual);
    return convert_numbers_singly(input, out, unusual);
}

TARGET_AVX2 size_t convert_integers_avx2(const convert_input *input, silt_column *out, uint32_t *unusual) {
    return convert_groups(*input, read_short_naturals, convert_numbers_avx2, out, unusual);
}

/* Takes the 16 bytes " HH:mm:ss.SSSSSS" of two timestamps, with the length of that part in each byte of its half.
 * Each half of the result holds two terms whose sum is the microseconds of the day. */
AVX2_INLINE __m256i read_clocks(__m256i text, __m256i lengths, __m256i kept, __m256i *faults) {
    static const int8_t places[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    static const uint8_t greatest[16] = {255, 2, 9, 0, 5, 9, 0, 5, 9, 0, 9, 9, 9, 9, 9, 9};
    static const int8_t order[16] = {1, 2, 4, 5, 7, 8, -1, -1, 10, 11, 12, 13, 14, 15, -1, -1};
    static const int16_t weights[8] = {3600, 60, 1, 0, 10000, 100, 1, 0};
    static const int64_t units[2] = {US_PER_SECOND, 1};
    __m256i digits =
        _mm256_and_si256(_mm256_xor_si256(text, twice(" 00:00:00.000000")), _mm256_cmpgt_epi8(lengths, twice(places)));
    *faults = _mm256_or_si256(*faults, _mm256_subs_epu8(digits, twice(greatest)));
    __m256i pairs = _mm256_maddubs_epi16(_mm256_shuffle_epi8(digits, twice(order)), kept);
    __m256i terms = _mm256_madd_epi16(pairs, twice(weights));
    return _mm256_mul_epu32(_mm256_add_epi32(terms, _mm256_srli_epi64(terms, 32)), twice(units));
}

/* Takes four timestamps of one day, with up to six fraction digits. */
AVX2_INLINE bool read_timestamps(field_group group, __m256i day_text, __m256i day_start, __m256i kept, int64_t *out) {
    static const int8_t date_bytes[16] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    const char *const *text = group.text;
    __m256i other_day = _mm256_or_si256(_mm256_xor_si256(load_halves(text[0], text[2]), day_text),
                                        _mm256_xor_si256(load_halves(text[1], text[3]), day_text));
    __m256i faults = _mm256_and_si256(other_day, twice(date_bytes));

    __m256i lengths = _mm256_sub_epi64(group.lengths, _mm256_set1_epi64x(DATE_LENGTH));
    __m256i usual_lengths = _mm256_set1_epi64x(1 << 9 | 0x3f << 11); /* No fraction, or one of 1 to 6 digits. */
    faults =
        _mm256_or_si256(faults, _mm256_andnot_si256(_mm256_srlv_epi64(usual_lengths, lengths), _mm256_set1_epi64x(1)));

    __m256i even = read_clocks(load_halves(text[0] + DATE_LENGTH, text[2] + DATE_LENGTH),
                               _mm256_shuffle_epi8(lengths, _mm256_setzero_si256()), kept, &faults);
    __m256i odd = read_clocks(load_halves(text[1] + DATE_LENGTH, text[3] + DATE_LENGTH),
                              _mm256_shuffle_epi8(lengths, _mm256_set1_epi8(8)), kept, &faults);
    __m256i us = _mm256_add_epi64(_mm256_unpacklo_epi64(even, odd), _mm256_unpackhi_epi64(even, odd));
    faults = _mm256_or_si256(faults, _mm256_cmpgt_epi64(us, _mm256_set1_epi64x(US_PER_DAY - 1)));
    _mm256_storeu_si256((__m256i *)out, _mm256_add_epi64(us, day_start));
    return _mm256_testz_si256(faults, faults);
}

TARGET_AVX2 size_t convert_timestamps_avx2(const convert_input *input, silt_column *out, uint32_t *unusual) {
    const convert_input fields = *input;
    int64_t *values = out->i64;
    unsigned precision = (unsigned)out->type->precision;
    /* The weight of each digit in its pair. Those beyond the precision have none. */
    int8_t weights[16] = {10, 1, 10, 1, 10, 1, 0, 0, 10, 1, 10, 1, 10, 1, 0, 0};
    memset(weights + 8 + precision, 0, 8 - precision);
    __m256i kept = twice(weights);
    last_day day = FIRST_DAY;
    size_t unusual_count = 0;
    for (size_t i = 0; i < fields.count;) {
        __m256i day_text = twice(day.text);
        __m256i day_start = _mm256_set1_epi64x(day.start_us);
        while (i + GROUP <= fields.count &&
               read_timestamps(group_at(&fields, i), day_text, day_start, kept, values + i))
            i += GROUP;
        for (size_t end = MIN(i + GROUP, fields.count); i < end; i++) {
            timestamp_parts time;
            if (read_timestamp(field_at(&fields, i), precision, &day, &time))
                values[i] = time.us;
            else
                unusual[unusual_count++] = (uint32_t)i;
        }
    }
    return unusual_count;
}

/* Makes the views of four fields. */
AVX2_INLINE void view_texts(field_group group, silt_text *out) {
    const char *const *text = group.text;
    __m256i bits = _mm256_slli_epi64(group.lengths, 3);
    __m256i ones = _mm256_set1_epi8(-1);
    __m256i heads = _mm256_andnot_si256(_mm256_sllv_epi64(ones, bits), load_words(text[0], text[1], text[2], text[3]));
    heads = _mm256_or_si256(_mm256_slli_epi64(heads, 32), group.lengths);
    __m256i tail_mask = _mm256_srlv_epi64(ones, _mm256_sub_epi64(_mm256_set1_epi64x(INT64_C(8) * TEXT_INLINE), bits));
    __m256i tails = _mm256_and_si256(load_words(text[0] + 4, text[1] + 4, text[2] + 4, text[3] + 4), tail_mask);
    __m256i pointers = _mm256_setr_epi64x((intptr_t)text[0], (intptr_t)text[1], (intptr_t)text[2], (intptr_t)text[3]);
    tails = _mm256_blendv_epi8(tails, pointers, _mm256_cmpgt_epi64(group.lengths, _mm256_set1_epi64x(TEXT_INLINE)));
    _mm256_storeu2_m128i((__m128i *)&out[2], (__m128i *)&out[0], _mm256_unpacklo_epi64(heads, tails));
    _mm256_storeu2_m128i((__m128i *)&out[3], (__m128i *)&out[1], _mm256_unpackhi_epi64(heads, tails));
}

TARGET_AVX2 size_t convert_texts_avx2(const convert_input *input, silt_column *out, uint32_t *unusual) {
    const convert_input fields = *input;
    silt_text *texts = out->texts;
    uint32_t max_length = (uint32_t)out->type->precision;
    __m256i faults = _mm256_setzero_si256();
    size_t i = 0;
    for (; i + GROUP <= fields.count; i += GROUP) {
        field_group group = group_at(&fields, i);
        view_texts(group, texts + i);
        faults = _mm256_or_si256(faults, _mm256_cmpeq_epi64(group.lengths, _mm256_setzero_si256()));
        faults = _mm256_or_si256(faults, _mm256_cmpgt_epi64(group.lengths, _mm256_set1_epi64x(max_length)));
    }
    size_t first_suspect = _mm256_testz_si256(faults, faults) ? i : 0;
    for (; i < fields.count; i++) {
        field_text field = field_at(&fields, i);
        texts[i] = text_view_padded(field.text, field.length);
    }
    size_t unusual_count = 0;
    for (i = first_suspect; i < fields.count; i++) {
        unusual[unusual_count] = (uint32_t)i;
        unusual_count += texts[i].length - 1 >= max_length;
    }
    return unusual_count;
}

#endif
