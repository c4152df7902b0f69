/* plan/bind/survey.h: which kinds of table a statement uses, through its views too, known before it is bound. */
#pragma once

#include "plan/bind/binder.h"

typedef struct table_survey {
    bool has_stored_table; /* It reads, writes or defines one. */
    bool has_outside_rows; /* It reads or defines a connector table. */
    bool reads_stored_table;
    bool asks_streaming;            /* By a hint. */
    catalog_relations materialized; /* Those that it names, or its plain views do. */
} table_survey;

/* Of the binder's statement, and NULL if it has none. A name that cannot be found counts as neither. */
const table_survey *bind_survey(silt_binder *binder);
/* Of one part of the query that is being bound. */
table_survey bind_survey_from(const silt_binder *binder, const ast_from *from);

/* Readies a new binder for its statement: one that has stored tables and no outside rows is a batch, and a query is
 * read at the times of silt.as_of and silt.as_recorded. */
void binder_take_statement(silt_binder *binder, const ast_statement *statement);
/* The same, for a query that is only described. */
void binder_take_query(silt_binder *binder, const ast_query *query);
