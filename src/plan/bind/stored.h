/* plan/bind/stored.h: reading stored tables. */
#pragma once

#include "plan/bind/binder.h"
#include "table/source.h"

/* The rows of a stored table, for a statement that changes them. The scope has the declared and the hidden columns,
 * under `alias` or the table's name. (*fields)[i] is the column of its node that holds field i of the stored_table, the
 * row's number included, and (*fields)[width] that of ROW_START_TXN, after which come those of each HIDDEN_*.
 * `system_time` may be NULL for the present. */
MUST_USE bool bind_stored_target(silt_binder *binder, const catalog_relation *relation, ast_name alias,
                                 const ast_time *system_time, bind_scope *out, const int **fields, silt_error *err);

/* A point of system time that reads no column: an instant, or a transaction's number. It is a BIGINT expression. */
MUST_USE bool bind_system_point(silt_binder *binder, const ast_expr *ast, bool is_transaction, const silt_expr **out,
                                silt_error *err);

/* from.c calls these two. The scope has one range, which has no name yet. */
MUST_USE bool bind_stored_table(silt_binder *binder, const catalog_relation *relation, silt_span at, bind_scope *out,
                                silt_error *err);
/* history_calls.c: CHANGES and DIFF. */
bool bind_is_history_call(const ast_expr *call);
MUST_USE bool bind_history_call(silt_binder *binder, const ast_from *from, plan_node **out, silt_error *err);

/* For history_calls.c. The source's columns, of the rows that hold at the valid time in force. */
MUST_USE bool bind_stored_scan(silt_binder *binder, const catalog_relation *relation, read_time time, silt_span at,
                               plan_node **out, silt_error *err);
/* The declared columns, given the source's. */
MUST_USE bool bind_declared_columns(silt_binder *binder, const catalog_relation *relation, plan_exprs source,
                                    plan_exprs *out, bind_names *names, silt_error *err);
