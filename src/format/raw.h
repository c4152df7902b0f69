/* format/raw.h: each line is the value of the table's one column. */
#pragma once

#include "format/format.h"

extern const silt_format raw_format;
