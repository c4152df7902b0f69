/* operator/shelf.h: closed windows that are kept in case a late row comes, in the order in which they closed.
 * Most are never needed, so they are only appended. A late row takes those back that closed since its time, and its
 * operator then indexes them. Each window is a key, a number and a ref. */
#pragma once

#include "operator/operator.h"
#include "state/list.h"
#include "state/row.h"

typedef struct {
    const operator_context *context;
    row_layout key;
    list_shape shape;
    state_ref items; /* A state_list. */
} window_shelf;

typedef struct {
    size_t count;
    silt_column *keys; /* From the shelf, with room for one more column. */
    int64_t *numbers;
    state_ref *refs;
} shelved_windows;

/* `key` is of the operator's input. */
window_shelf shelf_open(const operator_context *context, silt_column_list key);
/* They closed at or before `closed_through`, which never falls. */
void shelf_put(const window_shelf *shelf, const shelved_windows *windows, int64_t closed_through);
/* Each of these removes up to a batch: of those that may have closed at or after that time, */
shelved_windows shelf_take_since(const window_shelf *shelf, int64_t time_us);
/* or of those that surely closed at or before it. */
shelved_windows shelf_take_through(const window_shelf *shelf, int64_t time_us);
