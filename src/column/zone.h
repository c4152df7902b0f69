/* column/zone.h: time zones, from the system's time zone database. A zone is immutable and lives as long as the
 * process. Safe from any thread. */
#pragma once

#include "base/error.h"

typedef struct silt_zone silt_zone;

const silt_zone *zone_utc(void);
/* TZ, or else the machine's setting. */
const silt_zone *zone_local(void);
/* A region such as Asia/Shanghai, or an offset such as UTC, GMT+08:00 or +08:00. */
MUST_USE bool zone_find(const char *name, size_t length, silt_span at, const silt_zone **out, silt_error *err);
const char *zone_name(const silt_zone *zone);
/* Whether the offset never changes. */
bool zone_is_fixed(const silt_zone *zone);

int64_t zone_to_local_us(const silt_zone *zone, int64_t instant_us);
/* As java.time: a repeated time is its first occurrence, and a skipped one moves on by the length of the gap. */
int64_t zone_to_instant_us(const silt_zone *zone, int64_t local_us);
