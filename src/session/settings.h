/* session/settings.h: what SET, RESET and SHOW act on. docs/settings.md describes each setting. */
#pragma once

#include "base/buffer.h"
#include "base/options.h"
#include "base/report.h"
#include "column/zone.h"

enum { MODE_STREAMING, MODE_BATCH, MODE_AUTOMATIC };
enum { LATE_ROWS_DROP, LATE_ROWS_FAIL, LATE_ROWS_CORRECT };
enum { SETTING_COUNT = 17 };

typedef struct {
    const silt_zone *zone; /* NULL for the machine's. */
    int runtime_mode, late_rows;
    bool has_mini_batch, splits_distinct, guards_formulas;
    int64_t mini_batch_latency_us, mini_batch_size;
    int64_t horizon_us; /* Negative if it is not set. */
    int64_t max_future_us, commit_interval_us, idle_timeout_us, state_ttl_us;
    int64_t memory_limit; /* 0 if it is not set. */
    int64_t batch_size;
    int64_t parallelism; /* 0 if it is not set. */
    const char *pipeline_name;
} setting_values;

typedef struct {
    setting_values values;
    char *written[SETTING_COUNT]; /* As the user set them, or NULL. */
    silt_buffer skipped;          /* Flink's options that are yet to be reported. */
} session_settings;

void settings_init(session_settings *settings);
void settings_free(session_settings *settings);

MUST_USE bool settings_set(session_settings *settings, const silt_property *property, silt_error *err);
/* All of them if `property` is NULL. */
MUST_USE bool settings_reset(session_settings *settings, const silt_property *property, silt_error *err);
/* One notice for all of Flink's options that were set since the last one. */
void settings_report_skipped(session_settings *settings, silt_reporter *reporter);

const silt_zone *settings_zone(const session_settings *settings);
MUST_USE bool settings_find(const silt_property *property, size_t *index, silt_error *err);
const char *settings_name(size_t index);
/* NULL if it has no value. */
const char *settings_text(const session_settings *settings, size_t index);
