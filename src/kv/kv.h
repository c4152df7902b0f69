/* kv/kv.h: a data folder, and the only code that calls RocksDB. Safe from any thread.
 * RocksDB is loaded when first needed, so a script that stores nothing does not pay for it. Keys are numbers: no user's
 * value is ever in one, so none reaches RocksDB's own index, manifest or log. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

enum { KV_FORMAT_VERSION = 1 };

typedef struct silt_kv silt_kv;
typedef struct kv_batch kv_batch;

typedef enum {
    KV_META,   /* Small records that are replaced. */
    KV_LOG,    /* Commits, which are deleted by range once they are in segments. */
    KV_CHUNKS, /* Large values that are written once. */
    KV_SPACE_COUNT,
} kv_space;

/* Ordered by its parts. */
typedef struct {
    uint64_t parts[3];
} kv_key;

/* Creates the folder if it is missing or empty, and holds it against other processes. With a NULL `folder` nothing is
 * durable, and a temporary folder is made at the first write and removed at the end. */
MUST_USE bool kv_open(const char *folder, silt_kv **out, silt_error *err);
/* The same, but only for what is a data folder already. */
MUST_USE bool kv_open_existing(const char *folder, silt_kv **out, silt_error *err);
/* Clears *handle. Harmless if it is NULL. */
void kv_close(silt_kv **handle);
bool kv_is_temporary(const silt_kv *kv);
/* A place for scratch files, on the data's disk. It is emptied at each open. NULL if the folder is temporary. */
const char *kv_scratch_folder(const silt_kv *kv);

/* Appends the value to `out`. Bytes that fail their checksum are an error. */
MUST_USE bool kv_get(silt_kv *kv, kv_space space, kv_key key, silt_buffer *out, bool *is_found, silt_error *err);
/* Visits [first, end) in order. `value` lasts for the call. The visitor may read and write. What is written
 * meanwhile may be visited or not. */
typedef bool (*kv_visitor)(void *context, kv_key key, const char *value, size_t length, silt_error *err);
MUST_USE bool kv_scan(silt_kv *kv, kv_space space, kv_key first, kv_key end, kv_visitor visit, void *context,
                      silt_error *err);

/* Changes that are made together or not at all. One thread at a time. Values are copied. */
kv_batch *kv_batch_new(silt_kv *kv);
void kv_batch_free(kv_batch **handle);
void kv_put(kv_batch *batch, kv_space space, kv_key key, const void *value, size_t length);
void kv_delete(kv_batch *batch, kv_space space, kv_key key);
void kv_delete_range(kv_batch *batch, kv_space space, kv_key first, kv_key end);

typedef enum {
    KV_UNLOGGED, /* Durable only after kv_flush of its spaces. */
    KV_LOGGED,   /* Durable once a later write is synced. */
    KV_SYNCED,
} kv_durability;

/* Leaves the batch empty. After a failure, such as a full disk, reads still work, and so do writes once its cause is
 * gone. */
MUST_USE bool kv_write(silt_kv *kv, kv_batch *batch, kv_durability durability, silt_error *err);
/* Deletes [first, end), unlogged. Those keys are never used again: if it cannot be done now, it is done later, and
 * kv_purge does not succeed before that. */
void kv_discard(silt_kv *kv, kv_space space, kv_key first, kv_key end);
MUST_USE bool kv_flush(silt_kv *kv, kv_space space, silt_error *err);
/* Returns once no file of the folder holds a value that was deleted or replaced before the call. */
MUST_USE bool kv_purge(silt_kv *kv, silt_error *err);
/* Reads every file, and fails at the first that is damaged or missing. */
MUST_USE bool kv_verify(silt_kv *kv, silt_error *err);

/* Makes `target`, which is missing or empty, a backup of one moment, while writes go on. */
MUST_USE bool kv_backup(silt_kv *kv, const char *target, silt_error *err);
/* Makes `folder`, which is missing or empty, a data folder from a backup. */
MUST_USE bool kv_restore(const char *backup, const char *folder, silt_error *err);
