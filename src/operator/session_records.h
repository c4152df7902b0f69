/* operator/session_records.h: how a session_set lies in the heap. Only for sessions.c and sessions_closed.c. */
#pragma once

#include "operator/sessions.h"

/* Its content follows it. */
typedef struct {
    int64_t start, end, closes_at;
    uint64_t arrival;         /* Of its first row. */
    state_ref key : 62;       /* 0 once another has absorbed it. */
    state_ref is_emitted : 1; /* It has come from the shelf, and is not on the schedule. */
    state_ref is_updated : 1; /* It was reopened, and keeps its bounds. */
} session;

typedef struct {
    int64_t start;
    state_ref session;
} open_session;

typedef struct {
    state_list open; /* By start. They do not touch, so that is also the order in which they close. */
    state_ref latest;
    uint32_t session_count; /* With those that have closed and are yet to be taken, and with its expiries. */
    bool is_removed;
} session_key;

typedef struct {
    int64_t tick;
    state_ref key;
} key_expiry;

static inline session *write_session(const session_set *set, state_ref ref) {
    return HEAP_WRITE(set->open.heap, session, ref);
}

static inline state_ref content_of(state_ref ref) {
    return ref + sizeof(session);
}

static inline state_ref open_at(const session_set *set, const session_key *key, uint64_t index) {
    return ((const open_session *)list_read(&set->open, &key->open, index))->session;
}

static inline void note_latest(const session_set *set, session_key *key) {
    key->latest = key->open.count ? open_at(set, key, key->open.count - 1) : 0;
}

static inline bool reaches(const session_set *set, const session_key *key, uint64_t index, int64_t time) {
    return HEAP_READ(set->open.heap, session, open_at(set, key, index))->end >= time;
}
