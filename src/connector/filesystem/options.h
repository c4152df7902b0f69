/* connector/filesystem/options.h: the options of the filesystem connector. */
#pragma once

#include "io/connector.h"

enum { TRIGGER_PROCESS_TIME, TRIGGER_PARTITION_TIME };

typedef struct {
    const char *path, *format, *path_pattern, *default_partition;
    int64_t monitor_interval_us; /* 0 for one look. */
    int64_t idle_timeout_us;

    int64_t file_bytes, rollover_us, inactivity_us, check_interval_us;
    bool compacts;
    int64_t compacted_file_bytes;

    int commit_trigger, time_extractor;
    int64_t commit_delay_us;
    const char *commit_policies, *success_name, *watermark_zone, *time_pattern, *time_formatter;
} filesystem_config;

extern const silt_connector filesystem_connector;
extern const silt_option filesystem_options[];

/* Fills in the connector's own options, and checks those of the format too. */
MUST_USE bool filesystem_configure(const io_table *table, silt_arena *arena, filesystem_config *out, silt_error *err);
/* Always false. `reason` follows the option's name. */
bool filesystem_refuse_option(const io_table *table, const char *key, const char *reason, silt_error *err);
