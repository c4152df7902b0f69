#include "operator/match_terms.h"

#include "function/aggregate/aggregator.h"
#include "function/evaluate.h"

enum { NO_CANDIDATE = -2 };

typedef struct {
    uint64_t first, end;
} term_rows;

/* In an attempt's totals it has the term_rows that it covers, and then its accumulators. */
typedef struct {
    aggregator *aggregator;
    silt_evaluator *operands;
    bool *reads; /* For each column of the input. */
    size_t offset;
} term_total;

typedef struct {
    match_terms terms;
    term_total *totals; /* For each term, though only aggregates use theirs. */
    silt_evaluator *condition;
} term_group;

struct term_reader {
    const partition_table *partitions;
    const operator_context *context;
    term_group *groups; /* One for each variable, and then the outputs. */
    int group_count;
    size_t totals_size;
    int64_t reach_back;
    const char *nulls;
};

static term_total open_total(term_reader *reader, const match_term *term) {
    const operator_context *context = reader->context;
    silt_field *fields = ARENA_ZEROS(context->arena, silt_field, term->operand_count);
    term_total total = {.reads = ARENA_ZEROS(context->arena, bool, context->inputs[0].count)};
    for (int i = 0; i < term->operand_count; i++) {
        fields[i].type = term->operands[i]->type;
        expr_mark_columns(term->operands[i], total.reads);
    }
    aggregator_spec spec = {.calls = &term->call, .call_count = 1, .input = fields, .releases_groups = true};
    total.aggregator = aggregator_open(&spec, context->arena, context->heap, context->reporter);
    total.operands = evaluator_new(context->arena, term->operands, term->operand_count);
    total.offset = reader->totals_size;
    reader->totals_size += sizeof(term_rows) + aggregator_record_size(total.aggregator);
    return total;
}

static term_group open_group(term_reader *reader, match_terms terms, const silt_expr *condition) {
    silt_arena *arena = reader->context->arena;
    term_group group = {.terms = terms, .totals = ARENA_ZEROS(arena, term_total, terms.count)};
    for (size_t i = 0; i < terms.count; i++) {
        reader->reach_back = MAX(reader->reach_back, terms.items[i].back);
        if (terms.items[i].kind == TERM_AGGREGATE)
            group.totals[i] = open_total(reader, &terms.items[i]);
    }
    if (condition)
        group.condition = evaluator_new(arena, &condition, 1);
    return group;
}

term_reader *terms_open(const match_spec *spec, const partition_table *partitions) {
    silt_arena *arena = partitions->context->arena;
    term_reader *reader = ARENA_NEW(arena, term_reader);
    *reader = (term_reader){.partitions = partitions, .context = partitions->context};
    reader->group_count = spec->variable_count + 1;
    reader->groups = ARENA_ARRAY(arena, term_group, reader->group_count);
    for (int i = 0; i < spec->variable_count; i++)
        reader->groups[i] = open_group(reader, spec->variables[i].terms, spec->variables[i].condition);
    reader->groups[spec->variable_count] = open_group(reader, spec->outputs, NULL);
    reader->nulls = row_of_nulls(arena, &partitions->layout);
    return reader;
}

int64_t terms_reach_back(const term_reader *reader) {
    return reader->reach_back;
}

static void clear_total(const term_total *total, char *totals) {
    char *accumulators = totals + total->offset + sizeof(term_rows);
    aggregator_release(total->aggregator, &accumulators, 1);
    memset(accumulators, 0, aggregator_record_size(total->aggregator));
}

void terms_free_totals(const term_reader *reader, state_ref totals) {
    char *record = heap_write(reader->context->heap, totals, reader->totals_size);
    for (const term_group *group = reader->groups; group < reader->groups + reader->group_count; group++) {
        for (size_t i = 0; i < group->terms.count; i++) {
            if (group->totals[i].aggregator)
                clear_total(&group->totals[i], record);
        }
    }
    heap_free(reader->context->heap, totals, reader->totals_size);
}

/* The rows of a variable, when the row after the attempt is counted as one of `candidate`. */
ALWAYS_INLINE term_rows rows_of(const match_attempt *attempt, int variable, int candidate) {
    if (variable == MATCH_ALL_ROWS)
        return (term_rows){attempt->start, attempt->start + attempt->length + (candidate != NO_CANDIDATE)};
    return (term_rows){attempt->start + attempt_begin(attempt, (uint32_t)variable),
                       attempt->start + attempt_end(attempt, (uint32_t)variable) + (variable == candidate)};
}

ALWAYS_INLINE const char *find_row(const term_reader *reader, const match_term *term, const match_view *view,
                                   int candidate) {
    const term_rows rows = rows_of(view->attempt, term->variable, candidate);
    const uint64_t offset = (uint64_t)term->offset;
    if (offset >= rows.end - rows.first)
        return reader->nulls;
    const uint64_t position = term->is_from_first ? rows.first + offset : rows.end - 1 - offset;
    if (position < (uint64_t)term->back)
        return reader->nulls;
    return partition_row(reader->partitions, view->partition, position - (uint64_t)term->back);
}

/* Rows on their way into accumulators. */
typedef struct {
    const char **rows;
    state_ref *groups;
    size_t count;
} total_feed;

static bool flush_feed(const term_reader *reader, const match_term *term, const term_total *total, total_feed *feed,
                       silt_error *err) {
    silt_arena *scratch = reader->context->scratch;
    arena_mark mark = arena_here(scratch);
    silt_batch input = batch_new(scratch, reader->partitions->layout.column_count, feed->count);
    for (int column = 0; column < input.column_count; column++) {
        if (total->reads[column])
            input.columns[column] = partitions_column(reader->partitions, feed->rows, feed->count, column);
    }
    silt_batch operands = batch_new(scratch, term->operand_count, feed->count);
    TRY(evaluator_run(total->operands, &input, scratch, operands.columns, err));
    group_batch groups = aggregator_groups(total->aggregator, feed->groups, feed->count, scratch);
    TRY(aggregator_update(total->aggregator, &groups, &operands, scratch, err));
    feed->count = 0;
    arena_rewind(scratch, mark);
    return true;
}

static bool read_total(const term_reader *reader, const match_term *term, const term_total *total,
                       const match_view *views, size_t count, int candidate, silt_column *out, silt_error *err) {
    state_heap *heap = reader->context->heap;
    silt_arena *scratch = reader->context->scratch;
    const size_t capacity = reader->context->batch_rows;
    char **records = ARENA_ARRAY(scratch, char *, count);
    for (size_t i = 0; i < count; i++) {
        match_attempt *attempt = views[i].attempt;
        if (!attempt->totals)
            attempt->totals = heap_alloc_zeroed(heap, reader->totals_size);
        records[i] = heap_write(heap, attempt->totals, reader->totals_size);
    }
    const size_t pins = heap_pins(heap);
    total_feed feed = {ARENA_ARRAY(scratch, const char *, capacity), ARENA_ARRAY(scratch, state_ref, capacity)};
    for (size_t i = 0; i < count; i++) {
        const term_rows wanted = rows_of(views[i].attempt, term->variable, candidate);
        term_rows *covered = (term_rows *)(records[i] + total->offset);
        if (covered->first != wanted.first || covered->end > wanted.end) {
            clear_total(total, records[i]);
            *covered = (term_rows){wanted.first, wanted.first};
        }
        for (; covered->end < wanted.end; covered->end++) {
            feed.rows[feed.count] = partition_row(reader->partitions, views[i].partition, covered->end);
            feed.groups[feed.count++] = views[i].attempt->totals + total->offset + sizeof(term_rows);
            if (feed.count == capacity) {
                TRY(flush_feed(reader, term, total, &feed, err));
                heap_unpin(heap, pins);
            }
        }
        records[i] += total->offset + sizeof(term_rows);
    }
    if (feed.count)
        TRY(flush_feed(reader, term, total, &feed, err));
    group_results results;
    TRY(aggregator_results(total->aggregator, records, count, scratch, &results, err));
    *out = results.columns[0];
    return true;
}

static bool read_group(const term_reader *reader, const term_group *group, const match_view *views, size_t count,
                       int candidate, silt_column *out, silt_error *err) {
    silt_arena *scratch = reader->context->scratch;
    const char **rows = ARENA_ARRAY(scratch, const char *, count);
    for (size_t t = 0; t < group->terms.count; t++) {
        const match_term *term = &group->terms.items[t];
        if (term->kind == TERM_ROW) {
            for (size_t i = 0; i < count; i++)
                rows[i] = find_row(reader, term, &views[i], candidate);
            out[t] = partitions_column(reader->partitions, rows, count, term->column);
        } else if (term->kind == TERM_AGGREGATE) {
            TRY(read_total(reader, term, &group->totals[t], views, count, candidate, &out[t], err));
        } else {
            out[t] = column_new(scratch, term->type, count);
            for (size_t i = 0; i < count; i++)
                out[t].i64[i] = views[i].time_us;
        }
    }
    return true;
}

bool terms_test(term_reader *reader, int variable, const match_view *views, size_t count, bool *fits, silt_error *err) {
    const term_group *group = &reader->groups[variable];
    silt_arena *scratch = reader->context->scratch;
    arena_mark mark = arena_here(scratch);
    silt_batch terms = {.row_count = count, .column_count = (int)group->terms.count};
    terms.columns = ARENA_ARRAY(scratch, silt_column, terms.column_count);
    TRY(read_group(reader, group, views, count, variable, terms.columns, err));
    silt_column holds;
    TRY(evaluator_run(group->condition, &terms, scratch, &holds, err));
    for (size_t i = 0; i < count; i++)
        fits[i] = holds.booleans[i] && !column_is_null(&holds, i);
    arena_rewind(scratch, mark);
    return true;
}

bool terms_measure(term_reader *reader, const match_view *views, size_t count, silt_column *out, silt_error *err) {
    return read_group(reader, &reader->groups[reader->group_count - 1], views, count, NO_CANDIDATE, out, err);
}
