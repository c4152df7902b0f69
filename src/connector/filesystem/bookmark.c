#include "connector/filesystem/bookmark.h"

#include "base/hash.h"
#include "io/source.h"

enum { HASHED_BYTES = 256 << 10 };

file_bookmark bookmark_of(const input_file *file, uint64_t offset) {
    return (file_bookmark){file->path, file->size, file->modified_us, offset};
}

static uint64_t hash_of_start(const input_file *file, uint64_t length) {
    char *bytes = memory_resize(NULL, HASHED_BYTES);
    uint64_t hash = HASH_SEED;
    bool is_read = length <= file->size;
    for (uint64_t at = 0; is_read && at < length; at += HASHED_BYTES) {
        size_t part = MIN(length - at, (uint64_t)HASHED_BYTES);
        silt_error ignored;
        is_read = input_file_read(file, at, part, bytes, &ignored);
        hash = is_read ? hash_word(hash, hash_bytes(bytes, part)) : 0;
    }
    free(bytes);
    return is_read ? hash : 0;
}

void bookmark_seal(file_bookmark *bookmark, const input_file *file) {
    bookmark->hash = hash_of_start(file, bookmark->offset);
}

void bookmark_put(silt_buffer *out, const file_bookmark *bookmark) {
    fields_put_bytes(out, bookmark->path, strlen(bookmark->path));
    fields_put(out, bookmark->size);
    fields_put_signed(out, bookmark->modified_us);
    fields_put(out, bookmark->offset);
    fields_put(out, bookmark->hash);
}

file_bookmark bookmark_take(field_reader *reader, silt_arena *arena) {
    field_reader path = fields_take_bytes(reader);
    file_bookmark bookmark = {arena_strndup(arena, path.bytes, path.length)};
    bookmark.size = fields_take(reader);
    bookmark.modified_us = fields_take_signed(reader);
    bookmark.offset = fields_take(reader);
    bookmark.hash = fields_take(reader);
    return bookmark;
}

bool bookmark_check(const file_bookmark *bookmark, const input_file *file, silt_error *err) {
    if (file && file->size == bookmark->size && file->modified_us == bookmark->modified_us)
        return true;
    if (file && bookmark->hash && hash_of_start(file, bookmark->offset) == bookmark->hash)
        return true;
    error_set(err, SILT_NEEDS_REBUILD, NO_SPAN, "%s: the file %s before the job had read all of it",
              file ? file->name : bookmark->path, file ? "changed" : "vanished");
    return silt_hint(err, "Put it back as it was, or use REBUILD JOB to read everything again.");
}
