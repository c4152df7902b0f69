/* catalog/uses.h: which definitions a view's query needs, and which ones a transaction has changed.
 * A definition is known by a key that holds its kind, schema and name. */
#pragma once

#include "catalog/catalog.h"

typedef struct catalog_trace {
    silt_arena *arena;
    catalog_keys found;
    const char *temporary; /* The name of a temporary definition that was found, or NULL. */
} catalog_trace;

/* From now on each relation and function that is found is noted in `trace`, which may be NULL. Gives the one before. */
catalog_trace *catalog_use_trace(silt_catalog *catalog, catalog_trace *trace);
/* While this is on, a lookup finds what other sessions would. Gives whether it was on before. */
bool catalog_hide_temporary(silt_catalog *catalog, bool hides);
catalog_keys catalog_keys_copy(silt_arena *arena, catalog_keys keys);

typedef struct {
    const catalog_relation *before, *after; /* Either may be NULL. */
} relation_change;

typedef VECTOR(relation_change) relation_changes;

/* The transaction's changes of relations since a catalog_savepoint, with those of one relation made into one. */
relation_changes catalog_changed_relations(const silt_catalog *catalog, size_t savepoint, silt_arena *arena);
/* Whether a permanent definition with one of the keys has been made, changed or dropped since then. */
bool catalog_has_changed(const silt_catalog *catalog, size_t savepoint, catalog_keys keys);
/* Whether a function has been created since then. It may hide one that is built in. */
bool catalog_has_new_function(const silt_catalog *catalog, size_t savepoint);
