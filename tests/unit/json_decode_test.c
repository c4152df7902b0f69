/* Holds the layouts, SIMD and portable, to the general parser, on random input that is cut into random pieces. */
#include "column/print.h"
#include "format/json/decoder.h"

#include "checks.h"

enum { ROUNDS = 1500, COLUMNS = 7, MAX_LINES = 120 };

/* Unlike random_bits, it can be wound back to repeat a shape. */
typedef struct {
    uint64_t state;
} generator;

static size_t below(generator *random, size_t limit) {
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    return hash_word(hash_word(HASH_SEED, random->state), 0) % limit;
}

#define PICK(random, choices) (choices)[below(random, COUNT_OF(choices))]

/* Lines with the same `shape` seed differ only in their values. */
typedef struct {
    generator shape, values;
    size_t odd_one_in; /* How rare a value of another kind is. */
    const char *space;
    silt_buffer *out;
} line_writer;

static const char *const names[] = {"id",
                                    "name",
                                    "price",
                                    "ok",
                                    "at",
                                    "tags",
                                    "a_name_that_is_longer_than_one_window",
                                    "extra",
                                    "i\\u0064",
                                    "名",
                                    "a_name_thXX_is_longer_than_one_window"};

static void write_odd_value(line_writer *writer) {
    static const char *const values[] = {"null",
                                         "0",
                                         "-7",
                                         "1.5",
                                         "1e2",
                                         "true",
                                         "\"\"",
                                         "\"12\"",
                                         "\"null\"",
                                         "NaN",
                                         "\"a\\\"b\"",
                                         "\"\\\\\"",
                                         "\"周\\ud83d\\ude00\"",
                                         "\"x,y}\"",
                                         "\"\t\"",
                                         "[]",
                                         "{}",
                                         " 5 ",
                                         "007",
                                         "\"\xff\"",
                                         "[1,[2,{\"id\":3}]]",
                                         "{\"id\":\"]\"}",
                                         "123456789012345678901234567890123456789"};
    buffer_puts(writer->out, PICK(&writer->values, values));
}

static void write_value(line_writer *writer, size_t column) {
    generator *random = &writer->values;
    if (below(random, writer->odd_one_in) == 0) {
        write_odd_value(writer);
        return;
    }
    switch (column) {
    case 1:
        buffer_printf(writer->out, "\"%.*s\"", (int)below(random, 45), "a name! #1, of {any} length up to forty-four.");
        break;
    case 2:
        buffer_printf(writer->out, "%zu.%02zu", below(random, 1000), below(random, 100));
        break;
    case 3:
        buffer_puts(writer->out, below(random, 2) ? "true" : "false");
        break;
    case 4:
        buffer_printf(writer->out, "\"2026-10-%02zu 08:00:00.%03zu%s\"", 1 + below(random, 31), below(random, 1000),
                      below(random, 2) ? "Z" : "");
        break;
    case 5:
        buffer_puts(writer->out, below(random, 2) ? "[1, 2]" : "[]");
        break;
    case 7:
        buffer_printf(writer->out, "{\"n\":%zu,\"list\":[%zu]}", below(random, 100), below(random, 100));
        break;
    default:
        buffer_printf(writer->out, "%zu", below(random, (size_t)1 << below(random, 31)));
    }
}

static void write_row(line_writer *writer) {
    generator shape = {below(&writer->shape, SIZE_MAX)};
    buffer_put(writer->out, '{');
    size_t count = below(&shape, COLUMNS + 2);
    for (size_t i = 0; i < count; i++) {
        size_t column = below(&shape, 4) ? i : below(&shape, COUNT_OF(names));
        buffer_printf(writer->out, "%s%s\"%s\":%s", i ? "," : "", writer->space, names[column], writer->space);
        write_value(writer, column);
    }
    buffer_printf(writer->out, "%s}", writer->space);
}

/* These two take one number from the shape whatever they write, so that the rest of the line stays alike. */
static void write_null(line_writer *writer) {
    below(&writer->shape, 1);
    buffer_puts(writer->out, "null");
}

static void write_rows(line_writer *writer, size_t count) {
    generator shape = {below(&writer->shape, SIZE_MAX)};
    generator rest = writer->shape;
    writer->shape = shape;
    buffer_put(writer->out, '[');
    for (size_t i = 0; i < count; i++) {
        buffer_puts(writer->out, i ? "," : "");
        write_row(writer);
    }
    buffer_put(writer->out, ']');
    writer->shape = rest;
}

/* Now and then a value that decides the rows differs between lines that are otherwise alike. */
static size_t deciding_choice(line_writer *writer, size_t limit) {
    size_t usual = below(&writer->shape, limit);
    return below(&writer->values, writer->odd_one_in) ? usual : below(&writer->values, limit);
}

static void write_debezium(line_writer *writer) {
    bool has_schema = below(&writer->shape, 3) == 0;
    if (has_schema)
        buffer_puts(writer->out, "{\"schema\":{\"fields\":[{\"type\":\"int32\",\"optional\":false}]},\"payload\":");
    buffer_puts(writer->out, "{\"before\":");
    if (deciding_choice(writer, 4))
        write_row(writer);
    else
        write_null(writer);
    buffer_puts(writer->out, ",\"after\":");
    write_row(writer);
    buffer_puts(writer->out, ",\"source\":");
    write_row(writer);
    buffer_printf(writer->out, ",\"op\":\"%c\"}%s", "ccrruuuuuudddt"[deciding_choice(writer, 14)],
                  has_schema ? "}" : "");
}

static void write_canal(line_writer *writer) {
    static const char *const types[] = {"INSERT", "UPDATE", "UPDATE", "DELETE", "CREATE", "OTHER"};
    size_t count = deciding_choice(writer, 4);
    buffer_puts(writer->out, "{\"data\":");
    write_rows(writer, count);
    buffer_printf(writer->out, ",\"isDdl\":%s,\"old\":", deciding_choice(writer, 8) ? "true" : "false");
    if (deciding_choice(writer, 4))
        write_rows(writer, count);
    else
        write_null(writer);
    buffer_printf(writer->out, ",\"table\":\"t%zu\"", deciding_choice(writer, 5));
    buffer_printf(writer->out, ",\"type\":\"%s\"}", types[deciding_choice(writer, COUNT_OF(types))]);
}

static void write_line(line_writer *writer, const silt_format *format) {
    static const char *const spaces[] = {"", "", " ", "\t          "};
    writer->space = PICK(&writer->shape, spaces);
    if (below(&writer->shape, 20) == 0)
        buffer_puts(writer->out, format == &json_format ? "" : "null");
    else if (format == &debezium_json_format)
        write_debezium(writer);
    else if (format == &canal_json_format)
        write_canal(writer);
    else if (below(&writer->shape, 5) == 0)
        write_rows(writer, deciding_choice(writer, 4));
    else
        write_row(writer);
    buffer_puts(writer->out, below(&writer->shape, 4) ? "\n" : "\r\n");
}

static void damage(generator *random, silt_buffer *text) {
    static const char replacements[] = "\"\\{}[],:0-.e \n\r\x01\xc3";
    size_t at = below(random, text->length);
    if (below(random, 3))
        text->data[at] = PICK(random, replacements);
    else
        memmove(text->data + at, text->data + at + 1, --text->length - at);
}

static void write_input(generator *random, const silt_format *format, silt_buffer *out) {
    static const size_t rarities[] = {4, 50, 1000, 1000};
    line_writer writer = {.values = {below(random, SIZE_MAX)}, .odd_one_in = PICK(random, rarities), .out = out};
    size_t first_shape = below(random, SIZE_MAX);
    size_t shape_count = 1 + below(random, 12);
    size_t streak = 1 + below(random, 40);
    size_t shape = 0;
    for (size_t lines = 1 + below(random, MAX_LINES); lines > 0; lines--) {
        if (below(random, streak) == 0)
            shape = below(random, shape_count);
        writer.shape.state = hash_word(first_shape, shape);
        write_line(&writer, format);
    }
    for (size_t faults = below(random, 2) * below(random, 20); faults > 0 && out->length > 1; faults--)
        damage(random, out);
    out->length -= below(random, 2);
}

typedef struct {
    const silt_format *format;
    io_table table;
    bool wanted[COLUMNS];
    void *config;
} scenario;

static scenario new_scenario(generator *random, silt_arena *arena) {
    static const silt_format *const formats[] = {&json_format, &debezium_json_format, &canal_json_format};
    static const int key = 0;
    const silt_type *types[COLUMNS] = {&type_int,
                                       &type_string,
                                       type_decimal(arena, 10, 2),
                                       &type_boolean,
                                       type_sized(arena, TYPE_TIMESTAMP_LTZ, 3),
                                       type_array(arena, &type_int),
                                       type_sized(arena, TYPE_VARCHAR, 10)};
    io_column *columns = ARENA_ZEROS(arena, io_column, COLUMNS);
    scenario made = {.format = PICK(random, formats),
                     .table = {.columns = columns, .column_count = COLUMNS, .primary_key = &key, .zone = zone_utc()}};
    made.table.primary_key_count = (int)below(random, 2);
    for (size_t i = 0; i < COLUMNS; i++) {
        columns[i] = (io_column){.name = names[i], .type = types[i], .not_null = below(random, 30) == 0};
        made.wanted[i] = below(random, 4);
    }
    silt_property properties[] = {{"ignore-parse-errors", below(random, 4) ? "true" : "false"},
                                  {"table.include", "t[0-3]"}};
    size_t property_count = made.format == &canal_json_format && below(random, 2) ? 2 : 1;
    made.config = arena_zeroed(arena, made.format->config_size);
    silt_option_group group = {"", made.format->options, made.config};
    silt_error err;
    assert_true(options_fill((silt_properties){properties, property_count}, &group, 1, "format", NO_SPAN, &err));
    return made;
}

typedef enum { PATH_GENERAL, PATH_PORTABLE, PATH_SIMD } decoding_path;

static const silt_decoder *new_decoder(const scenario *test, decoding_path path, silt_arena *arena) {
    if (path == PATH_SIMD)
        unsetenv("SILT_SIMD");
    else
        setenv("SILT_SIMD", "off", 1);
    const silt_decoder *decoder;
    silt_error err;
    assert_true(test->format->new_decoder(test->config, &test->table, test->wanted, arena, &decoder, &err));
    ((json_decoder *)decoder)->uses_layouts = path != PATH_GENERAL;
    return decoder;
}

/* Everything that decoding gave, as text. */
typedef struct {
    silt_buffer text;
    uint64_t skipped;
    size_t rows;
} outcome;

/* Prints the row, or the error in it. */
static void print_row(const scenario *test, format_reader *reader, size_t offset, uint32_t row,
                      const silt_column *columns, silt_buffer *out) {
    for (int i = 0; i < COLUMNS; i++) {
        silt_column single;
        silt_error err;
        if (!test->wanted[i])
            continue;
        if (!columns[i].type && !reader->reader.column(&reader->reader, i, &row, 1, &single, &err)) {
            buffer_printf(out, " <%s at %zu>", err.message, offset + reader->fault_offset);
            continue;
        }
        silt_value value = columns[i].type ? column_get(&columns[i], row) : column_get(&single, 0);
        buffer_put(out, value.is_null ? '!' : ' ');
        if (!value.is_null)
            print_value(out, test->table.columns[i].type, &value, zone_utc());
    }
    reader->reader.blame(&reader->reader, row);
    buffer_printf(out, " @%zu\n", offset + reader->fault_offset);
}

static bool print_runs(const scenario *test, format_reader *reader, size_t offset, size_t max_rows, outcome *out) {
    for (;;) {
        size_t count;
        uint8_t *kinds;
        silt_error err;
        if (!reader->reader.next(&reader->reader, max_rows, &count, &kinds, &err)) {
            buffer_printf(&out->text, "<%s at %zu>", err.message, offset + reader->fault_offset);
            return false;
        }
        if (count == 0)
            return true;
        silt_column columns[COLUMNS] = {0};
        for (int i = 0; i < COLUMNS; i++) {
            if (test->wanted[i] && !reader->reader.column(&reader->reader, i, NULL, count, &columns[i], &err))
                columns[i].type = NULL;
        }
        for (uint32_t row = 0; row < count; row++) {
            buffer_puts(&out->text, row_kind_name(kinds ? kinds[row] : ROW_INSERT));
            print_row(test, reader, offset, row, columns, &out->text);
        }
        out->rows += count;
    }
}

/* The general parser gets the input whole. */
static outcome decode(const scenario *test, decoding_path path, const silt_buffer *text, generator *random) {
    static const size_t run_sizes[] = {1, 7, 64, 2048};
    SCOPED(arena_free) silt_arena arena = {0};
    const silt_decoder *decoder = new_decoder(test, path, &arena);
    outcome result = {0};
    for (size_t offset = 0; offset < text->length;) {
        size_t rest = text->length - offset;
        size_t length = path == PATH_GENERAL || below(random, 2) ? rest : 1 + below(random, rest);
        size_t limit = path == PATH_GENERAL || below(random, 2) ? length : 1 + below(random, length);
        /* What follows the input looks like the end of a record, and a sanitizer guards what follows that. */
        char *bytes = memory_new(length + FORMAT_PADDING);
        memcpy(bytes, text->data + offset, length);
        for (size_t i = 0; i < FORMAT_PADDING; i++)
            bytes[length + i] = "1}\n"[i % 3];
        format_reader *reader = decoder->open(decoder, &(format_input){bytes, length, limit, length == rest}, &arena);
        bool is_valid = print_runs(test, reader, offset, PICK(random, run_sizes), &result);
        free(bytes);
        result.skipped += reader->skipped;
        if (!is_valid)
            break;
        offset += reader->consumed;
    }
    return result;
}

TEST(every_path_gives_the_same) {
    size_t rows = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        generator random = {random_bits()};
        SCOPED(arena_free) silt_arena arena = {0};
        SCOPED(buffer_free) silt_buffer text = {0};
        scenario test = new_scenario(&random, &arena);
        write_input(&random, test.format, &text);
        outcome expected = decode(&test, PATH_GENERAL, &text, &random);
        for (decoding_path path = PATH_PORTABLE; path <= PATH_SIMD; path++) {
            outcome actual = decode(&test, path, &text, &random);
            if (actual.skipped != expected.skipped || actual.text.length != expected.text.length ||
                memcmp(buffer_string(&actual.text), buffer_string(&expected.text), actual.text.length) != 0)
                fail_msg("round %d: path %d differs from the general parser", round, path);
            buffer_free(&actual.text);
        }
        rows += expected.rows;
        buffer_free(&expected.text);
    }
    assert_true(rows > (size_t)ROUNDS * MAX_LINES / 8);
}

/* Without this, layouts that never matched would pass the test above. */
TEST(lines_of_one_shape_need_one_parse) {
    for (decoding_path path = PATH_PORTABLE; path <= PATH_SIMD; path++) {
        generator random = {1};
        SCOPED(arena_free) silt_arena arena = {0};
        SCOPED(buffer_free) silt_buffer text = {0};
        scenario test = new_scenario(&random, &arena);
        test.format = &debezium_json_format;
        for (int i = 0; i < MAX_LINES; i++)
            buffer_printf(&text, "{\"before\":null, \"after\":{\"id\":%d,\"name\":%s},\"op\":\"c\"}\r\n", i * i - 50,
                          i % 9 ? "\"n\"" : "null");
        buffer_reserve(&text, FORMAT_PADDING);
        const silt_decoder *decoder = new_decoder(&test, path, &arena);
        format_reader *reader = decoder->open(decoder, &(format_input){text.data, text.length, text.length}, &arena);
        size_t count;
        uint8_t *kinds;
        silt_error err;
        assert_true(reader->reader.next(&reader->reader, BATCH_DEFAULT_ROWS, &count, &kinds, &err));
        assert_int_equal(count, MAX_LINES);
        assert_int_equal(((json_reader *)reader)->line.start, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_path_gives_the_same),
                                       cmocka_unit_test(lines_of_one_shape_need_one_parse)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
