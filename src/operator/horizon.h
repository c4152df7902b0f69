/* operator/horizon.h: how far behind the watermark a late row still revises results. */
#pragma once

#include "operator/operator.h"

#define HORIZON_UNLIMITED INT64_MAX

typedef struct {
    bool corrects; /* Otherwise late rows are left out. */
    int64_t horizon_us;
} late_policy;

static inline bool policy_has_horizon(late_policy policy) {
    return policy.corrects && policy.horizon_us != HORIZON_UNLIMITED;
}

/* What was due at or before this time is beyond revision, and may be forgotten. */
static inline int64_t policy_final_through(late_policy policy, int64_t watermark) {
    if (!policy.corrects)
        return watermark;
    int64_t behind;
    bool is_endless = !policy_has_horizon(policy) || __builtin_sub_overflow(watermark, policy.horizon_us, &behind);
    return is_endless ? WATERMARK_NONE : behind;
}

/* For operator_count_late. */
static inline const char *policy_fate(late_policy policy) {
    return policy.corrects ? "left out, being beyond silt.late-rows.horizon" : "left out";
}
