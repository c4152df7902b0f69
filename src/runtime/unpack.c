#include "runtime/unpack.h"

/* A key group's rows in one parcel are used where they lie if there are this many. Fewer are gathered with others. */
enum { ENOUGH_ROWS = 256 };

/* The parcels that a batch is gathered from, and the array in each that is being gathered now. */
typedef struct {
    const silt_batch **batches;
    const char **arrays;
    size_t count;
    const row_ref *refs;
    size_t row_count;
    silt_arena *scratch;
} gathering;

ALWAYS_INLINE void gather_items(const gathering *from, char *restrict items, size_t width) {
    const char *const *arrays = from->arrays;
    const row_ref *refs = from->refs;
    for (size_t i = 0, count = from->row_count; i < count; i++)
        memcpy(items + i * width, arrays[refs[i].parcel] + refs[i].row * width, width);
}

/* An array of bytes may be absent from some parcels, and is then zeros. NULL if it is absent from all. */
static void *gather_array(const gathering *from, size_t width) {
    bool is_anywhere = false;
    for (size_t p = 0; p < from->count; p++)
        is_anywhere |= from->arrays[p] != NULL;
    if (!is_anywhere)
        return NULL;
    char *items = arena_alloc(from->scratch, width * from->row_count);
    if (width == 8) {
        gather_items(from, items, 8);
    } else if (width == 16) {
        gather_items(from, items, 16);
    } else {
        for (size_t i = 0; i < from->row_count; i++) {
            const uint8_t *array = (const uint8_t *)from->arrays[from->refs[i].parcel];
            ((uint8_t *)items)[i] = array ? array[from->refs[i].row] : 0;
        }
    }
    return items;
}

#define GATHER(from, member, width)                                                                                    \
    __extension__({                                                                                                    \
        for (size_t p = 0; p < (from)->count; p++)                                                                     \
            (from)->arrays[p] = (const char *)(from)->batches[p]->member;                                              \
        gather_array(from, width);                                                                                     \
    })

static silt_batch gather_batch(gathering *from, const vertex *consumer) {
    const silt_batch *model = from->batches[0];
    from->arrays = ARENA_ARRAY(from->scratch, const char *, from->count);
    silt_batch out = batch_new(from->scratch, model->column_count, from->row_count);
    for (int c = 0; c < model->column_count; c++) {
        out.columns[c].type = model->columns[c].type;
        out.columns[c].values = GATHER(from, columns[c].values, type_width(model->columns[c].type));
        out.columns[c].nulls = GATHER(from, columns[c].nulls, 1);
    }
    out.kinds = GATHER(from, kinds, 1);
    if (consumer->reads_watermarks || consumer->emits_watermarks)
        out.watermarks = GATHER(from, watermarks, sizeof(int64_t));
    if (consumer->emits_places)
        out.places = GATHER(from, places, sizeof(silt_place));
    return out;
}

static silt_batch next_ordered(const delivery *from, const vertex *consumer, const row_refs *list, size_t most_rows,
                               unpack_cursor *cursor, silt_arena *scratch, int *input) {
    enum { RECENT = 256 };
    parcel *const *parcels = from->ordered.parcels.items;
    const row_ref *wanted = list->items + cursor->next_ref;
    size_t most = MIN(most_rows, list->count - cursor->next_ref);
    *input = parcels[wanted[0].parcel]->edge->input;

    /* The batch's own list of parcels stays short, however many the delivery has. One may be listed twice. */
    row_ref *refs = ARENA_ARRAY(scratch, row_ref, most);
    uint32_t *listed = ARENA_ARRAY(scratch, uint32_t, most);
    uint16_t recent[RECENT] = {0};
    gathering gather = {.batches = ARENA_ARRAY(scratch, const silt_batch *, most), .refs = refs, .scratch = scratch};
    size_t count = 0;
    for (; count < most; count++) {
        uint32_t index = wanted[count].parcel;
        uint16_t *known = &recent[index % RECENT];
        if (UNLIKELY(count == 0 || listed[*known] != index)) {
            if (parcels[index]->edge->input != *input)
                break;
            *known = (uint16_t)gather.count++;
            listed[*known] = index;
            gather.batches[*known] = &parcels[index]->batch;
        }
        refs[count] = (row_ref){*known, wanted[count].row};
    }
    cursor->next_ref += count;
    gather.row_count = count;
    return gather_batch(&gather, consumer);
}

static row_range rows_left(const parcel_slice *slice, int group, uint32_t rows_taken) {
    const uint32_t *starts = slice->parcel->group_starts;
    row_range rows = {0, (uint32_t)slice->parcel->batch.row_count};
    rows = slice_rows(slice, starts ? (row_range){starts[group], starts[group + 1]} : rows);
    rows.first += rows_taken;
    return rows;
}

static bool next_unordered(const delivery *from, const vertex *consumer, int group, size_t most_rows,
                           unpack_cursor *cursor, silt_arena *scratch, int *input, silt_batch *out) {
    row_ref *refs = ARENA_ARRAY(scratch, row_ref, most_rows);
    gathering gather = {
        .batches = ARENA_ARRAY(scratch, const silt_batch *, most_rows), .refs = refs, .scratch = scratch};
    while (cursor->next_slice < from->unordered.count && gather.row_count < most_rows) {
        const parcel_slice *slice = &from->unordered.items[cursor->next_slice];
        row_range rows = rows_left(slice, group, cursor->rows_taken);
        uint32_t count = (uint32_t)MIN(rows.end - rows.first, most_rows - gather.row_count);
        bool is_enough = rows.end - rows.first >= ENOUGH_ROWS;
        if (gather.count > 0 && (is_enough || slice->parcel->edge->input != *input))
            break;
        *input = slice->parcel->edge->input;
        cursor->rows_taken += count;
        if (rows.first + count == rows.end) {
            cursor->next_slice++;
            cursor->rows_taken = 0;
        }
        if (is_enough) {
            *out = batch_slice(scratch, &slice->parcel->batch, rows.first, count);
            return true;
        }
        for (uint32_t i = 0; i < count; i++)
            refs[gather.row_count++] = (row_ref){(uint32_t)gather.count, rows.first + i};
        if (count > 0)
            gather.batches[gather.count++] = &slice->parcel->batch;
    }
    if (gather.count == 0)
        return false;
    *out = gather_batch(&gather, consumer);
    return true;
}

bool unpack_next(const delivery *from, const vertex *consumer, int group, size_t most_rows, unpack_cursor *cursor,
                 silt_arena *scratch, int *input, silt_batch *out) {
    int lists_per_group = merge_lists_per_group(consumer);
    for (; cursor->list < lists_per_group; cursor->list++, cursor->next_ref = 0) {
        const row_refs *list = &from->ordered.lists[group * lists_per_group + cursor->list];
        if (cursor->next_ref < list->count) {
            *out = next_ordered(from, consumer, list, most_rows, cursor, scratch, input);
            return true;
        }
    }
    return next_unordered(from, consumer, group, most_rows, cursor, scratch, input, out);
}
