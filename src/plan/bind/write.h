/* plan/bind/write.h: writing to stored tables. Each of these gives a sink, and refuses a relation that is no stored
 * table or is one of Silt's own. */
#pragma once

#include "plan/bind/binder.h"

/* Inserts `rows` into the listed columns, or into all that can be written if none are listed, as INSERT does: values
 * are cast, the other columns get their defaults, and all constraints hold. The rows may update, but must end.
 * `relation` need not be in the catalog yet, but it must outlive the plan. */
MUST_USE bool bind_stored_insert(silt_binder *binder, const catalog_relation *relation, ast_names columns,
                                 plan_node *rows, silt_span at, plan_node **out, silt_error *err);

/* `changes` has each field of the stored_table, the row's number included, and then a BOOLEAN. If that is TRUE the row
 * with this key is deleted. Otherwise the row takes its key's place, unless it equals the row that is there. */
MUST_USE bool bind_stored_changes(silt_binder *binder, const catalog_relation *relation, plan_node *changes,
                                  silt_span at, plan_node **out, silt_error *err);

/* INSERT into a stored table, UPDATE, DELETE or MERGE. */
MUST_USE bool bind_write(silt_binder *binder, const ast_statement *statement, plan_node **out, silt_error *err);
