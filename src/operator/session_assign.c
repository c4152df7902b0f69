/* A session's content is its rows. A retraction takes its row out of the session, but does not shorten that. */
#include "operator/sessions.h"

/* Both lists are sorted by their items' leading numbers. */
typedef struct {
    state_list rows;    /* A turn, and then the row. */
    state_list by_hash; /* Of hashed_turn. Only if the input retracts. */
} session_rows;

typedef struct {
    int64_t hash, turn;
} hashed_turn;

typedef struct {
    session_rows content;
    int64_t start, end, due_us;
    uint64_t arrival;
} leaving_session;

typedef struct {
    window_gate gate;
    session_set sessions;
    row_layout layout;
    list_shape rows, by_hash;
    state_ref next_turn; /* An int64_t. */

    leaving_session *leaving; /* Closed, with rows that are yet to be emitted. */
    size_t leaving_count, left_count;
} session_assign;

static const char *row_of(const void *item) {
    return (const char *)item + sizeof(int64_t);
}

static bool hash_precedes(const void *listed, void *wanted) {
    const hashed_turn *a = listed;
    const hashed_turn *b = wanted;
    return a->hash < b->hash || (a->hash == b->hash && a->turn < b->turn);
}

static void index_row(const session_assign *op, session_rows *content, hashed_turn item) {
    uint64_t index = list_search(&op->by_hash, &content->by_hash, hash_precedes, &item);
    *(hashed_turn *)list_insert(&op->by_hash, &content->by_hash, index) = item;
}

/* Of equal rows the oldest goes. False if there is none. */
static bool remove_row(const session_assign *op, session_rows *content, const char *row, int64_t hash) {
    uint64_t index = list_search(&op->by_hash, &content->by_hash, hash_precedes, &(hashed_turn){hash, INT64_MIN});
    for (; index < content->by_hash.count; index++) {
        const hashed_turn *listed = list_read(&op->by_hash, &content->by_hash, index);
        TRY(listed->hash == hash);
        uint64_t position = list_count_up_to(&op->rows, &content->rows, listed->turn) - 1;
        const char *kept = row_of(list_read(&op->rows, &content->rows, position));
        if (row_equal(op->rows.heap, &op->layout, row, kept)) {
            row_release(op->rows.heap, &op->layout, kept);
            list_erase(&op->rows, &content->rows, position, 1);
            list_erase(&op->by_hash, &content->by_hash, index, 1);
            return true;
        }
    }
    return false;
}

static void report_unmatched(const session_assign *op, uint64_t count) {
    const operator_context *context = op->gate.context;
    const char *what = arena_printf(
        context->scratch, "late or unmatched retractions of table \"%s\" left out of a session", op->gate.spec->table);
    const char *remedy = "Lengthen the delay in the table's WATERMARK, and send whole old rows.";
    tally_add(report_tally(context->reporter, what, remedy), count, NULL);
}

static bool add_rows(void *owner, const silt_batch *input, const state_ref *contents, silt_error *err) {
    (void)err;
    const session_assign *op = owner;
    state_heap *heap = op->rows.heap;
    silt_arena *scratch = op->gate.context->scratch;
    const size_t count = input->row_count;
    char *rows = arena_alloc(scratch, count * op->layout.size);
    rows_encode(&op->layout, input->columns, count, rows, op->layout.size);
    uint64_t *hashes = op->gate.spec->input_retracts ? ARENA_ARRAY(scratch, uint64_t, count) : NULL;
    if (hashes)
        columns_hash(input->columns, input->column_count, count, hashes);

    int64_t *turn = HEAP_WRITE(heap, int64_t, op->next_turn);
    uint64_t unmatched = 0;
    for (size_t i = 0; i < count; i++) {
        session_rows *content = HEAP_WRITE(heap, session_rows, contents[i]);
        const char *row = rows + i * op->layout.size;
        if (hashes && row_kind_retracts(batch_kind(input, i))) {
            unmatched += !remove_row(op, content, row, (int64_t)hashes[i]);
            continue;
        }
        int64_t *item = list_insert(&op->rows, &content->rows, content->rows.count);
        *item = ++*turn;
        copy_words(item + 1, row, op->layout.size);
        row_keep(heap, &op->layout, (char *)(item + 1));
        if (hashes)
            index_row(op, content, (hashed_turn){(int64_t)hashes[i], *turn});
    }
    if (unmatched)
        report_unmatched(op, unmatched);
    return true;
}

static void erase_leading(const list_shape *shape, state_list *list, uint64_t count) {
    if (count)
        list_erase(shape, list, 0, count);
}

/* The smaller session moves, so a row does that only a logarithmic number of times. */
static bool merge_rows(void *owner, state_ref into, state_ref from, silt_error *err) {
    (void)err;
    const session_assign *op = owner;
    state_heap *heap = op->rows.heap;
    session_rows larger = *HEAP_READ(heap, session_rows, into);
    session_rows smaller = *HEAP_READ(heap, session_rows, from);
    if (larger.rows.count < smaller.rows.count) {
        larger = smaller;
        smaller = *HEAP_READ(heap, session_rows, into);
    }
    const size_t pins = heap_pins(heap);
    for (uint64_t i = 0; i < smaller.rows.count; i++, heap_unpin(heap, pins)) {
        const int64_t *item = list_read(&op->rows, &smaller.rows, i);
        uint64_t index = list_count_up_to(&op->rows, &larger.rows, *item);
        copy_words(list_insert(&op->rows, &larger.rows, index), item, op->rows.item_size);
        if (smaller.by_hash.count)
            index_row(op, &larger, *(const hashed_turn *)list_read(&op->by_hash, &smaller.by_hash, i));
    }
    erase_leading(&op->rows, &smaller.rows, smaller.rows.count);
    erase_leading(&op->by_hash, &smaller.by_hash, smaller.by_hash.count);
    *HEAP_WRITE(heap, session_rows, into) = larger;
    return true;
}

static bool session_assign_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    session_assign *op = ARENA_NEW(context->arena, session_assign);
    op->gate = gate_open(spec, context);
    op->sessions = sessions_open(&op->gate, (session_content){sizeof(session_rows), add_rows, merge_rows, .owner = op});
    op->layout = row_layout_all(context->arena, context->inputs[0].fields, context->inputs[0].count);
    op->rows = list_shape_of(context->heap, sizeof(int64_t) + op->layout.size);
    op->by_hash = list_shape_of(context->heap, sizeof(hashed_turn));
    op->next_turn = heap_alloc_zeroed(context->heap, sizeof(int64_t));
    op->leaving = ARENA_ARRAY(context->arena, leaving_session, context->batch_rows);
    *self = op;
    return true;
}

static bool session_assign_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    return sessions_add(&((const session_assign *)self)->sessions, changes, err);
}

static void take_sessions(session_assign *op) {
    closed_sessions closed = sessions_take(&op->sessions);
    const closed_windows *windows = &closed.windows;
    for (size_t i = 0; i < windows->count; i++) {
        op->leaving[i] =
            (leaving_session){*HEAP_READ(op->rows.heap, session_rows, closed.contents[i]), windows->starts[i],
                              windows->ends[i], windows->due_us[i], windows->arrivals[i]};
    }
    op->leaving_count = windows->count;
    op->left_count = 0;
}

/* Moves as many of the session's rows as there is room for to `rows`. */
static void take_rows(const session_assign *op, leaving_session *session, closed_windows *windows, char *rows) {
    session_rows *content = &session->content;
    const uint64_t count = MIN(content->rows.count, op->gate.context->batch_rows - windows->count);
    for (uint64_t i = 0; i < count; i++) {
        const size_t at = windows->count++;
        char *row = rows + at * op->layout.size;
        copy_words(row, row_of(list_read(&op->rows, &content->rows, i)), op->layout.size);
        row_release(op->rows.heap, &op->layout, row);
        windows->starts[at] = session->start;
        windows->ends[at] = session->end;
        windows->due_us[at] = session->due_us;
        windows->arrivals[at] = session->arrival;
    }
    erase_leading(&op->rows, &content->rows, count);
    erase_leading(&op->by_hash, &content->by_hash, MIN(count, content->by_hash.count));
}

static bool session_assign_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)err;
    session_assign *op = self;
    const operator_context *context = op->gate.context;
    if (op->left_count == op->leaving_count && !op->gate.is_closing)
        return true;
    if (op->left_count == op->leaving_count)
        take_sessions(op);

    closed_windows windows = closed_windows_new(context->scratch, context->batch_rows);
    char *rows = arena_alloc(context->scratch, context->batch_rows * op->layout.size);
    while (op->left_count < op->leaving_count && windows.count < context->batch_rows) {
        leaving_session *session = &op->leaving[op->left_count];
        take_rows(op, session, &windows, rows);
        op->left_count += session->content.rows.count == 0;
    }
    const char **addresses = ARENA_ARRAY(context->scratch, const char *, windows.count);
    for (size_t i = 0; i < windows.count; i++)
        addresses[i] = rows + i * op->layout.size;
    *out = batch_new(context->scratch, context->output.count, windows.count);
    rows_decode(context->heap, &op->layout, addresses, windows.count, context->scratch, out->columns);
    gate_label(&op->gate, &windows, out);
    *flow = op->left_count < op->leaving_count || op->gate.is_closing ? FLOW_MORE : FLOW_DONE;
    return true;
}

static operator_waiting session_assign_waiting(void *self) {
    return schedule_waiting(&((session_assign *)self)->sessions.schedule);
}

const operator_type session_assign_operator = {
    .name = "SessionAssign",
    .open = session_assign_open,
    .push = session_assign_push,
    .advance = gate_advance,
    .pull = session_assign_pull,
    .hold_back = gate_hold_back,
    .waiting = session_assign_waiting,
};
