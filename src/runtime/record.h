/* runtime/record.h: what a job writes down at a commit point, besides its heaps. README.md gives the format. */
#pragma once

#include "base/fields.h"
#include "runtime/job.h"

typedef enum { PART_TABLE = 1, PART_STAGE = 2, PART_SINK = 3, PART_SKIPPED = 4 } record_part_kind;

typedef struct {
    record_part_kind kind;
    uint64_t identity;
    field_reader body;
    bool is_claimed;
} record_part;

typedef struct {
    int key_groups;
    bool has_ended; /* It then has only sinks, which may still have to publish what they wrote. */
    uint64_t rows_read;
    VECTOR(record_part) parts;
} job_record;

/* Starts a record with all but the parts of `head`. */
void job_record_start(silt_buffer *out, const job_record *head);
void job_record_add(silt_buffer *out, record_part_kind kind, uint64_t identity, const silt_buffer *body);

/* Borrows the bytes. */
MUST_USE bool job_record_read(const char *bytes, size_t length, silt_arena *arena, job_record *out, silt_error *err);
/* Claims a part. NULL if there is none such, or `record` is NULL. */
record_part *job_record_claim(job_record *record, record_part_kind kind, uint64_t identity);
/* Fails unless all of a body has been read, and no more. */
MUST_USE bool job_record_check(const field_reader *body, silt_error *err);
/* Gives the error of a changed job its hint. Always false. */
bool job_record_suggest_rebuild(silt_error *err);
