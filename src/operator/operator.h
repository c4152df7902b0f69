/* operator/operator.h: what the runtime asks of an operator. One instance serves one key group, on one thread at a
 * time.
 *
 * Input comes in steps: any number of `push` calls, then one `advance`. After each of those the runtime calls `pull`
 * until the operator says that it is done, so a large fan-out is made a batch at a time and can be paused.
 * The pushed batch is valid until then, and a pulled one must be valid until the next call.
 * Whatever outlives a step is in the heap. */
#pragma once

#include "base/error.h"
#include "base/report.h"
#include "column/batch.h"
#include "state/heap.h"

typedef struct {
    const silt_field *fields;
    int count;
} silt_schema;

typedef struct expiring_table expiring_table;

typedef struct {
    silt_arena *arena;   /* Lives as long as the operator. */
    silt_arena *scratch; /* What `push` or `advance` takes lasts until the last pull; what `pull` takes, until the next
                            call. The runtime may change this pointer between calls. */
    state_heap *heap;    /* NULL for a stateless operator. */
    silt_reporter *reporter;
    const silt_schema *inputs;
    int input_count;
    silt_schema output;
    size_t batch_rows;         /* A pull gives about this many rows at most; a few times more does no harm. */
    bool emits_watermarks;     /* Output must have `watermarks`, and input has them. */
    bool emits_places;         /* Output must have `places`, and input has them and comes in their order. */
    bool is_live;              /* A source of the job is live, so there is no order between sources to reproduce. */
    bool fails_on_late;        /* silt.late-rows is `fail`. */
    uint64_t *late_rows;       /* For EXPLAIN ANALYZE. */
    struct late_log *late_log; /* May be NULL. */
    int64_t ttl_us;            /* 0 for none. See expiry.h. */
    expiring_table *expiring;
    struct store_txn *const *txn; /* What stored tables are read in. It may change between runs. */
} operator_context;

typedef struct {
    int64_t watermark; /* The least over the inputs, and never less than before. WATERMARK_END once they have ended. */
    bool is_idle;      /* Every input that has not ended is idle, so it holds back no watermark downstream. */
    bool is_loading;   /* A source of an input that is loaded first has yet to give all that it held at the start. */
    uint32_t ended_inputs; /* A bit for each of the first 32 inputs that has given its last row. */
    int64_t clock_us;      /* The wall clock when the step began. */
} operator_progress;

typedef enum {
    FLOW_DONE, /* Nothing more until the next push or advance. */
    FLOW_MORE,
    FLOW_FINISHED, /* Done, and no input can bring more output, so the job may end without reading it all. */
} operator_flow;

/* What an operator holds until the watermark moves. */
typedef struct {
    uint64_t rows;   /* Or windows, or groups. */
    int64_t awaited; /* Nothing is released before the watermark reaches this. */
} operator_waiting;

typedef struct {
    const char *name;
    /* Keeps nothing between batches, and gives output in the order of its input. It has no heap and no `advance`, and
     * may run on rows that are then thrown away. */
    bool is_stateless;
    /* With several inputs, the order within each may matter, but not that between them. */
    bool inputs_commute;

    /* Allocates *self in the context's arena. `spec` and `context` outlive it. */
    bool (*open)(const void *spec, operator_context *context, void **self, silt_error *err);
    bool (*push)(void *self, int input, const silt_batch *changes, silt_error *err);
    bool (*advance)(void *self, const operator_progress *progress, silt_error *err); /* Optional. */
    /* *out is empty on entry and may be left so. *flow is FLOW_DONE on entry. */
    bool (*pull)(void *self, silt_batch *out, operator_flow *flow, silt_error *err);
    /* Optional. The watermark to pass on after an advance to `watermark`, if rows are still held that it would make
     * late. All key groups must agree. */
    int64_t (*hold_back)(const void *self, int64_t watermark);
    /* Optional, and quick. Between steps, to tell a user why there is no output. */
    operator_waiting (*waiting)(void *self);
} operator_type;

/* Labels the rows of `out` that a watermark released, as far as the context asks for labels. Row i was due at the time
 * due_us[i], and arrivals[i] is the `arrival` of the row that it stems from. Emit such rows in that order. */
void operator_label_due(const operator_context *context, silt_batch *out, const int64_t *due_us,
                        const uint64_t *arrivals);

/* Counts late rows of `table` and reports the first, or fails under silt.late-rows = 'fail'. `fate` says what became of
 * them, as in "left out". `time_us` is the time of one of them, and `watermark` what it was judged by. */
MUST_USE bool operator_count_late(const operator_context *context, const char *table, const char *fate, uint64_t count,
                                  int64_t time_us, int64_t watermark, silt_error *err);
/* Keeps one such row of `rows` for the job's list of its latest late rows, if it has one. `table` and `fate` last as
 * long as the job. */
void operator_note_late(const operator_context *context, const char *table, const char *fate, const silt_batch *rows,
                        size_t row, int64_t time_us, int64_t watermark);
