/* A step of writing: its changes are sorted and netted by key, within a fixed amount of memory.
 * What does not fit is spilled as segments. Changes that come in order stream into a single one, which then usually
 * becomes the step's result as it is. */
#include "store/keys.h"
#include "store/resolve.h"
#include "store/rows.h"

enum {
    STREAM_BYTES = 16 << 20, /* Changes that are still in order at this weight are likely to stay so. */
    SORT_BYTES = 192 << 20,
    MOST_SPILLS = 64, /* That are merged at once. */
    RESOLVE_ROWS = 4096,
    PREFETCH_ROWS = 16,
};

#define CHANGE_COLUMN_ID UINT32_MAX

typedef bool (*changes_visitor)(write_step *step, const silt_batch *changes, silt_error *err);

struct write_step {
    store_txn *txn;
    store_write_mode mode;
    int64_t number;
    const store_layout *layout;
    store_layout spill_layout; /* With the column of CHANGE_*. */
    silt_arena arena;          /* For what lasts as long as the buffer's rows. */
    row_buffer buffer;
    size_t weight;
    bool is_sorted, is_distinct; /* The buffer's keys never fall; and they always rise. */
    bool has_removals;           /* Some spilled change has no row. */
    run_writer writer;           /* It is open while changes stream into it. */
    run_list spills;
    step_resolver *resolver;
};

static void clear_buffer(write_step *step) {
    arena_reset(&step->arena);
    step->buffer = rows_new(&step->arena, step->spill_layout.column_count, 0);
    step->weight = 0;
    step->is_sorted = step->is_distinct = true;
}

static write_step *step_new(store_txn *txn, const table_shape *shape, store_write_mode mode) {
    const store_layout *layout = &shape->form->layout;
    size_t columns_size = sizeof(store_column) * (size_t)layout->column_count;
    write_step *step = memory_resize(NULL, round_up(sizeof *step, 16) + columns_size + sizeof(store_column));
    store_column *columns = memcpy((char *)step + round_up(sizeof *step, 16), layout->columns, columns_size);
    columns[layout->column_count] = (store_column){CHANGE_COLUMN_ID, STORAGE_I64, NULL_VALUE};
    *step = (write_step){.txn = txn, .mode = mode, .number = ++txn->step, .layout = layout};
    step->spill_layout = (store_layout){columns, layout->column_count + 1, layout->key, layout->keeps_history};
    step->writer = (run_writer){&txn->store->pool, shape->id, &step->spill_layout};
    clear_buffer(step);
    return step;
}

void step_free(write_step **handle) {
    write_step *step = *handle;
    if (!step)
        return;
    run_abandon(&step->writer);
    runs_free(&step->spills);
    arena_free(&step->arena);
    free(step);
    *handle = NULL;
}

/* Netting */

typedef struct {
    uint32_t *rows; /* For each change that is left, the one that has its values. */
    int64_t *changes;
    size_t count;
    bool is_sorted;
} netting;

static void prefetch_change(const store_layout *layout, const silt_batch *batch, uint32_t row) {
    __builtin_prefetch(&batch->columns[layout->column_count].i64[row]);
    for (int c = 0; c < layout->key.count; c++) {
        const silt_column *column = &batch->columns[layout->key.items[c]];
        __builtin_prefetch((const char *)column->values + row * type_width(column->type));
    }
}

/* Makes one change of each series that has the same key, among the listed rows or the first `count`. */
static netting net_changes(const write_step *step, const silt_batch *batch, const uint32_t *order, size_t count,
                           silt_arena *arena) {
    silt_column_list key = step->layout->key;
    const silt_column *lead = key.count == 1 ? &batch->columns[key.items[0]] : NULL;
    const int64_t *numbers = lead && !lead->nulls && lead->type->storage == STORAGE_I64 ? lead->i64 : NULL;
    const int64_t *changes = batch->columns[step->layout->column_count].i64;
    netting net = {ARENA_ARRAY(arena, uint32_t, count), ARENA_ARRAY(arena, int64_t, count), 0, true};
    for (size_t i = 0; i < count; i++) {
        uint32_t row = order ? order[i] : (uint32_t)i;
        if (order && i + PREFETCH_ROWS < count)
            prefetch_change(step->layout, batch, order[i + PREFETCH_ROWS]);
        int rise = 1;
        if (net.count) {
            uint32_t before = net.rows[net.count - 1];
            rise = numbers ? KEY_ORDER(numbers[row], numbers[before])
                           : key_compare_rows(key, batch->columns, row, batch->columns, before);
        }
        if (rise) {
            net.is_sorted &= rise > 0;
            net.rows[net.count] = row;
            net.changes[net.count++] = changes[row];
            continue;
        }
        int64_t *change = &net.changes[net.count - 1];
        if (step->mode != STORE_STRICT)
            *change = changes[row] | (*change & (CHANGE_INSERTS | CHANGE_REMOVES));
        else
            *change |= changes[row] | (*change & changes[row] & CHANGE_HAS_ROW ? CHANGE_REPEATS : 0);
        if (changes[row] & CHANGE_HAS_ROW)
            net.rows[net.count - 1] = row;
    }
    return net;
}

/* Gives the buffer's changes to `visit` in order, one for each key, and empties it. */
static bool drain(write_step *step, changes_visitor visit, silt_error *err) {
    silt_batch all = step->buffer.batch;
    silt_arena *scratch = &step->txn->scratch;
    int change_column = step->layout->column_count;
    netting net = {.count = all.row_count};
    if (!step->is_distinct) {
        silt_batch keys = layout_keys(&step->arena, step->layout, &all);
        uint32_t *order =
            step->is_sorted ? NULL : rows_sort(&step->arena, keys.columns, keys.column_count, all.row_count);
        net = net_changes(step, &all, order, all.row_count, &step->arena);
    }
    arena_mark mark = arena_here(scratch);
    for (size_t first = 0; first < net.count; first += RESOLVE_ROWS) {
        size_t count = MIN(net.count - first, RESOLVE_ROWS);
        silt_batch changes =
            net.rows ? batch_gather(scratch, &all, net.rows + first, count) : batch_slice(scratch, &all, first, count);
        if (net.rows)
            changes.columns[change_column] = rows_numbers(net.changes + first);
        TRY(visit(step, &changes, err));
        arena_rewind(scratch, mark);
    }
    clear_buffer(step);
    return true;
}

static bool is_key_column(const store_layout *layout, int column) {
    for (int c = 0; c < layout->key.count; c++) {
        if (layout->key.items[c] == column)
            return true;
    }
    return false;
}

/* A removal keeps only its key. */
static void blank_removals(write_step *step, size_t first) {
    silt_batch *all = &step->buffer.batch;
    const int64_t *changes = all->columns[step->layout->column_count].i64;
    for (int c = 0; c < step->layout->column_count; c++) {
        bool is_key = is_key_column(step->layout, c);
        for (size_t row = first; !is_key && row < all->row_count; row++) {
            if (!(changes[row] & CHANGE_HAS_ROW))
                column_set_null(&step->arena, &all->columns[c], step->buffer.capacity, row);
        }
    }
}

/* How the first of some changes compares with the last one in the buffer. */
static int rise_from_buffer(const write_step *step, const silt_batch *changes) {
    const silt_batch *all = &step->buffer.batch;
    if (all->row_count == 0)
        return 1;
    return key_compare_rows(step->layout->key, changes->columns, 0, all->columns, all->row_count - 1);
}

static void buffer_changes(write_step *step, const silt_batch *changes, const netting *net) {
    int rise = rise_from_buffer(step, changes);
    step->is_sorted &= net->is_sorted && rise >= 0;
    step->is_distinct &= step->is_sorted && rise > 0;
    size_t first = step->buffer.batch.row_count;
    rows_append(&step->buffer, changes->columns, net->count == changes->row_count ? NULL : net->rows, net->count);
    memcpy(step->buffer.batch.columns[step->layout->column_count].i64 + first, net->changes,
           net->count * sizeof *net->changes);
    int64_t common = CHANGE_HAS_ROW;
    for (size_t i = 0; i < net->count; i++)
        common &= net->changes[i];
    if (!common)
        blank_removals(step, first);
    step->weight += rows_own_text(&step->buffer, first) + net->count * rows_weight(step->layout);
}

/* Spilling */

static bool spill_changes(write_step *step, const silt_batch *changes, silt_error *err) {
    const int64_t *flags = changes->columns[step->layout->column_count].i64;
    uint8_t *ops = arena_alloc(&step->txn->scratch, changes->row_count);
    int64_t common = CHANGE_HAS_ROW;
    for (size_t i = 0; i < changes->row_count; i++) {
        ops[i] = change_likely_ops(flags[i]);
        common &= flags[i];
    }
    step->has_removals |= !common;
    return run_write(&step->writer, &(version_batch){*changes, .start = {step->number, step->number}, .ops = ops}, err);
}

static bool spill_buffer(write_step *step, silt_error *err) {
    return drain(step, spill_changes, err) && run_finish(&step->writer, &step->spills, err);
}

static bool resolve_changes(write_step *step, const silt_batch *changes, silt_error *err) {
    return resolver_add(step->resolver, changes, &step->txn->scratch, err);
}

typedef struct {
    write_step *step;
    changes_visitor visit;
} spill_merge;

static bool take_merged(void *context, version_batch *versions, silt_arena *scratch, silt_error *err) {
    spill_merge *merge = context;
    write_step *step = merge->step;
    netting net = net_changes(step, &versions->rows, NULL, versions->rows.row_count, scratch);
    if (rise_from_buffer(step, &versions->rows) > 0)
        TRY(drain(step, merge->visit, err));
    buffer_changes(step, &versions->rows, &net);
    return true;
}

static bool merge_spills(write_step *step, store_run *const *spills, size_t count, changes_visitor visit,
                         silt_error *err) {
    segment_view view = {.layout = &step->spill_layout, .snapshot = step->number, .window = STORE_PRESENT};
    return runs_merge(spills, count, &view, take_merged, &(spill_merge){step, visit}, err) && drain(step, visit, err);
}

static bool reduce_spills(write_step *step, silt_error *err) {
    while (step->spills.count > MOST_SPILLS) {
        SCOPED(runs_free) run_list spills = step->spills;
        step->spills = (run_list){0};
        for (size_t first = 0; first < spills.count; first += MOST_SPILLS) {
            TRY(merge_spills(step, spills.items + first, MIN(spills.count - first, MOST_SPILLS), spill_changes, err));
            TRY(run_finish(&step->writer, &step->spills, err));
        }
    }
    return true;
}

/* The caller's batch, with a column of CHANGE_*. Where it only takes rows back, it may lack all but the key. */
static silt_batch changes_of(const write_step *step, const silt_batch *given, silt_arena *arena) {
    static const int64_t by_kind[] = {[ROW_INSERT] = CHANGE_HAS_ROW | CHANGE_INSERTS,
                                      [ROW_UPDATE_BEFORE] = CHANGE_REMOVES | CHANGE_REMOVES_BY_UPDATE,
                                      [ROW_UPDATE_AFTER] = CHANGE_HAS_ROW,
                                      [ROW_DELETE] = CHANGE_REMOVES};
    const store_layout *layout = step->layout;
    size_t count = given->row_count;
    int64_t *changes = ARENA_ARRAY(arena, int64_t, count), any = 0;
    for (size_t i = 0; i < count; i++)
        any |= changes[i] = by_kind[batch_kind(given, i)];
    silt_batch batch = batch_new(arena, layout->column_count + 1, count);
    for (int c = 0; c < layout->column_count; c++) {
        bool is_read = any & CHANGE_HAS_ROW || is_key_column(layout, c);
        const silt_type *type = layout_type(layout, c);
        batch.columns[c] = is_read ? given->columns[c] : column_repeat(arena, type, NULL_VALUE, count);
        batch.columns[c].type = type;
    }
    batch.columns[layout->column_count] = rows_numbers(changes);
    return batch;
}

bool store_write(store_txn *txn, store_table_id id, store_write_mode mode, const silt_batch *given, silt_error *err) {
    if (given->row_count == 0)
        return true;
    txn_table *table = txn_touch(txn, id);
    if (!table->step) {
        TRY(rebuild_erased(txn, table, err));
        const table_shape *shape = txn_shape(txn, id);
        if (!shape)
            return txn_no_table(id, err);
        table->step = step_new(txn, shape, mode);
    }
    write_step *step = table->step;
    assert(step->mode == mode);
    arena_reset(&txn->scratch);
    silt_batch changes = changes_of(step, given, &txn->scratch);
    netting net = net_changes(step, &changes, NULL, changes.row_count, &txn->scratch);
    int rise = rise_from_buffer(step, &changes);
    bool stays_sorted = step->is_sorted && net.is_sorted && rise >= 0;
    bool is_streaming = step->writer.writer != NULL;
    if (stays_sorted && rise > 0 && (is_streaming || step->weight >= STREAM_BYTES))
        TRY(drain(step, spill_changes, err));
    else if ((is_streaming && !stays_sorted) || step->weight >= SORT_BYTES)
        TRY(spill_buffer(step, err));
    buffer_changes(step, &changes, &net);
    return true;
}

static bool resolve_step(write_step *step, silt_error *err) {
    if (!step->writer.writer && step->spills.count == 0)
        return drain(step, resolve_changes, err);
    TRY(spill_buffer(step, err));
    TRY(reduce_spills(step, err));
    bool is_adopted = false;
    if (step->spills.count == 1 && !step->has_removals)
        TRY(resolver_adopt(step->resolver, &step->spills, &step->spill_layout, &is_adopted, err));
    return is_adopted || merge_spills(step, step->spills.items, step->spills.count, resolve_changes, err);
}

bool store_settle(store_txn *txn, store_table_id id, silt_arena *arena, const silt_value **duplicate, silt_error *err) {
    *duplicate = NULL;
    txn_table *table = txn_find(txn, id);
    if (!table || !table->step)
        return !table || rebuild_erased(txn, table, err);
    /* After a failure the step stays, so that a rollback knows to take back what it has ended. */
    write_step *step = table->step;
    SCOPED(draft_drop) table_draft *draft = NULL;
    TRY(txn_draft(txn, table, step->number, &draft, err));
    bool is_large = step->weight > txn->store->small_bytes || step->writer.writer || step->spills.count;
    SCOPED(resolver_free) step_resolver resolver = resolver_new(txn, draft, step->mode, is_large, arena);
    step->resolver = &resolver;
    bool is_resolved = resolve_step(step, err);
    step->resolver = NULL;
    arena_reset(&txn->scratch);
    TRY(is_resolved);
    *duplicate = resolver.duplicate;
    if (resolver.duplicate)
        return true;
    TRY(resolver_finish(&resolver, err));
    txn_install(txn, table, &draft);
    step_free(&table->step);
    return rebuild_erased(txn, table, err);
}
