/* format/csv/csv.h: delimited text. docs/csv.md says what it reads, and record.h gives its grammar. */
#pragma once

#include "format/format.h"

extern const silt_format csv_format;
