/* MATCH_RECOGNIZE for rows that may come and go anywhere in their partition.
 *
 * Each row notes where the oldest attempt began that was alive after it, and holds the match that starts at it, as
 * that was emitted. A search that starts afresh at that oldest attempt goes just as the first one did. So a change is
 * dealt with by searching from there until, past the change, a row has the note that it had before. */
#include "operator/fold.h"
#include "operator/match_search.h"
#include "operator/over_bounds.h"

enum { ATTEMPTS_FOR_A_ROW = 8, FEW_CHANGES = 16 };

typedef struct {
    uint64_t span;   /* The rows from the start of that attempt up to the next row, and one more. 0 if it is new. */
    state_ref match; /* A row of the output. */
} row_note;

typedef struct {
    match_record search;  /* Its partition's mark says that it is in the fold. */
    state_list changes;   /* Copies of the rows that came or went before `next` in this step, */
    bool has_many;        /* unless they were so many that all is to be searched again. */
    bool has_tail;        /* The attempts are those that are alive at `next`. */
    bool has_provisional; /* Some matches hold only because no more rows follow. */
} revised_record;

/* The search of one partition, which may take several pulls. */
typedef struct {
    state_ref entry;    /* 0 between partitions. */
    silt_buffer ranges; /* Of row_range: where rows have changed, in order. */
    size_t ranges_done;
    uint64_t searched_end; /* Where the search had got to before this step. */
    bool is_running;
    row_range changed;  /* What the running search must pass. */
    uint64_t checked;   /* The matches that start before this are settled. */
    bool meets_matches; /* There may be old ones from there on. */
} partition_redo;

/* A row whose match may have changed. */
typedef struct {
    const row_partition *partition;
    uint64_t position;
    uint32_t cause;
    bool has_match; /* Then that is the next of those found. */
} match_outcome;

typedef struct {
    const match_spec *spec;
    const operator_context *context;
    partition_table *partitions;
    row_timeline timeline; /* The search reads rows and times through it. It has no turns. */
    term_reader *reader;
    match_search *search;
    row_layout output;
    list_shape changes;

    const silt_batch *input;
    step_fold *fold;
    fold_run run;
    size_t run_done;
    int64_t final_through;
    partition_redo redo;

    /* Of one pull. */
    match_views found;
    size_t found_done;
    VECTOR(match_outcome) outcomes;
    silt_buffer rows, kinds, causes;
    size_t work;
} revising_match;

static void free_buffers(void *self) {
    revising_match *op = self;
    buffer_free(&op->redo.ranges);
    buffer_free(&op->rows);
    buffer_free(&op->kinds);
    buffer_free(&op->causes);
}

static bool revising_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    revising_match *op = ARENA_NEW(context->arena, revising_match);
    *op = (revising_match){.spec = spec, .context = context, .fold = fold_new(context, 0)};
    op->partitions = partitions_open(context, &op->spec->timeline.partitions, sizeof(revised_record), sizeof(row_note));
    op->timeline = (row_timeline){.spec = &op->spec->timeline, .context = context, .partitions = op->partitions};
    op->reader = terms_open(op->spec, op->partitions);
    op->search = search_open(op->spec, &op->timeline, op->reader);
    op->output = row_layout_all(context->arena, context->output.fields, context->output.count);
    op->changes = list_shape_of(context->heap, op->partitions->layout.size);
    arena_defer(context->arena, free_buffers, op);
    *self = op;
    return true;
}

static bool revising_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    ((revising_match *)self)->input = changes;
    return true;
}

/* Revisions are labelled with no watermark: the rows that cause them were within the horizon. */
static bool revising_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    revising_match *op = self;
    op->final_through = policy_final_through(op->spec->late, progress->watermark);
    fold_close(op->fold, WATERMARK_NONE);
    return true;
}

static revised_record *record_of(const revising_match *op, state_ref entry) {
    return (revised_record *)partition_write(op->partitions, entry);
}

static row_note read_note(const revising_match *op, const row_partition *partition, uint64_t position) {
    return *(const row_note *)(partition_row(op->partitions, partition, position) + op->partitions->layout.size);
}

static row_note *write_note(const revising_match *op, const row_partition *partition, uint64_t position) {
    char *item = list_write(&op->partitions->shape, &partition->rows, position - partition->dropped);
    return (row_note *)(item + op->partitions->layout.size);
}

/* Where a search must start to get to this row as the last one did. */
static uint64_t oldest_before(const revising_match *op, const row_partition *partition, uint64_t position) {
    return position > partition->dropped ? position + 1 - read_note(op, partition, position - 1).span : position;
}

static void emit(revising_match *op, silt_row_kind kind, const char *row, uint32_t cause) {
    buffer_append(&op->rows, row, op->output.size);
    buffer_put(&op->kinds, (char)kind);
    buffer_append(&op->causes, &cause, sizeof cause);
}

static void free_match(const revising_match *op, state_ref match) {
    row_release(op->context->heap, &op->output, heap_read(op->context->heap, match, op->output.size));
    heap_free(op->context->heap, match, op->output.size);
}

static void withdraw_match(revising_match *op, const row_partition *partition, uint64_t position, uint32_t cause) {
    const state_ref match = read_note(op, partition, position).match;
    if (!match)
        return;
    emit(op, ROW_DELETE, heap_read(op->context->heap, match, op->output.size), cause);
    free_match(op, match);
    write_note(op, partition, position)->match = 0;
}

static void forget_changes(const revising_match *op, revised_record *record) {
    for (uint64_t i = 0; op->partitions->layout.text_count && i < record->changes.count; i++)
        row_release(op->context->heap, &op->partitions->layout, list_read(&op->changes, &record->changes, i));
    if (record->changes.count)
        list_erase(&op->changes, &record->changes, 0, record->changes.count);
}

static void note_change(const revising_match *op, revised_record *record, const char *row) {
    record->has_tail = false;
    record->has_many |= record->changes.count > FEW_CHANGES + record->search.partition.rows.count / 4 &&
                        !record->search.partition.dropped;
    if (record->has_many)
        return;
    char *copy = list_insert(&op->changes, &record->changes, record->changes.count);
    copy_words(copy, row, op->changes.item_size);
    row_keep(op->context->heap, &op->partitions->layout, copy);
}

static void apply_change(revising_match *op, revised_record *record, const char *item, uint32_t cause) {
    row_partition *partition = &record->search.partition;
    const bool is_insert = !row_kind_retracts(batch_kind(op->input, cause));
    uint64_t position;
    if (is_insert) {
        position = partition_place(op->partitions, partition, item);
        partition_insert(op->partitions, partition, position, item);
    } else if (partition_find(op->partitions, partition, item, &position)) {
        withdraw_match(op, partition, position, cause);
        partition_erase(op->partitions, partition, position);
    } else {
        return;
    }
    if (position < record->search.next) {
        record->search.next += is_insert ? 1 : UINT64_MAX;
        note_change(op, record, item);
    }
}

static void apply_input(revising_match *op) {
    const partition_offers offers = partitions_offer(op->partitions, op->input);
    uint32_t *firsts = ARENA_ARRAY(op->context->scratch, uint32_t, op->input->row_count);
    size_t count = 0;
    for (uint32_t i = 0; i < op->input->row_count; i++) {
        revised_record *record = record_of(op, offers.entries[i]);
        apply_change(op, record, offers.items + i * op->partitions->shape.item_size, i);
        firsts[count] = i;
        count += !record->search.partition.is_marked;
        record->search.partition.is_marked = true;
    }
    fold_add(op->fold, op->input, offers.entries, firsts, count);
}

static int compare_ranges(const void *a, const void *b) {
    const uint64_t left = ((const row_range *)a)->first;
    const uint64_t right = ((const row_range *)b)->first;
    return (left > right) - (left < right);
}

static void begin_partition(revising_match *op, state_ref entry) {
    const partition_table *partitions = op->partitions;
    revised_record *record = record_of(op, entry);
    const row_partition *partition = &record->search.partition;
    partition_redo *redo = &op->redo;
    *redo = (partition_redo){entry, redo->ranges, .searched_end = record->search.next};
    redo->ranges.length = 0;
    const size_t pins = heap_pins(partitions->heap);
    for (uint64_t i = 0; !record->has_many && i < record->changes.count; i++) {
        const char *row = list_read(&op->changes, &record->changes, i);
        const row_range peers = {
            partition->dropped + sort_count_before(&partitions->storage, &partitions->shape, &partition->rows, 0, row),
            partition_place(partitions, partition, row)};
        buffer_append(&redo->ranges, &peers, sizeof peers);
        heap_unpin(partitions->heap, pins);
    }
    const row_range rest = {record->has_many ? 0 : record->search.next, partition_end(partition)};
    if (rest.first < rest.end || record->has_many)
        buffer_append(&redo->ranges, &rest, sizeof rest);
    if (redo->ranges.length)
        qsort(redo->ranges.data, redo->ranges.length / sizeof(row_range), sizeof(row_range), compare_ranges);
    forget_changes(op, record);
    record->has_many = false;
}

static const row_range *next_range(const partition_redo *redo) {
    const bool has_more = redo->ranges_done * sizeof(row_range) < redo->ranges.length;
    return has_more ? (const row_range *)redo->ranges.data + redo->ranges_done : NULL;
}

static void begin_search(revising_match *op, revised_record *record) {
    partition_redo *redo = &op->redo;
    redo->changed = *next_range(redo);
    redo->ranges_done++;
    redo->is_running = true;
    redo->checked = oldest_before(op, &record->search.partition, redo->changed.first);
    redo->meets_matches = !record->has_tail || record->has_provisional;
    if (!record->has_tail)
        search_restart(op->search, redo->checked);
    record->has_tail = false;
}

static void add_outcome(revising_match *op, const row_partition *partition, uint64_t position, bool has_match) {
    ARENA_PUSH(op->context->scratch, &op->outcomes,
               (match_outcome){partition, position, (uint32_t)op->run_done, has_match});
}

/* No match starts from `checked` up to `end`. */
static void check_up_to(revising_match *op, const row_partition *partition, uint64_t end) {
    partition_redo *redo = &op->redo;
    for (; redo->meets_matches && redo->checked < end; redo->checked++) {
        if (read_note(op, partition, redo->checked).match)
            add_outcome(op, partition, redo->checked, false);
    }
    redo->checked = MAX(redo->checked, end);
}

static void take_found(revising_match *op, const row_partition *partition) {
    for (; op->found_done < op->found.count; op->found_done++) {
        check_up_to(op, partition, op->found.items[op->found_done].attempt->start);
        add_outcome(op, partition, op->redo.checked++, true);
    }
}

static bool search_row(revising_match *op, revised_record *record, silt_error *err) {
    partition_redo *redo = &op->redo;
    const row_partition *partition = &record->search.partition;
    const uint64_t position = record->search.next;
    op->work += ATTEMPTS_FOR_A_ROW / 2;
    TRY(search_step(op->search, &op->work, err));
    if (position < redo->changed.first)
        return true;
    const uint64_t oldest = search_oldest(op->search);
    take_found(op, partition);
    check_up_to(op, partition, oldest);
    for (const row_range *range; (range = next_range(redo)) && range->first <= position + 1; redo->ranges_done++)
        redo->changed.end = MAX(redo->changed.end, range->end);

    const uint64_t span = position + 2 - oldest;
    if (span != read_note(op, partition, position).span)
        write_note(op, partition, position)->span = span;
    else if (position >= redo->changed.end && oldest >= redo->changed.end + (uint64_t)terms_reach_back(op->reader))
        redo->is_running = false;
    return true;
}

/* The answer is that of the rows so far, so what only an unfinished attempt holds back is a match for now. */
static bool finish_search(revising_match *op, revised_record *record, silt_error *err) {
    const row_partition *partition = &record->search.partition;
    const size_t certain = op->found.count;
    TRY(search_preview(op->search, err));
    take_found(op, partition);
    check_up_to(op, partition, partition_end(partition));
    record->has_tail = true;
    record->has_provisional = op->found.count > certain;
    op->redo.is_running = false;
    op->redo.ranges.length = 0;
    return true;
}

static bool has_room(const revising_match *op) {
    const size_t most = op->context->batch_rows;
    return op->outcomes.count < most && op->work < most * ATTEMPTS_FOR_A_ROW;
}

static bool redo_more(revising_match *op, silt_error *err) {
    partition_redo *redo = &op->redo;
    revised_record *record = record_of(op, redo->entry);
    search_load(op->search, &record->search, &op->found);
    while (has_room(op) && (redo->is_running || next_range(redo))) {
        if (!redo->is_running)
            begin_search(op, record);
        if (record->search.next == partition_end(&record->search.partition)) {
            redo->entry = 0;
            return finish_search(op, record, err);
        }
        TRY(search_row(op, record, err));
    }
    if (!redo->is_running && !next_range(redo)) {
        if (!record->has_tail)
            search_restart(op->search, redo->searched_end);
        redo->entry = 0;
    }
    search_store(op->search);
    return true;
}

static void store_match(revising_match *op, const match_view *view, const char *fresh, uint32_t cause) {
    state_heap *heap = op->context->heap;
    state_ref match = read_note(op, view->partition, view->attempt->start).match;
    const bool is_update = match != 0;
    if (is_update) {
        const char *old = heap_read(heap, match, op->output.size);
        if (row_equal(heap, &op->output, old, fresh))
            return;
        emit(op, ROW_UPDATE_BEFORE, old, cause);
        row_release(heap, &op->output, old);
    } else {
        match = write_note(op, view->partition, view->attempt->start)->match = heap_alloc(heap, op->output.size);
    }
    char *kept = heap_write(heap, match, op->output.size);
    copy_words(kept, fresh, op->output.size);
    row_keep(heap, &op->output, kept);
    emit(op, is_update ? ROW_UPDATE_AFTER : ROW_INSERT, kept, cause);
}

static bool store_outcomes(revising_match *op, silt_error *err) {
    const size_t count = op->found.count;
    silt_column *columns = ARENA_ARRAY(op->context->scratch, silt_column, op->output.column_count);
    char *rows = arena_alloc(op->context->scratch, count * op->output.size);
    if (count) {
        TRY(terms_measure(op->reader, op->found.items, count, columns, err));
        rows_encode(&op->output, columns, count, rows, op->output.size);
    }
    for (size_t i = 0, next = 0; i < op->outcomes.count; i++) {
        const match_outcome *outcome = &op->outcomes.items[i];
        if (!outcome->has_match) {
            withdraw_match(op, outcome->partition, outcome->position, outcome->cause);
            continue;
        }
        store_match(op, &op->found.items[next], rows + next * op->output.size, outcome->cause);
        attempt_release(op->reader, op->found.items[next++].attempt);
    }
    return true;
}

static bool is_final(const void *row, void *self) {
    const revising_match *op = self;
    return timeline_time(&op->timeline, row) <= op->final_through;
}

/* Drops the rows that no search will start at or read. */
static void trim(revising_match *op, row_partition *partition) {
    const uint64_t open = partition->dropped + list_search(&op->partitions->shape, &partition->rows, is_final, op);
    const int64_t needed = (int64_t)oldest_before(op, partition, open) - terms_reach_back(op->reader) - 1;
    if (needed < 0 || !partition_would_trim(partition, (uint64_t)needed))
        return;
    for (uint64_t position = partition->dropped; position < (uint64_t)needed; position++) {
        const state_ref match = read_note(op, partition, position).match;
        if (match)
            free_match(op, match);
    }
    partition_trim(op->partitions, partition, (uint64_t)needed);
}

static void close_partition(revising_match *op, state_ref entry) {
    row_partition *partition = partition_write(op->partitions, entry);
    partition->is_marked = false;
    if (partition->rows.count == 0)
        partitions_remove(op->partitions, entry);
    else if (op->final_through != WATERMARK_NONE)
        trim(op, partition);
}

static bool redo_run(revising_match *op, silt_error *err) {
    const size_t first = op->run_done;
    while (op->run_done < op->run.count && has_room(op)) {
        if (!op->redo.entry)
            begin_partition(op, op->run.entries[op->run_done]);
        TRY(redo_more(op, err));
        op->run_done += !op->redo.entry;
    }
    TRY(store_outcomes(op, err));
    for (size_t i = first; i < op->run_done; i++)
        close_partition(op, op->run.entries[i]);
    return true;
}

static silt_batch output_batch(const revising_match *op) {
    silt_arena *scratch = op->context->scratch;
    silt_batch out = batch_new(scratch, op->output.column_count, op->kinds.length);
    const char **rows = ARENA_ARRAY(scratch, const char *, out.row_count);
    for (size_t i = 0; i < out.row_count; i++)
        rows[i] = op->rows.data + i * op->output.size;
    rows_decode(op->context->heap, &op->output, rows, out.row_count, scratch, out.columns);
    out.kinds = (uint8_t *)op->kinds.data;
    if (op->input)
        batch_follow(scratch, &out, op->input, (const uint32_t *)op->causes.data);
    else
        fold_label(op->fold, &op->run, (const uint32_t *)op->causes.data, &out);
    return out;
}

static bool revising_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    revising_match *op = self;
    op->rows.length = op->kinds.length = op->causes.length = op->work = 0;
    op->found = (match_views){0};
    op->found_done = 0;
    memset(&op->outcomes, 0, sizeof op->outcomes);
    if (op->input) {
        apply_input(op);
    } else {
        if (op->run_done == op->run.count) {
            op->run_done = op->run.count = 0;
            if (!fold_next(op->fold, &op->run, flow))
                return true;
        }
        *flow = FLOW_MORE;
        TRY(redo_run(op, err));
    }
    if (op->kinds.length)
        *out = output_batch(op);
    op->input = NULL;
    return true;
}

const operator_type revising_match_operator = {
    .name = "RevisingMatch",
    .open = revising_open,
    .push = revising_push,
    .advance = revising_advance,
    .pull = revising_pull,
};
