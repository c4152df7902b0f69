/* base/suggest.h: "did you mean". Offer each known name, then ask for the hint. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *typed;
    const char *best; /* NULL while nothing is close. Borrowed from the offer. */
    size_t distance;
} suggestion;

void suggest_offer(suggestion *search, const char *candidate);
/* Sets the error's hint if a name was close. Always false. */
bool suggest_hint(const suggestion *search, silt_error *err);
