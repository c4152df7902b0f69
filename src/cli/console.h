/* cli/console.h: standard output and standard error, shared by results, messages and the progress line.
 * Safe from any thread. Whole lines are never torn, and the progress line makes way for them. */
#pragma once

#include "silt.h"

void console_init(void);
bool console_shows_progress(void);

/* Writes whole lines to standard output. False once that has failed. */
bool console_write(const char *lines, size_t length);
/* The errno that writing failed with, or 0. */
int console_write_failure(void);

void console_notice(const char *message);
void console_problem(const silt_problem *problem);
/* Replaces the progress line. NULL removes it. */
void console_progress(const char *line);
