/* state/archive_parts.h: archives from the inside. README.md has the format. */
#pragma once

#include "state/archive.h"
#include "state/checkpoint.h"
#include "store/attach.h"
#include "store/segment/bytes.h"

enum { GROUP_PAGES = 8, GROUP_NUMBER_BITS = HEAP_REF_BITS - PAGE_BITS - 3 };

#define MOST_ROUNDS (UINT64_MAX >> (GROUP_NUMBER_BITS + 1))

/* The first parts of keys. */
#define ARCHIVE_LIST STORE_FIRST_FOREIGN_CHUNK /* Heads in KV_META, and notes of unfinished rounds in KV_CHUNKS. */
#define ARCHIVE_OWNERS (UINT64_C(1) << 62)     /* Plus the owner. */

static inline kv_key list_key(uint64_t owner) {
    return (kv_key){{ARCHIVE_LIST, owner}};
}

static inline kv_key heap_key(uint64_t owner, uint64_t heap, uint64_t item) {
    return (kv_key){{ARCHIVE_OWNERS + owner, heap, item}};
}

/* archive_records.c */

/* One heap, as the head lists it. */
typedef struct {
    uint64_t id, fingerprint, segment_count;
    bool has_patches;
} heap_entry;

typedef struct {
    uint64_t layout, last_round, last_heap;
    VECTOR(heap_entry) heaps;
    bool has_record;
    silt_buffer record;
} archive_head;

void head_free(archive_head *head);
void head_put(silt_buffer *out, const archive_head *head, const void *record, size_t length);
/* Leaves *out as it is, zeroed, if there is none. */
MUST_USE bool head_read(silt_kv *kv, uint64_t owner, archive_head *out, silt_error *err);

MUST_USE bool archive_damaged(const char *what, silt_error *err);
void put_fixed(silt_buffer *out, uint64_t number, size_t size);
uint64_t take_fixed(chunk_reader *in, size_t size);
/* Appends the checksum of what was put from `start` on. */
void record_seal(silt_buffer *out, size_t start);
/* Reads a sealed record of KV_META into `bytes`. *out is bad if it does not match its checksum. */
MUST_USE bool record_read(silt_kv *kv, kv_key key, silt_buffer *bytes, chunk_reader *out, bool *is_found,
                          silt_error *err);

/* archive_heap.c */

/* Writes that wait for the end of a round. */
typedef struct {
    kv_key key;
    kv_space space;
    size_t start, length; /* In `bytes`. No length for a deletion. */
} staged_write;

typedef struct {
    VECTOR(staged_write) writes;
    silt_buffer bytes;
} staged_writes;

void staged_free(staged_writes *staged);

typedef struct page_directory page_directory;

typedef struct {
    silt_kv *kv;
    uint64_t owner;
    heap_entry entry;
    bool uses_avx2;
    VECTOR(page_directory *) directories; /* By segment. NULL until it is read. */
    kv_key chunk_key;                     /* Of the chunk that was read last. */
    silt_buffer chunk, scratch;
    staged_writes chunks, records; /* New chunks, and all else. */
} saved_heap;

saved_heap saved_heap_of(silt_kv *kv, uint64_t owner, heap_entry entry);
void saved_heap_clear(saved_heap *self);
/* A page_origin. */
MUST_USE bool saved_heap_read(void *self, uint64_t page, char *zeros, silt_error *err);
/* Stages the changes to one segment, which are `count` pages in ascending order. Segments that are new come in order.
 */
MUST_USE bool saved_heap_stage(saved_heap *self, state_heap *heap, uint64_t segment, const page_change *changes,
                               size_t count, uint64_t round, silt_error *err);

/* archive_upkeep.c */

/* Counts the owners that have an open archive, which a sweep leaves alone. */
void archive_note_open(const silt_store *store, uint64_t owner, bool is_open);
/* Deletes the chunks of a round that was never committed, if there was one. */
MUST_USE bool archive_sweep_owner(silt_kv *kv, uint64_t owner, const archive_head *head, silt_error *err);
