/* A batch comes from one side, so the other side's bags stand still while it is joined. `push` stores the batch and
 * notes which bag each row meets. Each `pull` then lists a batch of candidate pairs, tests them, and makes changes of
 * those that pass.
 *
 * Without a condition, a row has a match if the other bag of its key has any row. With one, rows count their matches.
 * Once the side that is read first has ended, rows of the other are `passing`: they meet it, and are not stored.
 */
#include "operator/join.h"

#include "function/evaluate.h"
#include "operator/expiry.h"
#include "operator/join_leftovers.h"

/* What is known about a row of the batch. */
enum {
    PROBE_IS_VOID = 1,   /* It takes back a row that never came. */
    PROBE_KEY_MATCH = 2, /* The other side has rows of its key. */
    PROBE_FLIPS_KEY = 4, /* It is the first row of its bag, or was the last. */
    PROBE_NULL_KEY = 8,  /* It can match nothing. */
};

typedef struct {
    int input;
    silt_batch batch;
    const silt_column *keys;
    state_ref *entries;
    join_offers offers;
    uint8_t *flags;
    bag_walk *walks;
    bool is_passing;
    range_walk *searches; /* May be NULL. A row has one of these or a walk. */
    size_t next;          /* The first row that is not finished, */
    uint64_t matches;     /* and those that it has had so far. */
} join_probe;

typedef struct {
    const regular_join_spec *spec;
    operator_context *context;
    join_sides sides;
    silt_evaluator *condition;
    join_leftovers *leftovers;
    join_probe probe;
    bool has_ended;
    state_ref is_loaded; /* bool: the first side has ended. */
    range_search search;
} regular_join;

static bool release_key(void *state, state_ref entry) {
    const regular_join *self = state;
    join_record *record = HEAP_WRITE(self->context->heap, join_record, entry);
    for (int side = 0; side < 2; side++)
        join_store_clear(&self->sides.sides[side].store, &record->bags[side]);
    return true;
}

static bool join_open(const void *untyped_spec, operator_context *context, void **state, silt_error *err) {
    (void)err;
    regular_join *self = ARENA_NEW(context->arena, regular_join);
    self->spec = untyped_spec;
    self->context = context;
    const size_t index_size = self->spec->range.is_set ? sizeof(range_index) : 0;
    self->sides = join_sides_open(self->spec, context, sizeof(join_record) + index_size);
    if (self->spec->condition)
        self->condition = evaluator_new(context->arena, &self->spec->condition, 1);
    if (self->spec->has_first_side)
        self->is_loaded = heap_alloc_zeroed(context->heap, sizeof(int64_t));
    if (self->spec->range.is_set) {
        const join_side *first = &self->sides.sides[self->spec->first_side];
        join_range range = self->spec->range;
        range.start = first->places[range.start];
        range.end = first->places[range.end];
        if (range.second.is_set) {
            range.second.start = first->places[range.second.start];
            range.second.end = first->places[range.second.end];
        }
        self->search = (range_search){&first->store, range};
    }
    if (self->spec->waits_for_end)
        self->leftovers = leftovers_open(&self->sides);
    else
        expiry_watch(context, &self->sides.table, release_key, self);
    *state = self;
    return true;
}

static bool fail_second_match(const regular_join *self, silt_error *err) {
    error_set(err, "21000", self->spec->at, "a subquery that is used as a value gave more than one row");
    return silt_hint(err, "Aggregate its rows, add LIMIT 1, or compare with IN, SOME or ALL.");
}

static void flag_null_keys(const regular_join *self, join_probe *probe) {
    for (int k = 0; k < self->spec->sides[0].key.count; k++) {
        const uint8_t *nulls = probe->keys[k].nulls;
        for (size_t i = 0; nulls && !self->spec->matches_nulls[k] && i < probe->batch.row_count; i++)
            probe->flags[i] |= nulls[i] ? PROBE_NULL_KEY : 0;
    }
}

static bool is_empty(const join_record *record) {
    return !record->bags[0].count && !record->bags[1].count;
}

/* Inserts into an inner join ask for none of the bookkeeping below. */
static void store_plainly(regular_join *self) {
    const join_probe probe = self->probe;
    const join_store store = self->sides.sides[probe.input].store;
    for (size_t i = 0; i < probe.batch.row_count; i++) {
        if (probe.flags[i] & PROBE_NULL_KEY) {
            probe.walks[i] = (bag_walk){0};
            continue;
        }
        join_record *record = HEAP_WRITE(store.heap, join_record, probe.entries[i]);
        probe.walks[i] = (bag_walk){.bag = record->bags[!probe.input]};
        heap_prefetch(store.heap, probe.walks[i].bag.root);
        join_store_add(&store, &record->bags[probe.input], &probe.offers, i);
    }
}

/* Whether anything that may yet happen depends on the row. */
static bool needs_keeping(const regular_join *self, uint8_t flags) {
    const regular_join_spec *spec = self->spec;
    const int input = self->probe.input;
    if (flags & PROBE_NULL_KEY)
        return spec->sides[input].retracts && join_shows_alone(spec->kind, input, false);
    bool is_settled = !join_emits_pairs(spec->kind) && input == JOIN_LEFT_SIDE && (flags & PROBE_KEY_MATCH) &&
                      !spec->condition && !spec->sides[0].retracts && !spec->sides[1].retracts && !spec->waits_for_end;
    return !is_settled;
}

static void store_row(regular_join *self, join_record *record, size_t row) {
    const regular_join_spec *spec = self->spec;
    join_probe *probe = &self->probe;
    const join_store *store = &self->sides.sides[probe->input].store;
    join_bag *own = &record->bags[probe->input];
    const join_bag *other = &record->bags[!probe->input];
    uint8_t flags = probe->flags[row];
    if (other->count && !(flags & PROBE_NULL_KEY))
        flags |= PROBE_KEY_MATCH;

    bool was_empty = !own->count;
    if (needs_keeping(self, flags)) {
        if (!row_kind_retracts(batch_kind(&probe->batch, row)))
            join_store_add(store, own, &probe->offers, row);
        else if (!join_store_remove(store, own, &probe->offers, row))
            flags = PROBE_IS_VOID;
    }
    if (was_empty != !own->count)
        flags |= PROBE_FLIPS_KEY;

    bool flips_others = probe->input == JOIN_RIGHT_SIDE && (flags & PROBE_FLIPS_KEY) && !spec->waits_for_end;
    bool walks = (flags & PROBE_KEY_MATCH) && (join_emits_pairs(spec->kind) || spec->condition || flips_others);
    probe->walks[row] = (bag_walk){.bag = walks ? *other : (join_bag){0}};
    heap_prefetch(store->heap, probe->walks[row].bag.root);
    probe->flags[row] = flags;
}

static bool store_rows(regular_join *self, silt_error *err) {
    const join_probe *probe = &self->probe;
    const bool counts_by_key = self->spec->is_single && !self->spec->condition;
    uint32_t *firsts = ARENA_ARRAY(self->context->scratch, uint32_t, probe->batch.row_count);
    size_t first_count = 0;
    for (size_t i = 0; i < probe->batch.row_count; i++) {
        join_record *record = HEAP_WRITE(self->context->heap, join_record, probe->entries[i]);
        bool is_new = is_empty(record);
        store_row(self, record, i);
        firsts[first_count] = (uint32_t)i;
        first_count += is_new && !is_empty(record);
        if (counts_by_key && record->bags[JOIN_LEFT_SIDE].count && record->bags[JOIN_RIGHT_SIDE].count > 1)
            return fail_second_match(self, err);
    }
    if (self->leftovers)
        leftovers_add(self->leftovers, &probe->batch, probe->entries, firsts, first_count);
    return true;
}

static void remove_empty_keys(const regular_join *self) {
    const join_probe *probe = &self->probe;
    state_heap *heap = self->context->heap;
    for (size_t i = 0; i < probe->batch.row_count; i++) {
        if (!is_empty(HEAP_READ(heap, join_record, probe->entries[i])))
            continue;
        /* Later rows may have the same entry, and must not find it empty. */
        HEAP_WRITE(heap, join_record, probe->entries[i])->bags[0].count = 1;
        table_remove(&self->sides.table, probe->entries[i]);
    }
}

/* Without a condition, the only sign that a stored row has been matched is a row in the other bag of its key. */
static bool leave_trace(regular_join *self, size_t row, silt_error *err) {
    join_probe *probe = &self->probe;
    join_record *record = HEAP_WRITE(self->context->heap, join_record, probe->entries[row]);
    join_bag *own = &record->bags[probe->input];
    if (own->count)
        return !self->spec->is_single || fail_second_match(self, err);
    join_store_add(&self->sides.sides[probe->input].store, own, &probe->offers, row);
    probe->flags[row] |= PROBE_FLIPS_KEY;
    return true;
}

static bool pass_rows(regular_join *self, silt_error *err) {
    const regular_join_spec *spec = self->spec;
    join_probe *probe = &self->probe;
    state_heap *heap = self->context->heap;
    const bool leaves_trace = !spec->condition && self->sides.sides[!probe->input].tracks_matches;
    const bool needs_rows = join_emits_pairs(spec->kind) || spec->condition;
    const bool allows_one = spec->is_single && !spec->condition && probe->input == JOIN_LEFT_SIDE;
    for (size_t i = 0; i < probe->batch.row_count; i++) {
        probe->walks[i] = (bag_walk){0};
        if (!probe->entries[i] || (probe->flags[i] & PROBE_NULL_KEY))
            continue;
        const join_bag bag = HEAP_READ(heap, join_record, probe->entries[i])->bags[!probe->input];
        if (!bag.count)
            continue;
        if (allows_one && bag.count > 1)
            return fail_second_match(self, err);
        probe->flags[i] |= PROBE_KEY_MATCH;
        TRY(!leaves_trace || leave_trace(self, i, err));
        if (probe->searches && range_is_worth_searching(&bag)) {
            state_ref index = probe->entries[i] + sizeof(join_record);
            probe->searches[i] = range_walk_start(&self->search, &bag, index, &probe->batch, i);
        } else if (needs_rows || ((probe->flags[i] & PROBE_FLIPS_KEY) && !spec->waits_for_end)) {
            probe->walks[i].bag = bag;
            heap_prefetch(heap, bag.root);
        }
    }
    return true;
}

static bool join_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    regular_join *self = state;
    silt_arena *scratch = self->context->scratch;
    const join_side *side = &self->sides.sides[input];
    const size_t count = changes->row_count;
    join_probe *probe = &self->probe;
    *probe = (join_probe){.input = input, .batch = *changes};
    probe->keys = batch_pick(scratch, changes, self->spec->sides[input].key);
    probe->entries = ARENA_ARRAY(scratch, state_ref, count);
    probe->walks = ARENA_ARRAY(scratch, bag_walk, count);
    probe->flags = arena_zeroed(scratch, count);
    flag_null_keys(self, probe);
    probe->is_passing = self->is_loaded && *HEAP_READ(self->context->heap, bool, self->is_loaded);
    if (!probe->is_passing || self->sides.sides[!input].tracks_matches)
        probe->offers = join_store_offer(&side->store, batch_pick(scratch, changes, side->stored), count, scratch);
    if (probe->is_passing) {
        probe->searches = self->spec->range.is_set ? ARENA_ZEROS(scratch, range_walk, count) : NULL;
        table_find(&self->sides.table, probe->keys, count, scratch, probe->entries);
        return pass_rows(self, err);
    }
    table_upsert(&self->sides.table, probe->keys, count, scratch, probe->entries);

    bool retracts = self->spec->sides[input].retracts;
    if (self->spec->kind == JOIN_INNER && !retracts) {
        store_plainly(self);
        return true;
    }
    TRY(store_rows(self, err));
    if (retracts)
        remove_empty_keys(self);
    return true;
}

/* Pairs of a row of the batch and a stored row of its key. */
typedef struct {
    join_pairs pairs;
    state_ref *refs;
    size_t finished; /* The rows of the batch before this one have no further candidates. */
} join_candidates;

static join_candidates list_candidates(const regular_join *self) {
    const join_probe *probe = &self->probe;
    const join_store store = self->sides.sides[!probe->input].store;
    silt_arena *scratch = self->context->scratch;
    const size_t capacity = self->context->batch_rows;
    uint32_t *causes = ARENA_ARRAY(scratch, uint32_t, capacity);
    state_ref *refs = ARENA_ARRAY(scratch, state_ref, capacity);
    size_t count = 0;
    size_t row = probe->next;
    for (; row < probe->batch.row_count; row++) {
        size_t end = count + bag_walk_next(&store, &probe->walks[row], refs + count, capacity - count);
        if (probe->searches)
            end += range_walk_next(&self->search, &probe->searches[row], refs + end, capacity - end);
        while (count < end)
            causes[count++] = (uint32_t)row;
        if (!bag_walk_is_done(&probe->walks[row]) || (probe->searches && !range_walk_is_done(&probe->searches[row])))
            break;
    }
    const char **rows = ARENA_ARRAY(scratch, const char *, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = join_store_row(&store, refs[i]);
    join_candidates found = {
        {.count = count, .causes = causes, .keys = probe->keys, .input = &probe->batch}, refs, row};
    found.pairs.rows[!probe->input] = rows;
    return found;
}

static bool test_candidates(const regular_join *self, join_candidates *found, silt_error *err) {
    join_pairs *pairs = &found->pairs;
    const char **rows = pairs->rows[!self->probe.input];
    silt_batch tested = join_pairs_to_test(&self->sides, pairs);
    uint32_t *passed = ARENA_ARRAY(self->context->scratch, uint32_t, pairs->count);
    TRY(evaluator_select(self->condition, &tested, self->context->scratch, passed, &pairs->count, err));
    for (size_t i = 0; i < pairs->count; i++) {
        pairs->causes[i] = pairs->causes[passed[i]];
        rows[i] = rows[passed[i]];
        found->refs[i] = found->refs[passed[i]];
    }
    return true;
}

static uint8_t change_kind(bool retracts) {
    return retracts ? ROW_DELETE : ROW_INSERT;
}

/* `padded` is the side that is missing, or -1. */
static inline void add_change(join_pairs *changes, int stored_side, size_t cause, const char *stored, bool retracts,
                              int padded, bool mark) {
    size_t at = changes->count++;
    changes->causes[at] = (uint32_t)cause;
    changes->rows[stored_side][at] = stored;
    changes->kinds[at] = change_kind(retracts);
    changes->marks[at] = mark;
    if (padded >= 0)
        changes->is_padding[padded][at] = true;
}

/* Counts a stored row's match coming or going, and sets *flips if that is its first or was its last. */
static bool count_match(const regular_join *self, state_ref stored, bool retracts, bool *flips, silt_error *err) {
    uint32_t *matches = HEAP_WRITE(self->context->heap, uint32_t, stored);
    *flips = retracts ? --*matches == 0 : (*matches)++ == 0;
    if (!retracts && !*flips && self->spec->is_single)
        return fail_second_match(self, err);
    return retracts || *matches ||
           silt_fail(err, SILT_LIMIT, self->spec->at, "a row of the join has more than %u matches", UINT32_MAX);
}

/* What was shown of the stored row goes before what takes its place. */
static bool change_for_match(const regular_join *self, size_t row, const char *stored, state_ref ref,
                             join_pairs *changes, silt_error *err) {
    const join_kind kind = self->spec->kind;
    const join_probe *probe = &self->probe;
    const int other = !probe->input;
    const bool retracts = row_kind_retracts(batch_kind(&probe->batch, row));
    bool flips = probe->flags[row] & PROBE_FLIPS_KEY;
    if (self->condition && self->sides.sides[other].tracks_matches)
        TRY(count_match(self, ref, retracts, &flips, err));
    flips &= !self->leftovers;
    if (flips && join_shows_alone(kind, other, retracts))
        add_change(changes, other, row, stored, true, probe->input, retracts);
    if (join_emits_pairs(kind))
        add_change(changes, other, row, stored, retracts, -1, false);
    if (flips && join_shows_alone(kind, other, !retracts))
        add_change(changes, other, row, stored, false, probe->input, !retracts);
    return true;
}

static bool finish_row(regular_join *self, size_t row, join_pairs *changes, silt_error *err) {
    join_probe *probe = &self->probe;
    const join_side *side = &self->sides.sides[probe->input];
    const uint8_t flags = probe->flags[row];
    const uint64_t matches = probe->matches;
    probe->matches = 0;
    if (!side->tracks_matches || (flags & PROBE_IS_VOID))
        return true;
    const bool retracts = row_kind_retracts(batch_kind(&probe->batch, row));
    if (matches > 1 && self->spec->is_single)
        return fail_second_match(self, err);
    if (self->condition && matches && !retracts && !probe->is_passing) {
        const join_record *record = HEAP_READ(self->context->heap, join_record, probe->entries[row]);
        join_store_set_matches(&side->store, &record->bags[probe->input], &probe->offers, row,
                               (uint32_t)MIN(matches, UINT32_MAX));
    }
    bool has_match = self->condition ? matches > 0 : (flags & PROBE_KEY_MATCH) != 0;
    bool waits = self->leftovers && !(flags & PROBE_NULL_KEY) && !probe->is_passing;
    const int other = !probe->input;
    if (!waits && join_shows_alone(self->spec->kind, probe->input, has_match))
        add_change(changes, other, row, self->sides.sides[other].store.padding, retracts, other, has_match);
    return true;
}

/* Adds to the matches the changes of rows that stand alone. */
static bool change_for_matches(regular_join *self, const join_candidates *found, join_pairs *out, silt_error *err) {
    join_probe *probe = &self->probe;
    silt_arena *scratch = self->context->scratch;
    const join_pairs *matches = &found->pairs;
    const int other = !probe->input;
    const size_t capacity = 2 * matches->count + found->finished - probe->next;
    join_pairs changes = {.keys = probe->keys, .input = &probe->batch};
    changes.causes = ARENA_ARRAY(scratch, uint32_t, capacity);
    changes.rows[other] = ARENA_ARRAY(scratch, const char *, capacity);
    changes.kinds = arena_alloc(scratch, capacity);
    changes.marks = arena_alloc(scratch, capacity);
    for (int side = 0; side < 2; side++)
        changes.is_padding[side] = arena_zeroed(scratch, capacity);

    size_t i = 0;
    for (size_t row = probe->next; row <= found->finished; row++) {
        for (; i < matches->count && matches->causes[i] == row; i++, probe->matches++)
            TRY(change_for_match(self, row, matches->rows[other][i], found->refs[i], &changes, err));
        if (row < found->finished)
            TRY(finish_row(self, row, &changes, err));
    }
    for (int side = 0; side < 2; side++) {
        if (!memchr(changes.is_padding[side], true, changes.count))
            changes.is_padding[side] = NULL;
    }
    if (!memchr(changes.kinds, ROW_DELETE, changes.count))
        changes.kinds = NULL;
    *out = changes;
    return true;
}

static bool pull_probe(regular_join *self, silt_batch *out, silt_error *err) {
    join_probe *probe = &self->probe;
    join_candidates found = list_candidates(self);
    if (self->condition && found.pairs.count)
        TRY(test_candidates(self, &found, err));
    join_pairs changes = found.pairs;
    if (self->spec->kind != JOIN_INNER) {
        TRY(change_for_matches(self, &found, &changes, err));
    } else if (probe->batch.kinds) {
        changes.kinds = arena_alloc(self->context->scratch, changes.count);
        for (size_t i = 0; i < changes.count; i++)
            changes.kinds[i] = change_kind(row_kind_retracts(probe->batch.kinds[changes.causes[i]]));
    }
    probe->next = found.finished;
    if (changes.count) {
        *out = join_pairs_to_emit(&self->sides, &changes);
        batch_follow(self->context->scratch, out, &probe->batch, changes.causes);
    }
    return true;
}

static bool join_advance(void *state, const operator_progress *progress, silt_error *err) {
    (void)err;
    regular_join *self = state;
    self->has_ended = progress->watermark == WATERMARK_END;
    if (self->is_loaded && (progress->ended_inputs >> self->spec->first_side & 1))
        *HEAP_WRITE(self->context->heap, bool, self->is_loaded) = true;
    return true;
}

static bool join_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    regular_join *self = state;
    const join_probe *probe = &self->probe;
    if (probe->next < probe->batch.row_count) {
        TRY(pull_probe(self, out, err));
        *flow = probe->next < probe->batch.row_count ? FLOW_MORE : FLOW_DONE;
    } else if (self->has_ended && self->leftovers) {
        leftovers_pull(self->leftovers, out, flow);
    }
    return true;
}

const operator_type regular_join_operator = {
    .name = "Join",
    .open = join_open,
    .push = join_push,
    .advance = join_advance,
    .pull = join_pull,
};
