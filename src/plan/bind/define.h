/* plan/bind/define.h: CREATE, ALTER and DROP of tables, views and indexes. One that fails may have made a part of its
 * change, which goes when its transaction is rolled back. */
#pragma once

#include "catalog/stored.h"
#include "plan/bind/table.h"

typedef struct {
    catalog_relation *relation;
    const catalog_relation *old; /* What it replaces, or NULL. */
    table_outline outline;       /* Of a stored table. */
    bool is_skipped;             /* By IF NOT EXISTS, or as it repeats `old`. */
    plan_node *sink;             /* What fills a table that is created AS a query. */
} bound_definition;

/* define.c. Checks a CREATE TABLE or VIEW, and changes nothing. `create` lives in `keep`, which is where the
 * definition's other parts go. */
MUST_USE bool bind_definition(silt_binder *binder, const ast_statement *create, silt_arena *keep, bound_definition *out,
                              silt_error *err);
/* catalog_prepare for a CREATE that is accepted if it repeats what is there. If *old is set, and the statement neither
 * repeats it nor has IF NOT EXISTS, bind_check_replaceable must follow. */
MUST_USE bool bind_prepare_repeatable(const silt_binder *binder, const ast_statement *create, catalog_relation *out,
                                      const catalog_relation **old, silt_error *err);
MUST_USE bool bind_check_replaceable(const silt_binder *binder, const ast_statement *create, silt_error *err);
/* Whether they have the same SQL, and it means the same in both. */
bool definitions_equal(const catalog_relation *a, const catalog_relation *b);
void bind_keep_surroundings(const silt_binder *binder, silt_arena *keep, catalog_relation *relation);
/* A copy that can be declared. */
const silt_type *bind_keep_type(silt_arena *keep, const silt_type *type);
/* Numbers a new stored table, its columns and its indexes. */
void bind_give_ids(store_txn *txn, catalog_relation *relation, const table_outline *outline);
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
