/* An archive's head, and what its records have in common. */
#include "base/hash.h"
#include "state/archive_parts.h"

#include <endian.h>

enum { ARCHIVE_FORMAT = 1, SEAL_BYTES = 4, MOST_SEGMENTS = 1 << (HEAP_REF_BITS - HEAP_SEGMENT_BITS) };

bool archive_damaged(const char *what, silt_error *err) {
    error_set(err, SILT_DAMAGED, NO_SPAN, "%s of the saved state is damaged or missing", what);
    return silt_hint(err, "REFRESH the materialized view or REBUILD the job, or restore the data folder.");
}

void put_fixed(silt_buffer *out, uint64_t number, size_t size) {
    number = htole64(number);
    buffer_append(out, &number, size);
}

uint64_t take_fixed(chunk_reader *in, size_t size) {
    const void *bytes = chunk_take_bytes(in, size);
    uint64_t number = 0;
    if (!in->is_bad)
        memcpy(&number, bytes, size);
    return le64toh(number);
}

void record_seal(silt_buffer *out, size_t start) {
    put_fixed(out, hash_bytes(out->data + start, out->length - start), SEAL_BYTES);
}

bool record_read(silt_kv *kv, kv_key key, silt_buffer *bytes, chunk_reader *out, bool *is_found, silt_error *err) {
    bytes->length = 0;
    TRY(kv_get(kv, KV_META, key, bytes, is_found, err));
    *out = (chunk_reader){.is_bad = true};
    if (bytes->length < SEAL_BYTES)
        return true;
    size_t length = bytes->length - SEAL_BYTES;
    chunk_reader seal = chunk_reader_of(bytes->data + length, SEAL_BYTES);
    if (take_fixed(&seal, SEAL_BYTES) == (uint32_t)hash_bytes(bytes->data, length))
        *out = chunk_reader_of(bytes->data, length);
    return true;
}

void head_free(archive_head *head) {
    free(head->heaps.items);
    buffer_free(&head->record);
    *head = (archive_head){0};
}

void head_put(silt_buffer *out, const archive_head *head, const void *record, size_t length) {
    size_t start = out->length;
    chunk_put_number(out, ARCHIVE_FORMAT);
    chunk_put_number(out, head->layout);
    chunk_put_number(out, head->last_round);
    chunk_put_number(out, head->last_heap);
    chunk_put_number(out, head->heaps.count);
    for (size_t i = 0; i < head->heaps.count; i++) {
        const heap_entry *heap = &head->heaps.items[i];
        chunk_put_number(out, heap->id);
        put_fixed(out, heap->fingerprint, sizeof heap->fingerprint);
        chunk_put_number(out, heap->segment_count);
        chunk_put_number(out, heap->has_patches);
    }
    buffer_append(out, record, length);
    record_seal(out, start);
}

bool head_read(silt_kv *kv, uint64_t owner, archive_head *out, silt_error *err) {
    SCOPED(buffer_free) silt_buffer bytes = {0};
    chunk_reader in;
    TRY(record_read(kv, list_key(owner), &bytes, &in, &out->has_record, err));
    if (!out->has_record)
        return true;
    in.is_bad |= chunk_take_number(&in, ARCHIVE_FORMAT) != ARCHIVE_FORMAT;
    out->layout = chunk_take_number(&in, UINT32_MAX);
    out->last_round = chunk_take_number(&in, MOST_ROUNDS);
    out->last_heap = chunk_take_number(&in, INT64_MAX);
    for (uint64_t left = chunk_take_number(&in, bytes.length); left > 0 && !in.is_bad; left--) {
        heap_entry heap = {.id = chunk_take_number(&in, out->last_heap)};
        heap.fingerprint = take_fixed(&in, sizeof heap.fingerprint);
        heap.segment_count = chunk_take_number(&in, MOST_SEGMENTS);
        heap.has_patches = chunk_take_number(&in, 1);
        VECTOR_PUSH(&out->heaps, heap);
    }
    if (in.is_bad) {
        head_free(out);
        return archive_damaged("the head", err);
    }
    buffer_append(&out->record, in.next, chunk_remaining(&in));
    return true;
}
