#include "runtime/stage_record.h"

/* An array that is absent is saved as an empty one. */
static void put_array(silt_buffer *out, const void *items, size_t size) {
    fields_put_bytes(out, items, items ? size : 0);
}

static void put_rows(silt_buffer *out, const silt_batch *rows) {
    size_t count = rows->row_count;
    fields_put(out, count);
    put_array(out, rows->kinds, count);
    put_array(out, rows->watermarks, count * sizeof *rows->watermarks);
    put_array(out, rows->places, count * sizeof *rows->places);
    for (int c = 0; c < rows->column_count; c++) {
        const silt_column *column = &rows->columns[c];
        put_array(out, column->nulls, count);
        if (column->type->storage != STORAGE_TEXT) {
            put_array(out, column->values, count * type_width(column->type));
            continue;
        }
        for (size_t i = 0; i < count; i++)
            fields_put_bytes(out, text_data(&column->texts[i]),
                             column_is_null(column, i) ? 0 : column->texts[i].length);
    }
}

void stage_save(const stage *self, silt_buffer *out) {
    const row_merger *merger = &self->entrance.merger;
    SCOPED(arena_free) silt_arena arena = {0};
    const waiting_rows *waiting = merger_list(merger, &arena);
    fields_put(out, merger->runs.count);
    for (size_t i = 0; i < merger->runs.count; i++) {
        row_range range = waiting[i].rows;
        silt_batch rows = batch_slice(&arena, &waiting[i].parcel->batch, range.first, range.end - range.first);
        fields_put(out, (uint64_t)waiting[i].parcel->edge->input);
        put_rows(out, &rows);
    }
    fields_put(out, merger->arrivals);
    fields_put_signed(out, self->entrance.watermark);
    job_statistics total = {0};
    for (int group = 0; group < self->root->group_count; group++) {
        const job_statistics *part = pipeline_statistics(self->instances[group].pipeline);
        total.rows_in += part->rows_in;
        total.rows_out += part->rows_out;
        total.late_rows += part->late_rows;
    }
    fields_put(out, total.rows_in);
    fields_put(out, total.rows_out);
    fields_put(out, total.late_rows);
}

static void *take_array(field_reader *reader, size_t size, bool is_optional, silt_arena *arena) {
    field_reader array = fields_take_bytes(reader);
    reader->is_damaged |= array.length != size && (array.length != 0 || !is_optional);
    return array.length == size ? arena_copy(arena, array.bytes, size) : NULL;
}

static silt_batch take_rows(field_reader *reader, silt_schema schema, silt_arena *arena) {
    size_t count = fields_take_count(reader);
    silt_batch rows = batch_new(arena, schema.count, count);
    rows.kinds = take_array(reader, count, true, arena);
    rows.watermarks = take_array(reader, count * sizeof *rows.watermarks, false, arena);
    rows.places = take_array(reader, count * sizeof *rows.places, false, arena);
    for (int c = 0; c < schema.count; c++) {
        silt_column *column = &rows.columns[c];
        *column = column_new(arena, schema.fields[c].type, count);
        column->nulls = take_array(reader, count, true, arena);
        if (column->type->storage != STORAGE_TEXT) {
            column->values = take_array(reader, count * type_width(column->type), false, arena);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            field_reader text = fields_take_bytes(reader);
            column->texts[i] = text_view(text.bytes, text.length);
        }
    }
    return rows;
}

static void restore_rows(stage *self, field_reader *reader) {
    SCOPED(arena_free) silt_arena scratch = {0};
    crate *holder = crate_new(&self->pool);
    for (size_t left = fields_take_count(reader); left > 0 && !reader->is_damaged; left--) {
        uint64_t input = fields_take(reader);
        reader->is_damaged |= input >= (uint64_t)self->root->input_count || !self->root->inputs[input].is_ordered;
        if (reader->is_damaged)
            break;
        const edge *link = &self->root->inputs[input];
        arena_reset(&scratch);
        silt_batch rows = take_rows(reader, link->from->schema, &scratch);
        if (reader->is_damaged)
            break;
        crate_pack(holder, link, &rows, &scratch);
        crate_hold(holder);
        parcel_slice slice = {holder->parcels.items[holder->parcels.count - 1], INT64_MIN, INT64_MAX};
        merger_add(&self->entrance.merger, &slice, &(merge_key){0});
    }
    crate_release(holder);
}

bool stage_restore(stage *self, field_reader saved, silt_error *err) {
    restore_rows(self, &saved);
    self->entrance.merger.arrivals = fields_take(&saved);
    self->entrance.watermark = fields_take_signed(&saved);
    for (int group = 0; group < self->root->group_count; group++)
        self->instances[group].watermark = self->entrance.watermark;
    job_statistics *first = pipeline_statistics(self->instances[0].pipeline);
    first->rows_in = fields_take(&saved);
    first->rows_out = fields_take(&saved);
    first->late_rows = fields_take(&saved);
    pipeline_show(self->instances[0].pipeline);
    return job_record_check(&saved, err);
}

bool stage_record_holds_rows(field_reader saved) {
    return fields_take(&saved) > 0;
}
