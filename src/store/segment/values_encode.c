/* Chooses the encoding of a run of values. */
#include "base/hash.h"
#include "store/segment/values.h"

#include <math.h>

enum {
    DICTIONARY_MOST_ENTRIES = 4096,
    DICTIONARY_SAMPLE = 256, /* If nearly all of the first so many values differ, the search ends there. */
    DICTIONARY_SAMPLE_MOST = 245,
    COMPRESSIBLE_TEXT_BYTES = 12, /* On average. Shorter text gains too little for the time. */
};

/* A NULL number takes a neighbour's value, which widens no range. */
static void fill_nulls(silt_column *column, size_t count) {
    size_t width = type_width(column->type);
    char *values = column->values;
    const uint8_t *first_present = memchr(column->nulls, 0, count);
    const char *filler = first_present ? values + (size_t)(first_present - column->nulls) * width : NULL;
    for (size_t i = 0; i < count; i++) {
        if (!column->nulls[i])
            filler = values + i * width;
        else if (filler && column->type->storage != STORAGE_TEXT)
            memcpy(values + i * width, filler, width);
        else
            memset(values + i * width, 0, width);
    }
}

static bool scale_doubles(const double *values, size_t count, double divisor, int64_t *out) {
    for (size_t i = 0; i < count; i++) {
        double scaled = values[i] * divisor;
        if (!(fabs(scaled) < 0x1p51))
            return false;
        out[i] = (int64_t)(scaled + copysign(0.5, scaled));
        double decoded = (double)out[i] / divisor;
        if (decoded != values[i] || !signbit(decoded) != !signbit(values[i]))
            return false;
    }
    return true;
}

static bool encode_doubles(silt_buffer *out, const silt_column *column, size_t count, silt_arena *scratch) {
    int64_t *scaled = ARENA_ARRAY(scratch, int64_t, count);
    for (unsigned places = 0; places <= MOST_DECIMAL_PLACES; places++) {
        if (scale_doubles(column->f64, count, decimal_divisor(places), scaled)) {
            chunk_put_number(out, places + 1);
            integers_encode(out, scaled, count, scratch);
            return false;
        }
    }
    chunk_put_number(out, 0);
    return integers_encode(out, column->i64, count, scratch) == 64;
}

static void encode_wide(silt_buffer *out, const int128 *values, size_t count, silt_arena *scratch) {
    int64_t *lows = ARENA_ARRAY(scratch, int64_t, count);
    int64_t *highs = ARENA_ARRAY(scratch, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        lows[i] = (int64_t)values[i];
        highs[i] = (int64_t)(((uint128)values[i] - (uint128)(int128)lows[i]) >> 64);
    }
    integers_encode(out, lows, count, scratch);
    integers_encode(out, highs, count, scratch);
}

/* Any text has eight bytes that can be read. */
static bool starts_alike(const char *a, const char *b, size_t length) {
    if (length > sizeof(uint64_t))
        return memcmp(a, b, length) == 0;
    uint64_t left;
    uint64_t right;
    memcpy(&left, a, sizeof left);
    memcpy(&right, b, sizeof right);
    return (left ^ right) << (64 - 8 * length) == 0;
}

static size_t shared_prefix(const silt_text *texts, size_t count) {
    const char *first = text_data(&texts[0]);
    size_t shared = texts[0].length;
    for (size_t i = 0; i < count && shared; i++) {
        if (texts[i].length > LONGEST_PREFIXED_TEXT)
            return 0;
        const char *bytes = text_data(&texts[i]);
        if (texts[i].length >= shared && starts_alike(bytes, first, shared))
            continue;
        size_t most = MIN(shared, (size_t)texts[i].length);
        for (shared = 0; shared < most && bytes[shared] == first[shared];)
            shared++;
    }
    return shared;
}

static bool encode_texts(silt_buffer *out, const silt_text *texts, size_t count, size_t prefix, silt_arena *scratch) {
    int64_t *offsets = ARENA_ARRAY(scratch, int64_t, count + 1);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        offsets[i] = (int64_t)size;
        size += texts[i].length - prefix;
    }
    offsets[count] = (int64_t)size;
    chunk_put_number(out, prefix);
    buffer_append(out, text_data(&texts[0]), prefix);
    integers_encode(out, offsets, count + 1, scratch);
    char *bytes = buffer_reserve(out, size + sizeof(uint128));
    for (size_t i = 0; i < count; i++) {
        if (texts[i].length > TEXT_INLINE) {
            memcpy(bytes + offsets[i], texts[i].pointer + prefix, texts[i].length - prefix);
        } else {
            uint128 whole = (uint128)texts[i].words[1] << 32 | texts[i].words[0] >> 32;
            whole >>= 8 * prefix;
            memcpy(bytes + offsets[i], &whole, sizeof whole);
        }
    }
    out->length += size;
    return size >= COMPRESSIBLE_TEXT_BYTES * count;
}

static bool encode_plain(silt_buffer *out, const silt_column *column, size_t count, bool may_share_prefix,
                         silt_arena *scratch) {
    switch (column->type->storage) {
    case STORAGE_BOOL:
        integers_encode_bytes(out, column->booleans, count, scratch);
        break;
    case STORAGE_I64:
        integers_encode(out, column->i64, count, scratch);
        break;
    case STORAGE_F64:
        return encode_doubles(out, column, count, scratch);
    case STORAGE_I128:
        encode_wide(out, column->i128, count, scratch);
        break;
    case STORAGE_TEXT:
        return encode_texts(out, column->texts, count, may_share_prefix ? shared_prefix(column->texts, count) : 0,
                            scratch);
    }
    return false;
}

ALWAYS_INLINE uint64_t hash_row(const silt_column *column, silt_storage storage, size_t row) {
    if (storage == STORAGE_I64)
        return hash_word(HASH_SEED, (uint64_t)column->i64[row]);
    const silt_text *text = &column->texts[row];
    if (storage == STORAGE_TEXT && text->length > TEXT_INLINE)
        return hash_bytes(text->pointer, text->length);
    return hash_word(hash_word(HASH_SEED, text->words[0]), text->words[1]);
}

ALWAYS_INLINE bool rows_are_same(const silt_column *column, silt_storage storage, size_t a, size_t b) {
    if (storage == STORAGE_TEXT)
        return text_equal(&column->texts[a], &column->texts[b]);
    return storage == STORAGE_I64 ? column->i64[a] == column->i64[b] : column->i128[a] == column->i128[b];
}

typedef struct {
    int64_t *codes;
    uint32_t *first_rows;
    size_t count;
} distinct_values;

/* False if there are too many. */
ALWAYS_INLINE bool find_distinct(const silt_column *column, silt_storage storage, size_t count, silt_arena *scratch,
                                 distinct_values *out) {
    size_t most = MIN(count / 2, (size_t)DICTIONARY_MOST_ENTRIES);
    size_t mask = ((size_t)4 << (63 - __builtin_clzll(most))) - 1;
    uint16_t *slots = ARENA_ZEROS(scratch, uint16_t, mask + 1);
    int64_t *codes = ARENA_ARRAY(scratch, int64_t, count);
    uint32_t *first_rows = ARENA_ARRAY(scratch, uint32_t, most);
    size_t found = 0;
    for (size_t row = 0; row < count; row++) {
        size_t slot = hash_row(column, storage, row) & mask;
        while (slots[slot] && !rows_are_same(column, storage, row, first_rows[slots[slot] - 1]))
            slot = (slot + 1) & mask;
        if (!slots[slot]) {
            if (found == most || (row < DICTIONARY_SAMPLE && found == DICTIONARY_SAMPLE_MOST))
                return false;
            first_rows[found++] = (uint32_t)row;
            slots[slot] = (uint16_t)found;
        }
        codes[row] = slots[slot] - 1;
    }
    *out = (distinct_values){codes, first_rows, found};
    return true;
}

static bool has_few_values(const silt_column *column, size_t count, silt_arena *scratch, distinct_values *out) {
    silt_storage storage = column->type->storage;
    if (count < 4 || storage == STORAGE_BOOL)
        return false;
    if (storage == STORAGE_TEXT)
        return find_distinct(column, STORAGE_TEXT, count, scratch, out);
    if (storage == STORAGE_I128)
        return find_distinct(column, STORAGE_I128, count, scratch, out);
    return find_distinct(column, STORAGE_I64, count, scratch, out);
}

static bool encode_dictionary(silt_buffer *out, const silt_column *column, size_t count,
                              const distinct_values *distinct, silt_arena *scratch) {
    silt_column entries = column_gather(scratch, column, distinct->first_rows, distinct->count);
    chunk_put_number(out, distinct->count);
    integers_encode(out, distinct->codes, count, scratch);
    return encode_plain(out, &entries, distinct->count, false, scratch);
}

bool values_encode(silt_buffer *out, silt_column *column, size_t count, silt_arena *scratch) {
    bool has_nulls = column->nulls && memchr(column->nulls, 1, count);
    size_t flags_at = out->length;
    buffer_put(out, has_nulls ? VALUES_HAVE_NULLS : 0);
    if (has_nulls) {
        fill_nulls(column, count);
        integers_encode_bytes(out, column->nulls, count, scratch);
    }
    size_t start = out->length;
    distinct_values distinct;
    if (column->type->storage == STORAGE_TEXT) {
        if (!has_few_values(column, count, scratch, &distinct))
            return encode_plain(out, column, count, true, scratch);
        out->data[flags_at] |= VALUES_HAVE_DICTIONARY;
        return encode_dictionary(out, column, count, &distinct, scratch);
    }
    /* Plain numbers are read faster, so a dictionary must save a third. */
    bool is_compressible = encode_plain(out, column, count, true, scratch);
    size_t plain_size = out->length - start;
    if (plain_size <= count + count / 4 || !has_few_values(column, count, scratch, &distinct))
        return is_compressible;
    encode_dictionary(out, column, count, &distinct, scratch);
    size_t dictionary_size = out->length - start - plain_size;
    if (dictionary_size > plain_size / 3 * 2) {
        out->length = start + plain_size;
        return is_compressible;
    }
    memmove(out->data + start, out->data + start + plain_size, dictionary_size);
    out->length = start + dictionary_size;
    out->data[flags_at] |= VALUES_HAVE_DICTIONARY;
    return false;
}
