/* catalog/state.h: what the catalog's own files share. */
#pragma once

#include "catalog/functions.h"
#include "catalog/names.h"

#define SYSTEM_SCHEMA "silt"

/* A name in a schema. It stays when nothing has that name any more. */
typedef struct {
    const char *name;
    catalog_schema *schema;
    const catalog_relation *permanent, *temporary;
    size_t position; /* In its schema's list, while either is there. */
} relation_entry;

struct catalog_schema {
    const char *name;
    VECTOR(relation_entry *) entries;
};

typedef struct {
    const char *name;
    catalog_schema *schema;
} schema_entry;

typedef struct {
    uint64_t hash;
    relation_entry *entry;
} entry_slot;

/* Entries by a hash, which many may share. None is ever removed. */
typedef struct {
    entry_slot *slots;
    size_t count, capacity;
} entry_index;

typedef struct {
    const char *action, *relation, *detail;
} audit_entry;

typedef enum {
    CHANGE_SCHEMA,
    CHANGE_RELATION,
    CHANGE_FUNCTION,
    CHANGE_AUDIT,   /* `after` is an audit_entry that the commit writes. */
    CHANGE_DISCARD, /* `before` is a stored_table that the commit drops. */
} change_kind;

/* `after` takes the place of `before`. Either may be NULL. */
typedef struct {
    change_kind kind;
    const void *before, *after;
} catalog_change;

struct silt_catalog {
    silt_arena arena;
    VECTOR(schema_entry) schemas; /* The default one is first. */
    catalog_schema *system_schema;
    entry_index by_name, by_table_id;
    catalog_relations views;        /* They are few beside the tables, and every DROP looks through them. */
    catalog_relations materialized; /* Those that have an `upkeep`. */
    catalog_functions functions;
    struct catalog_trace *trace; /* May be NULL. */
    bool hides_temporary;
    uint64_t version;
    catalog_text_keeper keep_text;
    void *keep_context;
    void *host;

    silt_store *store; /* NULL before the first transaction. */
    store_txn *txn;
    VECTOR(catalog_change) changes; /* The transaction's. */
    silt_arena txn_arena;
    store_stamp synced;       /* The last commit to the definitions that this is a copy of, */
    store_stamp synced_after; /* and what that will be if the transaction commits. */
    store_stamp stamp;        /* The transaction's own, once it has entered. */
    uint64_t owner;           /* Marks its temporary stored tables in the store. 0 until it has one. */
};

/* catalog.c */
/* Changes only what is in memory. */
void catalog_swap(silt_catalog *catalog, catalog_change change);
catalog_schema *catalog_new_schema(silt_catalog *catalog, const char *name);
/* These two match exactly, and give NULL if there is none. */
catalog_schema *catalog_schema_named(const silt_catalog *catalog, const char *name);
relation_entry *catalog_entry_named(const silt_catalog *catalog, const catalog_schema *schema, const char *name);
/* The entry that a user's name means. NULL unless just one matches. */
relation_entry *catalog_match_entry(const silt_catalog *catalog, const catalog_schema *schema, const char *name,
                                    size_t *match_count);
bool catalog_fail_unmatched(const catalog_schema *schema, size_t match_count, const char *what, ast_name name,
                            silt_error *err);
int catalog_schema_position(const silt_catalog *catalog, const char *name);
/* What a CREATE makes. A table counts as a connector table until it is outlined. */
relation_kind relation_kind_of(const ast_statement *create);
/* Fails for the schema `silt`. */
MUST_USE bool catalog_check_open(const catalog_schema *schema, silt_span at, silt_error *err);

static inline const catalog_relation *entry_visible(const relation_entry *entry) {
    return entry->temporary ? entry->temporary : entry->permanent;
}

/* functions.c */
void catalog_swap_function(silt_catalog *catalog, const catalog_function *before, const catalog_function *after);
const catalog_function *catalog_permanent_function(silt_catalog *catalog, const catalog_schema *schema,
                                                   const char *name);
MUST_USE bool catalog_remove_function(silt_catalog *catalog, const catalog_function *function, silt_error *err);

/* transaction.c */
/* Makes the change in the store and in memory, so that it can be undone. */
MUST_USE bool catalog_apply(silt_catalog *catalog, catalog_change change, silt_error *err);
/* `name` is NULL for a schema. */
void catalog_audit_object(silt_catalog *catalog, const char *action, const char *schema, const char *name,
                          const char *detail);

/* sync.c */
/* The last commit to the definitions that the transaction sees. */
store_stamp catalog_last_change(store_txn *txn);
/* With `is_borrowed`, its changes are the transaction's, and so can be undone. */
MUST_USE bool catalog_sync(silt_catalog *catalog, bool is_borrowed, silt_error *err);

/* uses.c */
void catalog_note_use(const silt_catalog *catalog, change_kind kind, const void *object, const char *name);
/* After store_enter: a view and what it uses are different rows, so the store sees no conflict between them. */
MUST_USE bool catalog_check_uses(const silt_catalog *catalog, silt_error *err);

/* temporary.c */
/* Notes in the store that this catalog owns the table's rows, or with `is_gone` that it no longer does. */
MUST_USE bool temporary_mark(silt_catalog *catalog, const stored_table *table, bool is_gone, silt_error *err);
/* Drops the temporary tables of earlier processes, and of `owner` unless that is 0, in a transaction of its own. */
void temporary_reclaim(silt_store *store, uint64_t owner);

/* system.c */
void system_define_tables(silt_catalog *catalog);
/* Writes the transaction's CHANGE_AUDIT entries. */
MUST_USE bool system_write_audit(silt_catalog *catalog, store_stamp stamp, const char *user, silt_error *err);
