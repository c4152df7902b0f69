/* cli/monitor.h: a thread that watches a running session. It draws the progress line, and interrupts the session on
 * Ctrl-C, on SIGTERM, and when nobody reads its results any more. A second signal ends the process at once. */
#pragma once

#include "silt.h"

/* False, with errno set, if it could not start. */
bool monitor_start(silt_session *session);
void monitor_stop(void);
/* Says whether a result is on its way to standard output. */
void monitor_set_printing(bool is_printing);
/* The signal that interrupted the session, or 0. */
int monitor_signal(void);
