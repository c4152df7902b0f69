#include "operator/expiry.h"
#include "operator/kept_rows.h"
#include "operator/upserts.h"

typedef struct {
    kept_rows kept;
    silt_batch pending; /* Worked on in `pull`, because the output may point into the heap. */
} normalize;

static bool normalize_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    normalize *op = ARENA_NEW(context->arena, normalize);
    op->kept = kept_open(context, ((const upserts_spec *)spec)->key);
    expiry_watch(context, &op->kept.table, kept_release, &op->kept);
    *self = op;
    return true;
}

static bool normalize_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    ((normalize *)self)->pending = *changes;
    return true;
}

/* Leaves the record empty, but for its mark. */
static void delete_row(const kept_rows *kept, char *record, row_changes *changes, size_t cause) {
    if (!kept_is_present(record))
        return;
    char mark = (char)(record[0] & KEPT_MARKED);
    row_changes_add_copy(kept, changes, ROW_DELETE, record, cause);
    row_release(kept->table.heap, &kept->layout, record);
    memset(record, 0, kept->layout.size);
    record[0] = mark;
}

/* A later row of the batch may bring a deleted key back, so deleted entries are marked, and removed after it. */
static silt_batch apply_changes(const kept_rows *kept, const silt_batch *input) {
    kept_offers offers = kept_offer(kept, input);
    row_changes changes = row_changes_new(kept, input->row_count);
    state_ref *deleted = ARENA_ARRAY(kept->context->scratch, state_ref, input->row_count);
    size_t deleted_count = 0;
    for (size_t i = 0; i < input->row_count; i++) {
        char *record = kept_write(kept, offers.entries[i]);
        const char *row = offers.rows + i * kept->layout.size;
        uint8_t kind = batch_kind(input, i);
        if (row_kind_retracts(kind)) {
            delete_row(kept, record, &changes, i);
            if (!(record[0] & KEPT_MARKED))
                deleted[deleted_count++] = offers.entries[i];
            record[0] |= KEPT_MARKED;
        } else if (kind != ROW_INSERT || !kept_is_present(record) ||
                   !row_equal(kept->table.heap, &kept->layout, row, record)) {
            kept_replace(kept, record, row, true, &changes, i);
        }
    }
    for (size_t i = 0; i < deleted_count; i++) {
        char *record = kept_write(kept, deleted[i]);
        record[0] &= ~KEPT_MARKED;
        if (!kept_is_present(record))
            table_remove(&kept->table, deleted[i]);
    }
    return row_changes_batch(kept, &changes, input);
}

static bool normalize_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)flow, (void)err;
    normalize *op = self;
    if (op->pending.row_count)
        *out = apply_changes(&op->kept, &op->pending);
    op->pending.row_count = 0;
    return true;
}

const operator_type normalize_operator = {
    .name = "Normalize",
    .open = normalize_open,
    .push = normalize_push,
    .pull = normalize_pull,
};
