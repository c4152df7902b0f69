/* table/sink.h: the sink of every statement that writes a stored table. It numbers rows, applies NOT NULL and CHECK,
 * resolves conflicts, computes RETURNING, and hands the changes to a table_writer.
 * Nothing is settled or checked for good until its `prepare` with `is_last`. The session commits. */
#pragma once

#include "function/expr.h"
#include "io/connector.h"
#include "table/table.h"

typedef struct {
    const char *name;
    const silt_expr *condition; /* Over the table's fields. A row for which it is FALSE is refused. */
} table_check;

typedef enum {
    TABLE_SINK_INSERT,
    TABLE_SINK_UPDATE,
    TABLE_SINK_DELETE,
    TABLE_SINK_MERGE, /* `kind_column` says +I, +U or -D for each row. */
    /* Changes by primary key. A row that is added acts as `kind_column` says, if there is one: +I, -D, or NULL for not
     * at all. A row that is taken back is deleted. */
    TABLE_SINK_UPSERT,
} table_sink_action;

typedef enum {
    TABLE_CONFLICT_FAIL,
    TABLE_CONFLICT_IGNORE,
    TABLE_CONFLICT_UPDATE,      /* Rows act one after another. */
    TABLE_CONFLICT_UPDATE_ONCE, /* Meeting a row that the statement has written is an error. */
    TABLE_CONFLICT_REPLACE,
} table_conflict_action;

/* What an insert does with a row whose key is taken. */
typedef struct {
    table_conflict_action action;
    silt_column_list keys; /* Those that count, in this order: positions of indexes, and -1 for the primary key. */
    /* Over the fields of the row that is there, and then the columns of the input. */
    const silt_expr *condition;     /* May be NULL. */
    const silt_expr *const *values; /* Each field's. */
} table_conflict;

/* The input starts with the fields of the new row, except for TABLE_SINK_DELETE. Read-only once built. */
typedef struct {
    io_table io; /* First, since the connector is handed this. */
    const stored_table *table;
    table_sink_action action;
    /* Where the input has each field of the row that is updated or deleted, or -1. See table_sink_needs_old. */
    const int *old_columns;
    const bool *assigned; /* The fields that an update can change. */
    int kind_column;      /* Or -1. */
    int portion_column;   /* The start of FOR PORTION OF, which its end follows. Or -1. */
    bool may_repeat;      /* Several rows may act on one. UPDATE and DELETE take the first; otherwise it is an error. */
    bool inserts_nothing; /* Of a MERGE. */
    table_conflict conflict;
    bool is_shared; /* Another sink of the job writes in the same transaction, */
    bool is_rival;  /* and to the same table. */

    const bool *not_null; /* For each field. */
    const table_check *checks;
    int check_count;
    const silt_expr *const *returning; /* Over the fields of a row that is written or deleted, and then the input. */
    const silt_field *returned;
    int returning_count;
} table_sink_spec;

/* Not in the registry. Its io_table is that of a table_sink_spec. */
extern const silt_connector table_sink_connector;

/* Marks the fields of the old row that the sink reads. */
void table_sink_needs_old(const table_sink_spec *spec, bool *needed);
