/* format/json/encoder.h: rows as JSON objects, bare or in a change message. */
#pragma once

#include "format/json_write.h"
#include "io/sink.h"

/* The text around a row. An update is written as a delete and an insert. */
typedef struct {
    const char *before_added, *after_added, *before_removed, *after_removed;
} json_envelope;

const silt_encoder *json_encoder_new(const io_table *table, const json_envelope *envelope, const json_style *style,
                                     silt_arena *arena);
