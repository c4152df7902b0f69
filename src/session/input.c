#include "session/input.h"

#include "format/convert.h"
#include "function/user/datum.h"
#include "session/session.h"

silt_result input_describe(silt_arena *arena, const io_table *table, unsigned changes) {
    silt_field *fields = ARENA_ARRAY(arena, silt_field, table->column_count);
    for (int c = 0; c < table->column_count; c++)
        fields[c] = (silt_field){table->columns[c].name, table->columns[c].type};
    return result_describe(arena,
                           &(result_shape){{fields, table->column_count}, .is_updating = changes != CHANGES_INSERT});
}

bool input_find_table(silt_session *session, silt_table_name name, silt_arena *arena, ast_names *path,
                      const catalog_relation **out, silt_error *err) {
    if (!name.name)
        return silt_fail(err, SILT_UNDEFINED_TABLE, NO_SPAN, "no table was named");
    *path = (ast_names){0};
    if (name.schema)
        ARENA_PUSH(arena, path, (ast_name){arena_strdup(arena, name.schema)});
    ARENA_PUSH(arena, path, (ast_name){arena_strdup(arena, name.name)});
    return catalog_find(session->catalog, session->schema, *path, out, err);
}

static silt_datum datum_at(const silt_type *type, const void *values, size_t row) {
    if (type_is_nested(type))
        return ((const silt_datum *)values)[row];
    if (type->storage == STORAGE_TEXT) {
        const silt_string *string = (const silt_string *)values + row;
        return (silt_datum){.text = {silt_string_bytes(string), string->length}};
    }
    silt_datum datum = {.wide = {0, 0}};
    memcpy(&datum, (const char *)values + row * type_width(type), type_width(type));
    return datum;
}

/* Each of these takes the leading rows that are plainly good, and says how many those are. */

static size_t take_plain_integers(const silt_vector *from, size_t count, silt_column *out) {
    int64_t most = type_is_integer(out->type) ? type_integer_max(out->type) : INT64_MAX;
    bool fits = true;
    memcpy(out->values, from->values, count * sizeof(int64_t));
    for (size_t i = 0; out->nulls && i < count; i++)
        out->i64[i] = out->nulls[i] ? 0 : out->i64[i];
    for (size_t i = 0; most < INT64_MAX && i < count; i++)
        fits &= (out->i64[i] <= most) & (out->i64[i] >= -most - 1);
    return fits ? count : 0;
}

static size_t take_plain_numbers(const silt_vector *from, size_t count, silt_column *out) {
    const int64_t *values = from->values;
    for (size_t i = 0; i < count; i++) {
        int128 number = column_is_null(out, i) ? 0 : values[i];
        if (!datum_fit_number(out->type, &number))
            return i;
        out->i64[i] = (int64_t)number;
    }
    return count;
}

static size_t take_plain_text(const silt_vector *from, size_t count, silt_arena *arena, silt_column *out) {
    const uint64_t high_bits = UINT64_C(0x8080808080808080);
    const silt_string *strings = from->values;
    size_t most = (size_t)MIN(out->type->precision, TEXT_MAX_BYTES);
    for (size_t i = 0; i < count; i++) {
        size_t length = column_is_null(out, i) ? 0 : strings[i].length;
        const char *bytes = length ? silt_string_bytes(&strings[i]) : strings[i].head;
        if (length > most || !bytes)
            return i;
        silt_text *text = &out->texts[i];
        *text = length > TEXT_INLINE ? text_copy(arena, bytes, length) : text_view_padded(bytes, length);
        bool is_ascii = length <= TEXT_INLINE && !((text->words[0] | text->words[1]) & high_bits);
        if (!is_ascii && type_is_string(out->type) && !convert_is_utf8(text_data(text), length))
            return i;
    }
    return count;
}

static size_t take_plain_values(const silt_vector *from, size_t count, silt_arena *arena, silt_column *out) {
    const silt_type *type = out->type;
    if (type_is_integer(type) || type->id == TYPE_DOUBLE)
        return take_plain_integers(from, count, out);
    if (type->storage == STORAGE_I64)
        return take_plain_numbers(from, count, out);
    return type->storage == STORAGE_TEXT && !type_is_nested(type) ? take_plain_text(from, count, arena, out) : 0;
}

static bool take_column(const silt_vector *from, const io_table *table, int column, silt_arena *arena,
                        silt_batch *batch, silt_error *err) {
    const io_column *declared = &table->columns[column];
    const silt_type *type = declared->type;
    size_t count = batch->row_count;
    silt_column *out = &batch->columns[column];
    *out = column_new(arena, type, count);
    if (count && !from->values)
        return silt_fail(err, SILT_BAD_DATA, NO_SPAN, "column \"%s\" of table \"%s\" was given no values",
                         declared->name, table->name);
    if (from->nulls) {
        out->nulls = arena_alloc(arena, count);
        for (size_t i = 0; i < count; i++)
            out->nulls[i] = from->nulls[i] != 0;
    }
    for (size_t i = count ? take_plain_values(from, count, arena, out) : 0; i < count; i++) {
        silt_datum datum = column_is_null(out, i) ? (silt_datum){.is_null = true} : datum_at(type, from->values, i);
        silt_value value;
        datum_fault fault;
        if (!datum_take(arena, type, &datum, &value, &fault))
            return silt_fail(err, fault.sqlstate, NO_SPAN,
                             "row %zu: column \"%s\" of table \"%s\" was given a value of type %s that %s", i,
                             declared->name, table->name, type_name(arena, fault.type), fault.phrase);
        memset((char *)out->values + i * type_width(type), 0, type_width(type));
        column_set(arena, out, count, i, value);
    }
    for (size_t i = 0; declared->not_null && out->nulls && i < count; i++) {
        if (out->nulls[i] && !row_kind_retracts(batch_kind(batch, i)))
            return silt_fail(err, SILT_NOT_NULL, NO_SPAN, "row %zu: column \"%s\" of table \"%s\" cannot be NULL", i,
                             declared->name, table->name);
    }
    return true;
}

static bool take_changes(const silt_input *input, const io_table *table, unsigned changes, silt_arena *arena,
                         silt_batch *out, silt_error *err) {
    for (size_t i = 0; i < input->row_count; i++) {
        uint8_t kind = input->changes[i];
        if (kind > ROW_DELETE)
            return silt_fail(err, SILT_BAD_DATA, NO_SPAN, "row %zu: %d is not a silt_change", i, kind);
        if (!(changes & 1U << kind)) {
            error_set(err, SILT_BAD_DATA, NO_SPAN, "row %zu: table \"%s\" cannot be given the change %s", i,
                      table->name, row_kind_name(kind));
            return silt_hint(err,
                             "A push table's 'changelog-mode' says which it takes. An appender takes only inserts.");
        }
    }
    out->kinds = changes == CHANGES_INSERT ? NULL : arena_copy(arena, input->changes, input->row_count);
    return true;
}

bool input_take(const silt_input *input, const io_table *table, unsigned changes, silt_arena *arena, silt_batch *out,
                silt_error *err) {
    if (input->column_count != table->column_count || (input->column_count && !input->columns))
        return silt_fail(err, SILT_TYPE_MISMATCH, NO_SPAN, "table \"%s\" was given %d columns, but needs %d",
                         table->name, input->columns ? input->column_count : 0, table->column_count);
    if (input->row_count > SILT_MAX_INPUT_ROWS)
        return silt_fail(err, SILT_LIMIT, NO_SPAN, "a batch may have at most %d rows", SILT_MAX_INPUT_ROWS);
    *out = batch_new(arena, table->column_count, input->row_count);
    if (input->changes)
        TRY(take_changes(input, table, changes, arena, out, err));
    for (int c = 0; c < table->column_count; c++)
        TRY(take_column(&input->columns[c], table, c, arena, out, err));
    return true;
}
