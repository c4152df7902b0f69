/* store/shape.h: what a snapshot is made of. A state maps each table to its shape. Neither changes once it is shared,
 * and both are counted references, which any thread may release. Releasing NULL is harmless. */
#pragma once

#include "store/run.h"

#define STORE_NO_STAMP ((store_stamp){INT64_MIN, INT64_MIN})

/* A table's name and layout. */
typedef struct table_form {
    _Atomic size_t references;
    store_layout layout;
    char *name;
    _Atomic int64_t *counters; /* Shared by all the forms that the table has had. */
    struct table_form *first;  /* The form that owns `counters`, if this one does not. */
    silt_arena arena;
} table_form;

/* `earlier` is the table's form so far, or NULL. */
table_form *form_new(const char *name, const store_layout *layout, table_form *earlier);

typedef struct {
    store_stamp last_change, whole_from;
    int64_t last_version_us; /* Of the last commit that made or ended a version. */
    uint64_t row_count;      /* Current versions. */
    uint64_t version_count;  /* Those that can be read. Runs may still hold more. */
} table_tally;

typedef struct {
    _Atomic size_t references;
    store_table_id id;
    table_form *form;
    run_list runs;
    table_tally tally;
    int64_t reformed_txn; /* The last commit that did more than write rows. */
    int64_t altered_txn;  /* The last one that did more than write rows and delete history. */
    int64_t rebuilt_txn;  /* The last one that replaced all its runs. */
    int64_t saved_txn;    /* Its record holds the commits up to this one, and the log the rest. */
} table_shape;

/* Takes over the reference to `form`, as does shape_set_form. */
table_shape *shape_new(store_table_id id, table_form *form);
table_shape *shape_copy(const table_shape *shape);
void shape_set_form(table_shape *shape, table_form *form);
table_form *form_retain(table_form *form);
void form_release(table_form *form);
table_shape *shape_retain(table_shape *shape);
void shape_release(table_shape *shape);
/* shape_release, for SCOPED. */
void shape_drop(table_shape **handle);
/* `window`, without the versions that the table has given up. */
segment_view shape_view(const table_shape *shape, int64_t snapshot, store_window window);

typedef struct state_node state_node;

typedef struct {
    _Atomic size_t references;
    int64_t txn;
    state_node *root;
    int height;
} store_state;

typedef VECTOR(table_shape *) shape_vector;

/* A state with the tables of `earlier`, which may be NULL. It costs nothing for each table. */
store_state *state_new(const store_state *earlier, int64_t txn);
store_state *state_retain(store_state *state);
void state_release(store_state *state);
/* state_release, for SCOPED. */
void state_drop(store_state **handle);
/* NULL if there is no such table. */
table_shape *state_find(const store_state *state, store_table_id id);
/* Before the state is shared. Takes over the reference to `shape`, and removes the table if that is NULL. */
void state_put(store_state *state, store_table_id id, table_shape *shape);
/* One table, if it is there, or all if `id` is 0. The shapes are borrowed from the state. */
shape_vector state_list(const store_state *state, store_table_id id, silt_arena *arena);
