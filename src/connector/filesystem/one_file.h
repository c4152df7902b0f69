/* connector/filesystem/one_file.h: the sink of COPY TO. It makes exactly the file that 'path' names, which appears or
 * is replaced only once it is whole. Standard output, a pipe and a device are written as the rows come. */
#pragma once

#include "io/connector.h"

typedef struct {
    io_table io; /* First, since the connector is handed this. It has the options of the filesystem connector. */
    bool has_header;
} one_file_spec;

/* Not in the registry. */
extern const silt_connector one_file_connector;
