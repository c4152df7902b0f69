/* column/shortest.h: the shortest decimal that reads back as a given double or float, and the nearest of those.
 * As in Java, two digits count as no longer than one, so the smallest double is 4.9E-324. */
#pragma once

#include "base/macros.h"

/* digits * 10^exponent, where `digits` does not end in 0. */
typedef struct {
    uint64_t digits;
    int exponent;
} shortest_decimal;

/* Of the magnitude of `value`, which is finite and not zero. */
shortest_decimal shortest_of_double(double value);
shortest_decimal shortest_of_float(float value);
