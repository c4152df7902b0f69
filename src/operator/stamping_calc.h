/* operator/stamping_calc.h: a calc for values that belong to the moment at which a row passes: the watermark, the
 * clock, a random number. It is keyed, so that a retraction can be given the values, and the verdict, that its row was.
 */
#pragma once

#include "operator/calc.h"

typedef struct {
    calc_spec calc;
    bool recalls;
    bool
        reads_watermark; /* The expressions see it as one more column, in microseconds, and NULL while there is none. */
} stamping_calc_spec;

extern const operator_type stamping_calc_operator;
