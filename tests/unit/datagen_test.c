#include "checks.h"

#include "column/calendar.h"
#include "column/decimal.h"
#include "column/packed.h"
#include "io/connector.h"

extern const silt_connector datagen_connector;

#define OPTIONS(...) ((const silt_property[]){__VA_ARGS__, {0}})
#define FAST                                                                                                           \
    { "rows-per-second", "1000000000000" }

enum { ROWS = 1000 };

static silt_arena arena;
static silt_error err;

/* A table of one column, "c". NULL if its options are refused. */
static silt_source *open_table(const silt_type *type, const silt_property *options) {
    io_column *column = arena_copy(&arena, &(io_column){"c", type}, sizeof *column);
    io_table *table = ARENA_NEW(&arena, io_table);
    *table = (io_table){.name = "t", .columns = column, .column_count = 1, .properties = {options}, .zone = zone_utc()};
    while (options[table->properties.count].key)
        table->properties.count++;
    silt_source *source = NULL;
    datagen_connector.open_source(table, &(source_request){.wanted = &(bool){true}}, &arena, &source, &err);
    return source;
}

/* Up to ROWS values. Returns how many. */
static size_t take(silt_source *source, silt_value *values) {
    assert_non_null(source);
    size_t taken = 0;
    source_claim claim = {0};
    while (taken < ROWS && claim.status != CLAIM_END) {
        assert_true(source->claim(source, 0, 4096, &arena, &claim, &err));
        if (claim.status != CLAIM_READY)
            continue;
        silt_reader *reader;
        assert_true(source->read(source, claim.piece, &arena, &reader, &err));
        size_t count;
        uint8_t *kinds;
        while (reader->next(reader, MIN(ROWS - taken, 7), &count, &kinds, &err) && count) {
            silt_column all;
            silt_column last;
            assert_true(reader->column(reader, 0, NULL, count, &all, &err));
            assert_true(reader->column(reader, 0, &(uint32_t){(uint32_t)count - 1}, 1, &last, &err));
            for (size_t i = 0; i < count; i++)
                values[taken++] = column_get(&all, i);
            silt_value alone = column_get(&last, 0);
            assert_int_equal(value_compare(all.type, &alone, &values[taken - 1]), 0);
        }
    }
    return taken;
}

TEST(a_sequence_ends_the_table_unless_the_count_does) {
    silt_value values[ROWS];
    const silt_property *options =
        OPTIONS(FAST, {"fields.c.kind", "sequence"}, {"fields.c.start", "-2"}, {"fields.c.end", "600"});
    assert_int_equal(take(open_table(type_decimal(&arena, 5, 2), options), values), 603);
    for (int i = 0; i < 603; i++)
        assert_int_equal(values[i].i64, (i - 2) * 100);
    assert_int_equal(take(open_table(&type_string, options), values), 603);
    assert_string_equal(values[602].text.bytes, "600");
    assert_int_equal(take(open_table(&type_int, OPTIONS(FAST, {"number-of-rows", "10"})), values), 10);
    assert_int_equal(take(open_table(&type_int, OPTIONS({"number-of-rows", "0"})), values), 0);
}

TEST(random_values_fill_their_bounds_evenly) {
    silt_value values[ROWS];
    int counts[4] = {0};
    take(open_table(&type_int,
                    OPTIONS(FAST, {"fields.c.min", "-1"}, {"fields.c.max", "1"}, {"fields.c.null-rate", "0.25"})),
         values);
    for (int i = 0; i < ROWS; i++) {
        assert_in_range(values[i].i64 + 1, 0, 2);
        counts[values[i].is_null ? 3 : values[i].i64 + 1]++;
    }
    for (int i = 0; i < 4; i++)
        assert_in_range(counts[i], 130, 370);

    take(open_table(type_decimal(&arena, 30, 2), OPTIONS(FAST, {"fields.c.min", "-1e35"})), values);
    for (int i = 0; i < ROWS; i++)
        assert_true(decimal_fits(values[i].i128, 30));

    int64_t before_us = clock_wall_us();
    take(open_table(type_sized(&arena, TYPE_TIMESTAMP, 3), OPTIONS(FAST, {"fields.c.max-past", "1 h"})), values);
    for (int i = 0; i < ROWS; i++)
        assert_in_range(values[i].i64, before_us - US_PER_HOUR - US_PER_MS, clock_wall_us());
}

TEST(parts_of_nested_values_have_options_and_map_keys_are_distinct) {
    const silt_type *map = type_map(&arena, &type_boolean, &type_string);
    const silt_type *row = type_row(&arena, (silt_field[]){{"m", map}}, 1);
    silt_value values[ROWS];
    take(open_table(row, OPTIONS(FAST, {"fields.c.m.length", "9"}, {"fields.c.m.value.length", "20"},
                                 {"fields.c.m.value.var-len", "true"})),
         values);
    for (int i = 0; i < ROWS; i++) {
        silt_value entries = packed_get(&values[i].text, 0, map);
        assert_in_range(packed_count(&entries.text), 2, 4);
        silt_value text = packed_get(&entries.text, 1, &type_string);
        assert_in_range(text.text.length, 1, 20);
        assert_int_equal(strspn(arena_strndup(&arena, text_data(&text.text), text.text.length), "0123456789abcdef"),
                         text.text.length);
    }
}

TEST(no_row_comes_before_it_is_due) {
    silt_source *source = open_table(&type_int, OPTIONS({"rows-per-second", "1"}));
    int64_t start_us = clock_steady_us();
    source_claim claim = {0};
    int64_t pieces = -1;
    for (; claim.status == CLAIM_READY; pieces++)
        assert_true(source->claim(source, 0, 0, &arena, &claim, &err));
    assert_int_equal(claim.status, CLAIM_BLOCKED);
    assert_in_range(pieces, 1, 1 + (clock_steady_us() - start_us) / US_PER_SECOND);
    assert_in_range(claim.wait_until, start_us + US_PER_SECOND, clock_steady_us() + US_PER_SECOND);
}

static void expect_refusal(const silt_type *type, const silt_property *options, const char *words) {
    assert_null(open_table(type, options));
    if (!strstr(err.message, words) && !strstr(err.hint, words))
        fail_msg("%s: %s", err.message, err.hint);
}

TEST(options_that_cannot_hold_are_refused) {
    expect_refusal(&type_int, OPTIONS({"fields.cc.min", "1"}), "Did you mean \"fields.c.min\"");
    expect_refusal(&type_int, OPTIONS({"fields.c.length", "1"}), "no option");
    expect_refusal(&type_tinyint, OPTIONS({"fields.c.max", "300"}), "fits TINYINT");
    expect_refusal(&type_double, OPTIONS({"fields.c.min", "2"}, {"fields.c.max", "1"}), "greater than");
    expect_refusal(&type_int, OPTIONS({"fields.c.kind", "sequence"}, {"fields.c.start", "1"}), "fields.c.end");
    expect_refusal(&type_int, OPTIONS({"fields.c.null-rate", "2"}), "from 0 to 1");
    expect_refusal(type_sized(&arena, TYPE_VARCHAR, 3), OPTIONS({"fields.c.length", "4"}), "VARCHAR(3)");
    expect_refusal(type_array(&arena, &type_string), OPTIONS({"fields.c.length", "1000000"}), "64 MB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sequence_ends_the_table_unless_the_count_does),
        cmocka_unit_test(random_values_fill_their_bounds_evenly),
        cmocka_unit_test(parts_of_nested_values_have_options_and_map_keys_are_distinct),
        cmocka_unit_test(no_row_comes_before_it_is_due),
        cmocka_unit_test(options_that_cannot_hold_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
