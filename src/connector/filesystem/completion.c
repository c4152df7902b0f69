#include "connector/filesystem/completion.h"

#include "base/utf8.h"
#include "column/batch.h"

#include <limits.h>
#include <strings.h>

#define POLICY_OPTION "sink.partition-commit.policy.kind"
#define ZONE_OPTION "sink.partition-commit.watermark-time-zone"
#define PATTERN_OPTION "partition.time-extractor.timestamp-pattern"
#define FORMATTER_OPTION "partition.time-extractor.timestamp-formatter"

static silt_span place_of(const io_table *table, const char *key) {
    const silt_property *property = properties_find(table->properties, key);
    return property ? property->value_at : table->at;
}

/* The partition column with the longest name that `text` starts with, or -1. */
static int level_named(const partition_scheme *scheme, const char *text) {
    int found = -1;
    for (int level = 0; level < scheme->count; level++) {
        const char *name = partition_column(scheme, level)->name;
        if (strncmp(text, name, strlen(name)) == 0 &&
            (found < 0 || strlen(name) > strlen(partition_column(scheme, found)->name)))
            found = level;
    }
    return found;
}

bool completion_rule_make(const filesystem_config *config, const partition_scheme *scheme, silt_arena *arena,
                          completion_rule *out, silt_error *err) {
    const io_table *table = scheme->table;
    *out = (completion_rule){config, scheme};
    char *rest = config->commit_policies ? arena_strdup(arena, config->commit_policies) : NULL;
    for (const char *policy; (policy = strsep(&rest, ", "));) {
        if (*policy && strcasecmp(policy, "success-file") != 0) {
            filesystem_refuse_option(table, POLICY_OPTION, "can only be 'success-file'", err);
            return silt_hint(err, "Silt has no Hive metastore, and runs no Java classes.");
        }
        out->marks |= *policy != '\0';
    }
    const char *name = config->success_name;
    if (name[strspn(name, ".")] == '\0' || strchr(name, '/') || strlen(name) > NAME_MAX)
        return filesystem_refuse_option(table, "sink.partition-commit.success-file.name", "is not a file name", err);
    for (const char *sign = config->time_pattern; sign && (sign = strchr(sign, '$')); sign++) {
        if (level_named(scheme, sign + 1) < 0)
            return filesystem_refuse_option(table, PATTERN_OPTION, "has a $ that no partition column follows", err);
    }
    const char *formatter = config->time_formatter;
    if (formatter)
        TRY(time_pattern_compile(arena, formatter, strlen(formatter), PATTERN_JAVA_TIME,
                                 place_of(table, FORMATTER_OPTION), &out->formatter, err));
    return zone_find(config->watermark_zone, strlen(config->watermark_zone), place_of(table, ZONE_OPTION), &out->zone,
                     err);
}

/* False if the value is NULL. */
static bool append_value(const partition_scheme *scheme, const char *folders, int level, silt_buffer *out) {
    for (int above = 0; above < level; above++)
        folders += strcspn(folders, "/") + 1;
    const char *name = folders + strlen(scheme->prefixes[level]);
    size_t length = strcspn(name, "/");
    SCOPED(arena_free) silt_arena arena = {0};
    silt_text text = partition_unescape(name, length, &arena);
    buffer_append(out, text_data(&text), text.length);
    return length != strlen(scheme->default_name) || memcmp(name, scheme->default_name, length) != 0;
}

/* False if one of its values is NULL. */
static bool spell_time(const completion_rule *rule, const char *folders, silt_buffer *out) {
    if (!rule->config->time_pattern)
        return append_value(rule->scheme, folders, 0, out);
    for (const char *at = rule->config->time_pattern; *at; at++) {
        if (*at != '$') {
            buffer_put(out, *at);
            continue;
        }
        int level = level_named(rule->scheme, at + 1);
        TRY(append_value(rule->scheme, folders, level, out));
        at += strlen(partition_column(rule->scheme, level)->name);
    }
    return true;
}

static bool partition_time(const completion_rule *rule, const char *folders, int64_t *out, silt_error *err) {
    static const silt_type instant = {.id = TYPE_TIMESTAMP_LTZ, .storage = STORAGE_I64, .precision = 6};
    SCOPED(buffer_free) silt_buffer spelling = {0};
    *out = INT64_MAX;
    if (!spell_time(rule, folders, &spelling))
        return true;
    const char *text = buffer_string(&spelling);
    silt_value time = {.i64 = 0};
    parse_status status =
        rule->formatter ? time_pattern_parse_value(rule->formatter, &instant, text, spelling.length, rule->zone, &time)
                        : parse_value(&instant, text, spelling.length, rule->zone, &time);
    *out = time.i64;
    if (status == PARSE_OK)
        return true;
    error_set(err, SILT_BAD_DATETIME, NO_SPAN, "the time of partition %s is \"%s\", which is not a valid timestamp",
              folders, excerpt_of(text, text + spelling.length).text);
    return silt_hint(err, "Say how it is made and spelt with '" PATTERN_OPTION "' and '" FORMATTER_OPTION "'.");
}

bool completion_due(const completion_rule *rule, const char *folders, int64_t *due, silt_error *err) {
    *due = INT64_MAX;
    if (!rule->marks || rule->scheme->count == 0)
        return true;
    if (rule->config->commit_trigger == TRIGGER_PROCESS_TIME)
        *due = clock_steady_us() - 1;
    else
        TRY(partition_time(rule, folders, due, err));
    if (__builtin_add_overflow(*due, rule->config->commit_delay_us, due))
        *due = INT64_MAX;
    return true;
}

bool completion_has_come(const completion_rule *rule, int64_t due, int64_t watermark) {
    int64_t now = rule->config->commit_trigger == TRIGGER_PROCESS_TIME ? clock_steady_us() : watermark;
    return rule->marks && (watermark == WATERMARK_END || now > due);
}
