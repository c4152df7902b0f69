/* One saved heap: whole pages in chunks, directories that say which chunk has each, and patches over them. */
#include "base/cpu.h"
#include "base/hash.h"
#include "state/archive_parts.h"
#include "state/packing.h"

enum {
    LINE_BYTES = PAGE_BYTES / 64,
    MOST_PATCH_LINES = 10,
    MOST_STORED_PAGES = 2 * GROUP_PAGES, /* In the chunks that one group still needs. */
    CHECKSUM_BYTES = 4,
    LENGTH_BYTES = 2,
};

#define FIRST_PATCH_ITEM (UINT64_C(1) << 32)

/* Where a page is. It is all zeros if its chunk has no pages. */
typedef struct {
    uint64_t round : 56, chunk_pages : 8;
} page_place;

struct page_directory {
    page_place places[SEGMENT_PAGES];
    uint64_t patched_lines[SEGMENT_PAGES]; /* Known once the page has been read. */
    bool has_changed;
};

void staged_free(staged_writes *staged) {
    free(staged->writes.items);
    buffer_free(&staged->bytes);
    *staged = (staged_writes){0};
}

/* Its value is what was put from `start` on. */
static void stage(staged_writes *staged, kv_space space, kv_key key, size_t start) {
    VECTOR_PUSH(&staged->writes, (staged_write){key, space, start, staged->bytes.length - start});
}

static void stage_deletion(saved_heap *self, kv_space space, kv_key key) {
    stage(&self->records, space, key, self->records.bytes.length);
}

saved_heap saved_heap_of(silt_kv *kv, uint64_t owner, heap_entry entry) {
    return (saved_heap){.kv = kv, .owner = owner, .entry = entry, .uses_avx2 = cpu_has_avx2()};
}

void saved_heap_clear(saved_heap *self) {
    for (size_t i = 0; i < self->directories.count; i++)
        free(self->directories.items[i]);
    free(self->directories.items);
    buffer_free(&self->chunk);
    buffer_free(&self->scratch);
    staged_free(&self->chunks);
    staged_free(&self->records);
    *self = saved_heap_of(self->kv, self->owner, (heap_entry){.fingerprint = self->entry.fingerprint});
}

static kv_key chunk_key(const saved_heap *self, uint64_t round, uint64_t page) {
    return heap_key(self->owner, self->entry.id, round << GROUP_NUMBER_BITS | page / GROUP_PAGES);
}

static kv_key patch_key(const saved_heap *self, uint64_t page) {
    return heap_key(self->owner, self->entry.id, FIRST_PATCH_ITEM + page);
}

static uint32_t page_checksum(uint64_t page, const char *bytes) {
    return (uint32_t)hash_word(hash_bytes(bytes, PAGE_BYTES), page);
}

/* Directories */

static bool read_directory(saved_heap *self, uint64_t segment, page_directory *out, silt_error *err) {
    chunk_reader in;
    bool is_found;
    TRY(record_read(self->kv, heap_key(self->owner, self->entry.id, segment), &self->scratch, &in, &is_found, err));
    for (size_t page = 0; page < SEGMENT_PAGES && !in.is_bad;) {
        size_t end = page + 1 + chunk_take_number(&in, SEGMENT_PAGES - page - 1);
        page_place place = {.round = chunk_take_number(&in, MOST_ROUNDS)};
        place.chunk_pages = chunk_take_number(&in, GROUP_PAGES);
        while (page < end)
            out->places[page++] = place;
    }
    return chunk_is_finished(&in) || archive_damaged("a directory", err);
}

static bool find_directory(saved_heap *self, uint64_t segment, page_directory **out, silt_error *err) {
    while (self->directories.count <= segment)
        VECTOR_PUSH(&self->directories, NULL);
    *out = self->directories.items[segment];
    if (*out)
        return true;
    page_directory *directory = memory_new(sizeof *directory);
    if (segment >= self->entry.segment_count) {
        directory->has_changed = true;
        self->entry.segment_count = segment + 1;
    } else if (!read_directory(self, segment, directory, err)) {
        free(directory);
        return false;
    }
    *out = self->directories.items[segment] = directory;
    return true;
}

static bool is_same_place(page_place a, page_place b) {
    return a.round == b.round && a.chunk_pages == b.chunk_pages;
}

static void stage_directory(saved_heap *self, uint64_t segment, page_directory *directory) {
    silt_buffer *out = &self->records.bytes;
    size_t start = out->length;
    for (size_t page = 0, end; page < SEGMENT_PAGES; page = end) {
        page_place place = directory->places[page];
        for (end = page + 1; end < SEGMENT_PAGES && is_same_place(directory->places[end], place);)
            end++;
        chunk_put_number(out, end - page - 1);
        chunk_put_number(out, place.round);
        chunk_put_number(out, place.chunk_pages);
    }
    record_seal(out, start);
    stage(&self->records, KV_META, heap_key(self->owner, self->entry.id, segment), start);
    directory->has_changed = false;
}

/* Reading */

static bool read_from_chunk(saved_heap *self, uint64_t page, page_place place, char *out, silt_error *err) {
    kv_key key = chunk_key(self, place.round, page);
    if (memcmp(&key, &self->chunk_key, sizeof key) != 0) {
        bool is_found;
        self->chunk.length = 0;
        self->chunk_key = (kv_key){0};
        TRY(kv_get(self->kv, KV_CHUNKS, key, &self->chunk, &is_found, err));
        memset(buffer_reserve(&self->chunk, PACKING_SLACK), 0, PACKING_SLACK);
        self->chunk_key = key;
    }
    chunk_reader in = chunk_reader_of(self->chunk.data, self->chunk.length);
    while (chunk_remaining(&in) && !in.is_bad) {
        uint64_t position = take_fixed(&in, 1);
        uint64_t checksum = take_fixed(&in, CHECKSUM_BYTES);
        size_t length = take_fixed(&in, LENGTH_BYTES);
        const char *packed = chunk_take_bytes(&in, length);
        if (!in.is_bad && position == page % GROUP_PAGES && page_unpack(packed, length, out, self->uses_avx2) &&
            page_checksum(page, out) == checksum)
            return true;
    }
    return archive_damaged("a page", err);
}

static bool apply_patch(saved_heap *self, page_directory *directory, uint64_t page, char *out, silt_error *err) {
    chunk_reader in;
    bool is_found;
    TRY(record_read(self->kv, patch_key(self, page), &self->scratch, &in, &is_found, err));
    uint64_t round = chunk_take_number(&in, MOST_ROUNDS);
    /* A page that was freed without being read leaves its patch behind. */
    if (!is_found || (!in.is_bad && round != directory->places[page % SEGMENT_PAGES].round))
        return true;
    uint64_t lines = take_fixed(&in, sizeof lines);
    uint64_t checksum = take_fixed(&in, CHECKSUM_BYTES);
    for (uint64_t left = lines; left; left &= left - 1) {
        const void *line = chunk_take_bytes(&in, LINE_BYTES);
        if (!in.is_bad)
            memcpy(out + (size_t)__builtin_ctzll(left) * LINE_BYTES, line, LINE_BYTES);
    }
    directory->patched_lines[page % SEGMENT_PAGES] = lines;
    return (chunk_is_finished(&in) && page_checksum(page, out) == checksum) || archive_damaged("a page", err);
}

bool saved_heap_read(void *untyped, uint64_t page, char *zeros, silt_error *err) {
    saved_heap *self = untyped;
    if (page / SEGMENT_PAGES >= self->entry.segment_count)
        return archive_damaged("a directory", err);
    page_directory *directory;
    TRY(find_directory(self, page / SEGMENT_PAGES, &directory, err));
    page_place place = directory->places[page % SEGMENT_PAGES];
    TRY(!place.chunk_pages || read_from_chunk(self, page, place, zeros, err));
    return !self->entry.has_patches || apply_patch(self, directory, page, zeros, err);
}

/* Saving. Sets of a group's pages are masks. */

typedef struct {
    saved_heap *saved;
    state_heap *heap;
    page_directory *directory;
    uint64_t first_page, round;
    page_place *places;      /* The group's own. */
    uint32_t whole, emptied; /* To be saved whole, and those of them that are known to be zeros. */
} page_group;

static uint64_t differing_lines(const char *before, const char *after) {
    uint64_t lines = 0;
    for (size_t line = 0; line < PAGE_BYTES / LINE_BYTES; line++) {
        uint64_t old[LINE_BYTES / 8], new[LINE_BYTES / 8], difference = 0;
        memcpy(old, before + line * LINE_BYTES, LINE_BYTES);
        memcpy(new, after + line * LINE_BYTES, LINE_BYTES);
        for (size_t word = 0; word < COUNT_OF(old); word++)
            difference |= old[word] ^ new[word];
        lines |= (uint64_t)(difference != 0) << line;
    }
    return lines;
}

/* A patch holds every line that has changed since the page was saved whole. False if that would be too many. */
static bool stage_patch(page_group *group, const page_change *change, const char *bytes) {
    saved_heap *self = group->saved;
    uint64_t *patched = &group->directory->patched_lines[change->page % SEGMENT_PAGES];
    uint64_t lines = differing_lines(change->before, bytes);
    if (!lines)
        return true;
    TRY(__builtin_popcountll(lines | *patched) <= MOST_PATCH_LINES);
    *patched |= lines;
    silt_buffer *out = &self->records.bytes;
    size_t start = out->length;
    chunk_put_number(out, group->places[change->page % GROUP_PAGES].round);
    put_fixed(out, *patched, sizeof *patched);
    put_fixed(out, page_checksum(change->page, bytes), CHECKSUM_BYTES);
    for (uint64_t left = *patched; left; left &= left - 1)
        buffer_append(out, bytes + (size_t)__builtin_ctzll(left) * LINE_BYTES, LINE_BYTES);
    record_seal(out, start);
    stage(&self->records, KV_META, patch_key(self, change->page), start);
    self->entry.has_patches = true;
    return true;
}

static bool is_in_chunk(const page_place *places, uint32_t pages, uint64_t round) {
    for (; pages; pages &= pages - 1) {
        page_place place = places[__builtin_ctz(pages)];
        if (place.chunk_pages && place.round == round)
            return true;
    }
    return false;
}

/* A chunk stays while one of its pages is current. When that wastes too much, the whole group is saved again. */
static void bound_waste(page_group *group) {
    uint32_t staying = 0;
    int stored_pages = __builtin_popcount(group->whole);
    for (int i = 0; i < GROUP_PAGES; i++) {
        page_place place = group->places[i];
        if (group->whole >> i & 1 || !place.chunk_pages)
            continue;
        stored_pages += is_in_chunk(group->places, staying, place.round) ? 0 : (int)place.chunk_pages;
        staying |= 1U << i;
    }
    if (stored_pages > MOST_STORED_PAGES)
        group->whole |= staying;
}

static void pack_page(saved_heap *self, uint64_t page, const char *bytes) {
    silt_buffer *out = &self->chunks.bytes;
    put_fixed(out, page % GROUP_PAGES, 1);
    put_fixed(out, page_checksum(page, bytes), CHECKSUM_BYTES);
    char *packed = buffer_reserve(out, LENGTH_BYTES + PACKING_ROOM) + LENGTH_BYTES;
    size_t length = page_pack(bytes, packed, self->uses_avx2);
    put_fixed(out, length, LENGTH_BYTES);
    out->length += length;
}

static void move_pages(page_group *group, uint32_t packed) {
    saved_heap *self = group->saved;
    for (uint32_t left = group->whole; left; left &= left - 1) {
        int i = __builtin_ctz(left);
        uint64_t page = group->first_page + (uint64_t)i;
        page_place old = group->places[i];
        group->places[i] = (page_place){group->round, packed >> i & 1 ? (uint64_t)__builtin_popcount(packed) : 0};
        if (old.chunk_pages && !is_in_chunk(group->places, (1U << GROUP_PAGES) - 1, old.round))
            stage_deletion(self, KV_CHUNKS, chunk_key(self, old.round, page));
        uint64_t *patched = &group->directory->patched_lines[page % SEGMENT_PAGES];
        if (*patched)
            stage_deletion(self, KV_META, patch_key(self, page));
        *patched = 0;
    }
    group->directory->has_changed = true;
}

static bool stage_chunk(page_group *group, silt_error *err) {
    staged_writes *chunks = &group->saved->chunks;
    size_t start = chunks->bytes.length;
    uint32_t packed = 0;
    bound_waste(group);
    for (uint32_t left = group->whole & ~group->emptied; left; left &= left - 1) {
        uint64_t page = group->first_page + (uint64_t)__builtin_ctz(left);
        char copy[PAGE_BYTES];
        const char *bytes;
        TRY(heap_page(group->heap, page, copy, &bytes, err));
        if (!bytes)
            continue;
        pack_page(group->saved, page, bytes);
        packed |= 1U << page % GROUP_PAGES;
    }
    if (packed)
        stage(chunks, KV_CHUNKS, chunk_key(group->saved, group->round, group->first_page), start);
    move_pages(group, packed);
    return true;
}

static bool stage_group(page_group *group, const page_change *changes, size_t count, silt_error *err) {
    for (const page_change *change = changes; change < changes + count; change++) {
        char copy[PAGE_BYTES];
        const char *bytes = NULL;
        TRY(!change->before || heap_page(group->heap, change->page, copy, &bytes, err));
        if (bytes && stage_patch(group, change, bytes))
            continue;
        group->whole |= 1U << change->page % GROUP_PAGES;
        group->emptied |= (uint32_t)change->is_empty << change->page % GROUP_PAGES;
    }
    return !group->whole || stage_chunk(group, err);
}

bool saved_heap_stage(saved_heap *self, state_heap *heap, uint64_t segment, const page_change *changes, size_t count,
                      uint64_t round, silt_error *err) {
    page_directory *directory;
    TRY(find_directory(self, segment, &directory, err));
    for (size_t first = 0, end; first < count; first = end) {
        uint64_t first_page = changes[first].page / GROUP_PAGES * GROUP_PAGES;
        for (end = first + 1; end < count && changes[end].page < first_page + GROUP_PAGES;)
            end++;
        page_group group = {self, heap, directory, first_page, round, &directory->places[first_page % SEGMENT_PAGES]};
        TRY(stage_group(&group, changes + first, end - first, err));
    }
    if (directory->has_changed)
        stage_directory(self, segment, directory);
    return true;
}
