/* connector/filesystem/lookout.h: finds the files that are new in a watched folder. One thread at a time. */
#pragma once

#include "connector/filesystem/listing.h"
#include "connector/filesystem/path_map.h"

typedef struct {
    listing_request listing;
    silt_reporter *reporter;
    int64_t interval_us;

    int64_t next_look_us; /* By the steady clock. */
    bool has_postponed;
    bool has_backlog; /* The last look was the first, and left files that were still being written. */
    silt_arena arena;
    path_map taken, mentioned;
} file_lookout;

/* If it is time to look, adds the files that no earlier look gave, in the order of their paths. What they point to
 * lives as long as the lookout, and `out` is on the heap. */
MUST_USE bool lookout_find(file_lookout *lookout, input_files *out, silt_error *err);
/* For a file that an earlier run took. Gives a copy that lives as long as the lookout. */
input_file lookout_take(file_lookout *lookout, input_file file);
/* Harmless on a zeroed lookout. */
void lookout_close(file_lookout *lookout);
