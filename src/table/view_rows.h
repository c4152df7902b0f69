/* table/view_rows.h: the two operators that give a query's changes a key, where it has none that fits a view's table.
 */
#pragma once

#include "operator/operator.h"
#include "table/table.h"

/* Appends a BIGINT that numbers equal rows from 0. A retraction takes the highest number. It has no spec. */
extern const operator_type number_copies_operator;

/* Gives each step's net change, with retractions first, and fails if two rows are then left with the same key.
 * Its spec is the stored_table, whose fields its input has. */
extern const operator_type unique_key_operator;
