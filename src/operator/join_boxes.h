/* operator/join_boxes.h: the search of join_range.h for two ranges at once, such as valid time and system time.
 * Either alone may hold for most rows of a key. So each row is a box, and the boxes are halved again and again by the
 * edge that parts them best. A search skips every part whose bounding box it misses. */
#pragma once

#include "operator/join_range.h"

/* As range_walk_start and range_walk_next. The probe's first range has no NULL. */
range_walk boxes_walk_start(const range_search *search, const join_bag *bag, state_ref index, const silt_batch *probes,
                            size_t row);
size_t boxes_walk_next(const range_search *search, range_walk *walk, state_ref *rows, size_t capacity);
