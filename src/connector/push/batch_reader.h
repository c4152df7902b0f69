/* connector/push/batch_reader.h: the reading half of a source whose pieces are batches in memory. */
#pragma once

#include "io/source.h"

/* A silt_source's `read`, for pieces that start with a silt_batch. */
MUST_USE bool batch_piece_read(silt_source *source, void *piece, silt_arena *arena, silt_reader **out, silt_error *err);
