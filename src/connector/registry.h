/* connector/registry.h: every connector, by name. */
#pragma once

#include "io/connector.h"

/* Ends with NULL. */
extern const silt_connector *const silt_connectors[];

/* An unknown name is an error that offers the nearest. */
MUST_USE bool connector_find(const char *name, silt_span at, const silt_connector **out, silt_error *err);
