/* connector/push/push.h: a table whose rows a program gives through silt.h. */
#pragma once

#include "io/connector.h"

extern const silt_connector push_connector;
