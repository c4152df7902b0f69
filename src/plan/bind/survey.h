/* plan/bind/survey.h: which kinds of table a statement uses, through its views too, known before it is bound. */
#pragma once

#include "plan/bind/binder.h"

typedef struct table_survey {
    bool has_stored_table; /* It reads, writes or defines one. */
    bool has_outside_rows; /* It reads or defines a connector table. */
} table_survey;

/* Of the binder's statement, and NULL if it has none. A name that cannot be found counts as neither. */
const table_survey *bind_survey(silt_binder *binder);
