/* Each distinct valid time is a step, which has the last version recorded for it. A version changes its own step and
 * the end of the one before. A tombstone, as it comes or is overruled, changes the steps from its time on. */
#include "table/mapped/sweep.h"

#include "store/keys.h"

enum { NONE = -1, WORD_BITS = 64 };

typedef struct {
    int64_t valid;
    int64_t event;         /* NONE until a version is recorded for it. */
    history_stretch shown; /* Up to now, if the step is shown. */
} timeline_step;

typedef struct {
    silt_arena *arena;
    const history_event *events;
    timeline_step *steps;
    int64_t step_count;
    uint64_t *is_shown;      /* A bit for each step, */
    int64_t lowest, highest; /* of which none is set outside these. */
    int64_t *tombstones;     /* Those in force. Their times ascend. */
    int64_t tombstone_count;
    int64_t now;
    history_stretches found;
} timeline;

static int compare_times(const void *a, const void *b) {
    return KEY_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static void list_steps(timeline *self, size_t count) {
    int64_t *times = ARENA_ARRAY(self->arena, int64_t, count);
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        times[i] = self->events[i].valid;
        is_sorted &= !i || times[i - 1] <= times[i];
    }
    if (!is_sorted)
        qsort(times, count, sizeof *times, compare_times);
    self->steps = ARENA_ARRAY(self->arena, timeline_step, count);
    for (size_t i = 0; i < count; i++) {
        if (!i || times[i] != times[i - 1])
            self->steps[self->step_count++] = (timeline_step){times[i], NONE};
    }
    self->is_shown = ARENA_ZEROS(self->arena, uint64_t, count / WORD_BITS + 1);
    self->lowest = self->step_count;
    self->highest = NONE;
}

static int64_t step_at(const timeline *self, int64_t valid) {
    int64_t low = 0, high = self->step_count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (self->steps[middle].valid < valid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t shown_before(const timeline *self, int64_t step) {
    for (int64_t at = MIN(step - 1, self->highest); at >= self->lowest; at -= at % WORD_BITS + 1) {
        const uint64_t bits = self->is_shown[at / WORD_BITS] << (WORD_BITS - 1 - at % WORD_BITS);
        if (bits)
            return at - __builtin_clzll(bits);
    }
    return NONE;
}

static int64_t shown_after(const timeline *self, int64_t step) {
    for (int64_t at = MAX(step + 1, self->lowest); at <= self->highest; at += WORD_BITS - at % WORD_BITS) {
        const uint64_t bits = self->is_shown[at / WORD_BITS] >> (at % WORD_BITS);
        if (bits)
            return at + __builtin_ctzll(bits);
    }
    return NONE;
}

/* The time of the first tombstone in force that was recorded after the event. */
static int64_t cut_after(const timeline *self, int64_t event) {
    int64_t low = 0, high = self->tombstone_count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (self->tombstones[middle] < event)
            low = middle + 1;
        else
            high = middle;
    }
    return low < self->tombstone_count ? self->events[self->tombstones[low]].valid : STORE_OPEN_END_US;
}

static void hide(timeline *self, int64_t step) {
    uint64_t *word = &self->is_shown[step / WORD_BITS];
    const uint64_t bit = UINT64_C(1) << (step % WORD_BITS);
    history_stretch ended = self->steps[step].shown;
    ended.row_end = self->now;
    if ((*word & bit) && ended.row_start < ended.row_end)
        ARENA_PUSH(self->arena, &self->found, ended);
    *word &= ~bit;
}

/* Brings a step up to date, given that those after it are. */
static void refresh(timeline *self, int64_t position) {
    if (position == NONE || self->steps[position].event == NONE)
        return;
    timeline_step *step = &self->steps[position];
    const uint32_t entry = self->events[step->event].entry;
    int64_t valid_to = cut_after(self, step->event);
    const int64_t next = valid_to > step->valid ? shown_after(self, position) : NONE;
    if (next != NONE)
        valid_to = MIN(valid_to, self->steps[next].valid);
    const bool is_shown = self->is_shown[position / WORD_BITS] >> (position % WORD_BITS) & 1;
    if (is_shown && step->shown.entry == entry && step->shown.valid_to == valid_to)
        return;
    hide(self, position);
    if (valid_to <= step->valid)
        return;
    step->shown = (history_stretch){entry, step->valid, valid_to, self->now};
    self->is_shown[position / WORD_BITS] |= UINT64_C(1) << (position % WORD_BITS);
    self->lowest = MIN(self->lowest, position);
    self->highest = MAX(self->highest, position);
}

static void take_event(timeline *self, int64_t number) {
    const history_event *event = &self->events[number];
    const int64_t own = step_at(self, event->valid);
    int64_t cut_from = NONE;
    if (event->is_tombstone) {
        self->tombstones[self->tombstone_count++] = number;
        cut_from = own;
    } else {
        self->steps[own].event = number;
        while (self->tombstone_count && self->events[self->tombstones[self->tombstone_count - 1]].valid > event->valid)
            cut_from = step_at(self, self->events[self->tombstones[--self->tombstone_count]].valid);
    }
    if (cut_from != NONE) {
        for (int64_t step = self->highest; step >= cut_from; step--)
            refresh(self, step);
        refresh(self, shown_before(self, cut_from));
    }
    if (!event->is_tombstone) {
        refresh(self, own);
        refresh(self, shown_before(self, own));
    }
}

/* Events of one recorded time may change a step and change it back. */
static void join_unchanged(history_stretches *found, silt_arena *arena, const history_event *events, size_t count) {
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, events[i].entry);
        most = MAX(most, events[i].entry);
    }
    history_stretch **last = ARENA_ZEROS(arena, history_stretch *, count ? most - least + 1 : 0);
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        const history_stretch stretch = found->items[i];
        history_stretch **before = &last[stretch.entry - least];
        if (*before && (*before)->row_end == stretch.row_start && (*before)->valid_to == stretch.valid_to) {
            (*before)->row_end = stretch.row_end;
        } else {
            *before = &found->items[kept++];
            **before = stretch;
        }
    }
    found->count = kept;
}

history_stretches sweep_timeline(const history_event *events, size_t count, silt_arena *arena) {
    timeline self = {arena, events, .tombstones = ARENA_ARRAY(arena, int64_t, count)};
    list_steps(&self, count);
    bool has_tombstone = false;
    for (size_t i = 0; i < count; i++) {
        self.now = events[i].recorded;
        has_tombstone |= events[i].is_tombstone;
        take_event(&self, (int64_t)i);
    }
    self.now = STORE_OPEN_END_US;
    for (int64_t step = 0; step < self.step_count; step++)
        hide(&self, step);
    if (has_tombstone)
        join_unchanged(&self.found, arena, events, count);
    return self.found;
}
