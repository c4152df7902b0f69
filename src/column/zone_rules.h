/* column/zone_rules.h: a zone's changes of offset, from a TZif file (RFC 8536) or a POSIX TZ rule. */
#pragma once

#include "base/memory.h"

typedef struct {
    int64_t at_us;     /* An instant. */
    int64_t offset_us; /* From then on. */
} zone_change;

typedef struct {
    VECTOR(zone_change) changes; /* Ascending. The first is at INT64_MIN. */
    int64_t repeats_from_us;     /* From here on each era of 400 years is like the one before. INT64_MAX if not so. */
} zone_rules;

enum { ZONE_MAX_OFFSET_HOURS = 26 };

/* Whatever the result, the caller frees out->changes.items. */
void zone_rules_fixed(int64_t offset_us, zone_rules *out);
MUST_USE bool zone_rules_from_tzif(const char *bytes, size_t length, zone_rules *out);
MUST_USE bool zone_rules_from_posix(const char *rule, zone_rules *out);
