#include "connector/filesystem/options.h"

#include "connector/common_options.h"
#include "connector/records/record_format.h"

#define FIELD(member) .offset = offsetof(filesystem_config, member)

static const char *const triggers[] = {"process-time", "partition-time", NULL};
static const char *const time_extractors[] = {"default", NULL};

const silt_option filesystem_options[] = {
    {"path", OPTION_TEXT, FIELD(path), .required = true, .help = "A file, a folder, or - for standard input."},
    {"format", OPTION_TEXT, FIELD(format), .required = true, .help = "How the files are encoded."},
    {"partition.default-name", OPTION_TEXT, FIELD(default_partition), .fallback = "__DEFAULT_PARTITION__",
     .help = "Stands for a NULL or empty value in the name of a partition's folder."},

    {"source.path.regex-pattern", OPTION_TEXT, FIELD(path_pattern),
     .help = "Only files whose whole absolute path matches are read."},
    {"source.monitor-interval", OPTION_DURATION, FIELD(monitor_interval_us),
     .help = "How often to look for new files. With it, the table never ends."},
    {"scan.watermark.idle-timeout", OPTION_DURATION, FIELD(idle_timeout_us), .help = IDLE_TIMEOUT_HELP},

    {"sink.rolling-policy.file-size", OPTION_BYTES, FIELD(file_bytes), .fallback = "128 MB",
     .help = "A file is finished once it is this large."},
    {"sink.rolling-policy.rollover-interval", OPTION_DURATION, FIELD(rollover_us), .fallback = "30 min",
     .help = "A live job finishes a file once it is this old."},
    {"sink.rolling-policy.inactivity-interval", OPTION_DURATION, FIELD(inactivity_us), .fallback = "30 min",
     .help = "A live job finishes a file that has had no rows for this long."},
    {"sink.rolling-policy.check-interval", OPTION_DURATION, FIELD(check_interval_us),
     .help = "Has no effect: files are checked at every commit."},
    {"auto-compaction", OPTION_BOOL, FIELD(compacts), .help = "Every commit finishes one file for each partition."},
    {"compaction.file-size", OPTION_BYTES, FIELD(compacted_file_bytes),
     .help = "With auto-compaction, takes the place of sink.rolling-policy.file-size."},

    {"sink.partition-commit.policy.kind", OPTION_TEXT, FIELD(commit_policies),
     .help = "With success-file, an empty file marks each partition that is complete."},
    {"sink.partition-commit.success-file.name", OPTION_TEXT, FIELD(success_name), .fallback = "_SUCCESS",
     .help = "The name of that file."},
    {"sink.partition-commit.trigger", OPTION_CHOICE, FIELD(commit_trigger), .fallback = "process-time",
     .choices = triggers, .help = "Whether the clock or the watermark tells that a partition is complete."},
    {"sink.partition-commit.delay", OPTION_DURATION, FIELD(commit_delay_us), .fallback = "0 s",
     .help = "How long after its first row, or after its own time, a partition is complete."},
    {"sink.partition-commit.watermark-time-zone", OPTION_TEXT, FIELD(watermark_zone), .fallback = "UTC",
     .help = "The zone of a partition's time, if the watermark is on a TIMESTAMP_LTZ."},
    {"partition.time-extractor.kind", OPTION_CHOICE, FIELD(time_extractor), .choices = time_extractors,
     .help = "Only default: there are no Java classes."},
    {"partition.time-extractor.timestamp-pattern", OPTION_TEXT, FIELD(time_pattern),
     .help = "A partition's time, with $column for each value. By default the first partition column."},
    {"partition.time-extractor.timestamp-formatter", OPTION_TEXT, FIELD(time_formatter),
     .help = "The date pattern of that text, such as yyyyMMdd HH."},

    {"source.report-statistics", OPTION_IGNORED},
    {"sink.shuffle-by-partition.enable", OPTION_IGNORED},
    {"compaction.parallelism", OPTION_IGNORED},
    {0},
};

bool filesystem_refuse_option(const io_table *table, const char *key, const char *reason, silt_error *err) {
    const silt_property *property = properties_find(table->properties, key);
    return silt_fail(err, SILT_BAD_PARAMETER, property ? property->value_at : table->at, "option \"%s\" %s", key,
                     reason);
}

bool filesystem_configure(const io_table *table, silt_arena *arena, filesystem_config *out, silt_error *err) {
    *out = (filesystem_config){0};
    const silt_format *format = NULL;
    const void *format_config = NULL;
    TRY(record_format_configure(&filesystem_connector, table, out, arena, &format, &format_config, err));
    const struct {
        const char *key;
        int64_t value;
    } positive[] = {{"source.monitor-interval", out->monitor_interval_us},
                    {"sink.rolling-policy.file-size", out->file_bytes},
                    {"compaction.file-size", out->compacted_file_bytes}};
    for (size_t i = 0; i < COUNT_OF(positive); i++) {
        if (positive[i].value <= 0 && properties_find(table->properties, positive[i].key))
            return filesystem_refuse_option(table, positive[i].key, "must be more than 0", err);
    }
    if (out->compacts && out->compacted_file_bytes)
        out->file_bytes = out->compacted_file_bytes;
    return true;
}
