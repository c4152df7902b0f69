/* plan/bind/alter.h: ALTER TABLE. Its actions edit a copy of the definition, which must then be a sound one. A stored
 * table's rows are then made to fit it. */
#pragma once

#include "plan/bind/define.h"

typedef struct {
    silt_binder *binder;
    silt_arena *keep;
    silt_span at; /* Of the table's name. */
    const catalog_relation *old;
    catalog_relation *relation;
    VECTOR(int) origins; /* For each declared column, which of `old` it was, or -1. */
} alteration;

/* alter_actions.c. Any but RENAME TO. */
MUST_USE bool alter_definition(alteration *change, const ast_statement *action, silt_error *err);

/* alter_rows.c. Gives the outline its ids, changes the store to match, and checks the rows against the new rules. */
MUST_USE bool alter_rows(const alteration *change, const table_outline *outline, const stored_rules *rules,
                         silt_error *err);
/* Whether every value of `from` is the same bytes as a value of `to`. */
bool alter_only_widens(const silt_type *from, const silt_type *to);

/* alter_check.c. Holds the present rows to the rules that they have not yet been held to. `sources` has for each field
 * the old one that it is, or -1. */
MUST_USE bool alter_check_rows(const alteration *change, const stored_rules *rules, const int *sources,
                               silt_error *err);
