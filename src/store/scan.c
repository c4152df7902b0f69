/* Scans. A piece is a stretch of one run, or in key order, a range of keys from all of them. */
#include "store/groups.h"
#include "store/keys.h"
#include "store/reading.h"
#include "store/rows.h"

enum {
    DELTA_STRETCH = 4096,
    LEAST_BLEND = 4, /* Stretches that start in a range of keys. Those that reach into it are selected twice. */
    HIDDEN_COLUMNS = -STORE_END_OP,
};

/* A block of a segment, or some versions of a delta. */
typedef struct {
    const read_source *source;
    uint32_t block;
    const delta_version *const *versions;
    size_t count;
    const silt_value *least, *most; /* Limits of its keys, both included, if they are needed. `most` may be NULL. */
} scan_stretch;

typedef VECTOR(scan_stretch) stretch_vector;

typedef struct {
    size_t first, count;
} stretch_span;

struct store_scan {
    read_plan plan;
    bool is_following;
    int group_width; /* 0 unless rows are grouped. */
    stretch_vector stretches;
    stretch_span *spans;                   /* One for each source. */
    VECTOR(const silt_value *) boundaries; /* The least key of each piece, if pieces are blended. */
};

struct store_piece {
    read_blend blend;
    silt_column *columns; /* Of a blend, once they have been read. The hidden ones are in front. */
};

static int compare_keys(const store_layout *layout, const silt_value *a, const silt_value *b) {
    for (int c = 0; c < layout->key.count; c++) {
        int order = key_compare_values(layout->columns[layout->key.items[c]].storage, &a[c], &b[c]);
        if (order)
            return order;
    }
    return 0;
}

static const silt_value *delta_key_at(const read_source *source, const delta_version *const *version,
                                      silt_arena *arena) {
    silt_column_list key = source->view->layout->key;
    silt_value *values = ARENA_ARRAY(arena, silt_value, key.count);
    for (int c = 0; c < key.count; c++) {
        silt_column column = delta_column(source->run->delta, source->view, version, NULL, 1, key.items[c], arena);
        values[c] = column_get(&column, 0);
    }
    return values;
}

static bool reads_every_mark(const read_source *source) {
    const store_window *window = &source->view->window;
    return source->role == ROLE_MARKED && window->start_txn.least == INT64_MIN && window->start_us.least == INT64_MIN &&
           window->start_txn.most == INT64_MAX && window->start_us.most == INT64_MAX;
}

static void add_delta(store_scan *scan, const read_source *source, bool needs_keys, silt_arena *arena) {
    delta_versions found = {0};
    if (reads_every_mark(source)) {
        mark_span marks = marks_of_run(arena, source->marks, source->index);
        for (size_t i = 0; i < marks.count; i++)
            ARENA_PUSH(arena, &found, delta_version_at(source->run->delta, mark_place(marks.items[i])));
        if (needs_keys)
            delta_sort(source->run->delta, found);
    } else if (needs_keys || !scan->is_following ||
               !delta_select_recent(source->run->delta, source->view, arena, &found)) {
        delta_select(source->run->delta, source->view, arena, &found);
    }
    for (size_t first = 0; first < found.count; first += DELTA_STRETCH) {
        scan_stretch stretch = {source, .versions = found.items + first,
                                .count = MIN(found.count - first, DELTA_STRETCH)};
        if (needs_keys) {
            stretch.least = delta_key_at(source, stretch.versions, arena);
            stretch.most = delta_key_at(source, stretch.versions + stretch.count - 1, arena);
        }
        ARENA_PUSH(arena, &scan->stretches, stretch);
    }
}

static void add_segment(store_scan *scan, const read_source *source, bool needs_keys, silt_arena *arena) {
    const store_segment *segment = source->run->segment;
    uint32_t *blocks;
    size_t count = segment_find_blocks(segment, source->view, arena, &blocks);
    uint64_t block_count = count && needs_keys ? segment_describe(segment).block_count : 0;
    for (size_t i = 0; i < count; i++) {
        if (source->role == ROLE_MARKED && marks_of_block(arena, source->marks, source->index, blocks[i]).count == 0)
            continue;
        scan_stretch stretch = {source, blocks[i]};
        if (needs_keys) {
            stretch.least = segment_first_key(segment, blocks[i]);
            stretch.most = blocks[i] + 1 < block_count ? segment_first_key(segment, blocks[i] + 1) : NULL;
        }
        ARENA_PUSH(arena, &scan->stretches, stretch);
    }
}

static int compare_boundaries(const void *a, const void *b, void *layout) {
    return compare_keys(layout, *(const silt_value *const *)a, *(const silt_value *const *)b);
}

/* The least key that starts with the first `width` parts of this one. */
static const silt_value *group_start(const store_scan *scan, const silt_value *key, int width, silt_arena *arena) {
    const int key_width = scan->plan.layout->key.count;
    if (width == key_width)
        return key;
    silt_value *least = ARENA_ARRAY(arena, silt_value, key_width);
    for (int c = 0; c < key_width; c++)
        least[c] = c < width ? key[c] : NULL_VALUE;
    return least;
}

static void choose_boundaries(store_scan *scan, size_t stride, int width, silt_arena *arena) {
    size_t count = scan->stretches.count;
    const silt_value **keys = ARENA_ARRAY(arena, const silt_value *, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = group_start(scan, scan->stretches.items[i].least, width, arena);
    qsort_r(keys, count, sizeof(void *), compare_boundaries, (void *)scan->plan.layout);
    for (size_t i = 0; i < count; i += stride) {
        if (i == 0 || compare_keys(scan->plan.layout, keys[i - stride], keys[i]) < 0)
            ARENA_PUSH(arena, &scan->boundaries, keys[i]);
    }
}

static int compare_spans(const void *left, const void *right, void *context) {
    const store_scan *scan = context;
    const stretch_span *a = left, *b = right;
    if (!a->count || !b->count)
        return KEY_ORDER(a->count > 0, b->count > 0);
    const store_layout *layout = scan->plan.layout;
    const int c = scan->group_width;
    return key_compare_values(layout->columns[layout->key.items[c]].storage, &scan->stretches.items[a->first].least[c],
                              &scan->stretches.items[b->first].least[c]);
}

/* Where the rest of the key counts up as rows are written, this puts the sources in its order for every group. */
static void order_spans(store_scan *scan) {
    qsort_r(scan->spans, scan->plan.source_count, sizeof *scan->spans, compare_spans, scan);
}

static bool open_scan(store_txn *txn, const store_query *query, bool in_key_order, int group_width, silt_arena *arena,
                      store_scan **out, silt_error *err) {
    txn_table *table = txn_find(txn, query->table);
    TRY(!table || table->step || rebuild_erased(txn, table, err));
    store_scan *scan = ARENA_NEW(arena, store_scan);
    TRY(read_plan_make(txn, query, true, arena, &scan->plan, err));
    scan->is_following = query->sight == STORE_SEES_KEPT;
    scan->spans = ARENA_ARRAY(arena, stretch_span, scan->plan.source_count);
    size_t used_count = 0;
    for (size_t s = 0; s < scan->plan.source_count; s++) {
        const read_source *source = &scan->plan.sources[s];
        size_t first = scan->stretches.count;
        if (source->run->delta)
            add_delta(scan, source, in_key_order, arena);
        else
            add_segment(scan, source, in_key_order, arena);
        scan->spans[s] = (stretch_span){first, scan->stretches.count - first};
        used_count += scan->stretches.count > first;
    }
    scan->group_width = group_width;
    if (group_width && group_width < scan->plan.layout->key.count)
        order_spans(scan);
    if (group_width && scan->stretches.count > 1)
        choose_boundaries(scan, MAX(used_count, LEAST_BLEND), group_width, arena);
    else if (in_key_order && used_count > 1)
        choose_boundaries(scan, MAX(used_count, LEAST_BLEND), scan->plan.layout->key.count, arena);
    *out = scan;
    return true;
}

bool store_scan_open(store_txn *txn, const store_query *query, bool in_key_order, silt_arena *arena, store_scan **out,
                     silt_error *err) {
    return open_scan(txn, query, in_key_order, 0, arena, out, err);
}

bool store_scan_open_grouped(store_txn *txn, const store_query *query, int width, silt_arena *arena, store_scan **out,
                             silt_error *err) {
    return open_scan(txn, query, true, width, arena, out, err);
}

size_t store_piece_count(const store_scan *scan) {
    return scan->boundaries.count ? scan->boundaries.count : scan->stretches.count;
}

/* Costs by the marks, and not by the block. */
static bool open_marked(const scan_stretch *stretch, silt_arena *arena, read_part *out, silt_error *err) {
    const read_source *source = stretch->source;
    mark_span marks = marks_of_block(arena, source->marks, source->index, stretch->block);
    uint32_t *heads = ARENA_ARRAY(arena, uint32_t, marks.count);
    uint8_t *updates = arena_alloc(arena, marks.count);
    for (size_t i = 0; i < marks.count; i++) {
        heads[i] = mark_place(marks.items[i]).row;
        updates[i] = mark_is_update(marks.items[i]);
    }
    *out =
        (read_part){{marks.count, source->view, arena}, ROLE_MARKED, .count = marks.count, .end_by_updates = updates};
    return segment_select_heads(source->run->segment, source->view, stretch->block, heads, marks.count, arena,
                                &out->rows.stored, err);
}

static bool open_stretch(const scan_stretch *stretch, silt_arena *arena, read_part *out, silt_error *err) {
    const read_source *source = stretch->source;
    if (source->run->segment && reads_every_mark(source))
        return open_marked(stretch, arena, out, err);
    run_rows rows = {stretch->count, source->view, arena, .delta = source->run->delta, .versions = stretch->versions};
    TRY(rows.delta ||
        segment_select(source->run->segment, source->view, stretch->block, arena, &rows.stored, &rows.count, err));
    return part_open(source, &rows, rows.delta ? NULL : &stretch->block, out, err);
}

/* How many of a part's versions have a key below `limit`. */
static bool count_below(const read_part *part, const silt_value *limit, size_t *out, silt_error *err) {
    silt_column_list key = part->rows.view->layout->key;
    silt_column *columns = ARENA_ARRAY(part->rows.arena, silt_column, key.count);
    size_t low = 0, high = part->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        for (int c = 0; c < key.count; c++)
            TRY(part_column(part, key.items[c], middle, NULL, 1, &columns[c], err));
        if (key_compare_to_values(columns, 0, limit, key.count) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *out = low;
    return true;
}

/* Narrows it to the keys from `least` up to `end`, which may be NULL. */
static bool open_range(const scan_stretch *stretch, const silt_value *least, const silt_value *end, silt_arena *arena,
                       read_part *out, silt_error *err) {
    const store_layout *layout = stretch->source->view->layout;
    TRY(open_stretch(stretch, arena, out, err));
    size_t first = 0, last = out->count;
    if (compare_keys(layout, stretch->least, least) < 0)
        TRY(count_below(out, least, &first, err));
    if (end && (!stretch->most || compare_keys(layout, stretch->most, end) >= 0))
        TRY(count_below(out, end, &last, err));
    out->first = first;
    out->count = last - first;
    return true;
}

/* The first of a source's stretches that may hold `key` or a later one. */
static size_t first_reaching(const store_scan *scan, stretch_span span, const silt_value *key) {
    size_t low = span.first, high = span.first + span.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const silt_value *most = scan->stretches.items[middle].most;
        if (most && compare_keys(scan->plan.layout, most, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool store_piece_open(const store_scan *scan, size_t index, silt_arena *arena, store_piece **out, size_t *row_count,
                      silt_error *err) {
    VECTOR(read_part) parts = {0};
    read_part part;
    size_t source_count = 0;
    if (scan->boundaries.count == 0) {
        TRY(open_stretch(&scan->stretches.items[index], arena, &part, err));
        ARENA_PUSH(arena, &parts, part);
    }
    for (size_t s = 0; scan->boundaries.count && s < scan->plan.source_count; s++) {
        const silt_value *least = scan->boundaries.items[index];
        const silt_value *end = index + 1 < scan->boundaries.count ? scan->boundaries.items[index + 1] : NULL;
        stretch_span span = scan->spans[s];
        const size_t earlier_count = parts.count;
        for (size_t i = first_reaching(scan, span, least); i < span.first + span.count; i++) {
            const scan_stretch *stretch = &scan->stretches.items[i];
            if (end && compare_keys(scan->plan.layout, stretch->least, end) >= 0)
                break;
            TRY(open_range(stretch, least, end, arena, &part, err));
            if (part.count)
                ARENA_PUSH(arena, &parts, part);
        }
        source_count += parts.count > earlier_count;
    }
    store_piece *piece = ARENA_NEW(arena, store_piece);
    if (parts.count > 1 && source_count == 1)
        piece->blend = blend_in_order(&scan->plan, parts.items, parts.count, arena);
    else if (parts.count > 1 && scan->group_width)
        TRY(blend_open_grouped(&scan->plan, parts.items, parts.count, scan->group_width, arena, &piece->blend, err));
    else
        TRY(blend_open(&scan->plan, parts.items, parts.count, NULL, 0, arena, &piece->blend, err));
    if (parts.count != 1)
        piece->columns = ARENA_ZEROS(arena, silt_column, scan->plan.layout->column_count + HIDDEN_COLUMNS);
    *row_count = piece->blend.count;
    *out = piece;
    return true;
}

bool store_piece_column(store_piece *piece, int column, size_t first, const uint32_t *rows, size_t count,
                        silt_column *out, silt_error *err) {
    if (!piece->columns)
        return part_column(piece->blend.parts, column, first, rows, count, out, err);
    silt_column *whole = &piece->columns[column + HIDDEN_COLUMNS];
    if (!whole->type && rows && count && 2 * count <= rows[count - 1])
        return blend_pick(&piece->blend, column, first, rows, count, out, err);
    if (!whole->type) {
        silt_column values;
        TRY(blend_column(&piece->blend, column, &values, err));
        *whole = values;
    }
    *out = column_slice(whole, first);
    if (rows)
        *out = column_gather(piece->blend.arena, out, rows, count);
    return true;
}
