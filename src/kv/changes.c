#include "kv/changes.h"

#include <endian.h>

stored_key key_encode(kv_key key) {
    for (size_t i = 0; i < COUNT_OF(key.parts); i++)
        key.parts[i] = htobe64(key.parts[i]);
    stored_key stored;
    memcpy(stored.bytes, key.parts, sizeof stored);
    return stored;
}

kv_key key_decode(const char *bytes) {
    kv_key key;
    memcpy(key.parts, bytes, sizeof key);
    for (size_t i = 0; i < COUNT_OF(key.parts); i++)
        key.parts[i] = be64toh(key.parts[i]);
    return key;
}

void changes_add(silt_buffer *changes, kv_change change) {
    buffer_append(changes, &change, offsetof(kv_change, value));
    buffer_append(changes, change.value, change.length);
}

bool changes_next(const silt_buffer *changes, size_t *offset, kv_change *out) {
    if (*offset == changes->length)
        return false;
    memcpy(out, changes->data + *offset, offsetof(kv_change, value));
    out->value = changes->data + *offset + offsetof(kv_change, value);
    *offset += offsetof(kv_change, value) + out->length;
    return true;
}

bool changes_find(const silt_buffer *changes, stored_key key, kv_change *out) {
    bool is_found = false;
    kv_change change;
    for (size_t offset = 0; changes_next(changes, &offset, &change);) {
        int order = memcmp(&key, &change.key, sizeof key);
        if (change.kind == CHANGE_DELETE_RANGE ? order >= 0 && memcmp(&key, change.value, sizeof key) < 0
                                               : order == 0) {
            *out = change;
            is_found = true;
        }
    }
    return is_found;
}

kv_batch *kv_batch_new(silt_kv *kv) {
    (void)kv;
    return memory_new(sizeof(kv_batch));
}

void kv_batch_free(kv_batch **handle) {
    if (!*handle)
        return;
    for (int space = 0; space < KV_SPACE_COUNT; space++)
        buffer_free(&(*handle)->changes[space]);
    free(*handle);
    *handle = NULL;
}

void kv_put(kv_batch *batch, kv_space space, kv_key key, const void *value, size_t length) {
    changes_add(&batch->changes[space], (kv_change){CHANGE_PUT, key_encode(key), length, value});
}

void kv_delete(kv_batch *batch, kv_space space, kv_key key) {
    changes_add(&batch->changes[space], (kv_change){CHANGE_DELETE, key_encode(key)});
    batch->has_deletes = true;
}

void kv_delete_range(kv_batch *batch, kv_space space, kv_key first, kv_key end) {
    stored_key from = key_encode(first);
    stored_key to = key_encode(end);
    if (memcmp(&from, &to, sizeof from) >= 0)
        return;
    changes_add(&batch->changes[space], (kv_change){CHANGE_DELETE_RANGE, from, sizeof to, to.bytes});
    batch->has_deletes = true;
}
