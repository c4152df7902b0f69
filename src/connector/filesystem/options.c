#include "connector/filesystem/options.h"

#define FIELD(member) .offset = offsetof(filesystem_config, member)

const silt_option filesystem_options[] = {
    {"path", OPTION_TEXT, FIELD(path), .required = true, .help = "A file, a folder, or - for standard input."},
    {"format", OPTION_TEXT, FIELD(format), .required = true, .help = "How the files are encoded."},
    {"source.path.regex-pattern", OPTION_TEXT, FIELD(path_pattern),
     .help = "Only files whose whole absolute path matches are read."},
    {"source.report-statistics", OPTION_IGNORED},
    {"sink.shuffle-by-partition.enable", OPTION_IGNORED},
    {"compaction.parallelism", OPTION_IGNORED},
    {0},
};

static const struct {
    const char *prefix, *feature;
} unsupported[] = {
    {"source.monitor-interval", "watch a folder for new files"},
    {"partition.", "read or write partitioned folders"},
    {"sink.partition-commit.", "write files"},
    {"sink.rolling-policy.", "write files"},
    {"auto-compaction", "write files"},
    {"compaction.file-size", "write files"},
};

bool filesystem_refuse_unsupported(silt_properties properties, silt_error *err) {
    for (size_t i = 0; i < properties.count; i++) {
        const silt_property *property = &properties.items[i];
        for (size_t j = 0; j < COUNT_OF(unsupported); j++) {
            if (strncmp(property->key, unsupported[j].prefix, strlen(unsupported[j].prefix)) == 0)
                return silt_fail(err, SILT_UNSUPPORTED, property->key_at,
                                 "option \"%s\" is not supported: connector \"filesystem\" cannot %s", property->key,
                                 unsupported[j].feature);
        }
    }
    return true;
}
