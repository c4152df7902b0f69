/* connector/push/given.h: a bounded table of the one batch that a program is appending. */
#pragma once

#include "io/connector.h"

typedef struct given_table {
    io_table table;  /* First, since the connector is handed this. */
    silt_batch rows; /* Of the run that is under way. */
} given_table;

/* Not in the registry. */
extern const silt_connector given_connector;
