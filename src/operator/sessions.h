/* operator/sessions.h: the open sessions of each key. What a session holds, its content, is the operator's business.
 *
 * A row opens a window of one gap, and that joins the open sessions that it touches. A closed session is never
 * reopened. A row is late if it touches no open session and its own window is closed.
 *
 * If late rows correct, closed sessions go on a shelf, and a row is left out only if its own window is beyond the
 * horizon. One that touches a closed session reopens it, after which it closes like any other. */
#pragma once

#include "operator/key_records.h"
#include "operator/schedule.h"
#include "operator/shelf.h"
#include "operator/window_gate.h"

typedef struct {
    size_t size; /* A content is zeroed at first. */
    /* Row i goes to contents[i]. */
    bool (*add)(void *owner, const silt_batch *rows, const state_ref *contents, silt_error *err);
    /* Leaves `from` owning nothing. */
    bool (*merge)(void *owner, state_ref into, state_ref from, silt_error *err);
    /* Only for contents that pass the horizon. */
    void (*release)(void *owner, state_ref content);
    void *owner;
} session_content;

typedef struct {
    window_gate *gate;
    session_content content;
    key_records keys;
    list_shape open;
    state_schedule schedule;
    window_shelf shelf;    /* These two only if late rows correct. */
    state_timers expiries; /* Of keys that have sessions from the shelf. */
} session_set;

session_set sessions_open(window_gate *gate, session_content content);
MUST_USE bool sessions_add(const session_set *set, const silt_batch *changes, silt_error *err);

/* These are gone once the output has been consumed. Before that the caller shelves them, or releases what the contents
 * own. */
typedef struct {
    closed_windows windows;
    state_ref *contents, *keys;
    uint8_t *kinds; /* Of their changes. NULL for inserts. */
} closed_sessions;

/* Removes up to a batch of the sessions that have closed. Clears the gate's `is_closing` if there are no more. */
closed_sessions sessions_take(const session_set *set);

/* The rest is for when late rows correct. This comes before sessions_add, and leaves in *changes the rows for that.
 * It gives the closed sessions that they touch, as they were emitted, and in *causes the row that touches each. */
MUST_USE bool sessions_reopen(const session_set *set, silt_batch *changes, closed_sessions *out, uint32_t **causes,
                              silt_error *err);
void sessions_shelve(const session_set *set, const closed_sessions *closed, silt_column *keys);
/* Frees a batch of those that are beyond the horizon. Returns whether there may be more. */
bool sessions_expire(const session_set *set);
