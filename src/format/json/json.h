/* format/json/json.h: the formats that hold one JSON record on each line.
 *
 * `next` finds where each wanted value lies, and `column` converts it. The general parser (records.c, change_events.c)
 * defines what a line means. From a line that it has read a layout is learned (layout.c), and later lines that differ
 * only in their values are matched against that instead (match.c). */
#pragma once

#include "format/format.h"

extern const silt_format json_format, debezium_json_format, canal_json_format, maxwell_json_format;
