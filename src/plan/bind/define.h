/* plan/bind/define.h: CREATE, ALTER and DROP of tables, views and indexes. One that fails may have made a part of its
 * change, which goes when its transaction is rolled back. */
#pragma once

#include "catalog/stored.h"
#include "plan/bind/table.h"

typedef struct {
    catalog_relation *relation;
    const catalog_relation *old; /* What it replaces, or NULL. */
    table_outline outline;       /* Of a stored table. */
    bool is_skipped;             /* By IF NOT EXISTS. */
    plan_node *sink;             /* What fills a table that is created AS a query. */
} bound_definition;

/* define.c. Checks a CREATE TABLE or VIEW, and changes nothing. `create` lives in `keep`, which is where the
 * definition's other parts go. */
MUST_USE bool bind_definition(silt_binder *binder, const ast_statement *create, silt_arena *keep, bound_definition *out,
                              silt_error *err);
/* Puts it in the catalog, and a stored table in the store. */
MUST_USE bool bind_apply_definition(silt_binder *binder, const bound_definition *definition, silt_error *err);
/* Creates the table and its indexes in the store. */
MUST_USE bool bind_create_rows(store_txn *txn, const stored_table *table, silt_error *err);

/* Carries out the AUTO_INCREMENT = n of a table that is in the store, and forgets it. */
void bind_raise_counter(store_txn *txn, catalog_relation *table);

/* like.c. Merges into `table` what it takes from the table that it is LIKE. */
MUST_USE bool bind_like(silt_binder *binder, const ast_statement *create, silt_arena *keep, catalog_relation *table,
                        silt_error *err);

/* define_rules.c */

typedef struct {
    const silt_expr **defaults; /* For each field, in its type. NULL where there is none. */
    const silt_expr **checks;   /* Over the fields, in the order of the definition's. */
} stored_rules;

/* Checks every expression of a stored table. */
MUST_USE bool bind_stored_rules(silt_binder *binder, const catalog_relation *table, stored_rules *out, silt_error *err);
bool expr_is_random(const silt_expr *expr);

/* alter.c. ALTER or CREATE INDEX. */
MUST_USE bool bind_alter(silt_binder *binder, const ast_statement *statement, silt_error *err);
/* Makes the `actions` of a statement on `old`. They live in the catalog's arena. */
MUST_USE bool bind_alter_relation(silt_binder *binder, const catalog_relation *old, const ast_statement *statement,
                                  const ast_statement *const *actions, size_t action_count, silt_error *err);

/* drop.c */
MUST_USE bool bind_drop(silt_binder *binder, const ast_statement *drop, silt_error *err);
