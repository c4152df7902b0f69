#include "operator/join_leftovers.h"

struct join_leftovers {
    const join_sides *sides;
    entry_agenda agenda;
    /* The keys that have been taken from it, and how far their rows have been emitted. */
    state_ref *entries;
    uint64_t *arrivals;
    size_t count, next;
    bool has_more_keys, is_walking;
    int side;
    bag_walk walk;
};

join_leftovers *leftovers_open(const join_sides *sides) {
    const operator_context *context = sides->context;
    join_leftovers *self = ARENA_NEW(context->arena, join_leftovers);
    self->sides = sides;
    self->agenda = agenda_open(context);
    self->entries = ARENA_ARRAY(context->arena, state_ref, context->batch_rows);
    self->arrivals = ARENA_ZEROS(context->arena, uint64_t, context->batch_rows);
    return self;
}

void leftovers_add(join_leftovers *self, const silt_batch *input, const state_ref *entries, const uint32_t *rows,
                   size_t count) {
    agenda_add(&self->agenda, input, entries, rows, ARENA_ZEROS(self->sides->context->scratch, int64_t, count), count);
}

static void take_keys(join_leftovers *self) {
    operator_flow flow = FLOW_DONE;
    due_entries due = agenda_take(&self->agenda, WATERMARK_END, &flow);
    for (size_t i = 0; i < due.count; i++) {
        self->entries[i] = due.entries[i];
        if (self->sides->context->emits_places)
            self->arrivals[i] = due.arrivals[i];
    }
    self->count = due.count;
    self->next = 0;
    self->has_more_keys = flow == FLOW_MORE;
}

/* Looks at up to `capacity` rows of the present key and side, and returns how many. `refs` has room for them. */
static size_t visit_bag(join_leftovers *self, join_pairs *pairs, state_ref *refs, size_t capacity) {
    const regular_join_spec *spec = self->sides->spec;
    const int input = self->side;
    const join_side *side = &self->sides->sides[input];
    const join_record *record = HEAP_READ(side->store.heap, join_record, self->entries[self->next]);
    const bool key_has_match = record->bags[!input].count > 0;
    if (!self->is_walking) {
        bool may_show = spec->condition ? side->tracks_matches : join_shows_alone(spec->kind, input, key_has_match);
        self->walk = (bag_walk){.bag = may_show ? record->bags[input] : (join_bag){0}};
    }
    size_t count = bag_walk_next(&side->store, &self->walk, refs, capacity);
    for (size_t i = 0; i < count; i++) {
        const char *row = join_store_row(&side->store, refs[i]);
        bool has_match = spec->condition ? *(const uint32_t *)row > 0 : key_has_match;
        if (!join_shows_alone(spec->kind, input, has_match))
            continue;
        size_t at = pairs->count++;
        pairs->causes[at] = (uint32_t)self->next;
        pairs->rows[input][at] = row;
        pairs->rows[!input][at] = self->sides->sides[!input].store.padding;
        pairs->is_padding[!input][at] = true;
        pairs->marks[at] = has_match;
    }
    self->is_walking = !bag_walk_is_done(&self->walk);
    if (!self->is_walking) {
        self->next += (size_t)input;
        self->side = !input;
    }
    return count;
}

static void emit(const join_leftovers *self, join_pairs *pairs, silt_batch *out) {
    const operator_context *context = self->sides->context;
    state_ref *entries = ARENA_ARRAY(context->scratch, state_ref, pairs->count);
    uint64_t *arrivals = ARENA_ARRAY(context->scratch, uint64_t, pairs->count);
    int64_t *due_us = ARENA_ARRAY(context->scratch, int64_t, pairs->count);
    for (size_t i = 0; i < pairs->count; i++) {
        entries[i] = self->entries[pairs->causes[i]];
        arrivals[i] = self->arrivals[pairs->causes[i]];
        due_us[i] = WATERMARK_END;
        pairs->causes[i] = (uint32_t)i;
    }
    silt_column *keys = ARENA_ARRAY(context->scratch, silt_column, self->sides->table.key.column_count);
    table_decode_keys(&self->sides->table, entries, pairs->count, context->scratch, keys);
    pairs->keys = keys;
    *out = join_pairs_to_emit(self->sides, pairs);
    operator_label_due(context, out, due_us, arrivals);
}

void leftovers_pull(join_leftovers *self, silt_batch *out, operator_flow *flow) {
    silt_arena *scratch = self->sides->context->scratch;
    const size_t capacity = self->sides->context->batch_rows;
    if (self->next == self->count)
        take_keys(self);
    join_pairs pairs = {.causes = ARENA_ARRAY(scratch, uint32_t, capacity), .marks = arena_alloc(scratch, capacity)};
    for (int input = 0; input < 2; input++) {
        pairs.rows[input] = ARENA_ARRAY(scratch, const char *, capacity);
        pairs.is_padding[input] = arena_zeroed(scratch, capacity);
    }
    state_ref *refs = ARENA_ARRAY(scratch, state_ref, capacity);
    for (size_t seen = 0; seen < capacity && self->next < self->count;)
        seen += visit_bag(self, &pairs, refs, capacity - seen);
    if (pairs.count)
        emit(self, &pairs, out);
    if (self->next < self->count || self->has_more_keys)
        *flow = FLOW_MORE;
}
