/* session/flink_options.h: Flink's options that Silt does not have, and what setting one does. */
#pragma once

#include "base/options.h"
#include "base/suggest.h"

bool flink_option_exists(const char *key);
/* Passes an option that only tunes Flink, or that asks for what Silt does anyway. Refuses the rest. */
MUST_USE bool flink_option_check(const silt_property *property, silt_error *err);
void flink_options_offer(suggestion *search);
