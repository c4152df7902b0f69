/* operator/known_rows.h: passes changes on, but for retractions of rows that it has not passed, which it counts.
 * An update whose old row is unknown becomes an insert. It has no spec, one key group, and its input in order. */
#pragma once

#include "operator/operator.h"

extern const operator_type known_rows_operator;
