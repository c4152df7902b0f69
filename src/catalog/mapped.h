/* catalog/mapped.h: from the 'history.*' options of a table or a materialized view to its `mapping`.
 * Saving a relation saves its mapping, and catalog_drop_relation drops its versions. */
#pragma once

#include "catalog/record.h"
#include "table/mapped/mapped.h"

/* Whether the option is one of mapped history's, or would be if it were spelt right. 'history.retention' is not. */
bool history_owns_option(const char *key);
bool history_is_asked_for(silt_properties options);
silt_properties options_without_history(silt_arena *arena, silt_properties options);

/* Checks the options against the columns of relation->definition, and sets relation->mapping, or clears it if there are
 * no such options. A materialized view's definition.primary_key may stand for the business key.
 * `old` is the definition that is altered or replaced, or NULL. Its versions are kept, with columns matched by name,
 * and what may not change is an error. Changes nothing in the store. */
MUST_USE bool catalog_map_history(silt_arena *keep, store_txn *txn, const catalog_relation *old,
                                  catalog_relation *relation, silt_error *err);
/* The same, where column i of the definition was column origins[i] of the old one, or is new if that is -1. */
MUST_USE bool catalog_remap_history(silt_arena *keep, store_txn *txn, const catalog_relation *old, const int *origins,
                                    catalog_relation *relation, silt_error *err);
/* Then this creates or alters the table of versions, and audits a change of how they are read. Harmless without one. */
MUST_USE bool catalog_keep_versions(silt_catalog *catalog, const catalog_relation *old,
                                    const catalog_relation *relation, silt_error *err);

/* For save.c, and for load.c once the relation has its kind, zone, options and columns. Harmless without a mapping. */
void mapping_add_facts(silt_buffer *facts, const catalog_relation *relation);
MUST_USE bool mapping_load(silt_catalog *catalog, record_facts facts, catalog_relation *relation, silt_error *err);
