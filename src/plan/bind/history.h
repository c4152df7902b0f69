/* plan/bind/history.h: the statements that undo or remove history. */
#pragma once

#include "plan/bind/binder.h"

typedef VECTOR(const catalog_relation *) bound_tables;

/* Fails for a view or a connector table. */
MUST_USE bool bind_find_stored(const silt_catalog *catalog, const char *schema, ast_names path,
                               const catalog_relation **out, silt_error *err);
/* The users' stored tables, in every schema. */
bound_tables bind_all_stored(const silt_catalog *catalog, silt_arena *arena);

/* *before_us is INT64_MAX if no time is given. */
MUST_USE bool bind_delete_history(silt_binder *binder, const ast_statement *statement, const catalog_relation **table,
                                  int64_t *before_us, silt_error *err);
/* These two append a sink for each table. */
MUST_USE bool bind_erase(silt_binder *binder, const ast_statement *erase, plan_graph *sinks, silt_error *err);
MUST_USE bool bind_flashback(silt_binder *binder, const ast_statement *flashback, plan_graph *sinks, silt_error *err);
