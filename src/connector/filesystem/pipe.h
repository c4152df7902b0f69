/* connector/filesystem/pipe.h: standard input, FIFOs and devices, whose bytes can be read only once. */
#pragma once

#include "connector/filesystem/input_file.h"

/* Refuses a pipe that is being read, and standard input that ever was: a second reader would miss rows in silence.
 * Errors name the cause; the caller adds the place. */
MUST_USE bool pipe_open(const input_file *file, byte_stream **out, silt_error *err);
