/* plan/time_bounds.h: reads from a join's conditions how far apart the times of two matching rows can be. */
#pragma once

#include "plan/node/join.h"

typedef struct {
    int columns[2];      /* A timestamp of each input. */
    int64_t reach_us[2]; /* The other side's time is at most this side's plus this. */
    plan_join rest;      /* The join without the conditions that say so. */
} time_bounds;

/* Finds two columns that `accepts` takes, and whose difference is bounded both ways by constant intervals. */
bool time_bounds_find(const plan_context *context, const plan_join *join,
                      bool (*accepts)(const plan_context *context, const plan_join *join, const int columns[2]),
                      time_bounds *out);
