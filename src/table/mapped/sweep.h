/* table/mapped/sweep.h: a timeline, followed through recorded time. */
#pragma once

#include "table/mapped/resolve.h"

/* Every stretch in which a version holds with one period of valid time. `events` are one key's, in recorded order. */
history_stretches sweep_timeline(const history_event *events, size_t count, silt_arena *arena);
