/* connector/filesystem/completion.h: when a partition that is being written is complete, and gets its success file. */
#pragma once

#include "column/time_pattern.h"
#include "connector/filesystem/options.h"
#include "connector/filesystem/partitions.h"

typedef struct {
    const filesystem_config *config;
    const partition_scheme *scheme;
    bool marks; /* There are success files. */
    const silt_zone *zone;
    const time_pattern *formatter; /* May be NULL. */
} completion_rule;

/* Checks the options. Borrows both. */
MUST_USE bool completion_rule_make(const filesystem_config *config, const partition_scheme *scheme, silt_arena *arena,
                                   completion_rule *out, silt_error *err);

/* For a partition that gets its first row now: the time that must pass, on the steady clock or the watermark as the
 * trigger has it. INT64_MAX if only the end of the input completes it. `folders` is as partition_write_path gave it. */
MUST_USE bool completion_due(const completion_rule *rule, const char *folders, int64_t *due, silt_error *err);
bool completion_has_come(const completion_rule *rule, int64_t due, int64_t watermark);
