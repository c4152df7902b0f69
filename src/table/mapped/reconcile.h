/* table/mapped/reconcile.h: what an input that is read anew adds to its history. */
#pragma once

#include "base/fields.h"
#include "table/mapped/entries.h"
#include "table/mapped/sink.h"

/* `again` are the entries that the whole input would make of an empty history, in key order. Where a key's entries so
 * far are the start of those, the rest are written. Otherwise the difference between the rows held is. */
MUST_USE bool reconcile_whole(store_txn *txn, const mapped_sink_spec *spec, marked_rows again, silt_error *err);

/* The same for an input that now holds these rows, but the entries are handed out, in key order. */
MUST_USE bool reconcile_pending(store_txn *txn, const mapped_history *mapping, marked_rows input, silt_arena *arena,
                                marked_rows *out, silt_error *err);
void capture_count(mapped_capture *capture, marked_rows entries);

/* For an input that has no end: the entries that the history had when the input started again. */
typedef struct known_entries known_entries;
/* `saved` is NULL to take all that the history has, or else what known_entries_save wrote. */
MUST_USE bool known_entries_load(store_txn *txn, const mapped_history *mapping, field_reader *saved, silt_arena *arena,
                                 known_entries **out, silt_error *err);
/* Lists those that are not used up, which takes no bytes if there are none. */
void known_entries_save(known_entries *self, silt_buffer *out);
/* Leaves out each entry that repeats a known one, which is then used up. */
marked_rows known_entries_skip(known_entries *self, marked_rows entries, silt_arena *arena);
