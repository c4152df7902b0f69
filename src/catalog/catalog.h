/* catalog/catalog.h: schemas, and the tables and views in them. For one thread at a time. See README.md.
 * A definition is kept as syntax, and is bound anew by each statement that uses it. Its memory lasts as long as the
 * catalog, also after DROP, because running jobs and tables made with LIKE borrow from it. */
#pragma once

#include "column/zone.h"
#include "sql/ast.h"
#include "table/table.h"

#define CATALOG_DEFAULT_SCHEMA "public"

typedef struct silt_catalog silt_catalog;
typedef struct catalog_schema catalog_schema;

typedef enum {
    RELATION_CONNECTOR_TABLE,
    RELATION_STORED_TABLE,
    RELATION_VIEW,
    RELATION_MATERIALIZED_VIEW,
    RELATION_METRIC,
} relation_kind;

typedef VECTOR(silt_value) catalog_cells;
typedef VECTOR(const char *) catalog_keys;

typedef struct catalog_relation {
    relation_kind kind;
    const char *name;
    silt_span at; /* Of its name, where it was created. */
    catalog_schema *schema;
    bool is_temporary;
    const char *comment;
    store_stamp created;     /* Zero until that commit. */
    const silt_error *fault; /* Why it cannot be used on this machine, or NULL. */

    /* A table's, with whatever LIKE or AS gave it. */
    ast_schema definition;
    ast_names partitioned_by;
    silt_properties options;
    const char *base_folder;
    const stored_table *stored;           /* A stored table's. Its fields have the names of the declared columns. */
    const struct mapped_history *mapping; /* Of a table or a materialized view, with its versions. May be NULL. */
    const struct materialization
        *upkeep; /* Of a materialized view, which also has a query, and `stored` or `mapping`. */
    uint32_t next_column_id;
    bool is_system; /* One of Silt's own, which no statement may write. */
    /* Of one of those whose rows are worked out when it is read. It counts as a connector table. Adds row after row. */
    bool (*compute)(silt_catalog *catalog, silt_arena *arena, catalog_cells *out, silt_error *err);

    /* A view's. */
    const ast_query *query;
    ast_names column_names; /* May be empty. */
    catalog_keys uses;      /* What its query needed when it was defined: see uses.h. */

    /* A view's and a stored table's. */
    const silt_zone *zone;     /* In force when it was created, */
    const char *lookup_schema; /* as was this current schema. */
} catalog_relation;

/* As in "materialized view". */
const char *relation_kind_name(relation_kind kind);
/* As in "MATERIALIZED VIEW". */
const char *relation_keyword(relation_kind kind);

/* Keeps a copy of the SQL of a stored definition, so that errors can show it, and gives the base of its spans. */
typedef uint32_t (*catalog_text_keeper)(void *context, const char *name, const char *text, size_t length);

/* store_open, with the tables that a catalog needs. */
MUST_USE bool catalog_open_store(const char *folder, silt_store **out, silt_error *err);

/* Starts with the default schema. */
silt_catalog *catalog_new(catalog_text_keeper keep_text, void *context);
/* Drops its temporary stored tables, so it comes before the store is closed. */
void catalog_free(silt_catalog *catalog);

/* Each session has a catalog of its own. All but its temporary definitions are a copy of the rows of silt.definitions,
 * so they are part of transactions. This makes it what `txn` sees, at no cost if nothing has changed, and has its own
 * changes written there. */
MUST_USE bool catalog_begin(silt_catalog *catalog, store_txn *txn, silt_error *err);
/* The same for a catalog that only reads, in a transaction whose definitions another has written. catalog_end without
 * a commit then takes back all that this has loaded. */
MUST_USE bool catalog_borrow(silt_catalog *catalog, store_txn *txn, silt_error *err);
/* These go with store_savepoint and store_rollback_to. */
size_t catalog_savepoint(const silt_catalog *catalog);
void catalog_rollback_to(silt_catalog *catalog, size_t savepoint);
void catalog_end(silt_catalog *catalog, bool has_committed);
store_txn *catalog_txn(const silt_catalog *catalog);
/* Changes whenever a plan may have become stale. */
uint64_t catalog_version(const silt_catalog *catalog);
/* The stored table with this id, or NULL. */
const catalog_relation *catalog_find_stored(const silt_catalog *catalog, store_table_id id);

/* Adds a row to silt.audit when the transaction commits. `action` is as in "ERASE". `detail` holds no secret, and no
 * value that was erased. `relation` may be NULL. */
void catalog_audit(silt_catalog *catalog, const char *action, const catalog_relation *relation, const char *detail);
/* After store_enter: writes what was waiting for the commit's stamp. */
MUST_USE bool catalog_enter(silt_catalog *catalog, store_stamp stamp, const char *user, silt_error *err);

/* Holds what definitions point to. */
silt_arena *catalog_arena(silt_catalog *catalog);
/* A copy of `statement` in that arena, with the same spans, whose query and expressions have their `sql`. */
MUST_USE bool catalog_keep(silt_catalog *catalog, const ast_statement *statement, const ast_statement **out,
                           silt_error *err);

/* The same for SQL that is in no script. Errors in it are shown under `name`. */
MUST_USE bool catalog_keep_text(silt_catalog *catalog, const char *name, const char *sql, const ast_statement **out,
                                silt_error *err);

/* A `path` is [[catalog.]schema.]name, or [catalog.]schema. `current` names the schema that a bare name is in. */

MUST_USE bool catalog_create_schema(silt_catalog *catalog, ast_names path, bool if_not_exists, silt_error *err);
/* For USE, too. The default schema also answers to Flink's name for it, default_database. */
MUST_USE bool catalog_find_schema(const silt_catalog *catalog, ast_names path, catalog_schema **out, silt_error *err);
/* The schema of the table, view or function that `path` names. */
MUST_USE bool catalog_schema_of(const silt_catalog *catalog, const char *current, ast_names path, catalog_schema **out,
                                silt_error *err);
/* Lives as long as the catalog. */
const char *catalog_schema_name(const catalog_schema *schema);

/* A temporary relation hides a permanent one of its name. */
MUST_USE bool catalog_find(const silt_catalog *catalog, const char *current, ast_names path,
                           const catalog_relation **out, silt_error *err);
/* Metrics share their names with the other relations, but only this finds them. */
MUST_USE bool catalog_find_metric(const silt_catalog *catalog, const char *current, ast_names path,
                                  const catalog_relation **out, silt_error *err);

/* Fails with the `fault` of a relation or a function, if it has one. */
MUST_USE bool catalog_check_fault(const silt_error *fault, silt_span at, silt_error *err);

/* Starts the definition that a CREATE statement makes: sets its name, schema, comment and `is_temporary`.
 * *old is what has that name now, or NULL. That is an error, unless the statement replaces it or has IF NOT EXISTS. */
MUST_USE bool catalog_prepare(const silt_catalog *catalog, const char *current, const ast_statement *create,
                              catalog_relation *out, const catalog_relation **old, silt_error *err);
/* Adds a copy of a prepared definition, whose parts are in the catalog's arena, in the place of `old`, which may be
 * NULL or have another name. The rows of stored tables are the caller's business. */
MUST_USE bool catalog_put(silt_catalog *catalog, const catalog_relation *old, const catalog_relation *relation,
                          silt_error *err);

/* drop.c */

/* What DROP TABLE or DROP VIEW names. NULL if IF EXISTS finds nothing. */
MUST_USE bool catalog_find_dropped(const silt_catalog *catalog, const char *current, const ast_statement *drop,
                                   const catalog_relation **out, silt_error *err);
/* With its rows, and a row in silt.audit. If it `is_replaced`, its rows can be read until the commit. */
MUST_USE bool catalog_drop_relation(silt_catalog *catalog, const catalog_relation *relation, bool is_replaced,
                                    silt_error *err);
MUST_USE bool catalog_drop_schema(silt_catalog *catalog, const char *current, const ast_statement *drop,
                                  silt_error *err);
/* Removes a table and its indexes from the store. */
MUST_USE bool catalog_drop_rows(store_txn *txn, const stored_table *table, silt_error *err);

/* These count through all of them, and give NULL after the last. The schema `silt` is not among them. */
catalog_schema *catalog_schema_at(const silt_catalog *catalog, size_t index);
const catalog_relation *catalog_relation_at(const catalog_schema *schema, size_t index);
/* These two include materialized views, and what a temporary relation hides, but not Silt's own. */
typedef VECTOR(const catalog_relation *) catalog_relations;
catalog_relations catalog_views(const silt_catalog *catalog, silt_arena *arena);
catalog_relations catalog_stored_tables(const silt_catalog *catalog, silt_arena *arena);
/* What has the relation's place now: itself, unless it has been dropped or replaced. May be NULL. */
const catalog_relation *catalog_current(const silt_catalog *catalog, const catalog_relation *relation);
