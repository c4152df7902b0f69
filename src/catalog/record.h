/* catalog/record.h: a definition as a row of the store's table of definitions. README.md has the format. */
#pragma once

#include "base/buffer.h"
#include "catalog/rows.h"
#include "catalog/state.h"

enum { DEFINITIONS_TABLE_ID = 2, AUDIT_TABLE_ID = 3 };

enum {
    RECORD_SCHEMA,
    RECORD_KIND,
    RECORD_NAME,
    RECORD_KEY_WIDTH,
    RECORD_SQL = RECORD_KEY_WIDTH,
    RECORD_FACTS,
    RECORD_CREATED_TXN,
    RECORD_CREATED_US,
    RECORD_WIDTH,
};

#define RECORD_OF_SCHEMA "schema"
#define RECORD_OF_RELATION "relation"
#define RECORD_OF_FUNCTION "function"
#define RECORD_OF_TEMPORARY "temporary"

extern const stored_table definitions_table;

typedef struct {
    const char *schema, *kind, *name;
} record_key;

/* What SQL does not say: a name, NUL, its value, NUL, and so on. */
typedef struct {
    const char *bytes;
    size_t length;
} record_facts;

typedef struct {
    record_key key;
    const char *sql; /* May be NULL. */
    record_facts facts;
    store_stamp created; /* Zero if that is the commit that writes it. */
} definition_record;

/* record.c */
void facts_add(silt_buffer *facts, const char *name, const char *value);
void facts_add_number(silt_buffer *facts, const char *name, uint64_t number);
/* Counts through the values of this name, and gives NULL after the last. *offset starts at 0. */
const char *facts_next(record_facts facts, const char *name, size_t *offset);
/* 0 if there is no further number of that name. */
uint64_t facts_next_number(record_facts facts, const char *name, size_t *offset);
void facts_add_storage(silt_buffer *facts, const stored_table *table);

MUST_USE bool record_write(store_txn *txn, const definition_record *record, silt_error *err);
MUST_USE bool record_delete(store_txn *txn, record_key key, silt_error *err);
/* Whether a row's key starts with `width` parts of this one. */
MUST_USE bool record_exists(store_txn *txn, record_key key, int width, bool *out, silt_error *err);
/* The record's text lasts for the call. With `only_keys` it has nothing else. */
typedef bool (*record_visitor)(void *context, const definition_record *record, silt_error *err);
MUST_USE bool records_visit(store_txn *txn, int64_t after_txn, bool only_keys, record_visitor visit, void *context,
                            silt_error *err);

/* view_facts.c. These two are harmless for a relation without an `upkeep`. Loading gives a view its columns. */
void upkeep_add_facts(silt_buffer *facts, const catalog_relation *relation, silt_arena *arena);
MUST_USE bool upkeep_load(silt_catalog *catalog, record_facts facts, catalog_relation *relation, silt_error *err);
/* A materialized view's columns, as a CREATE TABLE. */
const char *view_shape_text(silt_arena *arena, const catalog_relation *view);

/* save.c. False for what is temporary, which has no record. */
bool record_find_key(change_kind kind, const void *object, silt_arena *arena, record_key *out);
/* Writes a change of a schema, a relation or a function to the store. */
MUST_USE bool record_save(silt_catalog *catalog, catalog_change change, silt_error *err);

/* load.c. The results live in the catalog's arena. */
MUST_USE bool record_load_relation(silt_catalog *catalog, catalog_schema *schema, const definition_record *record,
                                   const catalog_relation **out, silt_error *err);
MUST_USE bool record_load_function(silt_catalog *catalog, const catalog_schema *schema, const definition_record *record,
                                   const catalog_function **out, silt_error *err);
