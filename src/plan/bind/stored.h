/* plan/bind/stored.h: reading stored tables. */
#pragma once

#include "plan/bind/binder.h"

/* The rows of a stored table, for a statement that changes them. The scope has the declared and the hidden columns,
 * under `alias` or the table's name. (*fields)[i] is the column of its node that holds field i of the stored_table, the
 * row's number included, and (*fields)[width] that of ROW_START_TXN. `system_time` may be NULL for the present. */
MUST_USE bool bind_stored_target(silt_binder *binder, const catalog_relation *relation, ast_name alias,
                                 const ast_time *system_time, bind_scope *out, const int **fields, silt_error *err);

/* A point of system time that reads no column: an instant, or a transaction's number. It is a BIGINT expression. */
MUST_USE bool bind_system_point(silt_binder *binder, const ast_expr *ast, bool is_transaction, const silt_expr **out,
                                silt_error *err);
