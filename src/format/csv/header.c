/* Looks for a header at the start of a file, and lays the table's columns out by it. */
#include "format/csv/decoder.h"

#include "format/convert.h"

#include <strings.h>
#include <utf8proc.h>

enum {
    MAX_HEADER_FIELDS = 1 << 16, /* Four times what a spreadsheet holds. */
    MAX_NAME_BYTES = 1024,
};

typedef struct {
    const csv_decoder *decoder;
    const format_input *input;
    silt_arena *arena;
    const char **folded_names; /* Of each column. */
} header_search;

/* A line, read with one delimiter and compared with the column names. */
typedef struct {
    char delimiter;
    csv_record record;
    csv_text *fields;
    int *field_of_column;
    size_t match_count;
    const char *repeated_name;
} header_match;

/* The same for names that differ only in case or in Unicode composition. Empty for text that is no name. */
static const char *fold_name(csv_text name, silt_arena *arena) {
    if (name.length == 0 || memchr(name.data, 0, name.length))
        return "";
    /* Every file pays for this on its first lines, so ASCII is spared the tables. */
    if (csv_is_ascii(name)) {
        char *lower = arena_strndup(arena, name.data, name.length);
        for (char *letter = lower; *letter; letter++)
            *letter += *letter >= 'A' && *letter <= 'Z' ? 'a' - 'A' : 0;
        return lower;
    }
    utf8proc_uint8_t *folded = NULL;
    if (name.length > MAX_NAME_BYTES ||
        utf8proc_map((const utf8proc_uint8_t *)name.data, (utf8proc_ssize_t)name.length, &folded,
                     UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | UTF8PROC_STABLE) < 0)
        return "";
    const char *copy = arena_strdup(arena, (const char *)folded);
    free(folded);
    return copy;
}

static csv_text trimmed_name(const io_column *column) {
    return csv_trim((csv_text){column->name, strlen(column->name)});
}

/* Gives each column that has no field yet the free one of its name: as spelt if `folded` is NULL, else in any case. */
static void match_names(const header_search *search, header_match *match, const char *const *folded, bool *is_taken) {
    const io_table *table = search->decoder->table;
    for (int column = 0; column < table->column_count; column++) {
        if (table->columns[column].metadata_key || match->field_of_column[column] != NO_FIELD)
            continue;
        csv_text name = trimmed_name(&table->columns[column]);
        for (size_t i = 0; i < match->record.field_count && name.length > 0; i++) {
            csv_text field = match->fields[i];
            bool is_equal = folded ? folded[i][0] && strcmp(folded[i], search->folded_names[column]) == 0
                                   : field.length == name.length && memcmp(field.data, name.data, name.length) == 0;
            if (!is_equal || is_taken[i])
                continue;
            if (match->field_of_column[column] != NO_FIELD) {
                match->repeated_name = table->columns[column].name;
                break;
            }
            is_taken[i] = true;
            match->field_of_column[column] = (int)i;
            match->match_count++;
        }
    }
}

static header_match match_line(const header_search *search, size_t start, char delimiter) {
    silt_arena *arena = search->arena;
    csv_dialect dialect = search->decoder->dialect;
    dialect.delimiter = delimiter;
    dialect.trims_spaces = true;
    uint32_t edge;
    header_match match = {.delimiter = delimiter, .record = csv_split(&dialect, search->input, start, &edge, 0)};
    size_t field_count = match.record.field_count;
    if (match.record.status != RECORD_WHOLE || field_count > MAX_HEADER_FIELDS)
        return match;

    uint32_t *edges = ARENA_ARRAY(arena, uint32_t, field_count + 1);
    csv_split(&dialect, search->input, start, edges, field_count);
    match.fields = ARENA_ARRAY(arena, csv_text, field_count);
    const char **folded = ARENA_ARRAY(arena, const char *, field_count);
    for (size_t i = 0; i < field_count; i++) {
        match.fields[i] = csv_trim(csv_unquote(&dialect, csv_field(search->input->bytes, edges, i), arena));
        folded[i] = fold_name(match.fields[i], arena);
    }
    match.field_of_column = ARENA_ARRAY(arena, int, search->decoder->table->column_count);
    for (int i = 0; i < search->decoder->table->column_count; i++)
        match.field_of_column[i] = NO_FIELD;
    bool *is_taken = ARENA_ZEROS(arena, bool, field_count);
    match_names(search, &match, NULL, is_taken);
    match_names(search, &match, folded, is_taken);
    return match;
}

/* Reads a line with the delimiter that finds the most column names. The table's own wins a tie. */
static header_match best_match(const header_search *search, size_t start) {
    const csv_dialect *dialect = &search->decoder->dialect;
    header_match best = match_line(search, start, dialect->delimiter);
    size_t line_length = csv_find_line_end(search->input, start) - start;
    for (const char *other = ",;\t|"; *other; other++) {
        if (*other == dialect->delimiter || *other == dialect->quote || *other == dialect->escape ||
            !memchr(search->input->bytes + start, *other, line_length))
            continue;
        header_match match = match_line(search, start, *other);
        if (match.match_count > best.match_count)
            best = match;
    }
    return best;
}

typedef struct {
    size_t fitting, misfitting; /* Fields that are, or plainly are not, values of their column. Text is neither. */
    bool has_row_shape;
} data_evidence;

static data_evidence weigh_as_data(const header_search *search, const header_match *match) {
    const csv_decoder *decoder = search->decoder;
    data_evidence evidence = {.has_row_shape = match->fields && match->delimiter == decoder->dialect.delimiter &&
                                               match->record.field_count == decoder->field_count};
    for (int column = 0; evidence.has_row_shape && column < decoder->table->column_count; column++) {
        const silt_type *type = decoder->table->columns[column].type;
        int field = decoder->field_of_column[column];
        if (field == NO_FIELD || type->storage == STORAGE_TEXT || type_is_interval(type))
            continue;
        silt_value value;
        silt_error ignored;
        if (csv_parse_value(decoder, type, match->fields[field], search->arena, &value, &ignored))
            evidence.fitting += !value.is_null;
        else
            evidence.misfitting += !csv_has_digit(match->fields[field]);
    }
    return evidence;
}

/* Whether a line that lacks some column's name is still a header. Read as a row, it would shift columns in silence. */
static bool is_other_header(const csv_decoder *decoder, const header_match *match, data_evidence evidence,
                            bool is_first) {
    bool is_no_row = !evidence.has_row_shape || evidence.misfitting > 0;
    if (match->match_count >= 2)
        return is_no_row || (is_first && 2 * match->match_count > decoder->field_count);
    if (!is_first || decoder->config.ignore_parse_errors)
        return false;
    return match->match_count == 1 ? is_no_row && !decoder->allows_short_rows && match->record.field_count > 1 &&
                                         !decoder->config.ignore_trailing_unmappable
                                   : evidence.misfitting >= 2;
}

static bool refuse_header(const header_search *search, size_t start, size_t line, silt_error *err) {
    const io_table *table = search->decoder->table;
    header_match match = best_match(search, start);
    int column = 0;
    while (table->columns[column].metadata_key || match.field_of_column[column] != NO_FIELD)
        column++;
    size_t others = search->decoder->field_count - match.match_count - 1;
    csv_text text = {search->input->bytes + start, match.record.end - start};
    error_set(err, SILT_UNDEFINED_COLUMN, NO_SPAN, "line %zu looks like a header, but lacks column \"%s\"%s: \"%s\"",
              line, table->columns[column].name, others ? arena_printf(search->arena, " and %zu more", others) : "",
              csv_excerpt(text, search->arena));
    return silt_hint(err,
                     "Name the table's columns as the file does. To skip the first line and take the fields in "
                     "order, set 'csv.ignore-first-line' = 'true'.%s",
                     convert_is_utf8(text.data, text.length) ? "" : " The line is not UTF-8: set 'csv.charset'.");
}

static void adopt_header(csv_decoder *file, const header_match *match, silt_arena *arena) {
    file->has_header = true;
    file->dialect.delimiter = match->delimiter;
    file->field_count = match->record.field_count;
    file->min_field_count = file->field_count;
    while (match->fields[file->min_field_count - 1].length == 0)
        file->min_field_count--;
    file->field_of_column = arena_copy(arena, match->field_of_column, sizeof(int) * (size_t)file->table->column_count);
}

/* Excel's way to name the delimiter: a first line such as sep=; */
static size_t read_separator_line(csv_decoder *file, const format_input *input) {
    size_t end = csv_find_line_end(input, 0);
    size_t quotes = end > 2 && input->bytes[0] == '"' && input->bytes[end - 1] == '"';
    const char *text = input->bytes + quotes;
    if (end - 2 * quotes != strlen("sep=;") || strncasecmp(text, "sep=", 4) != 0 || !text[4] ||
        !strchr(",;\t|: ^~", text[4]) || text[4] == file->dialect.quote || text[4] == file->dialect.escape)
        return 0;
    file->dialect.delimiter = text[4];
    return csv_after_line_end(input, end);
}

static bool is_title(const header_search *search, const header_match *match, size_t start) {
    csv_dialect dialect = search->decoder->dialect;
    csv_text text = {search->input->bytes + start, match->record.end - start};
    for (const char *delimiter = ";\t|,"; *delimiter && !csv_is_blank(&dialect, text); delimiter++)
        dialect.delimiter = *delimiter;
    return match->record.status != RECORD_COMMENT && !csv_is_blank(&dialect, text);
}

static size_t line_number(const format_input *input, size_t offset) {
    size_t line = 1;
    for (size_t at = 0; at < offset; at = csv_after_line_end(input, csv_find_line_end(input, at)))
        line++;
    return line;
}

static bool find_header(const header_search *search, csv_decoder *file, size_t max_lines, silt_arena *arena,
                        format_head *out, silt_error *err) {
    const format_input *input = search->input;
    size_t title_lines = 0;
    size_t after_first_line = out->data_offset;
    size_t other_header = NO_OFFSET;
    bool has_seen_data = false;
    for (size_t start = out->data_offset; start < input->length && line_number(input, start) <= max_lines;) {
        header_match match = best_match(search, start);
        if (match.record.status == RECORD_CUT)
            break;
        if (match.match_count == file->field_count) {
            if (match.repeated_name)
                return silt_fail(err, SILT_AMBIGUOUS_COLUMN, NO_SPAN,
                                 "the header on line %zu names column \"%s\" twice", line_number(input, start),
                                 match.repeated_name);
            adopt_header(file, &match, arena);
            out->data_offset = match.record.next;
            out->title_lines = title_lines;
            return true;
        }
        if (is_title(search, &match, start)) {
            data_evidence evidence = weigh_as_data(search, &match);
            has_seen_data |= evidence.fitting > 0;
            if (!has_seen_data && other_header == NO_OFFSET && is_other_header(file, &match, evidence, !title_lines))
                other_header = start;
            if (title_lines++ == 0)
                after_first_line = match.record.next;
        }
        start = match.record.next;
    }
    if (file->config.ignore_first_line)
        out->data_offset = after_first_line;
    else if (other_header != NO_OFFSET)
        return refuse_header(search, other_header, line_number(input, other_header), err);
    return true;
}

bool csv_read_head(const silt_decoder *base, const format_input *input, size_t max_lines, silt_arena *arena,
                   format_head *out, silt_error *err) {
    csv_decoder *file = arena_copy(arena, base, sizeof *file);
    *out = (format_head){.decoder = &file->base, .data_offset = read_separator_line(file, input)};

    SCOPED(arena_free) silt_arena scratch = {0};
    const io_table *table = file->table;
    header_search search = {.decoder = file,
                            .input = input,
                            .arena = &scratch,
                            .folded_names = ARENA_ARRAY(&scratch, const char *, table->column_count)};
    for (int i = 0; i < table->column_count; i++)
        search.folded_names[i] = fold_name(trimmed_name(&table->columns[i]), &scratch);
    TRY(find_header(&search, file, max_lines, arena, out, err));
    if (!file->has_header && file->dialect.delimiter == csv_decoder_of(base)->dialect.delimiter)
        out->decoder = base;
    return true;
}
