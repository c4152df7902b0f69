/* function/by_row.h: for functions whose work on one row outweighs a call, written for one row at a time. */
#pragma once

#include "function/characters.h"

typedef struct {
    const silt_call *call;
    size_t index;
    silt_arena scratch; /* Both are empty at the start of each row. */
    silt_buffer text;
    size_t bytes_made; /* By all rows so far. */
} call_row;

/* `*out` starts as NULL. */
typedef bool (*row_function)(call_row *row, silt_value *out);

MUST_USE bool call_by_row(const silt_call *call, silt_column *out, row_function function);

/* Defines the kernel `name`. The body that follows is its row_function. */
#define ROW_KERNEL(name)                                                                                               \
    static bool name##_of_row(call_row *row, silt_value *out);                                                         \
    static bool name(const silt_call *call, silt_column *out) {                                                        \
        return call_by_row(call, out, name##_of_row);                                                                  \
    }                                                                                                                  \
    static bool name##_of_row(call_row *row, silt_value *out)

static inline text_span row_text(const call_row *row, int arg) {
    return call_text(row->call, arg, row->index);
}

static inline int64_t row_integer(const call_row *row, int arg) {
    return row->call->args[arg].i64[row->index];
}

static inline silt_value row_value(const call_row *row, int arg) {
    return column_get(&row->call->args[arg], row->index);
}

static inline bool row_is_null(const call_row *row, int arg) {
    return column_is_null(&row->call->args[arg], row->index);
}

/* Borrows the bytes if they are long. */
static inline silt_value span_value(text_span text) {
    return (silt_value){.text = text_view(text.bytes, text.length)};
}

/* Notes that a result of this size is made. Fails if it, or the batch, would be too large. */
MUST_USE bool row_count_bytes(call_row *row, size_t length);

/* Room for the result. Once it is filled, room_value makes the value. */
MUST_USE static inline bool row_room(call_row *row, size_t length, char **room) {
    TRY(row_count_bytes(row, length));
    *room = arena_alloc(row->call->arena, length);
    return true;
}

static inline silt_value room_value(const char *room, const char *end) {
    return (silt_value){.text = text_view_padded(room, (size_t)(end - room))};
}

/* Adds to `row->text`, within the limit on a value's size. */
MUST_USE static inline bool row_append(call_row *row, text_span text) {
    TRY(call_check_length(row->call, row->text.length + text.length));
    buffer_append(&row->text, text.bytes, text.length);
    return true;
}

/* Makes the result a copy of `row->text`. */
MUST_USE bool row_give_text(call_row *row, silt_value *out);
/* Makes the result an array, map or row of these items. */
MUST_USE bool row_give_items(call_row *row, const silt_value *items, size_t count, silt_value *out);

typedef VECTOR(silt_value) value_list;

/* Adds an item to a list in the row's scratch, within the limit on a value's size. */
MUST_USE bool row_push(call_row *row, value_list *list, silt_value item);
