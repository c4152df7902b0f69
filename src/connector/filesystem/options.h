/* connector/filesystem/options.h: the options of the filesystem connector. */
#pragma once

#include "io/table.h"

typedef struct {
    const char *path, *format, *path_pattern;
} filesystem_config;

extern const silt_option filesystem_options[];

/* Refuses the options of Flink's connector that ask for something that Silt does not do. */
MUST_USE bool filesystem_refuse_unsupported(silt_properties properties, silt_error *err);
