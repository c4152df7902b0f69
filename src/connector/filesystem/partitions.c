#include "connector/filesystem/partitions.h"

#include "base/utf8.h"
#include "column/print.h"
#include "format/changelog_write.h"
#include "format/convert.h"
#include "function/evaluate.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>

/* As Flink and Hive choose them. */
static bool needs_escape(char byte) {
    return (uint8_t)byte < ' ' || strchr("\"#%'*/:=?\\\x7F{}[]^", byte);
}

static void put_escape(silt_buffer *out, char byte) {
    static const char hex[] = "0123456789ABCDEF";
    buffer_append(out, (char[]){'%', hex[(uint8_t)byte >> 4], hex[byte & 15]}, 3);
}

static void put_escaped(silt_buffer *out, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (needs_escape(text[i]))
            put_escape(out, text[i]);
        else
            buffer_put(out, text[i]);
    }
}

static const char *escaped(const char *text, const char *suffix, silt_arena *arena) {
    SCOPED(buffer_free) silt_buffer name = {0};
    put_escaped(&name, text, strlen(text));
    return arena_printf(arena, "%s%s", buffer_string(&name), suffix);
}

silt_text partition_unescape(const char *name, size_t length, silt_arena *arena) {
    char *text = arena_alloc(arena, length);
    size_t count = 0;
    for (size_t i = 0; i < length; i++) {
        text[count++] = name[i];
        if (name[i] == '%' && i + 2 < length && isxdigit((uint8_t)name[i + 1]) && isxdigit((uint8_t)name[i + 2])) {
            text[count - 1] = (char)strtol((char[]){name[i + 1], name[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
    }
    return text_view(text, count);
}

static bool can_name_a_folder(const silt_type *type) {
    return type->id >= TYPE_BOOLEAN && type->id <= TYPE_TIMESTAMP_LTZ && !type_is_binary(type);
}

bool partition_scheme_make(const io_table *table, const char *default_name, silt_arena *arena, partition_scheme *out,
                           silt_error *err) {
    *out = (partition_scheme){table, table->partition_key_count,
                              ARENA_ARRAY(arena, const char *, table->partition_key_count),
                              escaped(default_name, "", arena)};
    for (int level = 0; level < out->count; level++) {
        const io_column *column = partition_column(out, level);
        if (!can_name_a_folder(column->type))
            return silt_fail(err, SILT_BAD_DEFINITION, table->at, "column \"%s\" is %s, which cannot name a folder",
                             column->name, type_name(arena, column->type));
        out->prefixes[level] = escaped(column->name, "=", arena);
    }
    int physical_count = 0;
    for (int i = 0; i < table->column_count; i++)
        physical_count += !table->columns[i].metadata_key;
    if (out->count && out->count == physical_count)
        return silt_fail(err, SILT_BAD_DEFINITION, table->at,
                         "table \"%s\" is partitioned by all its columns, which leaves none for its files",
                         table->name);
    return true;
}

const io_table *partition_stored_table(const partition_scheme *scheme, silt_arena *arena) {
    io_table *stored = arena_copy(arena, scheme->table, sizeof *stored);
    io_column *columns = arena_copy(arena, stored->columns, sizeof *columns * (size_t)stored->column_count);
    for (int level = 0; level < scheme->count; level++)
        columns[stored->partition_key[level]].metadata_key = scheme->prefixes[level];
    stored->columns = columns;
    return stored;
}

static void put_value(const partition_scheme *scheme, const silt_type *type, const silt_value *value,
                      silt_buffer *out) {
    if (value->is_null || (type_is_string(type) && value->text.length == 0)) {
        buffer_puts(out, scheme->default_name);
        return;
    }
    char scalar[PRINT_MAX_SCALAR];
    silt_text text = value->text;
    if (!type_is_string(type))
        text = text_view(scalar, (size_t)(changelog_write_scalar(scalar, type, value) - scalar));
    size_t start = out->length;
    put_escaped(out, text_data(&text), text.length);
    /* A value that happens to be the default name must not come back as NULL. */
    if (strcmp(buffer_string(out) + start, scheme->default_name) == 0) {
        out->length = start;
        for (size_t i = 0; i < text.length; i++)
            put_escape(out, text_data(&text)[i]);
    }
}

bool partition_write_path(const partition_scheme *scheme, const silt_value *values, silt_buffer *out, silt_error *err) {
    for (int level = 0; level < scheme->count; level++) {
        const io_column *column = partition_column(scheme, level);
        size_t start = out->length;
        buffer_puts(out, scheme->prefixes[level]);
        put_value(scheme, column->type, &values[level], out);
        if (out->length - start > NAME_MAX)
            return silt_fail(err, SILT_LIMIT, NO_SPAN,
                             "a value of partition column \"%s\" makes a folder name of more than %d bytes: %s",
                             column->name, NAME_MAX, excerpt_of(out->data + start, out->data + out->length).text);
        buffer_put(out, '/');
    }
    return true;
}

/* Hive writes names in lower case, so an exact match is preferred but not required. */
int partition_level_of(const partition_scheme *scheme, const char *folder) {
    int found = -1;
    for (int level = 0; level < scheme->count; level++) {
        const char *prefix = scheme->prefixes[level];
        if (strncmp(folder, prefix, strlen(prefix)) == 0)
            return level;
        if (strncasecmp(folder, prefix, strlen(prefix)) == 0)
            found = level;
    }
    return found;
}

static bool parse_text(const partition_scheme *scheme, const silt_type *type, silt_text text, silt_value *out) {
    const char *bytes = text_data(&text);
    if (!type_is_string(type))
        return parse_value(type, bytes, text.length, scheme->table->zone, out) == PARSE_OK;
    *out = (silt_value){.text = text};
    return convert_is_utf8(bytes, text.length) && utf8_count_characters(bytes, text.length) <= (size_t)type->precision;
}

bool partition_read_value(const partition_scheme *scheme, int level, const char *folder, silt_arena *arena,
                          silt_value *out, silt_error *err) {
    const io_column *column = partition_column(scheme, level);
    const char *name = folder + strlen(scheme->prefixes[level]);
    if (strcmp(name, scheme->default_name) == 0) {
        /* Where there are no NULLs, it can only stand for the empty string. */
        *out = (silt_value){.text = text_view("", 0), .is_null = !column->not_null};
        return !column->not_null || type_is_string(column->type) ||
               silt_fail(err, SILT_NOT_NULL, NO_SPAN, "column \"%s\" is NOT NULL, but this folder stands for NULL",
                         column->name);
    }
    silt_text text = partition_unescape(name, strlen(name), arena);
    *out = (silt_value){.i128 = 0};
    if (parse_text(scheme, column->type, text, out))
        return true;
    error_set(err, SILT_BAD_TEXT, NO_SPAN, "column \"%s\": \"%s\" is not a valid %s", column->name,
              excerpt_of(text_data(&text), text_data(&text) + text.length).text, type_name(arena, column->type));
    return silt_hint(err, "If it stands for a missing value, name it in 'partition.default-name'.");
}

/* `constants` has an entry for each of the table's columns, which is NULL where the value is not known. */
static bool reads_only_constants(const silt_expr *expr, const silt_expr *const *constants, int count) {
    if (expr->kind == EXPR_COLUMN)
        return expr->column < count && constants[expr->column];
    for (int i = 0; expr->kind == EXPR_CALL && i < expr->arg_count; i++)
        TRY(reads_only_constants(expr->args[i], constants, count));
    return true;
}

static bool may_be_true(const silt_expr *condition, const silt_expr *const *constants, int count, silt_arena *arena) {
    bool is_and = expr_is_call(condition, "AND");
    if (is_and || expr_is_call(condition, "OR")) {
        for (int i = 0; i < condition->arg_count; i++) {
            if (may_be_true(condition->args[i], constants, count, arena) != is_and)
                return !is_and;
        }
        return is_and;
    }
    if (condition->is_volatile || !reads_only_constants(condition, constants, count))
        return true;
    silt_value value;
    silt_error ignored; /* The scan meets it again, if a row gets that far. */
    return !evaluate_constant(expr_substitute(arena, condition, constants), arena, &value, &ignored) ||
           (!value.is_null && value.boolean);
}

bool partition_may_match(const partition_scheme *scheme, const silt_expr *filter, const silt_value *values,
                         const bool *is_known) {
    if (!filter)
        return true;
    const io_table *table = scheme->table;
    SCOPED(arena_free) silt_arena arena = {0};
    const silt_expr **constants = ARENA_ZEROS(&arena, const silt_expr *, table->column_count);
    for (int level = 0; level < scheme->count; level++) {
        if (is_known[level])
            constants[table->partition_key[level]] =
                expr_constant(&arena, partition_column(scheme, level)->type, values[level], NO_SPAN);
    }
    return may_be_true(filter, constants, table->column_count, &arena);
}
