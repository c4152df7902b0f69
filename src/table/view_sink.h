/* table/view_sink.h: the sink that writes a materialized view's table. Only net changes make versions.
 *
 * It keeps nothing between transactions. Its `prepare` settles all that it has written, and it has `use_txn`, so it
 * serves a direct run as well as a job with a keeper. */
#pragma once

#include "io/connector.h"
#include "table/table.h"

/* How a view's table tells its rows apart. This is stored. */
typedef enum {
    VIEW_BY_KEY,    /* By the key of the query's updates, or a PRIMARY KEY. A number that follows it is always 0. */
    VIEW_BY_NUMBER, /* By the row's number. The query only inserts, but for what late rows correct. */
    VIEW_BY_COPY,   /* By all columns, and a number from 0 among equal rows. */
} view_keying;

/* The input has the table's fields, but for the number of VIEW_BY_NUMBER. Changes go by key. */
typedef struct {
    io_table io; /* First, since the connector is handed this. */
    const stored_table *table;
    view_keying keying;
    bool refuses_null_keys;
    bool ignores_order; /* As in silt_sink. */
    /* The changes are the view's whole contents: the first transaction also removes each row that they lack, and makes
     * no version of one that is there already. So a run over bounded sources should commit only at its end.
     * Read when the sink opens, and set through planner_view's `replaces`. */
    const bool *replaces;
} view_sink_spec;

/* Not in the registry. Its io_table is that of a view_sink_spec. */
extern const silt_connector view_sink_connector;
