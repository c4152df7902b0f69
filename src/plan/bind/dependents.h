/* plan/bind/dependents.h: what a change of the catalog would break. Those that may depend on the changed thing, and
 * that can be bound, are listed before the change. They are bound again after it. */
#pragma once

#include "plan/bind/binder.h"

typedef catalog_relations dependents;

/* The views that may read it, also through other views. With NULL, all views. */
dependents dependents_of_relation(silt_binder *binder, const catalog_relation *relation);
/* The stored tables that call a user's function. */
dependents dependents_of_functions(silt_binder *binder);

/* A `*` keeps the meaning that it had when its view was created. So the columns of each view's query are noted before a
 * table is altered, and a view whose query then has others is made to select those. */
const bind_names *dependents_columns(silt_binder *binder, dependents views);
MUST_USE bool dependents_keep_columns(silt_binder *binder, const catalog_relation *table, dependents views,
                                      const bind_names *columns, silt_error *err);

/* Fails if one that is still in the catalog is broken. */
MUST_USE bool dependents_check(silt_binder *binder, dependents list, silt_span at, silt_error *err);
/* Drops the views among them that are broken. */
MUST_USE bool dependents_drop(silt_binder *binder, dependents list, silt_error *err);
