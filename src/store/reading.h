/* store/reading.h: what scans and lookups share: the runs that a query reads, and how a draft shows through them. */
#pragma once

#include "store/engine.h"

typedef enum {
    ROLE_PLAIN,
    ROLE_UNMARKED, /* Without the versions that the transaction ends. */
    ROLE_MARKED,   /* Only those, as ended. */
    ROLE_OWN,      /* The versions that it makes. */
} read_role;

typedef struct {
    const store_run *run;
    size_t index; /* In the base. */
    read_role role;
    const segment_view *view;
    const mark_list *marks;
} read_source;

typedef struct {
    const store_layout *layout;
    read_source *sources;
    size_t source_count;
    bool is_one_moment; /* No key has two versions in view. */
} read_plan;

/* What it refers to lasts as long as `arena` if `is_lasting`, and otherwise until the transaction's next change. */
MUST_USE bool read_plan_make(store_txn *txn, const store_query *query, bool is_lasting, silt_arena *arena,
                             read_plan *out, silt_error *err);

/* Versions of one source, by key and start. */
typedef struct {
    run_rows rows;
    read_role role;
    size_t first, count; /* Of `kept`, or of `rows` if that is NULL. */
    const uint32_t *kept;
    const uint8_t *end_by_updates; /* For each of `kept`, under ROLE_MARKED. */
} read_part;

/* `block` is where all of `rows` lie, or NULL. */
MUST_USE bool part_open(const read_source *source, const run_rows *rows, const uint32_t *block, read_part *out,
                        silt_error *err);
/* As store_piece_column. */
MUST_USE bool part_column(const read_part *part, int column, size_t first, const uint32_t *rows, size_t count,
                          silt_column *out, silt_error *err);

/* The versions of several parts, in one order. */
typedef struct {
    const read_part *parts;
    size_t part_count, count;
    const uint32_t *order; /* Of the rows of all the parts, end to end. NULL if they are in order as they are. */
    const store_layout *layout;
    silt_arena *arena;
} read_blend;

/* Orders them by `probes`, if given, which has a number for each row; then by the key's columns from `key_from` on;
 * then by start, unless the plan is of one moment. */
MUST_USE bool blend_open(const read_plan *plan, const read_part *parts, size_t part_count, int64_t *probes,
                         int key_from, silt_arena *arena, read_blend *out, silt_error *err);
/* Quicker than blend_open if, among the rows that agree in the key's first `width` columns, the parts are in order. */
MUST_USE bool blend_open_grouped(const read_plan *plan, const read_part *parts, size_t part_count, int width,
                                 silt_arena *arena, read_blend *out, silt_error *err);
MUST_USE bool blend_column(const read_blend *blend, int column, silt_column *out, silt_error *err);
/* The same, for the rows first + rows[i], which ascend. No others are decoded. */
MUST_USE bool blend_pick(const read_blend *blend, int column, size_t first, const uint32_t *rows, size_t count,
                         silt_column *out, silt_error *err);
/* For parts that follow one another in key order. */
read_blend blend_in_order(const read_plan *plan, const read_part *parts, size_t part_count, silt_arena *arena);
