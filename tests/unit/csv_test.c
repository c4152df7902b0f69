/* The CSV decoder, with and without AVX2, against a reference that reads a byte at a time. Input is random, sound or
 * damaged, and is cut into pieces at random. A failure prints the seed of its case. */
#include "base/buffer.h"
#include "base/cpu.h"
#include "base/hash.h"
#include "format/csv/csv.h"
#include "format/csv/decoder.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <utf8proc.h>

enum { MAX_COLUMNS = 6, CASES = 3000 };

static uint64_t draws;

static size_t below(size_t bound) {
    return hash_word(hash_word(HASH_SEED, ++draws), 1) % bound;
}

typedef struct {
    int seed, column_count;
    bool has_quotes, has_escapes, has_comments, ignores_errors;
    silt_buffer text;
} csv_case;

static const char *flag(bool value) {
    return value ? "true" : "false";
}

static csv_decoder make_decoder(const csv_case *test, silt_arena *arena) {
    const silt_property properties[] = {{"csv.disable-quote-character", flag(!test->has_quotes)},
                                        {"csv.allow-comments", flag(test->has_comments)},
                                        {"csv.ignore-parse-errors", flag(test->ignores_errors)},
                                        {"csv.escape-character", "\\"}};
    io_column *columns = ARENA_ZEROS(arena, io_column, MAX_COLUMNS);
    bool wanted[MAX_COLUMNS];
    for (int i = 0; i < MAX_COLUMNS; i++) {
        columns[i] = (io_column){.name = "column", .type = &type_string};
        wanted[i] = true;
    }
    io_table *table = ARENA_NEW(arena, io_table);
    *table = (io_table){.name = "t",
                        .columns = columns,
                        .column_count = test->column_count,
                        .properties = {arena_copy(arena, properties, sizeof properties), 3 + test->has_escapes},
                        .zone = zone_utc()};
    silt_option_group group = {"csv.", csv_format.options, arena_zeroed(arena, csv_format.config_size)};
    const silt_decoder *decoder;
    silt_error err;
    assert_true(options_fill(table->properties, &group, 1, "csv", NO_SPAN, &err));
    assert_true(csv_format.new_decoder(group.target, table, wanted, arena, &decoder, &err));
    return *csv_decoder_of(decoder);
}

/* ---- Random input ---- */

static void put_field(csv_case *test, size_t max_length, bool is_quoted, bool is_plain) {
    static const char *const inside[] = {",", "\n", "\r\n", "\"\"", " ", "é", "北", "#"};
    buffer_puts(&test->text, is_quoted ? "\"" : "");
    for (size_t length = below(max_length + 1); length > 0; length--) {
        if (is_quoted && !is_plain && below(6) == 0)
            buffer_puts(&test->text, inside[below(COUNT_OF(inside))]);
        else
            buffer_put(&test->text, (char)('a' + below(13)));
    }
    buffer_puts(&test->text, is_quoted ? "\"" : "");
}

static void put_records(csv_case *test, size_t count, size_t max_length, size_t quoted_percent) {
    static const char *const line_ends[] = {"\n", "\n", "\r\n", "\r\n", "\r", "\r\r\n"};
    const char *line_end = line_ends[below(COUNT_OF(line_ends))];
    bool is_plain = below(3) == 0;
    for (size_t record = 0; record < count; record++) {
        for (int i = 0; i < test->column_count; i++) {
            put_field(test, max_length, below(100) < quoted_percent, is_plain);
            buffer_puts(&test->text, i + 1 < test->column_count ? "," : line_end);
        }
    }
}

static csv_case make_case(int seed) {
    static const size_t lengths[] = {1, 4, 12, 90};
    static const size_t quoted_percents[] = {0, 0, 3, 50, 100};
    static const char harm[] = "\"\"\",,\n\r \\#\xe9";
    draws = (uint64_t)seed << 32;
    csv_case test = {.seed = seed};
    test.column_count = 1 + (int)below(MAX_COLUMNS);
    test.has_quotes = below(8) > 0;
    test.has_escapes = below(5) == 0;
    test.has_comments = below(5) == 0;
    test.ignores_errors = below(3) > 0;
    size_t max_length = lengths[below(COUNT_OF(lengths))];
    size_t quoted_percent = quoted_percents[below(COUNT_OF(quoted_percents))];
    put_records(&test, 1 + below(200), max_length, quoted_percent);
    for (size_t count = below(2) ? below(below(4) ? 6 : 200) : 0; count > 0; count--) {
        size_t at = below(test.text.length);
        test.text.data[at] = harm[below(sizeof harm)];
    }
    if (below(3) == 0)
        test.text.length -= below(MIN(test.text.length, (size_t)20));
    return test;
}

/* ---- What reading gives: each value with its length before it, and where the job failed, if it did ---- */

typedef struct {
    silt_buffer values;
    uint64_t skipped;
    size_t fault_offset;
} csv_outcome;

static void put_value(csv_outcome *outcome, const char *bytes, size_t length) {
    buffer_printf(&outcome->values, bytes ? "%zu:" : "NULL", length);
    buffer_append(&outcome->values, bytes, bytes ? length : 0);
}

/* ---- The reference ---- */

typedef struct {
    silt_buffer values[MAX_COLUMNS + 1];
    int field_count;
    bool is_broken, is_blank, ends_with_comma;
    size_t end;
} plain_record;

static char unescape(char byte) {
    return (char)(byte == 'n' ? '\n' : byte);
}

static void read_plainly(const csv_case *test, size_t start, plain_record *record) {
    enum { FIELD_START, UNQUOTED, QUOTED, CLOSED, SPACES_AFTER } state = FIELD_START;
    const char *text = test->text.data;
    *record = (plain_record){.field_count = 1, .is_blank = true};
    size_t at = start;
    for (; at < test->text.length && !record->is_broken; at++) {
        char byte = text[at];
        silt_buffer *value = &record->values[MIN(record->field_count - 1, MAX_COLUMNS)];
        bool is_quote = test->has_quotes && byte == '"';
        if (state != QUOTED && (byte == '\n' || byte == '\r'))
            break;
        record->ends_with_comma = state != QUOTED && byte == ',';
        if (record->ends_with_comma) {
            record->field_count++;
            state = FIELD_START;
        } else if (is_quote && (state == FIELD_START || state == QUOTED)) {
            state = state == QUOTED ? CLOSED : QUOTED;
        } else if (state == SPACES_AFTER || (state == CLOSED && !is_quote)) {
            record->is_broken = byte != ' ';
            record->is_blank = false;
            state = SPACES_AFTER;
        } else {
            if (test->has_escapes && byte == '\\' && at + 1 < test->text.length)
                byte = unescape(text[++at]);
            buffer_put(value, byte);
            record->is_blank = false;
            state = state == QUOTED || state == CLOSED ? QUOTED : UNQUOTED;
        }
    }
    record->is_broken |= state == QUOTED;
    bool quotes_only_first = text[start] == '"' && at - start == (size_t)record->field_count + 1;
    record->is_blank &= record->field_count > 1 && !quotes_only_first;
    record->end = at;
}

static bool is_utf8(const silt_buffer *text) {
    utf8proc_ssize_t step = 1;
    for (size_t at = 0; at < text->length && step > 0; at += (size_t)step)
        step = utf8proc_iterate((uint8_t *)text->data + at, (utf8proc_ssize_t)(text->length - at), &(int32_t){0});
    return step > 0;
}

/* Returns how many faults the record has. */
static uint64_t take_plainly(const csv_case *test, plain_record *record, csv_outcome *outcome) {
    if (record->is_blank && !record->is_broken)
        return 0;
    if (record->is_broken || record->field_count > test->column_count + record->ends_with_comma)
        return 1;
    uint64_t faults = record->field_count < test->column_count;
    for (int i = 0; i < test->column_count; i++) {
        silt_buffer *value = &record->values[i];
        faults += !is_utf8(value);
        put_value(outcome, i < record->field_count && is_utf8(value) ? buffer_string(value) : NULL, value->length);
    }
    return faults;
}

/* Marks the offset of each record in `is_start`. */
static csv_outcome expected_outcome(const csv_case *test, bool *is_start) {
    csv_outcome outcome = {.fault_offset = NO_OFFSET};
    const char *text = test->text.data;
    size_t length = test->text.length;
    for (size_t start = 0; start < length;) {
        is_start[start] = true;
        size_t first = start;
        while (first < length && text[first] == ' ')
            first++;
        size_t end = first;
        while (end < length && text[end] != '\n' && text[end] != '\r')
            end++;
        if (first < end && !(test->has_comments && text[first] == '#')) {
            plain_record record;
            read_plainly(test, start, &record);
            uint64_t faults = take_plainly(test, &record, &outcome);
            outcome.skipped += faults;
            if (faults > 0 && outcome.fault_offset == NO_OFFSET)
                outcome.fault_offset = start;
            end = record.is_broken ? end : record.end;
            for (int i = 0; i <= MAX_COLUMNS; i++)
                buffer_free(&record.values[i]);
        }
        start = end + 1 + (end + 1 < length && text[end] == '\r' && text[end + 1] == '\n');
    }
    return outcome;
}

/* ---- The decoder, driven as a connector drives it ---- */

static bool read_run(const csv_case *test, silt_reader *reader, size_t count, csv_outcome *outcome) {
    silt_column columns[MAX_COLUMNS];
    silt_error err;
    for (int i = 0; i < test->column_count; i++)
        TRY(reader->column(reader, i, NULL, count, &columns[i], &err));
    for (size_t row = 0; row < count; row++) {
        for (int i = 0; i < test->column_count; i++) {
            const silt_text *text = &columns[i].texts[row];
            put_value(outcome, column_is_null(&columns[i], row) ? NULL : text_data(text), text->length);
        }
    }
    return true;
}

/* Reads from *start. The piece is a copy, so that a sanitizer sees any read outside it. */
static bool read_piece(const csv_case *test, const silt_decoder *decoder, size_t *start, csv_outcome *outcome) {
    SCOPED(arena_free) silt_arena arena = {0};
    size_t left = test->text.length - *start;
    size_t length = below(2) ? left : 1 + below(left);
    bool is_stream = length < left && below(2);
    if (is_stream)
        length = decoder->whole_records(decoder, test->text.data + *start, length);
    char *bytes = memcpy(memory_new(length + FORMAT_PADDING), test->text.data + *start, length);
    memset(bytes + length, "\",\n"[below(3)], FORMAT_PADDING);
    arena_defer(&arena, free, bytes);
    format_input input = {bytes, length, is_stream || below(2) ? length : 1 + below(length), length == left};

    format_reader *reader = decoder->open(decoder, &input, &arena);
    size_t max_rows = below(2) ? BATCH_DEFAULT_ROWS : 1 + below(30);
    bool is_ok = true;
    for (size_t count = 1; is_ok && count > 0;) {
        uint8_t *kinds;
        silt_error err;
        is_ok = reader->reader.next(&reader->reader, max_rows, &count, &kinds, &err) &&
                (count == 0 || read_run(test, &reader->reader, count, outcome));
        assert_true(!is_ok || count <= max_rows);
    }
    if (is_ok && is_stream && reader->consumed != length)
        fail_msg("seed %d: whole records were left over", test->seed);
    size_t fault_offset = is_ok ? reader->first_skipped_offset : reader->fault_offset;
    if (outcome->fault_offset == NO_OFFSET && fault_offset != NO_OFFSET)
        outcome->fault_offset = *start + fault_offset;
    outcome->skipped += reader->skipped;
    *start += reader->consumed;
    return is_ok;
}

static void check_case(const csv_case *test, const silt_decoder *decoder, const csv_outcome *expected,
                       const bool *is_start) {
    csv_outcome actual = {.fault_offset = NO_OFFSET};
    bool is_ok = true;
    for (size_t start = 0; is_ok && start < test->text.length;)
        is_ok = read_piece(test, decoder, &start, &actual);

    if (is_ok != (test->ignores_errors || expected->skipped == 0))
        fail_msg("seed %d: reading %s", test->seed, is_ok ? "passed" : "failed");
    /* Columns are decoded one after another, so the fault that is met first may not be the earliest. */
    if (is_ok ? actual.fault_offset != expected->fault_offset
              : actual.fault_offset < expected->fault_offset || !is_start[actual.fault_offset])
        fail_msg("seed %d: a fault at %zu, not %zu", test->seed, actual.fault_offset, expected->fault_offset);
    if (is_ok && (actual.skipped != expected->skipped || actual.values.length != expected->values.length))
        fail_msg("seed %d: other rows were skipped", test->seed);
    if (actual.values.length > expected->values.length ||
        (actual.values.length > 0 && memcmp(actual.values.data, expected->values.data, actual.values.length) != 0))
        fail_msg("seed %d: the values differ", test->seed);
    buffer_free(&actual.values);
}

static void decoding_agrees_with_the_reference(void **state) {
    (void)state;
    for (int seed = 0; seed < CASES; seed++) {
        SCOPED(arena_free) silt_arena arena = {0};
        csv_case test = make_case(seed);
        bool *is_start = ARENA_ZEROS(&arena, bool, test.text.length + 1);
        csv_outcome expected = expected_outcome(&test, is_start);
        csv_decoder decoder = make_decoder(&test, &arena);
        for (int path = 0; path < 4; path++) {
            decoder.use_avx2 = path % 2 && cpu_has_avx2();
            check_case(&test, &decoder.base, &expected, is_start);
        }
        buffer_free(&expected.values);
        buffer_free(&test.text);
    }
}

static void starts_are_guessed_among_quoted_line_breaks(void **state) {
    (void)state;
    enum { GUESSES = 500 };
    size_t guesses = 0;
    size_t misses = 0;
    for (int seed = 0; seed < 5 * MAX_COLUMNS; seed++) {
        SCOPED(arena_free) silt_arena arena = {0};
        draws = (uint64_t)seed << 32;
        csv_case test = {.seed = seed, .column_count = 1 + seed % MAX_COLUMNS, .has_quotes = true};
        put_records(&test, 500, 90, 50);
        bool *is_start = ARENA_ZEROS(&arena, bool, test.text.length + 1);
        csv_outcome expected = expected_outcome(&test, is_start);
        csv_decoder decoder = make_decoder(&test, &arena);
        for (int i = 0; i < GUESSES; i++, guesses++) {
            size_t at = below(test.text.length / 2);
            size_t start = at + 1;
            while (!is_start[start])
                start++;
            misses += at + csv_guess_start(&decoder.base, test.text.data + at, test.text.length - at) != start;
        }
        buffer_free(&expected.values);
        buffer_free(&test.text);
    }
    assert_in_range(misses, 0, guesses / 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(decoding_agrees_with_the_reference),
                                       cmocka_unit_test(starts_are_guessed_among_quoted_line_breaks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
