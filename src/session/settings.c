#include "session/settings.h"

#include "base/clock.h"
#include "column/parse.h"
#include "runtime/job.h"
#include "session/flink_options.h"

#include <strings.h>

#define SETTING(key, kind, member) .name = (key), .type = OPTION_##kind, .offset = offsetof(setting_values, member)

static const char *const runtime_modes[] = {"streaming", "batch", "automatic", NULL};
static const char *const late_row_policies[] = {"drop", "fail", "correct", NULL};

static const silt_option options[] = {
    {SETTING("execution.checkpointing.interval", DURATION, commit_interval_us), .fallback = "1 s",
     .help = "How often a job commits."},
    {SETTING("execution.runtime-mode", CHOICE, runtime_mode), .choices = runtime_modes, .fallback = "streaming",
     .help = "Whether a query gives every change, or only its final rows."},
    {SETTING("parallelism.default", INTEGER, parallelism), .min = 1, .max = INT16_MAX,
     .help = "The most threads that a job uses."},
    {SETTING("pipeline.name", TEXT, pipeline_name), .help = "Names the jobs of INSERT statements."},
    {SETTING("silt.as_of", TEXT, as_of), .help = "The valid time that queries read."},
    {SETTING("silt.as_recorded", TEXT, as_recorded), .help = "The system time that queries read."},
    {SETTING("silt.batch-size", INTEGER, batch_size), .min = 1, .max = JOB_MAX_BATCH_ROWS, .fallback = "2048",
     .help = "Rows that an operator takes at once."},
    {SETTING("silt.commit_time", TEXT, commit_time), .help = "Stamps the following commits, to import history."},
    {SETTING("silt.csv.guard-formulas", BOOL, guards_formulas), .fallback = "true",
     .help = "In CSV results, marks text that a spreadsheet would run as a formula."},
    {SETTING("silt.held-back-notice", DURATION, held_back_us), .fallback = "1 min",
     .help = "A job or live query that has waited this long for a watermark says so."},
    {SETTING("silt.late-rows", CHOICE, late_rows), .choices = late_row_policies,
     .help = "What becomes of a late row. Unless it is set, materialized views correct and all else drops."},
    {SETTING("silt.late-rows.horizon", DURATION, horizon_us),
     .help = "How far behind the watermark state is kept for late rows."},
    {SETTING("silt.max-future", DURATION, max_future_us), .fallback = "1 d",
     .help = "On a live source, a time further ahead of the clock moves no watermark."},
    {SETTING("silt.memory-limit", BYTES, memory_limit), .help = "State beyond this much goes to disk."},
    {SETTING("table.exec.mini-batch.allow-latency", DURATION, mini_batch_latency_us),
     .help = "Checked only: a mini-batch never waits for rows."},
    {SETTING("table.exec.mini-batch.enabled", BOOL, has_mini_batch), .fallback = "false",
     .help = "Lets changes to one key be folded."},
    {SETTING("table.exec.mini-batch.size", INTEGER, mini_batch_size),
     .help = "Checked only: a mini-batch is one step of at most 65,536 source rows."},
    {SETTING("table.exec.source.idle-timeout", DURATION, idle_timeout_us), .fallback = "0",
     .help = "A live source that has no rows for this long holds back no watermark."},
    {SETTING("table.exec.state.ttl", DURATION, state_ttl_us), .fallback = "0",
     .help = "State that has not changed for this long is forgotten."},
    {SETTING("table.local-time-zone", TEXT, zone), .help = "The zone of times that have none."},
    {SETTING("table.optimizer.distinct-agg.split.enabled", BOOL, splits_distinct), .fallback = "false",
     .help = "Shares DISTINCT aggregates among threads whatever their key."},
};

static_assert(COUNT_OF(options) == SETTING_COUNT, "SETTING_COUNT is out of date");
static_assert(BATCH_DEFAULT_ROWS == 2048, "the default of silt.batch-size is out of date");

static bool is_for(const silt_option *option, size_t offset) {
    return option->offset == offset;
}

static bool is_time(const silt_option *option) {
    return is_for(option, offsetof(setting_values, as_of)) || is_for(option, offsetof(setting_values, as_recorded)) ||
           is_for(option, offsetof(setting_values, commit_time));
}

/* Where the past is read, a bare date means the end of that day. An empty value is none, as in PostgreSQL. */
static bool parse_time(const silt_option *option, const silt_property *property, setting_values *values,
                       silt_error *err) {
    static const silt_type local = {TYPE_TIMESTAMP, STORAGE_I64, TIMESTAMP_I64_PRECISION};
    static const silt_type instant = {TYPE_TIMESTAMP_LTZ, STORAGE_I64, TIMESTAMP_I64_PRECISION};
    time_setting *target = (time_setting *)((char *)values + option->offset);
    const silt_zone *zone = values->zone ? values->zone : zone_local();
    const char *text = property->value;
    *target = (time_setting){.is_set = text[0] != '\0'};
    if (!target->is_set)
        return true;
    bool is_local = target == &values->as_of;
    bool is_end_of_day = target != &values->commit_time && !strchr(text, ':');
    silt_value time;
    if (parse_value(is_local || is_end_of_day ? &local : &instant, text, strlen(text), zone, &time) != PARSE_OK) {
        error_set(err, SILT_BAD_DATETIME, property->value_at, "%s needs a time, not \"%s\"", option->name, text);
        return silt_hint(err, "Write it as '2026-10-03' or '2026-10-03 12:00:00', with an offset if it has one.");
    }
    target->us = time.i64;
    if (is_end_of_day)
        target->us = (is_local ? time.i64 + US_PER_DAY : zone_to_instant_us(zone, time.i64 + US_PER_DAY)) - 1;
    return true;
}

static bool parse_setting(const silt_option *option, const silt_property *property, setting_values *values,
                          silt_error *err) {
    const char *text = property->value;
    if (is_for(option, offsetof(setting_values, zone))) {
        values->zone = NULL;
        return strcasecmp(text, "default") == 0 || strcasecmp(text, "local") == 0 ||
               zone_find(text, strlen(text), property->value_at, &values->zone, err);
    }
    if (is_for(option, offsetof(setting_values, horizon_us)) && strcasecmp(text, "unlimited") == 0) {
        values->horizon_us = INT64_MAX;
        return true;
    }
    if (is_time(option))
        return parse_time(option, property, values, err);
    return option_parse(option, property, values, err);
}

/* From the defaults and the written values, all of which have been checked. A time keeps the meaning that it had
 * in the zone that it was set in. */
static void recompute(session_settings *settings) {
    const setting_values *old = &settings->values;
    settings->values = (setting_values){.late_rows = LATE_ROWS_NOT_SET,
                                        .horizon_us = -1,
                                        .as_of = old->as_of,
                                        .as_recorded = old->as_recorded,
                                        .commit_time = old->commit_time};
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (is_time(&options[i])) {
            ((time_setting *)((char *)&settings->values + options[i].offset))->is_set &= settings->written[i] != NULL;
            continue;
        }
        silt_property property = {options[i].name, settings->written[i] ? settings->written[i] : options[i].fallback};
        silt_error err;
        if (property.value && !parse_setting(&options[i], &property, &settings->values, &err))
            silt_die("%s", err.message);
    }
}

static void replace(session_settings *settings, size_t index, const char *value) {
    free(settings->written[index]);
    settings->written[index] = value ? memcpy(memory_new(strlen(value) + 1), value, strlen(value)) : NULL;
}

void settings_init(session_settings *settings) {
    *settings = (session_settings){0};
    recompute(settings);
}

void settings_free(session_settings *settings) {
    for (size_t i = 0; i < SETTING_COUNT; i++)
        free(settings->written[i]);
    buffer_free(&settings->skipped);
}

static const char *own_name(const char *key) {
    static const char *const aliases[][2] = {{"TimeZone", "table.local-time-zone"},
                                             {"time_zone", "table.local-time-zone"},
                                             {"provisa.as_of", "silt.as_of"},
                                             {"provisa.as_recorded", "silt.as_recorded"}};
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (strcasecmp(key, aliases[i][0]) == 0)
            return aliases[i][1];
    }
    return key;
}

bool settings_find(const silt_property *property, size_t *index, silt_error *err) {
    const char *key = own_name(property->key);
    suggestion search = {.typed = key};
    for (*index = 0; *index < SETTING_COUNT; ++*index) {
        if (strcasecmp(key, options[*index].name) == 0)
            return true;
        suggest_offer(&search, options[*index].name);
    }
    if (flink_option_exists(key))
        return silt_fail(err, SILT_UNDEFINED_OBJECT, property->key_at, "setting \"%s\" is Flink's alone", key);
    flink_options_offer(&search);
    error_set(err, SILT_UNDEFINED_OBJECT, property->key_at, "there is no setting \"%s\"", key);
    error_set_hint(err, "SHOW ALL lists the settings.");
    return suggest_hint(&search, err);
}

/* A setting may be in a family of Flink's options of which the others have no effect. */
static bool is_only_flinks(const char *key) {
    for (size_t i = 0; i < SETTING_COUNT; i++)
        TRY(strcasecmp(options[i].name, key) != 0);
    return flink_option_exists(key);
}

bool settings_set(session_settings *settings, const silt_property *property, silt_error *err) {
    if (is_only_flinks(property->key)) {
        TRY(flink_option_check(property, err));
        buffer_printf(&settings->skipped, "%s\"%s\"", settings->skipped.length ? ", " : "", property->key);
        return true;
    }
    size_t index = 0;
    TRY(settings_find(property, &index, err));
    setting_values trial = settings->values;
    TRY(parse_setting(&options[index], property, &trial, err));
    replace(settings, index, property->value);
    settings->values = trial;
    if (is_for(&options[index], offsetof(setting_values, commit_time)))
        settings->imported_commits = 0;
    recompute(settings);
    return true;
}

bool settings_reset(session_settings *settings, const silt_property *property, silt_error *err) {
    if (!property) {
        for (size_t i = 0; i < SETTING_COUNT; i++)
            replace(settings, i, NULL);
    } else if (!is_only_flinks(property->key)) {
        size_t index = 0;
        TRY(settings_find(property, &index, err));
        replace(settings, index, NULL);
    }
    recompute(settings);
    return true;
}

void settings_report_skipped(session_settings *settings, silt_reporter *reporter) {
    if (settings->skipped.length)
        report_notice(reporter, "options that only tune Flink have no effect here: %s",
                      buffer_string(&settings->skipped));
    settings->skipped.length = 0;
}

bool settings_commit_time(const session_settings *settings, int64_t *out) {
    if (settings->values.commit_time.is_set)
        *out = settings->values.commit_time.us + settings->imported_commits;
    return settings->values.commit_time.is_set;
}

void settings_count_commit(session_settings *settings) {
    settings->imported_commits++;
}

const silt_zone *settings_zone(const session_settings *settings) {
    return settings->values.zone ? settings->values.zone : zone_local();
}

const char *settings_name(size_t index) {
    return options[index].name;
}

const char *settings_text(const session_settings *settings, size_t index) {
    if (is_for(&options[index], offsetof(setting_values, zone)))
        return zone_name(settings_zone(settings));
    if (is_for(&options[index], offsetof(setting_values, late_rows)) && !settings->written[index])
        return late_row_policies[LATE_ROWS_DROP];
    return settings->written[index] ? settings->written[index] : options[index].fallback;
}
