#include "runtime/merge.h"

struct merge_run {
    merge_key key;   /* Of its next row. */
    uint64_t serial; /* Of equal keys, the earlier run goes first. */
    parcel *parcel;
    row_range rows;
    uint64_t round; /* The last in which its parcel was listed in the output, */
    uint32_t index; /* and where. */
};

int merge_lists_per_group(const vertex *consumer) {
    return consumer->type->inputs_commute ? consumer->input_count : 1;
}

static inline int compare_keys(const merge_key *a, const merge_key *b) {
    if (a->watermark != b->watermark)
        return a->watermark < b->watermark ? -1 : 1;
    if (a->origin != b->origin)
        return a->origin < b->origin ? -1 : 1;
    if (a->input != b->input)
        return a->input < b->input ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

bool merge_key_precedes(const merge_key *a, const merge_key *b) {
    return compare_keys(a, b) < 0;
}

static inline merge_key key_of(const parcel *source, uint32_t row) {
    const silt_place *place = &source->batch.places[row];
    return (merge_key){source->batch.watermarks[row], place->origin, (uint64_t)source->edge->input, place->arrival};
}

static inline bool run_precedes(const merge_run *a, const merge_run *b) {
    int order = compare_keys(&a->key, &b->key);
    return order < 0 || (order == 0 && a->serial < b->serial);
}

static void add_run(row_merger *merger, parcel *source, row_range rows) {
    merge_run added = {key_of(source, rows.first), merger->run_serial++, source, rows};
    merger->row_count += rows.end - rows.first;
    crate_hold(source->owner);
    VECTOR_PUSH(&merger->runs, added);
    merge_run *runs = merger->runs.items;
    size_t at = merger->runs.count - 1;
    for (; at > 0 && run_precedes(&added, &runs[(at - 1) / 2]); at = (at - 1) / 2)
        runs[at] = runs[(at - 1) / 2];
    runs[at] = added;
}

void merger_add(row_merger *merger, const parcel_slice *slice, merge_key *last) {
    parcel *source = slice->parcel;
    row_range rows = slice_rows(slice, (row_range){0, (uint32_t)source->batch.row_count});
    if (rows.first < rows.end) {
        /* A head stage keeps its rows in order. An operator may not, when it mixes new rows with released ones. */
        for (uint32_t row = rows.first + 1; !source->edge->from->root->scan && row < rows.end; row++) {
            merge_key previous = key_of(source, row - 1);
            merge_key key = key_of(source, row);
            if (UNLIKELY(compare_keys(&key, &previous) < 0)) {
                add_run(merger, source, (row_range){rows.first, row});
                rows.first = row;
            }
        }
        add_run(merger, source, rows);
        merge_key final = key_of(source, rows.end - 1);
        if (merge_key_precedes(last, &final))
            *last = final;
    }
    crate_release(source->owner);
}

/* The lesser child of the run at `at`, or 0. */
static inline size_t lesser_child(const row_merger *merger, size_t at) {
    size_t child = 2 * at + 1;
    if (child >= merger->runs.count)
        return 0;
    const merge_run *runs = merger->runs.items;
    return child + (child + 1 < merger->runs.count && run_precedes(&runs[child + 1], &runs[child]));
}

/* Puts `run` in the place of the first, whose lesser child is `child`. */
static inline void replace_first(row_merger *merger, const merge_run *run, size_t child) {
    merge_run *runs = merger->runs.items;
    size_t at = 0;
    for (; child && run_precedes(&runs[child], run); child = lesser_child(merger, at)) {
        runs[at] = runs[child];
        at = child;
    }
    runs[at] = *run;
}

/* Moves the run on to its first row that must wait for `rival` or for the bound. */
static inline void skip_leading_rows(merge_run *run, const merge_run *rival, const merge_key *bound) {
    const int64_t *watermarks = run->parcel->batch.watermarks;
    merge_key last = key_of(run->parcel, run->rows.end - 1);
    if ((!rival || compare_keys(&last, &rival->key) < 0) && (!bound || compare_keys(&last, bound) <= 0)) {
        run->rows.first = run->rows.end;
        return;
    }
    int64_t safe_below = MIN(rival ? rival->key.watermark : INT64_MAX, bound ? bound->watermark : INT64_MAX);
    uint32_t row = run->rows.first + 1;
    for (; row < run->rows.end; row++) {
        if (watermarks[row] < safe_below)
            continue;
        run->key = key_of(run->parcel, row);
        if ((rival && !run_precedes(run, rival)) || (bound && compare_keys(&run->key, bound) > 0))
            break;
    }
    run->rows.first = row;
}

static inline void deal_rows(const merge_run *run, row_range rows, int lists_per_group, merged_rows *out) {
    const uint8_t *groups = run->parcel->groups;
    row_refs *lists = out->lists + (lists_per_group > 1 ? run->parcel->edge->input : 0);
    for (uint32_t row = rows.first; row < rows.end; row++) {
        row_refs *list = &lists[groups ? groups[row] * lists_per_group : 0];
        VECTOR_PUSH(list, (row_ref){run->index, row});
    }
}

void merger_take(row_merger *merger, const vertex *consumer, const merge_key *bound, merged_rows *out) {
    const int lists_per_group = merge_lists_per_group(consumer);
    merger->round++;
    while (merger->runs.count > 0 && (!bound || compare_keys(&merger->runs.items[0].key, bound) <= 0)) {
        merge_run run = merger->runs.items[0];
        if (run.round != merger->round) {
            run.round = merger->round;
            run.index = (uint32_t)out->parcels.count;
            crate_hold(run.parcel->owner);
            VECTOR_PUSH(&out->parcels, run.parcel);
        }
        size_t rival = lesser_child(merger, 0);
        row_range taken = {run.rows.first, 0};
        skip_leading_rows(&run, rival ? &merger->runs.items[rival] : NULL, bound);
        taken.end = run.rows.first;
        merger->row_count -= taken.end - taken.first;
        deal_rows(&run, taken, lists_per_group, out);
        for (uint32_t row = taken.first; consumer->emits_places && row < taken.end; row++)
            run.parcel->batch.places[row].arrival = merger->arrivals++;

        if (run.rows.first == run.rows.end) {
            crate_release(run.parcel->owner);
            run = merger->runs.items[--merger->runs.count];
            rival = lesser_child(merger, 0);
        }
        replace_first(merger, &run, rival);
    }
}

static int compare_serials(const void *a, const void *b) {
    uint64_t first = ((const waiting_rows *)a)->serial;
    uint64_t second = ((const waiting_rows *)b)->serial;
    return (first > second) - (first < second);
}

waiting_rows *merger_list(const row_merger *merger, silt_arena *arena) {
    waiting_rows *list = ARENA_ARRAY(arena, waiting_rows, merger->runs.count);
    for (size_t i = 0; i < merger->runs.count; i++) {
        const merge_run *run = &merger->runs.items[i];
        list[i] = (waiting_rows){run->parcel, run->rows, run->serial};
    }
    qsort(list, merger->runs.count, sizeof *list, compare_serials);
    return list;
}

void merged_rows_clear(merged_rows *rows, size_t list_count) {
    for (size_t i = 0; i < rows->parcels.count; i++)
        crate_release(rows->parcels.items[i]->owner);
    rows->parcels.count = 0;
    for (size_t i = 0; i < list_count; i++)
        rows->lists[i].count = 0;
}
