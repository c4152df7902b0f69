/* format/output.h: the forms in which results are printed, one line for each change. */
#pragma once

#include "base/buffer.h"
#include "io/sink.h"

typedef enum {
    OUTPUT_CHANGELOG, /* +I[6, 1, null] */
    OUTPUT_CSV,
    OUTPUT_JSONL, /* {"op":"+I","row":{"id":6}} */
} output_form;

typedef struct {
    output_form form;
    const silt_field *columns;
    int column_count;
    const silt_zone *zone;
    bool is_updating;     /* CSV then starts with a column "op". */
    const char *prefix;   /* Of each changelog line. May be NULL. */
    bool guards_formulas; /* In CSV, strings and names stay text in a spreadsheet. */
} output_config;

const silt_encoder *output_encoder(silt_arena *arena, const output_config *config);
/* Appends the line that comes before a result's rows, if the form has one. */
void output_header(const output_config *config, silt_buffer *out);
