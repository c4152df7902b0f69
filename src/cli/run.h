/* cli/run.h: silt run. */
#pragma once

#include "silt.h"

enum { EXIT_USAGE = 2 };

typedef struct {
    silt_config config; /* Without callbacks. SILT_FORM_VALUES prints a table. */
    const char *sql;    /* From -c, or else */
    const char *path;   /* the script's path, or "-". */
} run_request;

typedef silt_status (*session_work)(silt_session *session, const void *context);

/* Does the work in a session that prints its results and problems, and stops on a signal. Both return the exit status.
 */
int run_in_session(silt_config config, session_work work, const void *context);
int run_command(const run_request *request);
