/* plan/bind/sameness.h: values as a stored table tells them apart, for which NaN equals NaN. */
#pragma once

#include "plan/bind/binder.h"

/* Equal for two values just when they would be one key. */
const silt_expr *bind_identity(const expr_env *env, const silt_expr *value);
