/* cli/run.h: silt run. */
#pragma once

#include "silt.h"

enum { EXIT_USAGE = 2 };

typedef struct {
    silt_config config; /* Without callbacks. SILT_FORM_VALUES prints a table. */
    const char *sql;    /* From -c, or else */
    const char *path;   /* the script's path, or "-". */
} run_request;

/* Returns the exit status. */
int run_command(const run_request *request);
