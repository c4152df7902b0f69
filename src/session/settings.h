/* session/settings.h: what SET, RESET and SHOW act on. docs/settings.md describes each setting. */
#pragma once

#include "base/buffer.h"
#include "base/options.h"
#include "base/report.h"
#include "column/zone.h"

enum { MODE_STREAMING, MODE_BATCH, MODE_AUTOMATIC };
enum { LATE_ROWS_NOT_SET = -1, LATE_ROWS_DROP, LATE_ROWS_FAIL, LATE_ROWS_CORRECT };
enum { SETTING_COUNT = 21 };

typedef struct {
    bool is_set;
    int64_t us;
} time_setting;

typedef struct {
    const silt_zone *zone; /* NULL for the machine's. */
    int runtime_mode, late_rows;
    bool has_mini_batch, splits_distinct, guards_formulas;
    int64_t mini_batch_latency_us, mini_batch_size;
    int64_t horizon_us; /* Negative if it is not set. */
    int64_t max_future_us, commit_interval_us, idle_timeout_us, state_ttl_us, held_back_us;
    int64_t memory_limit; /* 0 if it is not set. */
    int64_t batch_size;
    int64_t parallelism; /* 0 if it is not set. */
    const char *pipeline_name;
    time_setting as_of;                    /* A local time. */
    time_setting as_recorded, commit_time; /* Instants. */
} setting_values;

typedef struct {
    setting_values values;
    char *written[SETTING_COUNT]; /* As the user set them, or NULL. */
    silt_buffer skipped;          /* Flink's options that are yet to be reported. */
    int64_t imported_commits;     /* Since silt.commit_time was set. */
} session_settings;

void settings_init(session_settings *settings);
void settings_free(session_settings *settings);

MUST_USE bool settings_set(session_settings *settings, const silt_property *property, silt_error *err);
/* All of them if `property` is NULL. */
MUST_USE bool settings_reset(session_settings *settings, const silt_property *property, silt_error *err);
/* One notice for all of Flink's options that were set since the last one. */
void settings_report_skipped(session_settings *settings, silt_reporter *reporter);

/* Gives the time of the next commit, if silt.commit_time is set. */
bool settings_commit_time(const session_settings *settings, int64_t *out);
/* A commit of rows has used that time, so the next is a microsecond later. */
void settings_count_commit(session_settings *settings);

/* Whether late rows revise results. Unless silt.late-rows is set, they do so only in a materialized view. */
static inline bool settings_correct_late(const session_settings *settings, bool is_materialized) {
    const int policy = settings->values.late_rows;
    return policy == LATE_ROWS_CORRECT || (policy == LATE_ROWS_NOT_SET && is_materialized);
}

const silt_zone *settings_zone(const session_settings *settings);
MUST_USE bool settings_find(const silt_property *property, size_t *index, silt_error *err);
const char *settings_name(size_t index);
/* NULL if it has no value. */
const char *settings_text(const session_settings *settings, size_t index);
