/* Merges segments by key and start. Each has one block selected and one batch of it decoded, and a tree of losers picks
 * the next version until one of those batches runs out. */
#include "store/keys.h"
#include "store/segment/reading.h"

typedef struct {
    store_segment *segment;
    const uint32_t *blocks;
    size_t blocks_left;
    segment_rows *selected;
    size_t selected_count, decoded_count;
    version_batch batch;
    int64_t *marks; /* Of the first column of each key. */
    uint32_t next;
    silt_arena block_arena, batch_arena;
} merge_source;

/* A source's next version. One that has run out has the greatest of both numbers. */
typedef struct {
    int64_t mark, start;
    uint32_t source;
} contender;

struct segment_merger {
    segment_view view;
    merge_source *sources;
    uint32_t source_count;
    contender *tree;   /* Losers, and while it is built, the leaves and winners after them. */
    bool marks_decide; /* Keys with one mark are equal. */
    silt_arena arena, output;
};

segment_merger *segment_merger_new(store_segment *const *segments, size_t count, const segment_view *view) {
    segment_merger *merger = memory_new(sizeof *merger);
    merger->view = *view;
    merger->view.bounds = arena_copy(&merger->arena, view->bounds, view->bound_count * sizeof *view->bounds);
    merger->sources = ARENA_ZEROS(&merger->arena, merge_source, count);
    merger->source_count = (uint32_t)count;
    merger->tree = ARENA_ARRAY(&merger->arena, contender, 3 * count);
    for (size_t s = 0; s < count; s++) {
        merge_source *source = &merger->sources[s];
        uint32_t *blocks;
        segment_retain(segments[s]);
        source->segment = segments[s];
        source->blocks_left = segment_find_blocks(segments[s], view, &merger->arena, &blocks);
        source->blocks = blocks;
    }
    return merger;
}

void segment_merger_free(segment_merger **handle) {
    segment_merger *merger = *handle;
    if (!merger)
        return;
    for (size_t s = 0; s < merger->source_count; s++) {
        arena_free(&merger->sources[s].batch_arena);
        arena_free(&merger->sources[s].block_arena);
        segment_release(merger->sources[s].segment);
    }
    arena_free(&merger->output);
    arena_free(&merger->arena);
    free(merger);
    *handle = NULL;
}

static size_t rows_left(const merge_source *source) {
    return source->batch.rows.row_count - source->next;
}

static bool refill(const segment_view *view, merge_source *source, silt_error *err) {
    while (source->decoded_count == source->selected_count) {
        arena_reset(&source->block_arena);
        if (source->blocks_left == 0)
            return true;
        source->blocks_left--;
        source->decoded_count = source->selected_count = 0;
        TRY(segment_select(source->segment, view, *source->blocks++, &source->block_arena, &source->selected,
                           &source->selected_count, err));
    }
    size_t count = MIN(source->selected_count - source->decoded_count, (size_t)BATCH_DEFAULT_ROWS);
    arena_reset(&source->batch_arena);
    TRY(segment_rows_batch(source->selected, source->decoded_count, count, &source->batch_arena, &source->batch, err));
    source->marks = ARENA_ARRAY(&source->batch_arena, int64_t, count);
    column_marks(&source->batch.rows.columns[view->layout->key.items[0]], count, source->marks);
    source->decoded_count += count;
    source->next = 0;
    return true;
}

ALWAYS_INLINE contender contender_at(const merge_source *source, uint32_t number, size_t row) {
    return (contender){source->marks[row], source->batch.starts[row].txn, number};
}

static contender next_of(const segment_merger *merger, uint32_t number) {
    const merge_source *source = &merger->sources[number];
    return rows_left(source) ? contender_at(source, number, source->next) : (contender){INT64_MAX, INT64_MAX, number};
}

/* The order of the keys of two contenders that have one mark. `a` is `a_ahead` versions past its source's next. */
static int compare_keys(const segment_merger *merger, uint32_t a, size_t a_ahead, uint32_t b) {
    const merge_source *left = &merger->sources[a];
    const merge_source *right = &merger->sources[b];
    if (!rows_left(left) || !rows_left(right))
        return !rows_left(left) - !rows_left(right);
    return key_compare_rows(merger->view.layout->key, left->batch.rows.columns, left->next + a_ahead,
                            right->batch.rows.columns, right->next);
}

ALWAYS_INLINE bool comes_before(const segment_merger *merger, contender a, size_t a_ahead, contender b) {
    if (a.mark != b.mark)
        return a.mark < b.mark;
    int order = merger->marks_decide && a.mark != INT64_MAX && a.mark != INT64_MIN
                    ? 0
                    : compare_keys(merger, a.source, a_ahead, b.source);
    if (order)
        return order < 0;
    return a.start != b.start ? a.start < b.start : a.source < b.source;
}

static contender build_tree(segment_merger *merger) {
    uint32_t count = merger->source_count;
    contender *winners = merger->tree + count;
    for (uint32_t s = 0; s < count; s++)
        winners[count + s] = next_of(merger, s);
    for (size_t node = count - 1; node > 0; node--) {
        bool left_wins = comes_before(merger, winners[2 * node], 0, winners[2 * node + 1]);
        winners[node] = winners[2 * node + !left_wins];
        merger->tree[node] = winners[2 * node + left_wins];
    }
    return winners[1];
}

/* Whether all that is left of a source's batch comes before every other source. */
static bool is_alone(const segment_merger *merger, uint32_t number) {
    const merge_source *source = &merger->sources[number];
    contender last = contender_at(source, number, source->batch.rows.row_count - 1);
    for (uint32_t node = (merger->source_count + number) / 2; node > 0; node /= 2) {
        if (!comes_before(merger, last, rows_left(source) - 1, merger->tree[node]))
            return false;
    }
    return true;
}

static size_t pick_versions(segment_merger *merger, contender winner, uint32_t *restrict sources,
                            uint32_t *restrict rows) {
    contender *tree = merger->tree;
    for (size_t count = 0;;) {
        merge_source *source = &merger->sources[winner.source];
        sources[count] = winner.source;
        rows[count++] = source->next++;
        if (count == BATCH_DEFAULT_ROWS || rows_left(source) == 0)
            return count;
        winner = contender_at(source, winner.source, source->next);
        for (uint32_t node = (merger->source_count + winner.source) / 2; node > 0; node /= 2) {
            contender other = tree[node];
            if (comes_before(merger, other, 0, winner)) {
                tree[node] = winner;
                winner = other;
            }
        }
    }
}

typedef struct {
    const uint32_t *sources, *rows;
    size_t count;
    const void **arrays; /* One for each source, to gather from. */
    silt_arena *arena;
} merge_picks;

ALWAYS_INLINE void *gather_as(const merge_picks *picks, size_t width) {
    char *restrict out = arena_alloc(picks->arena, picks->count * width);
    for (size_t i = 0; i < picks->count; i++)
        memcpy(out + i * width, (const char *)picks->arrays[picks->sources[i]] + picks->rows[i] * width, width);
    return out;
}

static void *gather(const merge_picks *picks, size_t width) {
    return width == 8 ? gather_as(picks, 8) : width == 16 ? gather_as(picks, 16) : gather_as(picks, 1);
}

static silt_column gather_column(const segment_merger *merger, const merge_picks *picks, int c) {
    static const uint8_t no_nulls[BATCH_DEFAULT_ROWS];
    silt_column out = {store_type_of(merger->view.layout->columns[c].storage)};
    bool has_nulls = false;
    for (uint32_t s = 0; s < merger->source_count; s++) {
        const silt_column *columns = merger->sources[s].batch.rows.columns;
        picks->arrays[s] = columns ? columns[c].values : NULL;
        has_nulls |= columns && columns[c].nulls;
    }
    out.values = gather(picks, type_width(out.type));
    for (uint32_t s = 0; has_nulls && s < merger->source_count; s++) {
        const silt_column *columns = merger->sources[s].batch.rows.columns;
        picks->arrays[s] = columns && columns[c].nulls ? columns[c].nulls : no_nulls;
    }
    out.nulls = has_nulls ? gather(picks, 1) : NULL;
    return out;
}

static void gather_versions(const segment_merger *merger, const merge_picks *picks, version_batch *out) {
    out->rows = batch_new(picks->arena, merger->view.layout->column_count, picks->count);
    for (int c = 0; c < out->rows.column_count; c++)
        out->rows.columns[c] = gather_column(merger, picks, c);
    for (uint32_t s = 0; s < merger->source_count; s++)
        picks->arrays[s] = merger->sources[s].batch.starts;
    out->starts = gather(picks, sizeof *out->starts);
    for (uint32_t s = 0; s < merger->source_count; s++)
        picks->arrays[s] = merger->sources[s].batch.ends;
    out->ends = gather(picks, sizeof *out->ends);
    for (uint32_t s = 0; s < merger->source_count; s++)
        picks->arrays[s] = merger->sources[s].batch.ops;
    out->ops = gather(picks, sizeof *out->ops);
}

static void take_rest(merge_source *source, silt_arena *arena, version_batch *out) {
    const version_batch *batch = &source->batch;
    *out = (version_batch){.rows = batch_slice(arena, &batch->rows, source->next, rows_left(source)),
                           .starts = batch->starts + source->next,
                           .ends = batch->ends + source->next,
                           .ops = batch->ops + source->next};
    source->next = (uint32_t)batch->rows.row_count;
}

bool segment_merger_next(segment_merger *merger, version_batch *out, const uint32_t **sources, silt_error *err) {
    const store_layout *layout = merger->view.layout;
    silt_arena *arena = &merger->output;
    arena_reset(arena);
    *out = (version_batch){0};
    bool has_rows = false;
    for (uint32_t s = 0; s < merger->source_count; s++) {
        if (rows_left(&merger->sources[s]) == 0)
            TRY(refill(&merger->view, &merger->sources[s], err));
        has_rows |= rows_left(&merger->sources[s]) > 0;
    }
    uint32_t *picked_sources = ARENA_ARRAY(arena, uint32_t, BATCH_DEFAULT_ROWS);
    if (sources)
        *sources = picked_sources;
    if (!has_rows)
        return true;
    merger->marks_decide = layout->key.count == 1 && layout->columns[layout->key.items[0]].storage != STORAGE_TEXT;
    contender winner = build_tree(merger);
    if (is_alone(merger, winner.source)) {
        take_rest(&merger->sources[winner.source], arena, out);
        for (size_t i = 0; i < out->rows.row_count; i++)
            picked_sources[i] = winner.source;
        return true;
    }
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, BATCH_DEFAULT_ROWS);
    merge_picks picks = {picked_sources, rows, pick_versions(merger, winner, picked_sources, rows),
                         ARENA_ARRAY(arena, const void *, merger->source_count), arena};
    gather_versions(merger, &picks, out);
    return true;
}
