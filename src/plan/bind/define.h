/* plan/bind/define.h: CREATE TABLE and CREATE VIEW. Each checks a definition, and leaves it to the caller to put it in
 * the catalog. */
#pragma once

#include "plan/bind/binder.h"

typedef struct {
    catalog_relation relation;
    bool is_skipped; /* By IF NOT EXISTS. */
    plan_node *sink; /* What fills a table that is created AS a query. */
} bound_definition;

/* `create` lives in `keep`, which is where the definition's other parts go. */
MUST_USE bool bind_definition(silt_binder *binder, const ast_statement *create, silt_arena *keep, bound_definition *out,
                              silt_error *err);

/* alter.c. The same, but a relation that is renamed is taken out of the catalog under its old name. */
MUST_USE bool bind_alter(silt_binder *binder, const ast_statement *alter, silt_arena *keep, bound_definition *out,
                         silt_error *err);

/* like.c. Merges into `table` what it takes from the table that it is LIKE. */
MUST_USE bool bind_like(silt_binder *binder, const ast_statement *create, silt_arena *keep, catalog_relation *table,
                        silt_error *err);
