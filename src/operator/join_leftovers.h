/* operator/join_leftovers.h: the rows that a regular join emits by themselves once its inputs have ended.
 * Keys come in the order in which they were first seen, which is the same for any number of key groups. */
#pragma once

#include "operator/agenda.h"
#include "operator/join_sides.h"

typedef struct join_leftovers join_leftovers;

join_leftovers *leftovers_open(const join_sides *sides);
/* Notes the keys that these rows of `input` were the first to have. */
void leftovers_add(join_leftovers *self, const silt_batch *input, const state_ref *entries, const uint32_t *rows,
                   size_t count);
void leftovers_pull(join_leftovers *self, silt_batch *out, operator_flow *flow);
