/* Reads a page, and checks its chunks so that nothing that uses them can read out of bounds. */
#include "store/segment/internal.h"

#include <zstd.h>

enum { PAGE_MOST_BYTES = 1 << 30 };

static void parse_head_stamps(chunk_reader *in, const segment_block *block, chunk_memory *memory, head_stamps *out) {
    out->stamps = stamps_parse(in, memory);
    out->starts = stamp_codes_parse(in, block->head_count, out->stamps.count);
    out->ops = integers_parse(in, block->head_count);
}

static void parse_tail_stamps(chunk_reader *in, const segment_block *block, chunk_memory *memory, tail_stamps *out) {
    uint32_t count = block->head_count + block->tail_count;
    out->is_head = bits_parse(in, count, memory);
    out->stamps = stamps_parse(in, memory);
    out->starts = stamp_codes_parse(in, count, out->stamps.count);
    out->ends = stamp_codes_parse(in, count, out->stamps.count);
    out->ops = integers_parse(in, count);
    in->is_bad |= out->is_head.set_count != block->head_count;
    if (in->is_bad)
        return;
    uint32_t *positions = chunk_alloc(memory, (block->head_count + BITS_LIST_SLACK) * sizeof *positions);
    bits_list(out->is_head.words, bits_word_count(count), 0, positions);
    out->head_positions = positions;
    in->is_bad = positions[block->head_count - 1] != count - 1;
}

static void parse_tail_values(chunk_reader *in, const segment_block *block, silt_storage storage, chunk_memory *memory,
                              tail_values *out) {
    out->changes = chunk_take_number(in, TAILS_SOMETIMES_DIFFER);
    if (out->changes == TAILS_SOMETIMES_DIFFER) {
        out->differs = bits_parse(in, block->head_count + block->tail_count, memory);
        values_parse(in, storage, out->differs.set_count, memory, &out->values);
    } else if (out->changes == TAILS_ALWAYS_DIFFER) {
        values_parse(in, storage, block->tail_count, memory, &out->values);
    }
}

static void parse_chunk(chunk_reader *in, const store_layout *layout, const segment_block *block, uint32_t chunk,
                        chunk_memory *memory, block_chunk *out) {
    uint32_t column_count = (uint32_t)layout->column_count;
    if (chunk == 0)
        parse_head_stamps(in, block, memory, &out->heads);
    else if (chunk <= column_count)
        values_parse(in, layout->columns[chunk - 1].storage, block->head_count, memory, &out->head_values);
    else if (chunk == column_count + 1)
        parse_tail_stamps(in, block, memory, &out->tails);
    else
        parse_tail_values(in, block, layout->columns[chunk - column_count - 2].storage, memory, &out->tail_values);
    if (chunk == 1 + (uint32_t)layout->key.items[0] && !in->is_bad)
        values_take_samples(&out->head_values, block->head_count, memory);
}

static chunk_reader expand(const silt_buffer *stored, chunk_memory *memory) {
    const chunk_reader bad = {.is_bad = true};
    if (stored->length < 2)
        return bad;
    const char *bytes = stored->data + 1;
    size_t length = stored->length - 1;
    if (stored->data[0] == PAGE_PLAIN)
        return chunk_reader_of(memcpy(chunk_alloc(memory, length), bytes, length), length);
    unsigned long long size = ZSTD_getFrameContentSize(bytes, length);
    if (stored->data[0] != PAGE_ZSTD || size > PAGE_MOST_BYTES)
        return bad;
    void *plain = chunk_alloc(memory, size);
    return ZSTD_decompress(plain, size, bytes, length) == size ? chunk_reader_of(plain, size) : bad;
}

const segment_page *block_load_page(store_segment *segment, segment_block *block, uint32_t number, silt_error *err) {
    segment_page *page = segment_cache_find(segment->cache, &block->pages[number]);
    if (page)
        return page;
    SCOPED(buffer_free) silt_buffer stored = {0};
    if (!segment_get(segment, page_key(segment->id, block->number, number), &stored, err))
        return NULL;
    uint32_t first = 0;
    while (block->chunks[first].page != number)
        first++;
    uint32_t end = first;
    while (end < block_chunk_count(segment, block) && block->chunks[end].page == number)
        end++;
    page = segment_page_new(block, &block->pages[number], end - first);
    chunk_reader in = expand(&stored, &page->memory);
    for (uint32_t chunk = first; chunk < end && !in.is_bad; chunk++)
        parse_chunk(&in, &segment->layout, block, chunk, &page->memory, &page->chunks[chunk - first]);
    if (chunk_is_finished(&in))
        return segment_cache_add(segment->cache, page);
    segment_page_free(page);
    segment_set_damaged(segment->id, "a page cannot be decoded", err);
    return NULL;
}
