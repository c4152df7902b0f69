/* Gathers a block's versions. A tail's value is kept only if it differs from that of the next version. */
#include "store/segment/block_writer.h"

#include "base/hash.h"

static void *extend(silt_buffer *buffer, size_t size) {
    char *added = buffer_reserve(buffer, size);
    buffer->length += size;
    return added;
}

static uint16_t *slot_of(const stamp_table *table, store_stamp stamp) {
    size_t mask = table->slot_count - 1;
    for (size_t i = hash_word(HASH_SEED, (uint64_t)stamp.txn) & mask;; i = (i + 1) & mask) {
        uint16_t *slot = &table->slots[i];
        if (!*slot || memcmp(&table->list.items[*slot - 1], &stamp, sizeof stamp) == 0)
            return slot;
    }
}

static void grow_table(stamp_table *table) {
    free(table->slots);
    table->slot_count = MAX(table->slot_count * 4, 256);
    table->slots = memory_new(table->slot_count * sizeof *table->slots);
    for (size_t i = 0; i < table->list.count; i++)
        *slot_of(table, table->list.items[i]) = (uint16_t)(i + 1);
}

ALWAYS_INLINE uint16_t code_of(stamp_table *table, store_stamp stamp) {
    if (UNLIKELY(table->list.count * 4 >= table->slot_count))
        grow_table(table);
    uint16_t *slot = slot_of(table, stamp);
    if (UNLIKELY(!*slot)) {
        VECTOR_PUSH(&table->list, stamp);
        *slot = (uint16_t)table->list.count;
    }
    return *slot - 1;
}

static void fill_codes(uint16_t *codes, size_t count, uint16_t code) {
    for (size_t i = 0; i < count; i++)
        codes[i] = code;
}

static void add_stamps(block_writer *block, const version_run *run) {
    const version_batch *versions = run->versions;
    size_t count = run->count;
    uint16_t *starts = extend(&block->starts, count * sizeof *starts);
    uint16_t *ends = extend(&block->ends, count * sizeof *ends);
    uint8_t *ops = extend(&block->ops, count);
    if (versions->ops)
        memcpy(ops, versions->ops + run->first, count);
    else
        memset(ops, 0, count);
    if (!versions->starts)
        fill_codes(starts, count, code_of(&block->stamps, versions->start));
    for (size_t i = 0; versions->starts && i < count; i++)
        starts[i] = code_of(&block->stamps, versions->starts[run->first + i]);
    fill_codes(ends, count, END_CODE_CURRENT);
    for (size_t i = 0; versions->ends && i < count; i++) {
        store_stamp end = versions->ends[run->first + i];
        if (end.txn != STORE_OPEN_TXN)
            ends[i] = code_of(&block->stamps, end);
    }
}

/* Returns the bytes that the values take. */
static size_t add_values(block_writer *block, value_run *run, const silt_column *column, const uint32_t *rows,
                         size_t count, bool is_every_row) {
    size_t width = type_width(column->type);
    size_t size = count * width;
    void *values = extend(&run->values, size);
    if (is_every_row)
        memcpy(values, column->values, size);
    else
        items_gather(values, column->values, width, rows, count);
    uint8_t *nulls = NULL;
    if (column->nulls) {
        size_t missing = run->count - run->nulls.length;
        memset(extend(&run->nulls, missing), 0, missing);
        nulls = extend(&run->nulls, count);
        items_gather(nulls, column->nulls, 1, rows, count);
    }
    run->count += count;
    silt_text *texts = values;
    for (size_t i = 0; column->type->storage == STORAGE_TEXT && i < count; i++) {
        if (texts[i].length > TEXT_INLINE && !(nulls && nulls[i])) {
            texts[i].pointer = arena_copy(&block->texts, texts[i].pointer, texts[i].length);
            size += texts[i].length;
        }
    }
    return size;
}

/* Bit for bit, so that -0.0 and each NaN come back as they were. */
ALWAYS_INLINE bool cells_differ(silt_column a, silt_column b, silt_storage storage, size_t row) {
    if (storage == STORAGE_TEXT)
        return !text_equal(&a.texts[row], &b.texts[row]);
    if (storage == STORAGE_BOOL)
        return a.booleans[row] != b.booleans[row];
    return storage == STORAGE_I128 ? a.i128[row] != b.i128[row] : a.i64[row] != b.i64[row];
}

ALWAYS_INLINE size_t list_changed_as(silt_column own, silt_column next, silt_storage storage, bool has_nulls,
                                     const uint32_t *tails, size_t tail_count, uint32_t *restrict out) {
    size_t count = 0;
    for (size_t i = 0; i < tail_count; i++) {
        uint32_t row = tails[i];
        int null_count = has_nulls ? column_is_null(&own, row) + column_is_null(&next, row) : 0;
        out[count] = row;
        count += null_count ? null_count == 1 : cells_differ(own, next, storage, row);
    }
    return count;
}

static size_t list_changed(silt_column own, silt_column next, const uint32_t *tails, size_t count, uint32_t *out) {
    silt_storage storage = own.type->storage;
    bool has_nulls = own.nulls || next.nulls;
    if (storage == STORAGE_I64 && !has_nulls)
        return list_changed_as(own, next, STORAGE_I64, false, tails, count, out);
    if (storage == STORAGE_TEXT && !has_nulls)
        return list_changed_as(own, next, STORAGE_TEXT, false, tails, count, out);
    return list_changed_as(own, next, storage, true, tails, count, out);
}

static void add_positions(silt_buffer *out, size_t first, const uint32_t *rows, size_t count) {
    uint32_t *positions = extend(out, count * sizeof *positions);
    for (size_t i = 0; i < count; i++)
        positions[i] = (uint32_t)first + rows[i];
}

void block_writer_add(block_writer *block, const version_run *run) {
    arena_mark mark = arena_here(&block->scratch);
    uint32_t *heads = ARENA_ARRAY(&block->scratch, uint32_t, run->count);
    uint32_t *tails = ARENA_ARRAY(&block->scratch, uint32_t, run->count);
    uint32_t *changed = ARENA_ARRAY(&block->scratch, uint32_t, run->count);
    size_t tail_count = 0;
    for (uint32_t i = 0; i < run->count; i++) {
        heads[i - tail_count] = i;
        tails[tail_count] = i;
        tail_count += run->is_tail[i];
    }
    size_t head_count = run->count - tail_count;
    add_stamps(block, run);
    add_positions(&block->head_positions, block->version_count, heads, head_count);
    for (int c = 0; c < block->layout->column_count; c++) {
        column_runs *runs = &block->columns[c];
        silt_column own = column_slice(&run->versions->rows.columns[c], run->first);
        block->head_bytes += add_values(block, &runs->heads, &own, heads, head_count, tail_count == 0);
        if (tail_count == 0)
            continue;
        silt_column next = column_slice(&run->next_columns[c], run->next_first);
        size_t changed_count = list_changed(own, next, tails, tail_count, changed);
        block->tail_bytes += add_values(block, &runs->tails, &own, changed, changed_count, false);
        add_positions(&runs->tail_positions, block->version_count, changed, changed_count);
    }
    block->version_count += run->count;
    block->head_count += head_count;
    arena_rewind(&block->scratch, mark);
}

static void clear_run(value_run *run) {
    run->values.length = 0;
    run->nulls.length = 0;
    run->count = 0;
}

void block_writer_clear(block_writer *block) {
    for (int c = 0; c < block->layout->column_count; c++) {
        clear_run(&block->columns[c].heads);
        clear_run(&block->columns[c].tails);
        block->columns[c].tail_positions.length = 0;
    }
    block->stamps.list.count = 0;
    block->stamps.slot_count = 0;
    block->starts.length = block->ends.length = block->ops.length = block->head_positions.length = 0;
    block->version_count = block->head_count = block->head_bytes = block->tail_bytes = 0;
    arena_reset(&block->texts);
    arena_reset(&block->scratch);
}

static void free_run(value_run *run) {
    buffer_free(&run->values);
    buffer_free(&run->nulls);
}

void block_writer_free(block_writer *block) {
    for (int c = 0; c < block->layout->column_count; c++) {
        free_run(&block->columns[c].heads);
        free_run(&block->columns[c].tails);
        buffer_free(&block->columns[c].tail_positions);
    }
    free(block->stamps.list.items);
    free(block->stamps.slots);
    buffer_free(&block->starts);
    buffer_free(&block->ends);
    buffer_free(&block->ops);
    buffer_free(&block->head_positions);
    arena_free(&block->texts);
    arena_free(&block->scratch);
    ZSTD_freeCCtx(block->compressor);
}
