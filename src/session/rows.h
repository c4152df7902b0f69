/* session/rows.h: a batch as a program reads it. */
#pragma once

#include "base/buffer.h"
#include "column/batch.h"
#include "column/zone.h"
#include "silt.h"

struct silt_rows {
    const silt_batch *batch;
    const silt_zone *zone;
    int64_t commit;
    silt_buffer text;  /* Of the last silt_rows_text. */
    silt_arena values; /* Of the last silt_rows_value. */
};

void rows_free(silt_rows *rows);
