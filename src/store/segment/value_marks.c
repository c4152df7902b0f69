/* Marks: numbers that stand for values in the ranges of blocks and in searches. */
#include "store/segment/values.h"

#include <math.h>

static int64_t double_mark(double number) {
    if (isnan(number))
        return INT64_MAX;
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

static int64_t text_mark(const silt_text *text) {
    uint64_t first_bytes;
    memcpy(&first_bytes, text_data(text), sizeof first_bytes);
    return (int64_t)(__builtin_bswap64(first_bytes) ^ UINT64_C(1) << 63);
}

int64_t value_mark(silt_storage storage, const silt_value *value) {
    if (value->is_null)
        return INT64_MIN;
    switch (storage) {
    case STORAGE_BOOL:
        return value->boolean;
    case STORAGE_I64:
        return value->i64;
    case STORAGE_F64:
        return double_mark(value->f64);
    case STORAGE_I128:
        return (int64_t)MAX(MIN(value->i128, INT64_MAX), INT64_MIN);
    case STORAGE_TEXT:
        break;
    }
    return text_mark(&value->text);
}

void column_marks(const silt_column *column, size_t count, int64_t *out) {
    silt_storage storage = column->type->storage;
    if (storage == STORAGE_I64 && !column->nulls) {
        memcpy(out, column->i64, count * sizeof *out);
    } else if (storage == STORAGE_TEXT) {
        for (size_t i = 0; i < count; i++)
            out[i] = column_is_null(column, i) ? INT64_MIN : text_mark(&column->texts[i]);
    } else {
        for (size_t i = 0; i < count; i++) {
            silt_value value = column_get(column, i);
            out[i] = value_mark(storage, &value);
        }
    }
}

static int64_t mark_after(const silt_text *text, size_t skipped) {
    skipped = MIN(skipped, (size_t)text->length);
    silt_text rest = text_view(text_data(text) + skipped, text->length - skipped);
    return text_mark(&rest);
}

void values_take_samples(value_chunk *chunk, size_t count, chunk_memory *memory) {
    if (chunk->storage != STORAGE_TEXT || chunk->has_nulls || count < 4 * SAMPLE_ROWS)
        return;
    SCOPED(arena_free) silt_arena arena = {0};
    uint32_t sample_count = (uint32_t)(count + SAMPLE_ROWS - 1) / SAMPLE_ROWS;
    uint32_t *rows = ARENA_ARRAY(&arena, uint32_t, sample_count);
    for (uint32_t i = 0; i < sample_count; i++)
        rows[i] = i * SAMPLE_ROWS;
    silt_column column = column_new(&arena, &type_bytes, sample_count);
    values_decode(chunk, (row_choice){0, rows, sample_count}, &(value_target){&arena, &column, sample_count});
    const silt_text *first = &column.texts[0];
    const silt_text *last = &column.texts[sample_count - 1];
    size_t shared = 0;
    while (shared < MIN(first->length, last->length) && text_data(first)[shared] == text_data(last)[shared])
        shared++;
    text_samples *samples = chunk_alloc(memory, sizeof *samples + sample_count * sizeof(int64_t));
    *samples = (text_samples){memcpy(chunk_alloc(memory, shared), text_data(first), shared), shared, sample_count};
    for (uint32_t i = 0; i < sample_count; i++)
        samples->marks[i] = mark_after(&column.texts[i], shared);
    chunk->samples = samples;
}

void values_narrow(const value_chunk *chunk, const silt_value *value, uint32_t *first, uint32_t *end) {
    const text_samples *samples = chunk->samples;
    if (!samples || value->is_null || value->text.length < samples->shared_length ||
        memcmp(text_data(&value->text), samples->shared, samples->shared_length) != 0)
        return;
    int64_t mark = mark_after(&value->text, samples->shared_length);
    uint32_t below = marks_below(samples->marks, samples->count, mark);
    uint32_t above = below;
    if (above < samples->count && samples->marks[above] == mark)
        above = mark == INT64_MAX ? samples->count : marks_below(samples->marks, samples->count, mark + 1);
    *first = below ? (below - 1) * SAMPLE_ROWS + 1 : 0;
    *end = MAX(*first, MIN(*end, above * SAMPLE_ROWS));
    if (chunk->dictionary)
        return;
    /* Each step of the search that follows would wait for one of these. */
    enum { LINE_BYTES = 64, MOST_LINES = 12 };
    int64_t start = integers_get(&chunk->numbers, *first);
    int64_t stop = MIN(integers_get(&chunk->numbers, *end), start + LINE_BYTES * MOST_LINES);
    for (; start < stop; start += LINE_BYTES)
        __builtin_prefetch(chunk->bytes + start);
}
