/* catalog/stored.h: from the definition of a stored table to its stored_table. */
#pragma once

#include "catalog/catalog.h"

#define RETENTION_OPTION "history.retention"
#define UNSIGNED_CHECK_SUFFIX "_unsigned" /* Of the name of the check that UNSIGNED stands for. */

/* A stored_table whose ids, and whose columns' `absent` values, are still to be set. */
typedef struct {
    stored_table *table;
    store_column *columns;
    stored_index *indexes;
} table_outline;

bool table_has_connector(const catalog_relation *table);

/* Checks all but the expressions, and makes `relation` a stored table. Completes its definition: names are spelt as
 * they were declared, every constraint has one, and the columns that cannot be NULL say so. */
MUST_USE bool outline_table(silt_arena *keep, catalog_relation *relation, table_outline *out, silt_error *err);
/* The field that holds a declared column, or -1. */
int table_field_of(const ast_schema *schema, int column);

/* stored_clauses.c, for outline_table: what a stored table may have, and the names of its constraints. */
MUST_USE bool check_stored_clauses(const catalog_relation *table, int64_t *retention_us, silt_error *err);
MUST_USE bool name_constraints(silt_arena *keep, catalog_relation *table, silt_error *err);
/* Refuses what only a stored table can have. */
MUST_USE bool check_connector_clauses(const catalog_relation *table, silt_error *err);
