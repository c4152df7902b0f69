/* kv/changes.h: lists of changes to one space. They never leave memory. */
#pragma once

#include "kv/kv.h"

/* Big-endian, so that the order of bytes is that of keys. */
typedef struct {
    char bytes[sizeof(kv_key)];
} stored_key;

stored_key key_encode(kv_key key);
kv_key key_decode(const char *bytes);

typedef enum { CHANGE_PUT, CHANGE_DELETE, CHANGE_DELETE_RANGE } change_kind;

typedef struct {
    change_kind kind;
    stored_key key;
    size_t length;
    const char *value; /* Of a range, the stored_key of its end. */
} kv_change;

struct kv_batch {
    silt_buffer changes[KV_SPACE_COUNT];
    bool has_deletes;
};

void changes_add(silt_buffer *changes, kv_change change);
/* False at the end. *offset starts at 0. */
bool changes_next(const silt_buffer *changes, size_t *offset, kv_change *out);
/* The last one that puts or deletes `key`, if there is one. */
bool changes_find(const silt_buffer *changes, stored_key key, kv_change *out);
