/* runtime/stage_record.h: what a stage holds between two steps besides its heaps, as part of a job's record: its
 * watermark, its counters, and the rows that wait in its exchange. */
#pragma once

#include "runtime/record.h"
#include "runtime/stage.h"

void stage_save(const stage *self, silt_buffer *out);
/* For a stage that has just been opened. */
MUST_USE bool stage_restore(stage *self, field_reader saved, silt_error *err);
/* Whether a saved stage has rows that wait. */
bool stage_record_holds_rows(field_reader saved);
