/* connector/common_options.h: the keys that Flink allows on any table. None of them changes what Silt does. */
#pragma once

#include "base/options.h"

extern const silt_option_group common_options;
