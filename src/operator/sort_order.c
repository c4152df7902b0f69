#include "operator/sort_order.h"

#include <math.h>

#define SIGN_BIT (UINT64_C(1) << 63)

sort_keys sort_keys_complete(silt_arena *arena, sort_keys order, silt_column_list same, silt_column_list first,
                             int width) {
    sort_key *keys = ARENA_ARRAY(arena, sort_key, order.count + width);
    bool *is_settled = ARENA_ZEROS(arena, bool, width);
    int count = 0;
    for (; count < order.count; count++) {
        keys[count] = order.items[count];
        is_settled[keys[count].column] = true;
    }
    for (int i = 0; i < same.count; i++)
        is_settled[same.items[i]] = true;
    for (int i = 0; i < first.count + width; i++) {
        const int column = i < first.count ? first.items[i] : i - first.count;
        if (!is_settled[column])
            keys[count++] = (sort_key){.column = column, .nulls_first = true};
        is_settled[column] = true;
    }
    return (sort_keys){keys, count};
}

sort_order sort_order_of(state_heap *heap, const row_layout *layout, sort_keys keys) {
    sort_order order = {.heap = heap, .layout = layout, .keys = keys};
    if (keys.count && layout->types[keys.items[0].column]->storage == STORAGE_I64)
        order.lead_offset = layout->offsets[keys.items[0].column];
    return order;
}

static int compare_cells(const sort_order *order, int column, const char *a, const char *b) {
    const row_layout *layout = order->layout;
    if (layout->types[column]->storage == STORAGE_I64) {
        int64_t left = row_i64(layout, a, column);
        int64_t right = row_i64(layout, b, column);
        return (left > right) - (left < right);
    }
    silt_value left = row_get(order->heap, layout, a, column);
    silt_value right = row_get(order->heap, layout, b, column);
    return value_compare(layout->types[column], &left, &right);
}

int sort_compare_from(const sort_order *order, int first_key, const char *a, const char *b) {
    for (int k = first_key; k < order->keys.count; k++) {
        const sort_key *key = &order->keys.items[k];
        bool a_is_null = row_is_null(a, key->column);
        if (a_is_null != row_is_null(b, key->column))
            return a_is_null == key->nulls_first ? -1 : 1;
        int sign = a_is_null ? 0 : compare_cells(order, key->column, a, b);
        if (sign)
            return (sign < 0) != key->is_descending ? -1 : 1;
    }
    return 0;
}

typedef struct {
    const sort_order *order;
    size_t row_offset;
    const char *row;
    int bound; /* An item counts if it compares below this. */
} row_search;

static bool precedes(const void *item, void *context) {
    const row_search *search = context;
    return sort_compare(search->order, (const char *)item + search->row_offset, search->row) < search->bound;
}

uint64_t sort_count_before(const sort_order *order, const list_shape *shape, const state_list *list, size_t row_offset,
                           const char *row) {
    return list_search(shape, list, precedes, &(row_search){order, row_offset, row, 0});
}

uint64_t sort_count_through(const sort_order *order, const list_shape *shape, const state_list *list, size_t row_offset,
                            const char *row) {
    return list_search(shape, list, precedes, &(row_search){order, row_offset, row, 1});
}

static uint64_t prefix_of_double(double value) {
    if (isnan(value))
        return UINT64_MAX;
    uint64_t bits = 0;
    if (value != 0) /* Both zeros are peers. */
        memcpy(&bits, &value, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static uint64_t prefix_of_text(const silt_text *text) {
    uint64_t head; /* A short text is padded with zeros, and a long one has eight bytes. */
    memcpy(&head, text_data(text), sizeof head);
    return __builtin_bswap64(head);
}

static void ascending_prefixes(const silt_column *column, size_t count, uint64_t *out) {
    switch (column->type->storage) {
    case STORAGE_BOOL:
        for (size_t i = 0; i < count; i++)
            out[i] = ((const uint8_t *)column->values)[i];
        break;
    case STORAGE_I64:
        for (size_t i = 0; i < count; i++)
            out[i] = ((const uint64_t *)column->values)[i] ^ SIGN_BIT;
        break;
    case STORAGE_I128:
        for (size_t i = 0; i < count; i++) {
            int128 value = ((const int128 *)column->values)[i];
            out[i] = (uint64_t)MAX(MIN(value, (int128)INT64_MAX), (int128)INT64_MIN) ^ SIGN_BIT;
        }
        break;
    case STORAGE_F64:
        for (size_t i = 0; i < count; i++)
            out[i] = prefix_of_double(((const double *)column->values)[i]);
        break;
    case STORAGE_TEXT:
        for (size_t i = 0; i < count; i++)
            out[i] = type_is_nested(column->type) || column_is_null(column, i) ? 0 : prefix_of_text(&column->texts[i]);
        break;
    }
}

void sort_prefixes(sort_key key, const silt_batch *batch, uint64_t *out) {
    const silt_column *column = &batch->columns[key.column];
    size_t count = batch->row_count;
    ascending_prefixes(column, count, out);
    for (size_t i = 0; key.is_descending && i < count; i++)
        out[i] = ~out[i];
    for (size_t i = 0; column->nulls && i < count; i++) {
        if (column->nulls[i])
            out[i] = key.nulls_first ? 0 : UINT64_MAX;
    }
}
