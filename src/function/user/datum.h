/* function/user/datum.h: values as a program sees them. Those that it gives are held to their types. */
#pragma once

#include "base/error.h"
#include "column/value.h"
#include "silt.h"

typedef struct {
    const silt_type *type; /* Of the value, or of the item in it that is at fault. */
    const char *sqlstate;
    const char *phrase; /* As in "is out of range". */
} datum_fault;

/* Borrows long text, and puts the rest in `arena`. */
silt_datum datum_of(silt_arena *arena, const silt_type *type, silt_value value);
/* A copy in `arena`. */
MUST_USE bool datum_take(silt_arena *arena, const silt_type *type, const silt_datum *datum, silt_value *out,
                         datum_fault *fault);
/* Drops the digits of a time that its type does not have. False if the number is out of range. */
bool datum_fit_number(const silt_type *type, int128 *number);
