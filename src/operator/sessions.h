/* operator/sessions.h: the open sessions of each key. What a session holds, its content, is the operator's business.
 *
 * A row opens a window of one gap, and that joins the open sessions that it touches. A closed session is never
 * reopened. A row is late if it touches no open session and its own window is closed. */
#pragma once

#include "operator/key_records.h"
#include "operator/schedule.h"
#include "operator/window_gate.h"

typedef struct {
    size_t size; /* A content is zeroed at first. */
    /* Row i goes to contents[i]. */
    bool (*add)(void *owner, const silt_batch *rows, const state_ref *contents, silt_error *err);
    /* Leaves `from` owning nothing. */
    bool (*merge)(void *owner, state_ref into, state_ref from, silt_error *err);
    void *owner;
} session_content;

typedef struct {
    window_gate *gate;
    session_content content;
    key_records keys;
    list_shape open;
    state_schedule schedule;
} session_set;

session_set sessions_open(window_gate *gate, session_content content);
MUST_USE bool sessions_add(const session_set *set, const silt_batch *changes, silt_error *err);

/* These are gone once the output has been consumed. Before that the caller releases what the contents own. */
typedef struct {
    closed_windows windows;
    state_ref *contents, *keys;
} closed_sessions;

/* Removes up to a batch of the sessions that have closed. Clears the gate's `is_closing` if there are no more. */
closed_sessions sessions_take(const session_set *set);
