/* runtime/sink_operators.h: the end of a dataflow, as two operators. */
#pragma once

#include "io/sink.h"
#include "operator/operator.h"

/* Stateless, with a silt_encoder for its spec. Each change becomes one value of bytes. */
extern const operator_type encode_operator;
/* With a silt_sink for its spec. Writes each batch, flushes after each step, and emits nothing. */
extern const operator_type write_operator;
