#include "column/batch.h"

const char *row_kind_name(uint8_t kind) {
    static const char *const names[] = {"+I", "-U", "+U", "-D"};
    return names[kind];
}

silt_batch batch_new(silt_arena *arena, int column_count, size_t row_count) {
    return (silt_batch){
        .row_count = row_count, .column_count = column_count, .columns = ARENA_ZEROS(arena, silt_column, column_count)};
}

silt_batch batch_slice(silt_arena *arena, const silt_batch *batch, size_t first, size_t count) {
    silt_batch slice = batch_new(arena, batch->column_count, count);
    for (int c = 0; c < batch->column_count; c++)
        slice.columns[c] = column_slice(&batch->columns[c], first);
    slice.kinds = batch->kinds ? batch->kinds + first : NULL;
    slice.watermarks = batch->watermarks ? batch->watermarks + first : NULL;
    slice.places = batch->places ? batch->places + first : NULL;
    return slice;
}

static void *gather_if_present(silt_arena *arena, const void *items, size_t width, const uint32_t *rows, size_t count) {
    if (!items)
        return NULL;
    void *gathered = arena_alloc(arena, width * count);
    items_gather(gathered, items, width, rows, count);
    return gathered;
}

void batch_follow(silt_arena *arena, silt_batch *out, const silt_batch *in, const uint32_t *causes) {
    if (!causes) {
        out->watermarks = in->watermarks;
        out->places = in->places;
        return;
    }
    out->watermarks = gather_if_present(arena, in->watermarks, sizeof(int64_t), causes, out->row_count);
    out->places = gather_if_present(arena, in->places, sizeof(silt_place), causes, out->row_count);
}

static silt_batch gather_columns(silt_arena *arena, const silt_batch *batch, const bool *wanted, const uint32_t *rows,
                                 size_t count) {
    silt_batch result = batch_new(arena, batch->column_count, count);
    for (int c = 0; c < batch->column_count; c++) {
        if (!wanted || wanted[c])
            result.columns[c] = column_gather(arena, &batch->columns[c], rows, count);
    }
    result.kinds = gather_if_present(arena, batch->kinds, 1, rows, count);
    batch_follow(arena, &result, batch, rows);
    return result;
}

silt_batch batch_gather(silt_arena *arena, const silt_batch *batch, const uint32_t *rows, size_t count) {
    return gather_columns(arena, batch, NULL, rows, count);
}

silt_batch batch_filter(silt_arena *arena, const silt_batch *batch, const bool *wanted, const uint32_t *rows,
                        size_t count) {
    return count == batch->row_count ? *batch : gather_columns(arena, batch, wanted, rows, count);
}

static void *copy_if_present(silt_arena *arena, const void *items, size_t size) {
    return items ? arena_copy(arena, items, size) : NULL;
}

silt_batch batch_clone(silt_arena *arena, const silt_batch *batch) {
    size_t count = batch->row_count;
    silt_batch copy = batch_new(arena, batch->column_count, count);
    for (int c = 0; c < batch->column_count; c++)
        copy.columns[c] = column_clone(arena, &batch->columns[c], count);
    copy.kinds = copy_if_present(arena, batch->kinds, count);
    copy.watermarks = copy_if_present(arena, batch->watermarks, count * sizeof(int64_t));
    copy.places = copy_if_present(arena, batch->places, count * sizeof(silt_place));
    return copy;
}

silt_column *batch_pick(silt_arena *arena, const silt_batch *batch, silt_column_list columns) {
    silt_column *picked = ARENA_ARRAY(arena, silt_column, columns.count);
    for (int c = 0; c < columns.count; c++)
        picked[c] = batch->columns[columns.items[c]];
    return picked;
}
