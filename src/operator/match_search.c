#include "operator/match_search.h"

/* How far one attempt has got with the present row. */
typedef struct {
    uint64_t takers;   /* A bit for each variable that takes the row. */
    uint32_t variable; /* The next to be asked, or their count. */
} attempt_probe;

struct match_search {
    const match_spec *spec;
    const row_timeline *timeline;
    const partition_table *partitions;
    term_reader *reader;
    size_t attempt_size;
    uint32_t variable_count;
    uint32_t last_required; /* The last variable that needs a row. */
    bool reads_rows_alone;  /* No condition looks at the attempt. */

    match_record *record;
    match_views *found;
    silt_buffer attempts, successors;
    size_t count;
    /* Each has room for `capacity` attempts. */
    attempt_probe *probes;
    match_view *views;
    uint32_t *asked;
    bool *fits;
    size_t capacity;
};

static void free_search(void *self) {
    match_search *search = self;
    buffer_free(&search->attempts);
    buffer_free(&search->successors);
}

match_search *search_open(const match_spec *spec, const row_timeline *timeline, term_reader *reader) {
    silt_arena *arena = timeline->context->arena;
    match_search *search = ARENA_NEW(arena, match_search);
    *search = (match_search){.spec = spec, .timeline = timeline, .partitions = timeline->partitions, .reader = reader};
    search->variable_count = (uint32_t)spec->variable_count;
    search->attempt_size = round_up(sizeof(match_attempt) + sizeof(uint32_t) * search->variable_count, 8);
    search->reads_rows_alone = true;
    for (uint32_t v = 0; v < search->variable_count; v++) {
        search->reads_rows_alone &= !spec->variables[v].condition;
        if (spec->variables[v].min)
            search->last_required = v;
    }
    arena_defer(arena, free_search, search);
    return search;
}

static match_attempt *attempt_at(const match_search *search, const silt_buffer *list, size_t index) {
    return (match_attempt *)(list->data + index * search->attempt_size);
}

static match_attempt *append_attempt(const match_search *search, silt_buffer *list) {
    char *attempt = buffer_reserve(list, search->attempt_size);
    list->length += search->attempt_size;
    return (match_attempt *)attempt;
}

static bool is_complete(const match_search *search, const match_attempt *attempt) {
    return attempt->variable == search->variable_count;
}

void search_load(match_search *search, match_record *record, match_views *found) {
    const size_t size = record->attempt_count * search->attempt_size;
    search->record = record;
    search->found = found;
    search->count = record->attempt_count;
    search->attempts.length = 0;
    if (size)
        buffer_append(&search->attempts, heap_read(search->partitions->heap, record->attempts, size), size);
}

void search_store(match_search *search) {
    state_heap *heap = search->partitions->heap;
    match_record *record = search->record;
    const size_t count = search->count;
    if (count > record->attempt_capacity || count * 8 < record->attempt_capacity) {
        if (record->attempts)
            heap_free(heap, record->attempts, record->attempt_capacity * search->attempt_size);
        record->attempt_capacity = (uint32_t)(2 * count);
        record->attempts = count ? heap_alloc(heap, record->attempt_capacity * search->attempt_size) : 0;
    }
    record->attempt_count = (uint32_t)count;
    const size_t size = count * search->attempt_size;
    if (size)
        memcpy(heap_write(heap, record->attempts, size), search->attempts.data, size);
}

uint64_t search_first_needed(const match_search *search, const match_record *record) {
    uint64_t first = record->next;
    if (record->attempt_count)
        first = HEAP_READ(search->partitions->heap, match_attempt, record->attempts)->start;
    return (uint64_t)MAX((int64_t)first - terms_reach_back(search->reader), 0);
}

static int64_t time_at(const match_search *search, uint64_t position) {
    return timeline_time(search->timeline, partition_row(search->partitions, &search->record->partition, position));
}

/* The position from which the next match may start. */
static bool resume_position(const match_search *search, const match_attempt *match, uint64_t *out, silt_error *err) {
    const match_spec *spec = search->spec;
    if (spec->skip == MATCH_SKIP_NEXT || spec->skip == MATCH_SKIP_PAST) {
        *out = match->start + (spec->skip == MATCH_SKIP_NEXT ? 1 : match->length);
        return true;
    }
    const uint32_t begin = attempt_begin(match, (uint32_t)spec->skip_variable);
    const uint32_t end = attempt_end(match, (uint32_t)spec->skip_variable);
    *out = match->start + (spec->skip == MATCH_SKIP_FIRST ? begin : end - 1);
    if (begin<end && * out> match->start)
        return true;
    error_set(err, SILT_BAD_DATA, spec->at, "AFTER MATCH SKIP cannot go to \"%s\", which %s",
              spec->variables[spec->skip_variable].name,
              begin == end ? "has no row in a match" : "is the first row of a match");
    return silt_hint(err, "Skip to a variable that always has a row after the first, or TO NEXT ROW.");
}

static void drop_leading(match_search *search, size_t count) {
    if (!count)
        return;
    search->count -= count;
    search->attempts.length = search->count * search->attempt_size;
    memmove(search->attempts.data, attempt_at(search, &search->attempts, count), search->attempts.length);
}

/* Takes the complete attempts from *next on, up to one that is not, and moves *next past those that they end. */
static bool take_matches(match_search *search, size_t *next, int64_t time_us, silt_error *err) {
    silt_arena *scratch = search->timeline->context->scratch;
    while (*next < search->count && is_complete(search, attempt_at(search, &search->attempts, *next))) {
        match_attempt *match =
            arena_copy(scratch, attempt_at(search, &search->attempts, (*next)++), search->attempt_size);
        ARENA_PUSH(scratch, search->found, (match_view){&search->record->partition, match, time_us});
        uint64_t resume;
        TRY(resume_position(search, match, &resume, err));
        for (; *next < search->count && attempt_at(search, &search->attempts, *next)->start < resume; ++*next)
            attempt_release(search->reader, attempt_at(search, &search->attempts, *next));
    }
    return true;
}

bool search_expire(match_search *search, int64_t time_us, silt_error *err) {
    size_t next = 0;
    while (search->spec->within_us && next < search->count) {
        const match_attempt *oldest = attempt_at(search, &search->attempts, next);
        const int64_t deadline_us = time_at(search, oldest->start) + search->spec->within_us;
        if (time_us < deadline_us)
            break;
        attempt_release(search->reader, oldest);
        next++;
        TRY(take_matches(search, &next, deadline_us, err));
    }
    drop_leading(search, next);
    return true;
}

bool search_finish(match_search *search, silt_error *err) {
    for (size_t next = 0; next < search->count;) {
        attempt_release(search->reader, attempt_at(search, &search->attempts, next++));
        TRY(take_matches(search, &next, time_at(search, search->record->next - 1), err));
    }
    drop_leading(search, search->count);
    return true;
}

bool search_preview(match_search *search, silt_error *err) {
    search_store(search);
    for (size_t i = 0; i < search->count; i++)
        attempt_at(search, &search->attempts, i)->totals = 0; /* The stored ones keep theirs. */
    return search_finish(search, err);
}

void search_restart(match_search *search, uint64_t position) {
    for (size_t i = 0; i < search->count; i++)
        attempt_release(search->reader, attempt_at(search, &search->attempts, i));
    drop_leading(search, search->count);
    search->record->next = position;
}

uint64_t search_oldest(const match_search *search) {
    return search->count ? attempt_at(search, &search->attempts, 0)->start : search->record->next;
}

static bool passes_gate(const match_search *search, const match_variable *variable, const char *row) {
    /* The cell of a NULL is zero. */
    return variable->gate < 0 || row_i64(&search->partitions->layout, row, variable->gate);
}

static void make_room(match_search *search) {
    silt_arena *arena = search->timeline->context->arena;
    if (search->count <= search->capacity)
        return;
    search->capacity = 2 * search->count;
    search->probes = ARENA_ARRAY(arena, attempt_probe, search->capacity);
    search->views = ARENA_ARRAY(arena, match_view, search->capacity);
    search->asked = ARENA_ARRAY(arena, uint32_t, search->capacity);
    search->fits = ARENA_ARRAY(arena, bool, search->capacity);
}

static uint32_t rows_taken(const match_attempt *attempt, uint32_t variable) {
    return attempt->length - attempt_begin(attempt, variable);
}

/* Offers the row to one variable, for all attempts that have got to it. */
static bool ask_variable(match_search *search, uint32_t v, const char *row, silt_error *err) {
    const match_variable *variable = &search->spec->variables[v];
    size_t count = 0;
    for (size_t i = 0; i < search->count; i++) {
        if (search->probes[i].variable != v)
            continue;
        match_attempt *attempt = attempt_at(search, &search->attempts, i);
        if (!variable->is_greedy && rows_taken(attempt, v) == variable->max) {
            search->probes[i].variable++;
            continue;
        }
        search->views[count] = (match_view){&search->record->partition, attempt};
        search->asked[count++] = (uint32_t)i;
    }
    const bool passes = count && passes_gate(search, variable, row);
    if (passes && variable->condition)
        TRY(terms_test(search->reader, (int)v, search->views, count, search->fits, err));
    for (size_t i = 0; i < count; i++) {
        attempt_probe *probe = &search->probes[search->asked[i]];
        const uint32_t taken = rows_taken(search->views[i].attempt, v);
        const bool fits = passes && (!variable->condition || search->fits[i]);
        probe->takers |= (uint64_t)(fits && taken < variable->max) << v;
        bool goes_on = taken >= variable->min && !(fits && variable->is_greedy);
        probe->variable = goes_on ? v + 1 : search->variable_count;
    }
    return true;
}

/* Keeps only the complete attempt at the end of the successors, of all that have its start. */
static void drop_rivals(match_search *search) {
    silt_buffer *list = &search->successors;
    const size_t last = list->length / search->attempt_size - 1;
    const match_attempt *winner = attempt_at(search, list, last);
    size_t first = last;
    while (first > 0 && attempt_at(search, list, first - 1)->start == winner->start)
        attempt_release(search->reader, attempt_at(search, list, --first));
    memmove(attempt_at(search, list, first), winner, search->attempt_size);
    list->length = (first + 1) * search->attempt_size;
}

/* What has been seen while the successors are made. */
typedef struct {
    uint64_t won_start; /* Of the last complete attempt. UINT64_MAX if there is none. */
    uint64_t looping;   /* A bit for each variable that an attempt is free both to stay in and to leave. */
    uint64_t last_start;
} successor_notes;

/* Where conditions read only the row, two attempts that loop in one variable fare alike, and the earlier one wins. */
static bool is_redundant(const match_search *search, successor_notes *notes, const match_attempt *parent, uint32_t v) {
    const match_spec *spec = search->spec;
    const match_variable *variable = &spec->variables[v];
    TRY(search->reads_rows_alone && variable->max == UINT32_MAX && rows_taken(parent, v) + 1 >= variable->min);
    bool ends_later_ones = spec->skip == MATCH_SKIP_PAST && !spec->within_us && notes->won_start == UINT64_MAX;
    if (parent->start != notes->last_start && !ends_later_ones)
        notes->looping = 0;
    notes->last_start = parent->start;
    const uint64_t seen = notes->looping;
    notes->looping |= UINT64_C(1) << v;
    return notes->looping == seen;
}

static void add_successor(match_search *search, successor_notes *notes, match_attempt *parent, uint32_t v) {
    if (parent->start == notes->won_start)
        return;
    const bool completes = v >= search->last_required && rows_taken(parent, v) + 1 >= search->spec->variables[v].min;
    if (!completes && is_redundant(search, notes, parent, v))
        return;
    match_attempt *child = append_attempt(search, &search->successors);
    copy_words(child, parent, search->attempt_size);
    parent->totals = 0; /* The first successor takes them over. */
    for (; child->variable < v; child->variable++)
        child->ends[child->variable] = child->length;
    child->length++;
    if (!completes)
        return;
    for (; child->variable < search->variable_count; child->variable++)
        child->ends[child->variable] = child->length;
    notes->won_start = child->start;
    drop_rivals(search);
}

static bool advance_attempts(match_search *search, silt_error *err) {
    successor_notes notes = {.won_start = UINT64_MAX};
    search->successors.length = 0;
    for (size_t i = 0; i < search->count; i++) {
        match_attempt *attempt = attempt_at(search, &search->attempts, i);
        if (is_complete(search, attempt)) {
            copy_words(append_attempt(search, &search->successors), attempt, search->attempt_size);
            notes.won_start = attempt->start;
        } else {
            for (uint64_t takers = search->probes[i].takers; takers; takers &= takers - 1)
                add_successor(search, &notes, attempt, (uint32_t)__builtin_ctzll(takers));
            attempt_release(search->reader, attempt);
        }
    }
    const silt_buffer spent = search->attempts;
    search->attempts = search->successors;
    search->successors = spent;
    search->count = (uint32_t)search->attempts.length / (uint32_t)search->attempt_size;
    if (search->count <= MATCH_MAX_ATTEMPTS)
        return true;
    error_set(err, SILT_LIMIT, search->spec->at, "a partition has more than %d partial matches of this pattern",
              MATCH_MAX_ATTEMPTS);
    return silt_hint(err, "Limit a match with WITHIN, or give its variables conditions that end it sooner.");
}

bool search_step(match_search *search, size_t *work, silt_error *err) {
    match_record *record = search->record;
    const char *row = partition_row(search->partitions, &record->partition, record->next);
    const int64_t time_us = timeline_time(search->timeline, row);
    TRY(search_expire(search, time_us, err));
    const match_variable *first = search->spec->variables;
    if (first->min == 0 || passes_gate(search, first, row)) {
        match_attempt *fresh = append_attempt(search, &search->attempts);
        memset(fresh, 0, search->attempt_size);
        fresh->start = record->next;
        search->count++;
    }
    record->next++;
    *work += search->count;
    if (!search->count)
        return true;

    make_room(search);
    for (size_t i = 0; i < search->count; i++)
        search->probes[i] = (attempt_probe){.variable = attempt_at(search, &search->attempts, i)->variable};
    for (uint32_t v = 0; v < search->variable_count; v++)
        TRY(ask_variable(search, v, row, err));
    TRY(advance_attempts(search, err));
    size_t next = 0;
    TRY(take_matches(search, &next, time_us, err));
    drop_leading(search, next);
    return true;
}
