/* connector/common_options.h: the keys that Flink allows on any table. None of them changes what Silt does. */
#pragma once

#include "base/options.h"

extern const silt_option_group common_options;

/* Each connector that can be live lists the option scan.watermark.idle-timeout. */
#define IDLE_TIMEOUT_HELP "After this long without rows, the table holds back no watermark."
