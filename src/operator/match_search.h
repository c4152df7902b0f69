/* operator/match_search.h: runs a pattern over the rows of one partition.
 *
 * An attempt begins at every row, and forks where a row can go to more than one variable. Attempts are listed by their
 * start, and then those first that gave a row to an earlier variable. Of those with one start, the first to complete
 * wins. It becomes a match once no attempt is left that began earlier, and then ends those that AFTER MATCH SKIP rules
 * out. */
#pragma once

#include "base/buffer.h"
#include "operator/match_terms.h"

typedef struct {
    row_partition partition;
    uint64_t next; /* The first row that has not been tried. */
    state_ref attempts;
    uint32_t attempt_count, attempt_capacity;
} match_record;

typedef struct match_search match_search;
typedef VECTOR(match_view) match_views;

match_search *search_open(const match_spec *spec, const row_timeline *timeline, term_reader *reader);

/* The calls between these two work on this partition, and append its matches to `found`, in scratch memory. The caller
 * releases each of those attempts. */
void search_load(match_search *search, match_record *record, match_views *found);
void search_store(match_search *search);

/* Tries the next row. Adds the number of attempts that it looked at to *work. */
MUST_USE bool search_step(match_search *search, size_t *work, silt_error *err);
/* Ends the attempts for which WITHIN has run out by this time. */
MUST_USE bool search_expire(match_search *search, int64_t time_us, silt_error *err);
/* There are no more rows, so this ends all attempts that are not complete. */
MUST_USE bool search_finish(match_search *search, silt_error *err);
/* Instead of search_store: stores the attempts, and finds the matches that search_finish would. */
MUST_USE bool search_preview(match_search *search, silt_error *err);
/* Ends all attempts, and goes on from this row. */
void search_restart(match_search *search, uint64_t position);
/* Where the oldest attempt began, or the next row if there is none. */
uint64_t search_oldest(const match_search *search);

/* The first row that the stored attempts, or later ones, may read. */
uint64_t search_first_needed(const match_search *search, const match_record *record);
