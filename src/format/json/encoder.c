#include "format/json/encoder.h"

#include "format/line_encoder.h"
#include "format/value_write.h"

typedef struct {
    int column;
    const char *name;
    line_piece first_key, later_key; /* The second starts with a comma. */
} json_member;

typedef struct {
    line_encoder lines;
    json_style style;
    line_piece openings[2], closings[2]; /* By whether the row is taken back. */
    VECTOR(json_member) members;
} json_encoder;

/* False, having written nothing, unless it is text that needs no escapes. */
ALWAYS_INLINE bool write_usual_value(const silt_column *column, size_t row, silt_buffer *out) {
    TRY(type_is_string(column->type));
    const silt_text *text = &column->texts[row];
    char *start = buffer_reserve(out, 1 + text->length + sizeof(text_lanes));
    TRY(value_copy_plain(start + 1, text, "\"\\\\"));
    start[0] = start[1 + text->length] = '"';
    out->length += text->length + 2;
    return true;
}

static bool write_line(const line_encoder *lines, const line_rows *rows, size_t row, silt_buffer *out,
                       silt_error *err) {
    const silt_batch *changes = rows->changes;
    const json_encoder *self = (const json_encoder *)lines;
    bool retracts = row_kind_retracts(batch_kind(changes, row));
    line_piece_put(out, self->openings[retracts]);
    bool is_first = true;
    for (size_t i = 0; i < self->members.count; i++) {
        const json_member *member = &self->members.items[i];
        const silt_column *column = &changes->columns[member->column];
        bool is_null = column_is_null(column, row);
        if (is_null && self->style.omits_nulls)
            continue;
        line_piece key = is_first ? member->first_key : member->later_key;
        is_first = false;
        line_piece_put(out, key);
        if (!is_null && rows->spelt[member->column]) {
            spelt_value_put(out, &rows->spelt[member->column][row]);
            continue;
        }
        if (!is_null && write_usual_value(column, row, out))
            continue;
        silt_value value = column_get(column, row);
        if (!json_write_styled(out, column->type, &value, &self->style)) {
            error_set(err, SILT_NOT_NULL, NO_SPAN, "column \"%s\" has a map with a NULL key, which JSON cannot hold",
                      member->name);
            return silt_hint(err, "Set the format's option map-null-key.mode to 'DROP' or 'LITERAL'.");
        }
    }
    line_piece_put(out, self->closings[retracts]);
    return true;
}

const silt_encoder *json_encoder_new(const io_table *table, const json_envelope *envelope, const json_style *style,
                                     silt_arena *arena) {
    json_encoder *self = ARENA_NEW(arena, json_encoder);
    *self = (json_encoder){.lines = line_encoder_of(write_line), .style = *style};
    self->lines.time_separator = style->iso_timestamps ? 'T' : ' ';
    self->lines.quotes_times = true;
    SCOPED(buffer_free) silt_buffer text = {0};
    for (int retracts = 0; retracts < 2; retracts++) {
        buffer_printf(&text, "%s{", retracts ? envelope->before_removed : envelope->before_added);
        self->openings[retracts] = line_piece_take(arena, &text);
        buffer_printf(&text, "}%s\n", retracts ? envelope->after_removed : envelope->after_added);
        self->closings[retracts] = line_piece_take(arena, &text);
    }
    for (int i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        if (table->columns[i].metadata_key)
            continue;
        buffer_put(&text, ',');
        json_write_string(&text, name, strlen(name));
        buffer_put(&text, ':');
        line_piece key = line_piece_take(arena, &text);
        ARENA_PUSH(arena, &self->members, (json_member){i, name, {key.bytes + 1, key.length - 1}, key});
    }
    return &self->lines.encoder;
}
