/* Each turn of the timeline runs the search a little further in its partition. */
#include "operator/match_search.h"
#include "operator/waiting.h"

/* Looking at an attempt is much less work than a row is. */
enum { ATTEMPTS_FOR_A_ROW = 8 };

typedef struct {
    const match_spec *spec;
    const operator_context *context;
    row_timeline timeline;
    term_reader *reader;
    match_search *search;
} pattern_matcher;

static bool match_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    pattern_matcher *op = ARENA_NEW(context->arena, pattern_matcher);
    op->spec = spec;
    op->context = context;
    op->timeline = timeline_open(context, &op->spec->timeline, sizeof(match_record), 0);
    op->reader = terms_open(op->spec, op->timeline.partitions);
    op->search = search_open(op->spec, &op->timeline, op->reader);
    *self = op;
    return true;
}

static bool match_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    return timeline_push(&((pattern_matcher *)self)->timeline, changes, err);
}

static bool match_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    timeline_advance(&((pattern_matcher *)self)->timeline, progress);
    return true;
}

/* What one pull has done. */
typedef struct {
    match_views matches;
    VECTOR(const timeline_turn *) causes;
    size_t work;
} match_round;

static bool has_room(const pattern_matcher *op, const match_round *round) {
    return round->matches.count < op->context->batch_rows && round->work < op->context->batch_rows * ATTEMPTS_FOR_A_ROW;
}

static bool take_turn(pattern_matcher *op, const timeline_turn *turn, match_round *round, bool *is_done,
                      silt_error *err) {
    match_record *record = (match_record *)partition_write(op->timeline.partitions, turn->entry);
    const uint64_t end = timeline_final_end(&op->timeline, turn, &record->partition, record->next);
    search_load(op->search, record, &round->matches);
    for (; record->next < end && has_room(op, round); round->work += ATTEMPTS_FOR_A_ROW / 2)
        TRY(search_step(op->search, &round->work, err));
    *is_done = record->next == end;
    if (turn->is_alarm)
        TRY(search_expire(op->search, turn->due_us, err));
    else if (*is_done && op->spec->timeline.clock == TIMELINE_END)
        TRY(search_finish(op->search, err));
    search_store(op->search);
    while (round->causes.count < round->matches.count)
        ARENA_PUSH(op->context->scratch, &round->causes, turn);
    return true;
}

static void close_turn(pattern_matcher *op, const timeline_turn *turn) {
    const partition_table *partitions = op->timeline.partitions;
    row_partition *partition = partition_write(partitions, turn->entry);
    const uint64_t needed = search_first_needed(op->search, (match_record *)partition);
    if (timeline_close_turn(&op->timeline, partition) && needed == partition_end(partition))
        partitions_remove(partitions, turn->entry);
    else
        partition_trim(partitions, partition, needed);
}

static bool match_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    pattern_matcher *op = self;
    size_t turn_count;
    const timeline_turn *turns = timeline_turns(&op->timeline, &turn_count, flow);
    match_round round = {0};
    size_t done = 0;
    while (done < turn_count && has_room(op, &round)) {
        bool is_done;
        TRY(take_turn(op, &turns[done], &round, &is_done, err));
        done += is_done;
    }
    if (round.matches.count) {
        *out = batch_new(op->context->scratch, op->context->output.count, round.matches.count);
        TRY(terms_measure(op->reader, round.matches.items, round.matches.count, out->columns, err));
        timeline_label(&op->timeline, round.causes.items, out);
    }
    for (size_t i = 0; i < round.matches.count; i++)
        attempt_release(op->reader, round.matches.items[i].attempt);
    for (size_t i = 0; i < done; i++)
        close_turn(op, &turns[i]);
    return true;
}

static operator_waiting match_waiting(void *self) {
    return waiting_in_timers(&((pattern_matcher *)self)->timeline.timers, 1);
}

const operator_type match_operator = {
    .name = "Match",
    .open = match_open,
    .push = match_push,
    .advance = match_advance,
    .pull = match_pull,
    .waiting = match_waiting,
};
