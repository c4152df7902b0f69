#include "table/mapped/reconcile.h"

#include "store/keys.h"
#include "table/mapped/resolve.h"

#include <inttypes.h>

typedef struct {
    const mapped_sink_spec *spec;
    const mapped_history *mapping;
    marked_rows again;
    size_t next;               /* The first of those whose key has not been met. */
    VECTOR(uint32_t) new_rows; /* Of `again`. */
    row_buffer differences;    /* What was held, taken back, and then what is held now. */
    uint64_t held_keys;
    silt_arena *arena;
} reconciler;

typedef VECTOR(uint32_t) row_list;

static bool is_partial(const reconciler *self) {
    return self->spec->capture && !self->spec->capture->is_full;
}

static bool starts_with(const reconciler *self, marked_rows old, size_t first, size_t end, size_t again_end) {
    TRY(end - first <= again_end - self->next);
    for (size_t i = first, j = self->next; i < end; i++, j++) {
        TRY(old.kinds[i] == self->again.kinds[j]);
        TRY(marked_rows_equal(self->mapping, old.columns, i, self->again.columns, j));
    }
    return true;
}

static void take_as_new(reconciler *self, size_t end) {
    for (; self->next < end; self->next++)
        ARENA_PUSH(self->arena, &self->new_rows, (uint32_t)self->next);
}

static void list_held(const mapped_history *mapping, marked_rows entries, size_t first, size_t end, silt_arena *arena,
                      row_list *out) {
    const size_t start = out->count;
    for (size_t i = first; i < end; i++)
        ARENA_PUSH(arena, out, 0);
    out->count = start + entries_held(mapping, entries, first, end, out->items + start);
}

static void add_differences(reconciler *self, marked_rows from, row_list rows, silt_row_kind kind, silt_arena *arena) {
    const silt_batch all = {from.count, self->mapping->width, (silt_column *)from.columns};
    if (!rows.count)
        return;
    const silt_column kinds = column_repeat(arena, &type_bigint, (silt_value){.i64 = kind}, rows.count);
    marked_rows_append(self->mapping, &self->differences, batch_gather(arena, &all, rows.items, rows.count).columns,
                       kinds.i64, NULL, rows.count);
}

/* A row that is recorded before the capture's window is not read, so it is gone only if another has taken its key. */
static void spare_unread(const reconciler *self, const int64_t *recorded, size_t start, row_list *held) {
    size_t kept = start;
    for (size_t i = start; i < held->count; i++) {
        if (self->spec->holds_one_row || recorded[held->items[i]] >= self->spec->capture->recorded_from)
            held->items[kept++] = held->items[i];
    }
    held->count = kept;
}

static bool compare_keys(void *context, marked_rows old, silt_arena *arena, silt_error *err) {
    (void)err;
    reconciler *self = context;
    const mapped_history *mapping = self->mapping;
    const marked_rows again = self->again;
    const silt_column *times = &old.columns[mapping->recorded];
    const int64_t *recorded = is_partial(self) ? history_times_of(arena, times->type, times, old.count) : NULL;
    const silt_batch batch = {old.count, mapping->width, (silt_column *)old.columns};
    size_t key_count = 0;
    const uint32_t *starts =
        entries_key_starts(arena, batch_pick(arena, &batch, mapping->key), mapping->key.count, old.count, &key_count);
    row_list was_held = {0}, is_held = {0};
    for (size_t k = 0; k < key_count; k++) {
        const size_t first = starts[k], end = starts[k + 1];
        while (self->next < again.count &&
               key_compare_rows(mapping->key, again.columns, self->next, old.columns, first) < 0)
            take_as_new(self, self->next + 1);
        size_t again_end = self->next;
        while (again_end < again.count && !key_compare_rows(mapping->key, again.columns, again_end, old.columns, first))
            again_end++;
        if (is_partial(self) && again_end == self->next)
            continue;
        const size_t start = was_held.count;
        list_held(mapping, old, first, end, arena, &was_held);
        self->held_keys += was_held.count > start;
        if (starts_with(self, old, first, end, again_end)) {
            was_held.count = start;
            self->next += end - first;
            take_as_new(self, again_end);
            continue;
        }
        if (recorded)
            spare_unread(self, recorded, start, &was_held);
        list_held(mapping, again, self->next, again_end, arena, &is_held);
        self->next = again_end;
    }
    add_differences(self, old, was_held, ROW_DELETE, arena);
    add_differences(self, again, is_held, ROW_INSERT, arena);
    return true;
}

static marked_rows pick_entries(const mapped_history *mapping, marked_rows entries, const uint32_t *rows, size_t count,
                                silt_arena *arena) {
    if (count == entries.count || !count)
        return (marked_rows){entries.columns, entries.kinds, count};
    const silt_batch all = {entries.count, mapping->width, (silt_column *)entries.columns};
    int64_t *kinds = ARENA_ARRAY(arena, int64_t, count);
    items_gather(kinds, entries.kinds, sizeof *kinds, rows, count);
    return (marked_rows){batch_gather(arena, &all, rows, count).columns, kinds, count};
}

void capture_count(mapped_capture *capture, marked_rows entries) {
    for (size_t i = 0; i < entries.count; i++) {
        capture->versions += entry_is_version(entries.kinds[i]);
        capture->tombstones += entries.kinds[i] == ENTRY_LOST_ALL;
    }
}

static bool count_captured(const reconciler *self, const marked_rows *parts, size_t part_count, silt_error *err) {
    mapped_capture *capture = self->spec->capture;
    for (size_t p = 0; p < part_count; p++)
        capture_count(capture, parts[p]);
    if (!capture->spares_most_keys || 2 * capture->tombstones <= self->held_keys)
        return true;
    const char *name = self->mapping->versions.name;
    return silt_fail(err, "55000", NO_SPAN,
                     "%" PRIu64 " of the %" PRIu64
                     " keys of \"%s\" are gone from its source; if that is meant, run CAPTURE TABLE %s FULL yourself",
                     capture->tombstones, self->held_keys, name, name);
}

enum { PART_COUNT = 2 };

/* No key is in both parts. */
static bool find_new(store_txn *txn, const mapped_sink_spec *spec, marked_rows again, silt_arena *arena,
                     marked_rows *parts, silt_error *err) {
    const mapped_history *mapping = spec->mapping;
    reconciler self = {spec, mapping, again, .differences = rows_new(arena, mapping->width + 1, 0), .arena = arena};
    TRY(entries_visit(txn, mapping, compare_keys, &self, err));
    take_as_new(&self, again.count);
    const bool takes_all = !is_partial(&self) || spec->holds_one_row;
    parts[0] = pick_entries(mapping, again, self.new_rows.items, self.new_rows.count, arena);
    parts[1] = entries_of_changes(mapping, marked_rows_of(mapping, &self.differences), NULL, takes_all, arena);
    return !spec->capture || count_captured(&self, parts, PART_COUNT, err);
}

bool reconcile_whole(store_txn *txn, const mapped_sink_spec *spec, marked_rows again, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    marked_rows parts[PART_COUNT];
    return find_new(txn, spec, again, &arena, parts, err) && entries_write(txn, spec->mapping, parts[0], err) &&
           entries_write(txn, spec->mapping, parts[1], err);
}

bool reconcile_pending(store_txn *txn, const mapped_history *mapping, marked_rows input, silt_arena *arena,
                       marked_rows *out, silt_error *err) {
    SCOPED(arena_free) silt_arena scratch = {0};
    marked_rows parts[PART_COUNT];
    const marked_rows again = entries_of_changes(mapping, input, NULL, false, &scratch);
    TRY(find_new(txn, &(mapped_sink_spec){.mapping = mapping}, again, &scratch, parts, err));
    row_buffer all = rows_new(arena, mapping->width + 1, parts[0].count + parts[1].count);
    for (size_t p = 0; p < PART_COUNT; p++)
        marked_rows_append(mapping, &all, parts[p].columns, parts[p].kinds, NULL, parts[p].count);
    const size_t count = all.batch.row_count;
    if (count) {
        const silt_column *keys = batch_pick(&scratch, &all.batch, mapping->key);
        all.batch = batch_gather(arena, &all.batch, rows_sort(&scratch, keys, mapping->key.count, count), count);
    }
    *out = marked_rows_of(mapping, &all);
    return true;
}

/* An input without an end */

typedef struct {
    int64_t first, end;
} arrival_run;

struct known_entries {
    const mapped_history *mapping;
    row_buffer rows;
    uint32_t *buckets, *chain; /* Rows by their hash, counted from 1. */
    size_t mask;
    silt_arena *arena;
    VECTOR(int64_t) arrivals; /* By row. USED_UP once it has cancelled an entry. */
    const uint32_t *by_arrival;
    VECTOR(arrival_run) wanted; /* Ascending. Only these are loaded. */
    silt_buffer saved;
    bool is_saved; /* Nothing has been used up since `saved` was written. */
};

enum { USED_UP = -1 };

static int compare_with_run(const void *arrival, const void *untyped) {
    const arrival_run *run = untyped;
    return (*(const int64_t *)arrival >= run->end) - (*(const int64_t *)arrival < run->first);
}

static bool keep_entries(void *context, marked_rows entries, silt_arena *arena, silt_error *err) {
    (void)err;
    known_entries *self = context;
    const int64_t *arrivals = entries.columns[self->mapping->width + ENTRY_ARRIVAL].i64;
    uint32_t *kept = ARENA_ARRAY(arena, uint32_t, entries.count);
    size_t count = 0;
    for (uint32_t i = 0; i < entries.count; i++) {
        if (!bsearch(&arrivals[i], self->wanted.items, self->wanted.count, sizeof(arrival_run), compare_with_run))
            continue;
        kept[count++] = i;
        ARENA_PUSH(self->arena, &self->arrivals, arrivals[i]);
    }
    entries = pick_entries(self->mapping, entries, kept, count, arena);
    if (count)
        marked_rows_append(self->mapping, &self->rows, entries.columns, entries.kinds, NULL, count);
    return true;
}

static const uint64_t *hash_entries(const mapped_history *mapping, marked_rows entries, silt_arena *arena) {
    uint64_t *hashes = ARENA_ARRAY(arena, uint64_t, entries.count);
    if (entries.count)
        columns_hash(entries.columns, mapping->width, entries.count, hashes);
    return hashes;
}

static void free_saved(void *self) {
    buffer_free(&((known_entries *)self)->saved);
}

static void read_wanted(known_entries *self, field_reader *saved) {
    for (int64_t end = 0; saved->length > 0 && !saved->is_damaged;) {
        const int64_t first = end + (int64_t)fields_take(saved);
        end = first + (int64_t)fields_take(saved);
        ARENA_PUSH(self->arena, &self->wanted, (arrival_run){first, end});
    }
}

void known_entries_save(known_entries *self, silt_buffer *out) {
    if (!self->is_saved)
        self->saved.length = 0;
    int64_t last_end = 0;
    for (size_t i = 0; !self->is_saved && i < self->arrivals.count;) {
        const int64_t first = self->arrivals.items[self->by_arrival[i++]];
        if (first == USED_UP)
            continue;
        int64_t end = first + 1;
        for (; i < self->arrivals.count && self->arrivals.items[self->by_arrival[i]] == end; i++)
            end++;
        fields_put(&self->saved, (uint64_t)(first - last_end));
        fields_put(&self->saved, (uint64_t)(end - first));
        last_end = end;
    }
    self->is_saved = true;
    if (self->saved.length)
        buffer_append(out, self->saved.data, self->saved.length);
}

bool known_entries_load(store_txn *txn, const mapped_history *mapping, field_reader *saved, silt_arena *arena,
                        known_entries **out, silt_error *err) {
    known_entries *self = *out = ARENA_NEW(arena, known_entries);
    *self = (known_entries){mapping, rows_new(arena, mapping->width + 1, 0), .arena = arena};
    arena_defer(arena, free_saved, self);
    if (saved)
        read_wanted(self, saved);
    else
        ARENA_PUSH(arena, &self->wanted, (arrival_run){0, INT64_MAX});
    TRY(entries_visit(txn, mapping, keep_entries, self, err));
    const silt_column arrivals = rows_numbers(self->arrivals.items);
    if (self->arrivals.count)
        self->by_arrival = rows_sort(arena, &arrivals, 1, self->arrivals.count);
    const marked_rows known = marked_rows_of(mapping, &self->rows);
    while (self->mask < known.count)
        self->mask = 2 * self->mask + 1;
    self->buckets = ARENA_ZEROS(arena, uint32_t, self->mask + 1);
    self->chain = ARENA_ARRAY(arena, uint32_t, known.count);
    SCOPED(arena_free) silt_arena scratch = {0};
    const uint64_t *hashes = hash_entries(mapping, known, &scratch);
    for (size_t i = known.count; i-- > 0;) {
        self->chain[i] = self->buckets[hashes[i] & self->mask];
        self->buckets[hashes[i] & self->mask] = (uint32_t)i + 1;
    }
    return true;
}

static bool is_alike(int64_t a, int64_t b) {
    return entry_is_version(a) == entry_is_version(b) && (a == ENTRY_TAKEN_BACK) == (b == ENTRY_TAKEN_BACK);
}

marked_rows known_entries_skip(known_entries *self, marked_rows entries, silt_arena *arena) {
    const marked_rows known = marked_rows_of(self->mapping, &self->rows);
    const uint64_t *hashes = hash_entries(self->mapping, entries, arena);
    uint32_t *kept = ARENA_ARRAY(arena, uint32_t, entries.count);
    size_t count = 0;
    for (size_t i = 0; i < entries.count; i++) {
        uint32_t *link = &self->buckets[hashes[i] & self->mask];
        while (*link && !(is_alike(known.kinds[*link - 1], entries.kinds[i]) &&
                          marked_rows_equal(self->mapping, known.columns, *link - 1, entries.columns, i)))
            link = &self->chain[*link - 1];
        if (!*link) {
            kept[count++] = (uint32_t)i;
            continue;
        }
        self->arrivals.items[*link - 1] = USED_UP;
        self->is_saved = false;
        *link = self->chain[*link - 1];
    }
    return pick_entries(self->mapping, entries, kept, count, arena);
}
