#include "store/rows.h"

#include "base/error.h"
#include "store/keys.h"

#include <math.h>

enum {
    DIGIT_BITS = 11,
    MOST_COUNTED = 1 << 17,
    FEW_ROWS = 48,  /* Fewer are sorted by comparing them. */
    TEXT_WORDS = 8, /* So is text that agrees for this many words. */
};

#define SIGN_BIT (UINT64_C(1) << 63)

row_buffer rows_new(silt_arena *arena, int column_count, size_t capacity) {
    return (row_buffer){.arena = arena, .batch = batch_new(arena, column_count, 0), .capacity = capacity};
}

static void *moved(silt_arena *arena, const void *items, size_t width, size_t count, size_t capacity) {
    return items ? memcpy(arena_alloc(arena, width * capacity), items, width * count) : NULL;
}

static void grow(row_buffer *buffer, size_t needed) {
    size_t count = buffer->batch.row_count;
    buffer->capacity = MAX(needed, buffer->capacity * 3);
    for (int c = 0; c < buffer->batch.column_count; c++) {
        silt_column *column = &buffer->batch.columns[c];
        if (!column->type)
            continue;
        column->values = moved(buffer->arena, column->values, type_width(column->type), count, buffer->capacity);
        column->nulls = moved(buffer->arena, column->nulls, 1, count, buffer->capacity);
    }
}

static void copy_items(void *target, const void *source, size_t width, const uint32_t *rows, size_t count) {
    if (rows)
        items_gather(target, source, width, rows, count);
    else
        memcpy(target, source, width * count);
}

void rows_append(row_buffer *buffer, const silt_column *columns, const uint32_t *rows, size_t count) {
    size_t first = buffer->batch.row_count;
    if (count == 0)
        return;
    if (first + count > buffer->capacity)
        grow(buffer, first + count);
    for (int c = 0; c < buffer->batch.column_count; c++) {
        silt_column *target = &buffer->batch.columns[c];
        if (!target->type)
            *target = column_new(buffer->arena, store_type_of(columns[c].type->storage), buffer->capacity);
        size_t width = type_width(target->type);
        copy_items((char *)target->values + first * width, columns[c].values, width, rows, count);
        if (columns[c].nulls && !target->nulls)
            target->nulls = memset(arena_alloc(buffer->arena, buffer->capacity), 0, first);
        if (columns[c].nulls)
            copy_items(target->nulls + first, columns[c].nulls, 1, rows, count);
        else if (target->nulls)
            memset(target->nulls + first, 0, count);
    }
    buffer->batch.row_count += count;
}

size_t rows_own_text(row_buffer *buffer, size_t first) {
    size_t before = arena_used(buffer->arena);
    size_t count = buffer->batch.row_count - first;
    for (int c = 0; count && c < buffer->batch.column_count; c++) {
        silt_column column = column_slice(&buffer->batch.columns[c], first);
        if (column.type->storage != STORAGE_TEXT)
            continue;
        for (size_t i = 0; column.nulls && i < count; i++) {
            if (column.nulls[i])
                column.texts[i] = text_view("", 0);
        }
        column_own_text(buffer->arena, &column, count);
    }
    return arena_used(buffer->arena) - before;
}

/* Sorting goes by 64 bits of a column at a time, and then within each group of rows that tie. */

typedef struct {
    uint64_t word;
    uint32_t row;
} sort_item;

typedef struct {
    const silt_column *keys;
    int width;
    sort_item *spare;
} row_sorter;

static uint64_t word_of(const silt_column *column, size_t row, size_t depth) {
    if (column_is_null(column, row))
        return 0;
    uint64_t word = 0;
    switch (column->type->storage) {
    case STORAGE_BOOL:
        return 1U + column->booleans[row];
    case STORAGE_I64:
        return (uint64_t)column->i64[row] ^ SIGN_BIT;
    case STORAGE_I128:
        return depth ? (uint64_t)column->i128[row] : (uint64_t)(column->i128[row] >> 64) ^ SIGN_BIT;
    case STORAGE_F64:
        if (isnan(column->f64[row]))
            return UINT64_MAX;
        word = column->f64[row] == 0 ? 0 : (uint64_t)column->i64[row];
        return word & SIGN_BIT ? ~word : word ^ SIGN_BIT;
    case STORAGE_TEXT:
        break;
    }
    const silt_text *text = &column->texts[row];
    if (text->length > depth * 8)
        memcpy(&word, text_data(text) + depth * 8, MIN(text->length - depth * 8, 8));
    return __builtin_bswap64(word);
}

static int compare_items(const void *left, const void *right, void *context) {
    const row_sorter *sorter = context;
    const sort_item *a = left, *b = right;
    if (a->word != b->word)
        return KEY_ORDER(a->word, b->word);
    int order = key_compare(sorter->keys, a->row, sorter->keys, b->row, sorter->width);
    return order ? order : KEY_ORDER(a->row, b->row);
}

static void sort_by_comparing(row_sorter *sorter, sort_item *items, size_t count) {
    if (count > FEW_ROWS) {
        qsort_r(items, count, sizeof *items, compare_items, sorter);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        sort_item item = items[i];
        size_t at = i;
        for (; at > 0 && compare_items(&items[at - 1], &item, sorter) > 0; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void sort_by_words(sort_item *items, sort_item *spare, size_t count) {
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= items[i].word ^ items[0].word;
        is_sorted &= items[i - 1].word <= items[i].word;
    }
    if (is_sorted)
        return;
    int bits = count < 1024 ? 6 : DIGIT_BITS;
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    sort_item *from = items, *to = spare;
    while (varying) {
        int shift = __builtin_ctzll(varying);
        varying &= ~(mask << shift);
        uint32_t starts[1 << DIGIT_BITS];
        memset(starts, 0, sizeof *starts << bits);
        for (size_t i = 0; i < count; i++)
            starts[from[i].word >> shift & mask]++;
        uint32_t total = 0;
        for (size_t digit = 0; digit <= mask; digit++) {
            total += starts[digit];
            starts[digit] = total - starts[digit];
        }
        for (size_t i = 0; i < count; i++)
            to[starts[from[i].word >> shift & mask]++] = from[i];
        sort_item *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
}

static void sort_from(row_sorter *sorter, sort_item *items, size_t count, int c, size_t depth);

static void sort_ties(row_sorter *sorter, sort_item *items, size_t count, int c, size_t depth) {
    const silt_column *column = &sorter->keys[c];
    size_t same = 1;
    while (same < count && key_compare_cells(column, items[0].row, column, items[same].row) == 0)
        same++;
    silt_storage storage = column->type->storage;
    size_t word_count = storage == STORAGE_TEXT ? TEXT_WORDS : storage == STORAGE_I128 ? 2 : 1;
    if (same == count)
        sort_from(sorter, items, count, c + 1, 0);
    else if (depth + 1 < word_count)
        sort_from(sorter, items, count, c, depth + 1);
    else
        sort_by_comparing(sorter, items, count);
}

static void sort_from(row_sorter *sorter, sort_item *items, size_t count, int c, size_t depth) {
    if (c == sorter->width)
        return;
    for (size_t i = 0; i < count; i++)
        items[i].word = word_of(&sorter->keys[c], items[i].row, depth);
    if (count <= FEW_ROWS) {
        sort_by_comparing(sorter, items, count);
        return;
    }
    sort_by_words(items, sorter->spare, count);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && items[end].word == items[first].word;)
            end++;
        if (end - first > 1)
            sort_ties(sorter, items + first, end - first, c, depth);
    }
}

/* One pass is enough for whole numbers that lie close together. False if these do not. */
static bool sort_by_counting(silt_arena *arena, const silt_column *key, size_t count, uint32_t *order) {
    TRY(key->type->storage == STORAGE_I64 && !key->nulls && count > FEW_ROWS);
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, key->i64[i]);
        most = MAX(most, key->i64[i]);
    }
    const uint64_t span = (uint64_t)most - (uint64_t)least;
    TRY(span < MIN(2 * count, MOST_COUNTED));
    uint32_t *starts = ARENA_ZEROS(arena, uint32_t, span + 2);
    for (size_t i = 0; i < count; i++)
        starts[key->i64[i] - least + 1]++;
    for (size_t value = 1; value <= span; value++)
        starts[value] += starts[value - 1];
    for (size_t i = 0; i < count; i++)
        order[starts[key->i64[i] - least]++] = (uint32_t)i;
    return true;
}

uint32_t *rows_sort(silt_arena *arena, const silt_column *keys, int width, size_t count) {
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, count);
    arena_mark mark = arena_here(arena);
    if (count && width == 1 && sort_by_counting(arena, keys, count, order)) {
        arena_rewind(arena, mark);
        return order;
    }
    sort_item *items = ARENA_ARRAY(arena, sort_item, 2 * count);
    row_sorter sorter = {keys, width, items + count};
    for (size_t i = 0; i < count; i++)
        items[i].row = (uint32_t)i;
    sort_from(&sorter, items, count, 0, 0);
    for (size_t i = 0; i < count; i++)
        order[i] = items[i].row;
    arena_rewind(arena, mark);
    return order;
}

store_layout layout_copy(silt_arena *arena, const store_layout *layout) {
    store_column *columns = arena_copy(arena, layout->columns, sizeof *columns * (size_t)layout->column_count);
    for (int c = 0; c < layout->column_count; c++)
        columns[c].absent = value_copy(arena, store_type_of(columns[c].storage), columns[c].absent);
    store_layout copy = *layout;
    copy.columns = columns;
    copy.key.items = arena_copy(arena, layout->key.items, sizeof(int) * (size_t)layout->key.count);
    return copy;
}

int layout_find(const store_layout *layout, uint32_t id, int guess) {
    if (guess < layout->column_count && layout->columns[guess].id == id)
        return guess;
    int position = layout->column_count - 1;
    while (position >= 0 && layout->columns[position].id != id)
        position--;
    return position;
}

silt_column_list layout_all(silt_arena *arena, const store_layout *layout) {
    int *positions = ARENA_ARRAY(arena, int, layout->column_count);
    for (int c = 0; c < layout->column_count; c++)
        positions[c] = c;
    return (silt_column_list){positions, layout->column_count};
}

silt_batch layout_keys(silt_arena *arena, const store_layout *layout, const silt_batch *rows) {
    return (silt_batch){.row_count = rows->row_count,
                        .column_count = layout->key.count,
                        .columns = batch_pick(arena, rows, layout->key)};
}
