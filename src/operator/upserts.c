#include "operator/upserts.h"

#include "operator/changes.h"

typedef struct {
    const upserts_spec *spec;
    const operator_context *context;
    silt_batch input;
} upserts;

static bool upserts_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    upserts *op = ARENA_NEW(context->arena, upserts);
    *op = (upserts){.spec = spec, .context = context};
    *self = op;
    return true;
}

static bool upserts_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    ((upserts *)self)->input = *changes;
    return true;
}

/* Whether each row's key differs from that of the next. The last row's does. */
static const uint8_t *find_key_changes(const upserts *op) {
    const size_t count = op->input.row_count;
    uint8_t *differs = arena_zeroed(op->context->scratch, count);
    for (int c = 0; c < op->spec->key.count; c++) {
        const silt_column *column = &op->input.columns[op->spec->key.items[c]];
        silt_column next = column_slice(column, 1);
        column_mark_differences(column, &next, count - 1, differs);
    }
    differs[count - 1] = true;
    return differs;
}

static bool upserts_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)flow, (void)err;
    const upserts *op = self;
    silt_arena *scratch = op->context->scratch;
    const silt_batch *input = &op->input;
    if (!input->kinds || !memchr(input->kinds, ROW_UPDATE_BEFORE, input->row_count)) {
        *out = *input;
        return true;
    }

    const uint8_t *key_changes = find_key_changes(op);
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, input->row_count);
    uint8_t *kinds = arena_alloc(scratch, input->row_count);
    size_t count = 0;
    bool follows_move = false;
    for (size_t i = 0; i < input->row_count; i++) {
        uint8_t kind = input->kinds[i];
        bool is_before = kind == ROW_UPDATE_BEFORE;
        bool is_move = is_before && (key_changes[i] || input->kinds[i + 1] != ROW_UPDATE_AFTER);
        if (is_move)
            kind = ROW_DELETE;
        else if (follows_move && kind == ROW_UPDATE_AFTER)
            kind = ROW_INSERT;
        follows_move = is_move;
        rows[count] = (uint32_t)i;
        kinds[count] = kind;
        count += !is_before || is_move;
    }
    *out = batch_gather(scratch, input, rows, count);
    out->kinds = kinds;
    return true;
}

const operator_type upserts_operator = {
    .name = "Upserts",
    .is_stateless = true,
    .open = upserts_open,
    .push = upserts_push,
    .pull = upserts_pull,
};
