#include "store/shape.h"

#include "store/rows.h"

enum { NODE_BITS = 4, NODE_SLOTS = 1 << NODE_BITS };

/* A trie of table ids, whose nodes are shared between states and copied on the way to a change. */
struct state_node {
    _Atomic size_t references;
    void *slots[NODE_SLOTS]; /* Shapes at height 1, and otherwise nodes. */
};

static void count_up(_Atomic size_t *references) {
    atomic_fetch_add_explicit(references, 1, memory_order_relaxed);
}

static bool was_last(_Atomic size_t *references) {
    return atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) == 1;
}

table_form *form_retain(table_form *form) {
    count_up(&form->references);
    return form;
}

void form_release(table_form *form) {
    if (!form || !was_last(&form->references))
        return;
    form_release(form->first);
    arena_free(&form->arena);
    free(form);
}

table_form *form_new(const char *name, const store_layout *layout, table_form *earlier) {
    table_form *form = memory_new(sizeof *form);
    atomic_init(&form->references, 1);
    form->layout = layout_copy(&form->arena, layout);
    form->name = arena_strdup(&form->arena, name);
    if (earlier) {
        form->first = form_retain(earlier->first ? earlier->first : earlier);
        form->counters = earlier->counters;
        return form;
    }
    form->counters = ARENA_ARRAY(&form->arena, _Atomic int64_t, STORE_COUNTER_COUNT);
    for (int i = 0; i < STORE_COUNTER_COUNT; i++)
        atomic_init(&form->counters[i], 1);
    return form;
}

table_shape *shape_new(store_table_id id, table_form *form) {
    table_shape *shape = memory_new(sizeof *shape);
    atomic_init(&shape->references, 1);
    shape->id = id;
    shape->form = form;
    shape->tally.whole_from = STORE_NO_STAMP;
    shape->tally.last_version_us = INT64_MIN;
    return shape;
}

table_shape *shape_copy(const table_shape *shape) {
    table_shape *copy = shape_new(shape->id, form_retain(shape->form));
    copy->runs = runs_copy(&shape->runs);
    copy->tally = shape->tally;
    copy->reformed_txn = shape->reformed_txn;
    copy->altered_txn = shape->altered_txn;
    copy->rebuilt_txn = shape->rebuilt_txn;
    copy->saved_txn = shape->saved_txn;
    return copy;
}

void shape_set_form(table_shape *shape, table_form *form) {
    form_release(shape->form);
    shape->form = form;
}

table_shape *shape_retain(table_shape *shape) {
    if (shape)
        count_up(&shape->references);
    return shape;
}

void shape_release(table_shape *shape) {
    if (!shape || !was_last(&shape->references))
        return;
    runs_free(&shape->runs);
    form_release(shape->form);
    free(shape);
}

void shape_drop(table_shape **handle) {
    shape_release(*handle);
    *handle = NULL;
}

segment_view shape_view(const table_shape *shape, int64_t snapshot, store_window window) {
    const store_layout *layout = &shape->form->layout;
    int64_t whole_from = shape->tally.whole_from.txn;
    if (!layout->keeps_history)
        window.end_txn.least = STORE_OPEN_TXN;
    else if (whole_from != INT64_MIN)
        window.end_txn.least = MAX(window.end_txn.least, whole_from + 1);
    return (segment_view){.layout = layout, .snapshot = snapshot, .window = window};
}

static void node_release(state_node *node, int height) {
    if (!node || !was_last(&node->references))
        return;
    for (int i = 0; i < NODE_SLOTS; i++) {
        if (height == 1)
            shape_release(node->slots[i]);
        else
            node_release(node->slots[i], height - 1);
    }
    free(node);
}

/* The node, or a copy that nothing else refers to. Takes over the reference. */
static state_node *node_to_change(state_node *node, int height) {
    if (node && atomic_load_explicit(&node->references, memory_order_acquire) == 1)
        return node;
    state_node *copy = memory_new(sizeof *copy);
    atomic_init(&copy->references, 1);
    for (int i = 0; node && i < NODE_SLOTS; i++) {
        copy->slots[i] = node->slots[i];
        if (height == 1)
            shape_retain(copy->slots[i]);
        else if (copy->slots[i])
            count_up(&((state_node *)copy->slots[i])->references);
    }
    node_release(node, height);
    return copy;
}

store_state *state_new(const store_state *earlier, int64_t txn) {
    store_state *state = memory_new(sizeof *state);
    atomic_init(&state->references, 1);
    state->txn = txn;
    state->height = earlier ? earlier->height : 1;
    state->root = earlier ? earlier->root : NULL;
    if (state->root)
        count_up(&state->root->references);
    return state;
}

store_state *state_retain(store_state *state) {
    count_up(&state->references);
    return state;
}

void state_release(store_state *state) {
    if (!state || !was_last(&state->references))
        return;
    node_release(state->root, state->height);
    free(state);
}

void state_drop(store_state **handle) {
    state_release(*handle);
    *handle = NULL;
}

static bool reaches(const store_state *state, store_table_id id) {
    return state->height * NODE_BITS >= 64 || id >> (state->height * NODE_BITS) == 0;
}

static size_t slot_of(store_table_id id, int height) {
    return (id >> ((height - 1) * NODE_BITS)) % NODE_SLOTS;
}

table_shape *state_find(const store_state *state, store_table_id id) {
    void *found = reaches(state, id) ? state->root : NULL;
    for (int height = state->height; found && height > 0; height--)
        found = ((state_node *)found)->slots[slot_of(id, height)];
    return found;
}

/* Gives NULL once nothing is left in the node. */
static state_node *node_put(state_node *node, int height, store_table_id id, table_shape *shape) {
    node = node_to_change(node, height);
    void **slot = &node->slots[slot_of(id, height)];
    if (height == 1)
        shape_release(*slot);
    *slot = height == 1 ? (void *)shape : node_put(*slot, height - 1, id, shape);
    for (int i = 0; i < NODE_SLOTS; i++) {
        if (node->slots[i])
            return node;
    }
    free(node);
    return NULL;
}

void state_put(store_state *state, store_table_id id, table_shape *shape) {
    while (!reaches(state, id)) {
        state_node *root = node_to_change(NULL, ++state->height);
        root->slots[0] = state->root;
        state->root = root;
    }
    state->root = node_put(state->root, state->height, id, shape);
}

static void list_node(void *node, int height, silt_arena *arena, shape_vector *out) {
    if (node && height == 0)
        ARENA_PUSH(arena, out, node);
    for (int i = 0; node && height > 0 && i < NODE_SLOTS; i++)
        list_node(((state_node *)node)->slots[i], height - 1, arena, out);
}

shape_vector state_list(const store_state *state, store_table_id id, silt_arena *arena) {
    shape_vector shapes = {0};
    if (id)
        list_node(state_find(state, id), 0, arena, &shapes);
    else
        list_node(state->root, state->height, arena, &shapes);
    return shapes;
}
