#include "function/by_row.h"

#include "function/nested.h"

enum { BATCH_MAX_MB = 2048, MAX_ITEMS = 16 << 20 };

bool call_by_row(const silt_call *call, silt_column *out, row_function function) {
    call_row row = {.call = call};
    bool succeeded = true;
    for (; row.index < call->row_count && succeeded; row.index++) {
        silt_value result = NULL_VALUE;
        succeeded = function(&row, &result);
        call_set(call, out, row.index, result);
        row.text.length = 0;
        if (row.scratch.next)
            arena_reset(&row.scratch);
    }
    arena_free(&row.scratch);
    buffer_free(&row.text);
    return succeeded;
}

bool row_count_bytes(call_row *row, size_t length) {
    const silt_call *call = row->call;
    TRY(call_check_length(call, length));
    row->bytes_made += length;
    if (LIKELY(row->bytes_made >> 20 < BATCH_MAX_MB))
        return true;
    error_set(call->err, SILT_LIMIT, call->expr->at, "the results of %s for one batch of rows would exceed %d MB",
              call->expr->function->name, BATCH_MAX_MB);
    return silt_hint(call->err, "Make shorter values, or use a smaller --batch-size.");
}

bool row_give_text(call_row *row, silt_value *out) {
    TRY(row_count_bytes(row, row->text.length));
    *out = (silt_value){.text = text_copy(row->call->arena, row->text.data, row->text.length)};
    return true;
}

bool row_give_items(call_row *row, const silt_value *items, size_t count, silt_value *out) {
    TRY(call_pack(row->call, items, count, &out->text));
    out->is_null = false;
    return row_count_bytes(row, out->text.length);
}

bool row_push(call_row *row, value_list *list, silt_value item) {
    if (UNLIKELY(list->count == MAX_ITEMS))
        return call_fail(row->call, SILT_LIMIT, "%s would make more than %d items", row->call->expr->function->name,
                         MAX_ITEMS);
    ARENA_PUSH(&row->scratch, list, item);
    return true;
}
