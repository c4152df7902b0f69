#include "connector/common_options.h"

static const silt_option options[] = {
    {"connector", OPTION_IGNORED},
    {"property-version", OPTION_IGNORED},
    {"scan.parallelism", OPTION_IGNORED},
    {"sink.parallelism", OPTION_IGNORED},
    /* Flink's watermarks need these, but Silt's follow every row. */
    {"scan.watermark.emit.strategy", OPTION_IGNORED},
    {"scan.watermark.alignment.#", OPTION_PATTERN},
    {0},
};

const silt_option_group common_options = {"", options, NULL};
