/* operator/upserts.h: a change source with a primary key, trusting nothing but the key and the new row. */
#pragma once

#include "operator/operator.h"

typedef struct {
    silt_column_list key;
} upserts_spec;

/* Stateless, and comes straight after the scan, while the halves of an update are still side by side.
 * Drops each -U, unless the update changes the key: that becomes -D and +I. */
extern const operator_type upserts_operator;

/* Keyed, on the ordered output of that. Keeps each key's row, and so makes a whole changelog: a row for a new key is
 * +I, one for a known key is -U and +U, and a delete takes back the row that was kept. A repeated insert, and a delete
 * of an unknown key, give nothing. */
extern const operator_type normalize_operator;
