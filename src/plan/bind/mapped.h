/* plan/bind/mapped.h: filling and reading a mapped history. */
#pragma once

#include "plan/bind/binder.h"
#include "table/mapped/entries.h"
#include "table/mapped/sink.h"

/* The sink that adds the changes of `rows`, which has the mapping's columns, to relation->mapping. It has `use_txn`.
 * `replaces` is as in view_sink_spec: the run reads all its input anew, and only what is new is to be added.
 * Under STORED_MAINTAINED a run is one commit. Otherwise versions are judged after each source record. */
plan_node *bind_mapped_sink(silt_binder *binder, const catalog_relation *relation, plan_node *rows,
                            const bool *replaces);
/* The same, where `spec` has what the rows do not tell. */
plan_node *bind_mapped_sink_as(silt_binder *binder, const catalog_relation *relation, plan_node *rows,
                               mapped_sink_spec spec);
/* For a stored table that has a mapping: its present rows, into that sink. */
MUST_USE bool bind_mapped_table_sink(silt_binder *binder, const catalog_relation *table, const bool *replaces,
                                     plan_node **out, silt_error *err);

/* Whether the relation is read from its versions at the times in force. from.c asks this before anything else. */
bool bind_reads_versions(const silt_binder *binder, const catalog_relation *relation);
/* The scope has one range, which has no name yet. Its scan's table is relation->mapping->versions. */
MUST_USE bool bind_mapped_relation(silt_binder *binder, const catalog_relation *relation, silt_span at, bind_scope *out,
                                   silt_error *err);
/* The declared columns over a scan that starts with the mapping's. Its others follow, and the first of them have names.
 */
MUST_USE bool bind_mapped_scope(silt_binder *binder, const catalog_relation *relation, plan_node *scan,
                                int named_hidden, bind_scope *out, silt_error *err);

/* mapped_pending.c. The entries that the transaction would add if it committed now, in key order. */
MUST_USE bool bind_pending_entries(silt_binder *binder, const catalog_relation *relation, marked_rows *out,
                                   silt_error *err);
