#include "store/delta.h"

#include "base/hash.h"
#include "store/keys.h"
#include "store/rows.h"

#include <stdatomic.h>

enum { MOST_LEVELS = 12, PLACE_BITS = 16, INLINE_KEY_COLUMNS = 8, FIRST_PAGE_BITS = 3, PAGE_COUNT = 30 };

typedef struct delta_key delta_key;

struct delta_version {
    delta_version *older;
    delta_key *key;
    delta_version *added_before;
    _Atomic(delta_version *) ended_before;
    store_stamp start;
    _Atomic int64_t end_txn; /* The two fields that describe the end are set before it. */
    int64_t end_us;
    uint32_t number;
    bool began_by_update, ended_by_update;
    int128 cells[]; /* Then a byte for each, which says that it is NULL. */
};

struct delta_key {
    int64_t lead;                 /* The first column if it is a 64-bit integer, so that most steps read no version. */
    const delta_version *example; /* Any version that it has had. */
    _Atomic(delta_version *) newest;
    _Atomic(delta_key *) next[];
};

struct store_delta {
    silt_arena arena;
    store_layout layout;
    bool has_lead;
    _Atomic int height;
    delta_key *head;
    delta_key *last[MOST_LEVELS];      /* Keys that rise are added without a search. */
    delta_version **pages[PAGE_COUNT]; /* The versions by number. Each page is twice the last, so none ever moves. */
    _Atomic(delta_version *) last_added, last_ended;
    uint32_t count;
    _Atomic size_t weight;
};

static int page_of(uint32_t number) {
    return 31 - __builtin_clz((number >> FIRST_PAGE_BITS) + 1);
}

static delta_version **slot_of(const store_delta *delta, uint32_t number) {
    int page = page_of(number);
    return &delta->pages[page][number - (((1U << page) - 1) << FIRST_PAGE_BITS)];
}

static delta_key *key_new(store_delta *delta, int height) {
    return arena_zeroed(&delta->arena, sizeof(delta_key) + (size_t)height * sizeof(void *));
}

store_delta *delta_new(const store_layout *layout) {
    silt_arena arena = {0};
    store_delta *delta = ARENA_NEW(&arena, store_delta);
    delta->arena = arena;
    delta->layout = layout_copy(&delta->arena, layout);
    delta->has_lead = layout->key.count && layout->columns[layout->key.items[0]].storage == STORAGE_I64;
    delta->head = key_new(delta, MOST_LEVELS);
    atomic_init(&delta->height, 1);
    for (int level = 0; level < MOST_LEVELS; level++)
        delta->last[level] = delta->head;
    return delta;
}

void delta_free(store_delta *delta) {
    silt_arena arena = delta->arena;
    arena_free(&arena);
}

size_t delta_weight(const store_delta *delta) {
    return delta->weight;
}

static const uint8_t *nulls_of(const store_delta *delta, const delta_version *version) {
    return (const uint8_t *)(version->cells + delta->layout.column_count);
}

static silt_value value_of(const store_delta *delta, const delta_version *version, int column) {
    return (silt_value){.i128 = version->cells[column], .is_null = nulls_of(delta, version)[column]};
}

static int64_t lead_of(const store_delta *delta, const silt_value *prefix, int width) {
    return !delta->has_lead || width == 0 || prefix->is_null ? INT64_MIN : prefix->i64;
}

static int compare_key(const store_delta *delta, const delta_key *key, const silt_value *prefix, int width) {
    int64_t lead = lead_of(delta, prefix, width);
    if (width && key->lead != lead)
        return KEY_ORDER(key->lead, lead);
    for (int c = lead != INT64_MIN; c < width; c++) {
        int column = delta->layout.key.items[c];
        silt_value value = value_of(delta, key->example, column);
        int order = key_compare_values(delta->layout.columns[column].storage, &value, &prefix[c]);
        if (order)
            return order;
    }
    return 0;
}

static delta_key *next_key(const delta_key *key, int level) {
    return atomic_load_explicit(&key->next[level], memory_order_acquire);
}

/* The first key that is not below `prefix`. `before`, if given, gets the key in front of it at each level in use. */
static delta_key *seek(const store_delta *delta, const silt_value *prefix, int width, delta_key **before) {
    delta_key *key = delta->head, *next = NULL;
    for (int level = atomic_load_explicit(&delta->height, memory_order_relaxed) - 1; level >= 0; level--) {
        while ((next = next_key(key, level)) && compare_key(delta, next, prefix, width) < 0)
            key = next;
        if (before)
            before[level] = key;
    }
    return next;
}

static void link_version(store_delta *delta, delta_version *version, const silt_value *values) {
    int width = delta->layout.key.count;
    delta_key *before[MOST_LEVELS];
    memcpy(before, delta->last, sizeof before);
    if (before[0] != delta->head && compare_key(delta, before[0], values, width) >= 0) {
        delta_key *found = seek(delta, values, width, before);
        if (compare_key(delta, found, values, width) == 0) {
            version->key = found;
            version->older = atomic_load_explicit(&found->newest, memory_order_relaxed);
            atomic_store_explicit(&found->newest, version, memory_order_release);
            return;
        }
    }
    uint64_t bits = hash_word(hash_word(HASH_SEED, version->number), 0) | UINT64_C(1) << (2 * MOST_LEVELS - 2);
    int height = 1 + __builtin_ctzll(bits) / 2;
    delta_key *key = version->key = key_new(delta, height);
    key->lead = lead_of(delta, values, width);
    key->example = version;
    atomic_init(&key->newest, version);
    for (int level = 0; level < height; level++) {
        atomic_init(&key->next[level], next_key(before[level], level));
        atomic_store_explicit(&before[level]->next[level], key, memory_order_release);
        if (before[level] == delta->last[level])
            delta->last[level] = key;
    }
    if (height > atomic_load_explicit(&delta->height, memory_order_relaxed))
        atomic_store_explicit(&delta->height, height, memory_order_relaxed);
}

static delta_version *version_new(store_delta *delta, const silt_batch *rows, size_t row) {
    int width = delta->layout.column_count;
    delta_version *version = arena_zeroed(&delta->arena, sizeof *version + (sizeof(int128) + 1) * (size_t)width);
    size_t weight = delta->weight + rows_weight(&delta->layout);
    uint8_t *nulls = (uint8_t *)(version->cells + width);
    for (int c = 0; c < width; c++) {
        silt_value value = column_get(&rows->columns[c], row);
        nulls[c] = value.is_null;
        if (value.is_null)
            continue;
        if (delta->layout.columns[c].storage == STORAGE_TEXT && value.text.length > TEXT_INLINE) {
            value.text.pointer = arena_copy(&delta->arena, value.text.pointer, value.text.length);
            weight += value.text.length;
        }
        version->cells[c] = value.i128;
    }
    atomic_store_explicit(&delta->weight, weight, memory_order_relaxed);
    return version;
}

void delta_add(store_delta *delta, const silt_batch *rows, const uint8_t *ops, store_stamp start) {
    silt_column_list key = delta->layout.key;
    silt_value few[INLINE_KEY_COLUMNS];
    silt_value *values = key.count > INLINE_KEY_COLUMNS ? memory_new(sizeof *values * (size_t)key.count) : few;
    for (size_t row = 0; row < rows->row_count; row++) {
        delta_version *version = version_new(delta, rows, row);
        version->start = start;
        atomic_init(&version->end_txn, STORE_OPEN_TXN);
        version->number = delta->count++;
        version->began_by_update = ops && ops[row] & VERSION_BEGAN_BY_UPDATE;
        for (int c = 0; c < key.count; c++)
            values[c] = value_of(delta, version, key.items[c]);
        link_version(delta, version, values);
        int page = page_of(version->number);
        if (!delta->pages[page])
            delta->pages[page] = arena_alloc(&delta->arena, sizeof(void *) << (page + FIRST_PAGE_BITS));
        *slot_of(delta, version->number) = version;
        version->added_before = atomic_load_explicit(&delta->last_added, memory_order_relaxed);
        atomic_store_explicit(&delta->last_added, version, memory_order_release);
    }
    if (values != few)
        free(values);
}

segment_place delta_place(const delta_version *version) {
    return (segment_place){version->number >> PLACE_BITS, version->number & ((1U << PLACE_BITS) - 1)};
}

const delta_version *delta_version_at(const store_delta *delta, segment_place place) {
    return *slot_of(delta, place.block << PLACE_BITS | place.row);
}

void delta_end(store_delta *delta, segment_place place, store_stamp end, bool is_update) {
    delta_version *version = *slot_of(delta, place.block << PLACE_BITS | place.row);
    version->end_us = end.time_us;
    version->ended_by_update = is_update;
    atomic_store_explicit(&version->ended_before, delta->last_ended, memory_order_release);
    atomic_store_explicit(&version->end_txn, end.txn, memory_order_release);
    atomic_store_explicit(&delta->last_ended, version, memory_order_release);
}

void delta_undo(store_delta *delta, int64_t txn) {
    while (delta->last_added && delta->last_added->start.txn > txn)
        delta->last_added = delta->last_added->added_before;
    while (delta->last_ended && delta->last_ended->end_txn > txn)
        delta->last_ended = delta->last_ended->ended_before;
    for (uint32_t i = delta->count; i-- > 0;) {
        delta_version *version = *slot_of(delta, i);
        if (version->start.txn > txn) {
            atomic_store_explicit(&version->key->newest, version->older, memory_order_release);
            delta->count = i;
        } else if (atomic_load_explicit(&version->end_txn, memory_order_relaxed) > txn) {
            atomic_store_explicit(&version->end_txn, STORE_OPEN_TXN, memory_order_release);
        }
    }
}

static store_stamp end_of(const delta_version *version, int64_t snapshot) {
    int64_t txn = atomic_load_explicit(&version->end_txn, memory_order_acquire);
    if (txn > snapshot || txn == STORE_OPEN_TXN)
        return (store_stamp){STORE_OPEN_TXN, STORE_OPEN_END_US};
    return (store_stamp){txn, version->end_us};
}

static void select_versions(const delta_key *key, const segment_view *view, silt_arena *arena, delta_versions *out) {
    const store_window *window = &view->window;
    size_t first = out->count;
    const delta_version *version = atomic_load_explicit(&key->newest, memory_order_acquire);
    for (; version; version = version->older) {
        if (version->start.txn > view->snapshot)
            continue;
        store_stamp end = end_of(version, view->snapshot);
        if (end.txn < window->end_txn.least || end.time_us < window->end_us.least)
            break;
        if (end.txn <= window->end_txn.most && end.time_us <= window->end_us.most &&
            range_holds(window->start_txn, version->start.txn) && range_holds(window->start_us, version->start.time_us))
            ARENA_PUSH(arena, out, version);
    }
    for (size_t last = out->count; first + 1 < last; first++, last--) {
        const delta_version *newer = out->items[first];
        out->items[first] = out->items[last - 1];
        out->items[last - 1] = newer;
    }
}

static bool is_in_view(const delta_version *version, const segment_view *view) {
    const store_window *window = &view->window;
    const store_stamp end = end_of(version, view->snapshot);
    return version->start.txn <= view->snapshot && range_holds(window->start_txn, version->start.txn) &&
           range_holds(window->start_us, version->start.time_us) && range_holds(window->end_txn, end.txn) &&
           range_holds(window->end_us, end.time_us);
}

bool delta_select_recent(const store_delta *delta, const segment_view *view, silt_arena *arena, delta_versions *out) {
    const store_window *window = &view->window;
    const bool by_start = window->start_txn.least != INT64_MIN;
    TRY(by_start || (window->end_txn.least != INT64_MIN && window->end_txn.most <= view->snapshot));
    const int64_t least = by_start ? window->start_txn.least : window->end_txn.least;
    const delta_version *version = by_start ? delta->last_added : delta->last_ended;
    while (version && (by_start ? version->start.txn : version->end_txn) >= least) {
        if (is_in_view(version, view))
            ARENA_PUSH(arena, out, version);
        version = by_start ? version->added_before : version->ended_before;
    }
    return true;
}

void delta_find(const store_delta *delta, const segment_view *view, const silt_value *prefix, int width,
                silt_arena *arena, delta_versions *out) {
    const delta_key *key = seek(delta, prefix, width, NULL);
    for (; key && compare_key(delta, key, prefix, width) == 0; key = next_key(key, 0)) {
        select_versions(key, view, arena, out);
        if (width == delta->layout.key.count)
            break;
    }
}

static int compare_versions(const void *a, const void *b, void *context) {
    const store_delta *delta = context;
    const delta_version *left = *(const delta_version *const *)a, *right = *(const delta_version *const *)b;
    int order = KEY_ORDER(left->key->lead, right->key->lead);
    for (int c = 0; !order && c < delta->layout.key.count; c++) {
        const int column = delta->layout.key.items[c];
        const silt_value values[] = {value_of(delta, left, column), value_of(delta, right, column)};
        order = key_compare_values(delta->layout.columns[column].storage, &values[0], &values[1]);
    }
    return order;
}

void delta_sort(const store_delta *delta, delta_versions versions) {
    if (versions.count > 1)
        qsort_r(versions.items, versions.count, sizeof(void *), compare_versions, (void *)delta);
}

static const store_bound *bound_on(const segment_view *view, int column) {
    for (int i = 0; i < view->bound_count; i++) {
        if (view->bounds[i].column == column)
            return &view->bounds[i];
    }
    return NULL;
}

void delta_select(const store_delta *delta, const segment_view *view, silt_arena *arena, delta_versions *out) {
    silt_column_list columns = view->layout->key;
    silt_value *least = ARENA_ARRAY(arena, silt_value, columns.count);
    silt_value *most = ARENA_ARRAY(arena, silt_value, columns.count);
    int least_width = 0, most_width = 0;
    for (int c = 0; c < columns.count; c++) {
        const store_bound *bound = bound_on(view, columns.items[c]);
        if (bound && !bound->least.is_null && least_width == c)
            least[least_width++] = bound->least;
        if (bound && !bound->most.is_null && most_width == c)
            most[most_width++] = bound->most;
    }
    const delta_key *key = seek(delta, least, least_width, NULL);
    for (; key && compare_key(delta, key, most, most_width) <= 0; key = next_key(key, 0))
        select_versions(key, view, arena, out);
}

static silt_value hidden_value(const delta_version *version, int column, int64_t snapshot) {
    store_stamp end = end_of(version, snapshot);
    bool is_current = end.txn == STORE_OPEN_TXN;
    switch (column) {
    case STORE_START_TXN:
        return (silt_value){.i64 = version->start.txn};
    case STORE_START_US:
        return (silt_value){.i64 = version->start.time_us};
    case STORE_START_OP:
        return (silt_value){.i64 = version->began_by_update ? ROW_UPDATE_AFTER : ROW_INSERT};
    case STORE_END_TXN:
        return is_current ? NULL_VALUE : (silt_value){.i64 = end.txn};
    case STORE_END_US:
        return (silt_value){.i64 = end.time_us};
    default:
        return is_current ? NULL_VALUE : (silt_value){.i64 = version->ended_by_update ? ROW_UPDATE_BEFORE : ROW_DELETE};
    }
}

silt_column delta_column(const store_delta *delta, const segment_view *view, const delta_version *const *versions,
                         const uint32_t *rows, size_t count, int column, silt_arena *arena) {
    const silt_type *type = layout_type(view->layout, column);
    int position = column < 0 ? 0 : layout_find(&delta->layout, view->layout->columns[column].id, column);
    if (position < 0)
        return column_repeat(arena, type, view->layout->columns[column].absent, count);
    silt_column result = column_new(arena, type, count);
    for (size_t i = 0; i < count; i++) {
        const delta_version *version = versions[rows ? rows[i] : i];
        column_set(arena, &result, count, i,
                   column < 0 ? hidden_value(version, column, view->snapshot) : value_of(delta, version, position));
    }
    return result;
}

version_batch delta_read(const store_delta *delta, const segment_view *view, const delta_version *const *versions,
                         size_t count, silt_arena *arena) {
    silt_batch rows = batch_new(arena, view->layout->column_count, count);
    for (int c = 0; c < rows.column_count; c++)
        rows.columns[c] = delta_column(delta, view, versions, NULL, count, c, arena);
    store_stamp *starts = ARENA_ARRAY(arena, store_stamp, count);
    store_stamp *ends = ARENA_ARRAY(arena, store_stamp, count);
    uint8_t *ops = arena_alloc(arena, count);
    for (size_t i = 0; i < count; i++) {
        starts[i] = versions[i]->start;
        ends[i] = end_of(versions[i], view->snapshot);
        ops[i] = versions[i]->began_by_update ? VERSION_BEGAN_BY_UPDATE : 0;
        if (ends[i].txn != STORE_OPEN_TXN && versions[i]->ended_by_update)
            ops[i] |= VERSION_ENDED_BY_UPDATE;
    }
    return (version_batch){.rows = rows, .starts = starts, .ends = ends, .ops = ops};
}
