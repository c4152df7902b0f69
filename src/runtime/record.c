#include "runtime/record.h"

#include "state/archive.h"

#include <inttypes.h>

enum { RECORD_VERSION = 1 };

void job_record_start(silt_buffer *out, const job_record *head) {
    fields_put(out, RECORD_VERSION);
    fields_put(out, (uint64_t)head->key_groups);
    fields_put(out, head->has_ended);
    fields_put(out, head->rows_read);
}

void job_record_add(silt_buffer *out, record_part_kind kind, uint64_t identity, const silt_buffer *body) {
    fields_put(out, kind);
    fields_put(out, identity);
    fields_put_bytes(out, body->data, body->length);
}

bool job_record_read(const char *bytes, size_t length, silt_arena *arena, job_record *out, silt_error *err) {
    field_reader reader = {bytes, length};
    uint64_t version = fields_take(&reader);
    if (version > RECORD_VERSION)
        return silt_fail(err, SILT_UNSUPPORTED, NO_SPAN, "the job was saved by a later release, in format %" PRIu64,
                         version);
    uint64_t key_groups = fields_take(&reader);
    reader.is_damaged |= version == 0 || key_groups == 0 || key_groups > JOB_MAX_THREADS;
    *out = (job_record){.key_groups = (int)key_groups};
    out->has_ended = fields_take(&reader);
    out->rows_read = fields_take(&reader);
    while (reader.length > 0 && !reader.is_damaged) {
        record_part part = {.kind = (record_part_kind)fields_take(&reader)};
        part.identity = fields_take(&reader);
        part.body = fields_take_bytes(&reader);
        ARENA_PUSH(arena, &out->parts, part);
    }
    return job_record_check(&reader, err);
}

record_part *job_record_claim(job_record *record, record_part_kind kind, uint64_t identity) {
    for (size_t i = 0; record && i < record->parts.count; i++) {
        record_part *part = &record->parts.items[i];
        if (part->kind == kind && part->identity == identity) {
            part->is_claimed = true;
            return part;
        }
    }
    return NULL;
}

bool job_record_check(const field_reader *body, silt_error *err) {
    if (!body->is_damaged && body->length == 0)
        return true;
    error_set(err, SILT_DAMAGED, NO_SPAN, "the record of the job's last commit is damaged");
    return job_record_suggest_rebuild(err);
}

bool job_record_suggest_rebuild(silt_error *err) {
    return silt_hint(err, "REBUILD JOB forgets what the job has read, and reads its sources again.");
}
