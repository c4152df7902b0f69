#include "table/keys.h"

#include "column/print.h"
#include "store/keys.h"
#include "store/rows.h"

#include <math.h>

static int position_of(silt_column_list list, int item) {
    for (int i = 0; i < list.count; i++) {
        if (list.items[i] == item)
            return i;
    }
    return -1;
}

silt_column_list first_columns(silt_arena *arena, int count) {
    int *items = ARENA_ARRAY(arena, int, count);
    for (int i = 0; i < count; i++)
        items[i] = i;
    return (silt_column_list){items, count};
}

silt_column_list table_index_columns(silt_arena *arena, const stored_table *table, const stored_index *index) {
    const silt_column_list key = table->layout.key;
    int *items = ARENA_ARRAY(arena, int, index->columns.count + key.count + 2);
    silt_column_list list = {items, index->columns.count};
    memcpy(items, index->columns.items, (size_t)list.count * sizeof *items);
    if (index->is_without_overlaps)
        items[list.count++] = table->period.start;
    for (int i = 0; i < key.count; i++) {
        if (position_of(list, key.items[i]) < 0)
            items[list.count++] = key.items[i];
    }
    if (index->is_without_overlaps)
        items[list.count++] = table->period.end;
    return list;
}

silt_column_list table_key_columns(silt_arena *arena, const stored_key *key, silt_column_list fields) {
    int *items = ARENA_ARRAY(arena, int, fields.count);
    for (int i = 0; i < fields.count; i++)
        items[i] = position_of(key->held, fields.items[i]);
    return (silt_column_list){items, fields.count};
}

static stored_key with_compared(silt_arena *arena, stored_key key) {
    int *fields = ARENA_ARRAY(arena, int, key.fields.count + 2);
    memcpy(fields, key.fields.items, (size_t)key.fields.count * sizeof *fields);
    fields[key.fields.count] = key.table->period.start;
    fields[key.fields.count + 1] = key.table->period.end;
    key.compared =
        table_key_columns(arena, &key, (silt_column_list){fields, key.fields.count + 2 * key.is_without_overlaps});
    return key;
}

stored_key table_key_of_index(silt_arena *arena, const stored_table *table, const stored_index *index) {
    return with_compared(arena, (stored_key){table, index, index->id, index->is_unique, index->is_without_overlaps,
                                             index->columns, table_index_columns(arena, table, index)});
}

stored_key table_key_at(silt_arena *arena, const stored_table *table, int position) {
    if (position != TABLE_PRIMARY_KEY)
        return table_key_of_index(arena, table, &table->indexes[position]);
    silt_column_list fields = {table->layout.key.items, table->layout.key.count - table->is_key_without_overlaps};
    return with_compared(arena, (stored_key){table, NULL, table->id, true, table->is_key_without_overlaps, fields,
                                             layout_all(arena, &table->layout)});
}

bool table_key_is_touched(const stored_key *key, const bool *changed) {
    silt_column_list fields = key->index ? key->held : key->compared;
    bool is_touched = !changed;
    for (int i = 0; !is_touched && i < fields.count; i++)
        is_touched = changed[fields.items[i]];
    return is_touched;
}

bool table_look_up(store_txn *txn, store_table_id id, const silt_batch *probes, silt_column_list columns,
                   silt_arena *arena, silt_batch *out, const uint32_t **found_by, silt_error *err) {
    store_query query = {.table = id, .sight = STORE_SEES_OWN, .window = STORE_PRESENT};
    return store_lookup(txn, &query, probes, columns, arena, out, found_by, err);
}

bool table_visit(store_txn *txn, const store_query *query, bool in_key_order, silt_column_list columns,
                 table_visitor visit, void *context, silt_error *err) {
    SCOPED(arena_free) silt_arena scan_arena = {0};
    SCOPED(arena_free) silt_arena arena = {0};
    store_scan *scan;
    TRY(store_scan_open(txn, query, in_key_order, &scan_arena, &scan, err));
    for (size_t i = 0; i < store_piece_count(scan); i++) {
        arena_reset(&arena);
        store_piece *piece;
        size_t count;
        TRY(store_piece_open(scan, i, &arena, &piece, &count, err));
        if (!count)
            continue;
        silt_batch rows = batch_new(&arena, columns.count, count);
        for (int c = 0; c < columns.count; c++)
            TRY(store_piece_column(piece, columns.items[c], 0, NULL, count, &rows.columns[c], err));
        TRY(visit(context, &rows, &arena, err));
    }
    return true;
}

silt_batch rows_pick(silt_arena *arena, const silt_batch *rows, silt_column_list columns) {
    return (silt_batch){rows->row_count, columns.count, batch_pick(arena, rows, columns), rows->kinds};
}

silt_batch rows_of_kinds(silt_arena *arena, const silt_batch *changes, unsigned kinds) {
    if (!changes->kinds || kinds == CHANGES_ALL)
        return kinds & CHANGES_INSERT ? *changes : (silt_batch){0};
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, changes->row_count);
    size_t count = 0;
    for (size_t i = 0; i < changes->row_count; i++) {
        rows[count] = (uint32_t)i;
        count += (kinds >> changes->kinds[i]) & 1;
    }
    return count ? batch_filter(arena, changes, NULL, rows, count) : (silt_batch){0};
}

const silt_column *keys_canonical(silt_arena *arena, const silt_batch *rows) {
    silt_column *columns = arena_copy(arena, rows->columns, (size_t)rows->column_count * sizeof *columns);
    for (int c = 0; c < rows->column_count; c++) {
        if (columns[c].type->storage != STORAGE_F64)
            continue;
        double *canonical = ARENA_ARRAY(arena, double, rows->row_count);
        for (size_t i = 0; i < rows->row_count; i++)
            canonical[i] = isnan(columns[c].f64[i]) ? NAN : columns[c].f64[i] + 0.0; /* -0.0 + 0.0 is 0.0. */
        columns[c].f64 = canonical;
    }
    return columns;
}

uint64_t *keys_hash(silt_arena *arena, const silt_batch *rows) {
    uint64_t *hashes = ARENA_ARRAY(arena, uint64_t, rows->row_count);
    columns_hash(keys_canonical(arena, rows), rows->column_count, rows->row_count, hashes);
    return hashes;
}

const uint32_t *keys_last_rows(silt_arena *arena, const silt_batch *rows, size_t *count) {
    size_t slot_count = 4;
    while (slot_count < 2 * rows->row_count)
        slot_count *= 2;
    uint32_t *slots = ARENA_ZEROS(arena, uint32_t, slot_count); /* A row's position, plus one. */
    const uint64_t *hashes = keys_hash(arena, rows);
    uint32_t *first = ARENA_ARRAY(arena, uint32_t, rows->row_count) + rows->row_count;
    *count = 0;
    for (size_t row = rows->row_count; row-- > 0;) {
        size_t slot = hashes[row] & (slot_count - 1);
        while (slots[slot] && (hashes[slots[slot] - 1] != hashes[row] ||
                               key_compare(rows->columns, slots[slot] - 1, rows->columns, row, rows->column_count)))
            slot = (slot + 1) & (slot_count - 1);
        if (slots[slot])
            continue;
        slots[slot] = (uint32_t)row + 1;
        *--first = (uint32_t)row;
        ++*count;
    }
    return first;
}

bool keys_have_null(const silt_column *columns, int count, size_t row) {
    for (int c = 0; c < count; c++) {
        if (column_is_null(&columns[c], row))
            return true;
    }
    return false;
}

/* Long values are cut, and bytes are left out, so that the message stays whole and is valid text. */
static void describe_value(silt_buffer *text, const silt_type *type, silt_value value) {
    enum { MAX_SHOWN_BYTES = 64 };
    size_t end = text->length + MAX_SHOWN_BYTES;
    if (value.is_null) {
        buffer_puts(text, "NULL");
    } else if (type_is_binary(type)) {
        buffer_puts(text, "\\x");
        for (uint32_t i = 0; i < MIN(value.text.length, MAX_SHOWN_BYTES); i++)
            buffer_printf(text, "%02x", (uint8_t)text_data(&value.text)[i]);
    } else {
        print_value(text, type, &value, zone_utc());
        buffer_puts(text, type->id == TYPE_TIMESTAMP_LTZ ? "Z" : "");
    }
    if (text->length <= end)
        return;
    while ((text->data[end] & 0xC0) == 0x80)
        end--;
    text->length = end;
    buffer_puts(text, "...");
}

const char *keys_describe(silt_arena *arena, const stored_table *table, silt_column_list fields,
                          const silt_column *columns, size_t row) {
    SCOPED(buffer_free) silt_buffer text = {0};
    for (int i = 0; i < fields.count; i++) {
        const char *name = table->fields[fields.items[i]].name;
        buffer_printf(&text, "%s%s", i ? ", " : "(", name ? name : "row");
    }
    for (int i = 0; i < fields.count; i++) {
        buffer_puts(&text, i ? ", " : ")=(");
        describe_value(&text, table->fields[fields.items[i]].type, column_get(&columns[i], row));
    }
    buffer_put(&text, ')');
    return arena_strdup(arena, buffer_string(&text));
}
