#include "store/records.h"

#include "store/rows.h"

static_assert(STORAGE_BOOL == 0 && STORAGE_I64 == 1 && STORAGE_F64 == 2 && STORAGE_I128 == 3 && STORAGE_TEXT == 4,
              "these numbers are on disk");

enum { OWN_ROWS, OWN_SEGMENT };

bool record_damaged(const char *what, uint64_t number, silt_error *err) {
    error_set(err, SILT_DAMAGED, NO_SPAN, "the data folder is damaged: %s %llu is missing or cannot be decoded", what,
              (unsigned long long)number);
    return silt_hint(err, "Restore it from a backup.");
}

static void put_text(silt_buffer *out, const char *bytes, size_t length) {
    chunk_put_number(out, length);
    buffer_append(out, bytes, length);
}

/* A count of things that take at least a byte each. */
static size_t take_count(chunk_reader *in) {
    return chunk_take_number(in, MIN(chunk_remaining(in), (size_t)INT32_MAX));
}

static silt_text take_text(chunk_reader *in) {
    size_t length = take_count(in);
    const char *bytes = chunk_take_bytes(in, length);
    return text_view(bytes, in->is_bad ? 0 : length);
}

static void put_value(silt_buffer *out, silt_storage storage, const silt_value *value) {
    buffer_put(out, value->is_null);
    if (value->is_null)
        return;
    if (storage == STORAGE_TEXT)
        put_text(out, text_data(&value->text), value->text.length);
    else if (storage == STORAGE_I64)
        chunk_put_signed(out, value->i64);
    else
        buffer_append(out, &value->i128, type_width(store_type_of(storage)));
}

static silt_value take_value(chunk_reader *in, silt_storage storage) {
    silt_value value = {.i128 = 0, .is_null = chunk_take_number(in, 1)};
    if (value.is_null)
        return value;
    if (storage == STORAGE_TEXT) {
        value.text = take_text(in);
    } else if (storage == STORAGE_I64) {
        value.i64 = chunk_take_signed(in);
    } else if (storage == STORAGE_BOOL) {
        value.boolean = (uint8_t)chunk_take_number(in, 1);
    } else {
        size_t width = type_width(store_type_of(storage));
        const void *bytes = chunk_take_bytes(in, width);
        if (!in->is_bad)
            memcpy(&value.i128, bytes, width);
    }
    return value;
}

void record_put_head(silt_buffer *out, store_head head) {
    chunk_put_number(out, (uint64_t)head.txn);
    chunk_put_signed(out, head.clock_us);
    chunk_put_number(out, head.next_table_id);
}

store_head record_take_head(chunk_reader *in) {
    store_head head;
    head.txn = (int64_t)chunk_take_number(in, INT64_MAX / 2);
    head.clock_us = chunk_take_signed(in);
    head.next_table_id = chunk_take_number(in, UINT64_MAX);
    return head;
}

static void put_form(silt_buffer *out, const table_form *form) {
    const store_layout *layout = &form->layout;
    put_text(out, form->name, strlen(form->name));
    buffer_put(out, layout->keeps_history);
    chunk_put_number(out, (uint64_t)layout->column_count);
    for (int c = 0; c < layout->column_count; c++) {
        chunk_put_number(out, layout->columns[c].id);
        chunk_put_number(out, layout->columns[c].storage);
        put_value(out, layout->columns[c].storage, &layout->columns[c].absent);
    }
    chunk_put_number(out, (uint64_t)layout->key.count);
    for (int c = 0; c < layout->key.count; c++)
        chunk_put_number(out, (uint64_t)layout->key.items[c]);
}

/* NULL if it is bad. */
static table_form *take_form(chunk_reader *in, table_form *earlier) {
    SCOPED(arena_free) silt_arena arena = {0};
    silt_text name = take_text(in);
    store_layout layout = {.keeps_history = chunk_take_number(in, 1)};
    layout.column_count = (int)take_count(in);
    store_column *columns = ARENA_ARRAY(&arena, store_column, layout.column_count);
    for (int c = 0; c < layout.column_count; c++) {
        columns[c].id = (uint32_t)chunk_take_number(in, UINT32_MAX);
        columns[c].storage = (silt_storage)chunk_take_number(in, STORAGE_TEXT);
        columns[c].absent = take_value(in, columns[c].storage);
    }
    layout.key.count = (int)chunk_take_number(in, (uint64_t)layout.column_count);
    int *key = ARENA_ARRAY(&arena, int, layout.key.count);
    for (int c = 0; c < layout.key.count; c++)
        key[c] = (int)chunk_take_number(in, (uint64_t)layout.column_count - 1);
    layout.columns = columns;
    layout.key.items = key;
    return in->is_bad ? NULL : form_new(arena_strndup(&arena, text_data(&name), name.length), &layout, earlier);
}

static void put_tally(silt_buffer *out, table_tally tally, const table_form *form) {
    int64_t numbers[] = {tally.last_change.txn, tally.last_change.time_us, tally.whole_from.txn,
                         tally.whole_from.time_us, tally.last_version_us};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        chunk_put_signed(out, numbers[i]);
    chunk_put_number(out, tally.row_count);
    chunk_put_number(out, tally.version_count);
    for (int i = 0; i < STORE_COUNTER_COUNT; i++)
        chunk_put_signed(out, form->counters[i]);
}

static table_tally take_tally(chunk_reader *in, table_form *form) {
    table_tally tally;
    int64_t *numbers[] = {&tally.last_change.txn, &tally.last_change.time_us, &tally.whole_from.txn,
                          &tally.whole_from.time_us, &tally.last_version_us};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = chunk_take_signed(in);
    tally.row_count = chunk_take_number(in, INT64_MAX);
    tally.version_count = chunk_take_number(in, INT64_MAX);
    for (int i = 0; i < STORE_COUNTER_COUNT; i++) {
        int64_t saved = chunk_take_signed(in);
        if (saved > form->counters[i])
            form->counters[i] = saved;
    }
    return tally;
}

static bool put_segment(silt_buffer *out, const store_run *run, int64_t txn, silt_error *err) {
    SCOPED(buffer_free) silt_buffer handle = {0};
    TRY(segment_save(run->segment, txn, &handle, err));
    put_text(out, handle.data, handle.length);
    return true;
}

static bool take_segment(chunk_reader *in, store_table_id id, run_pool *pool, run_list *runs, silt_error *err) {
    silt_text handle = take_text(in);
    store_run *run;
    if (in->is_bad)
        return true;
    TRY(run_load(pool, id, text_data(&handle), handle.length, &run, err));
    VECTOR_PUSH(runs, run);
    return true;
}

bool record_put_table(silt_buffer *out, const table_shape *shape, const run_list *runs, int64_t txn, silt_error *err) {
    chunk_put_number(out, (uint64_t)txn);
    put_form(out, shape->form);
    put_tally(out, shape->tally, shape->form);
    chunk_put_number(out, runs->count);
    for (size_t i = 0; i < runs->count; i++)
        TRY(put_segment(out, runs->items[i], txn, err));
    return true;
}

bool record_take_table(chunk_reader *in, store_table_id id, run_pool *pool, table_shape **out, silt_error *err) {
    int64_t txn = (int64_t)chunk_take_number(in, INT64_MAX / 2);
    table_form *form = take_form(in, NULL);
    if (!form)
        return record_damaged("the record of table", id, err);
    SCOPED(shape_drop) table_shape *shape = shape_new(id, form);
    shape->saved_txn = txn;
    shape->tally = take_tally(in, form);
    for (size_t count = take_count(in); count > 0; count--)
        TRY(take_segment(in, id, pool, &shape->runs, err));
    if (!chunk_is_finished(in))
        return record_damaged("the record of table", id, err);
    *out = shape_retain(shape);
    return true;
}

void record_put_header(silt_buffer *out, const commit_header *header) {
    chunk_put_signed(out, header->stamp.time_us);
    chunk_put_signed(out, header->wall_us);
    put_text(out, text_data(&header->user), header->user.length);
    chunk_put_number(out, header->next_table_id);
}

commit_header record_take_header(chunk_reader *in, int64_t txn) {
    commit_header header = {.stamp = {txn, chunk_take_signed(in)}};
    header.wall_us = chunk_take_signed(in);
    header.user = take_text(in);
    header.next_table_id = chunk_take_number(in, UINT64_MAX);
    return header;
}

static void put_rows(silt_buffer *out, const version_batch *versions) {
    const silt_batch *rows = &versions->rows;
    chunk_put_number(out, rows->row_count);
    for (size_t row = 0; row < rows->row_count; row++) {
        buffer_put(out, (versions->ops[row] & VERSION_BEGAN_BY_UPDATE) != 0);
        for (int c = 0; c < rows->column_count; c++) {
            silt_value value = column_get(&rows->columns[c], row);
            put_value(out, rows->columns[c].type->storage, &value);
        }
    }
}

static void take_rows(chunk_reader *in, const store_layout *layout, run_list *own, silt_arena *scratch) {
    size_t count = chunk_take_number(in, chunk_remaining(in) / ((size_t)layout->column_count + 1));
    silt_batch rows = batch_new(scratch, layout->column_count, count);
    uint8_t *ops = arena_alloc(scratch, count);
    for (int c = 0; c < layout->column_count; c++)
        rows.columns[c] = column_new(scratch, layout_type(layout, c), count);
    for (size_t row = 0; row < count; row++) {
        ops[row] = chunk_take_number(in, 1) ? VERSION_BEGAN_BY_UPDATE : 0;
        for (int c = 0; c < layout->column_count; c++)
            column_set(scratch, &rows.columns[c], count, row, take_value(in, layout->columns[c].storage));
    }
    if (!in->is_bad)
        delta_add(runs_open_delta(own, layout), &rows, ops, (store_stamp){1, 1});
}

static bool put_own(silt_buffer *out, const table_draft *draft, const run_list *own, int64_t txn, silt_arena *scratch,
                    silt_error *err) {
    chunk_put_number(out, own->count);
    for (size_t i = 0; i < own->count; i++) {
        const store_run *run = own->items[i];
        buffer_put(out, run->segment ? OWN_SEGMENT : OWN_ROWS);
        if (run->segment) {
            TRY(put_segment(out, run, txn, err));
            continue;
        }
        version_batch versions = draft_read_delta(draft, run->delta, scratch);
        put_rows(out, &versions);
    }
    return true;
}

static bool take_own(chunk_reader *in, const table_shape *base, run_pool *pool, run_list *own, silt_arena *scratch,
                     silt_error *err) {
    for (size_t count = take_count(in); count > 0; count--) {
        if (chunk_take_number(in, OWN_SEGMENT) == OWN_SEGMENT)
            TRY(take_segment(in, base->id, pool, own, err));
        else
            take_rows(in, &base->form->layout, own, scratch);
    }
    return true;
}

bool record_put_part(silt_buffer *out, const table_draft *draft, store_stamp commit, silt_arena *scratch,
                     silt_error *err) {
    uint64_t length = 0;
    chunk_put_number(out, draft->base->id);
    buffer_append(out, &length, sizeof length);
    size_t start = out->length;
    bool has_form = draft->flags & DRAFT_REFORMED;
    buffer_put(out, has_form);
    if (has_form)
        put_form(out, draft->base->form);
    put_tally(out, draft_tally(draft, commit), draft->base->form);
    chunk_put_number(out, draft->ended_count);
    TRY(put_own(out, draft, &draft->made, commit.txn, scratch, err));
    TRY(put_own(out, draft, &draft->removed, commit.txn, scratch, err));
    length = out->length - start;
    memcpy(out->data + start - sizeof length, &length, sizeof length);
    return true;
}

chunk_reader record_next_part(chunk_reader *in, store_table_id *id) {
    uint64_t length = 0;
    *id = chunk_take_number(in, UINT64_MAX);
    const void *bytes = chunk_take_bytes(in, sizeof length);
    if (!in->is_bad)
        memcpy(&length, bytes, sizeof length);
    bytes = chunk_take_bytes(in, length);
    return chunk_reader_of(bytes, in->is_bad ? 0 : length);
}

bool record_take_part(chunk_reader *part, int64_t txn, run_pool *pool, table_draft *draft, table_tally *tally,
                      silt_arena *scratch, silt_error *err) {
    if (chunk_take_number(part, 1)) {
        table_form *form = take_form(part, draft->base->form);
        if (form)
            shape_set_form(draft_reform(draft), form);
    }
    *tally = take_tally(part, draft->base->form);
    draft->ended_count = chunk_take_number(part, INT64_MAX);
    TRY(take_own(part, draft->base, pool, &draft->made, scratch, err));
    TRY(take_own(part, draft->base, pool, &draft->removed, scratch, err));
    draft->made_count = tally->row_count + draft->ended_count - draft->base->tally.row_count;
    return chunk_is_finished(part) || record_damaged("the record of commit", (uint64_t)txn, err);
}
