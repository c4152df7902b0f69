/* The printed forms of a result. The changelog's spellings are those that Flink's print connector gives. */
#include "checks.h"

#include "column/calendar.h"
#include "column/packed.h"
#include "column/parse.h"
#include "format/json_write.h"
#include "format/output.h"

static silt_arena arena;

static const char *result(output_form form, bool is_updating, const silt_type *type, silt_value value) {
    silt_field fields[] = {{"id", &type_int}, {"a \"b\"", type}};
    output_config config = {form, fields, 2, zone_utc(), is_updating, "job> "};
    silt_batch batch = batch_new(&arena, 2, 1);
    batch.columns[0] = column_repeat(&arena, &type_int, (silt_value){.i64 = 7}, 1);
    batch.columns[1] = column_repeat(&arena, type, value, 1);
    batch.kinds = is_updating ? &(uint8_t){ROW_DELETE} : NULL;
    const silt_encoder *encoder = output_encoder(&arena, &config);
    silt_column lines;
    silt_error err;
    assert_true(encoder->encode(encoder, &batch, &arena, &lines, &err));
    SCOPED(buffer_free) silt_buffer text = {0};
    output_header(&config, &text);
    buffer_append(&text, text_data(&lines.texts[0]), lines.texts[0].length);
    return arena_strdup(&arena, buffer_string(&text));
}

static void expect_forms(const silt_type *type, silt_value value, const char *changelog, const char *json,
                         const char *csv) {
    assert_string_equal(result(OUTPUT_CHANGELOG, false, type, value),
                        arena_printf(&arena, "job> +I[7, %s]\n", changelog));
    assert_string_equal(strchr(result(OUTPUT_JSONL, false, type, value), '\n') + 1,
                        arena_printf(&arena, "{\"op\":\"+I\",\"row\":{\"id\":7,\"a \\\"b\\\"\":%s}}\n", json));
    assert_string_equal(strchr(result(OUTPUT_CSV, false, type, value), '\n') + 1, arena_printf(&arena, "7,%s\n", csv));
}

static silt_value value_of(const silt_type *type, const char *text) {
    silt_value value = {.text = text_view(text, strlen(text))};
    if (type->storage != STORAGE_TEXT)
        assert_int_equal(parse_value(type, text, strlen(text), zone_utc(), &value), PARSE_OK);
    return value;
}

static void expect(const silt_type *type, const char *text, const char *changelog, const char *json, const char *csv) {
    expect_forms(type, value_of(type, text), changelog, json, csv);
}

TEST(headers_name_the_columns) {
    assert_string_equal(result(OUTPUT_CSV, true, &type_string, NULL_VALUE), "op,id,\"a \"\"b\"\"\"\n-D,7,\n");
    assert_string_equal(
        result(OUTPUT_JSONL, true, &type_date, NULL_VALUE),
        "{\"columns\":[{\"name\":\"id\",\"type\":\"INT\"},{\"name\":\"a \\\"b\\\"\",\"type\":\"DATE\"}]}\n"
        "{\"op\":\"-D\",\"row\":{\"id\":7,\"a \\\"b\\\"\":null}}\n");
}

TEST(scalars_have_a_spelling_in_each_form) {
    const silt_type *small = type_decimal(&arena, 20, 10);
    const silt_type *stamp = type_sized(&arena, TYPE_TIMESTAMP, 9);
    expect_forms(&type_string, NULL_VALUE, "null", "null", "");
    expect(&type_string, "", "", "\"\"", "\"\"");
    expect(&type_string, "é,\"\n\x01", "é,\"\n\x01", "\"é,\\\"\\n\\u0001\"", "\"é,\"\"\n\x01\"");
    expect(&type_bytes, "A\xff", "[65, -1]", "\"Qf8=\"", "Qf8=");
    expect(&type_bytes, "abcd", "[97, 98, 99, 100]", "\"YWJjZA==\"", "YWJjZA==");
    expect(&type_boolean, "true", "true", "true", "true");
    expect(&type_double, "1e7", "1.0E7", "1.0E7", "1.0E7");
    expect(&type_double, "NaN", "NaN", "\"NaN\"", "NaN");
    expect(small, "1e-8", "1.00E-8", "0.0000000100", "0.0000000100");
    expect(small, "0", "0E-10", "0.0000000000", "0.0000000000");
    expect(type_sized(&arena, TYPE_TIME, 0), "10:02", "10:02", "\"10:02:00\"", "10:02:00");
    expect(stamp, "2026-01-01 10:02", "2026-01-01T10:02", "\"2026-01-01 10:02:00\"", "2026-01-01 10:02:00");
    expect(stamp, "1960-01-01 10:02:00.12", "1960-01-01T10:02:00.120", "\"1960-01-01 10:02:00.12\"",
           "1960-01-01 10:02:00.12");
    expect(type_sized(&arena, TYPE_TIMESTAMP_LTZ, 3), "1970-01-01 08:00+08", "1970-01-01T00:00:00Z",
           "\"1970-01-01 00:00:00Z\"", "1970-01-01 00:00:00Z");
    expect_forms(&type_interval_months, (silt_value){.i64 = 14}, "P14M", "\"P14M\"", "P14M");
    expect_forms(&type_interval_time, (silt_value){.i64 = 93784500000}, "PT26H3M4.5S", "\"PT26H3M4.5S\"",
                 "PT26H3M4.5S");
}

TEST(nested_values_are_objects_and_arrays) {
    const silt_type *array = type_array(&arena, &type_int);
    const silt_type *map = type_map(&arena, &type_int, &type_int);
    const silt_type *row = type_row(&arena, (silt_field[]){{"a", array}, {"m", map}}, 2);
    silt_value items[] = {{.i64 = 3}, NULL_VALUE, {.i64 = 4}, {.i64 = 5}};
    silt_value fields[] = {{.text = packed_make(&arena, array, items, 2)},
                           {.text = packed_make(&arena, map, items, 4)}};
    expect_forms(row, (silt_value){.text = packed_make(&arena, row, fields, 2)}, "+I[[3, null], {3=null, 4=5}]",
                 "{\"a\":[3,null],\"m\":{\"3\":null,\"4\":5}}",
                 "\"{\"\"a\"\":[3,null],\"\"m\"\":{\"\"3\"\":null,\"\"4\"\":5}}\"");
}

TEST(every_byte_is_escaped_alike_wherever_it_stands) {
    for (int byte = 0; byte < 256; byte++) {
        SCOPED(buffer_free) silt_buffer alone = {0};
        json_write_string(&alone, &(char){(char)byte}, 1);
        assert_int_equal(alone.length > 3, byte < ' ' || byte == '"' || byte == '\\');
        for (size_t place = 0; place < 20; place++) {
            char text[20];
            memset(text, 'x', sizeof text);
            text[place] = (char)byte;
            SCOPED(buffer_free) silt_buffer json = {0};
            json_write_string(&json, text, sizeof text);
            assert_int_equal(json.length, alone.length + sizeof text - 1);
            assert_memory_equal(json.data + 1 + place, alone.data + 1, alone.length - 2);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(headers_name_the_columns),
        cmocka_unit_test(scalars_have_a_spelling_in_each_form),
        cmocka_unit_test(nested_values_are_objects_and_arrays),
        cmocka_unit_test(every_byte_is_escaped_alike_wherever_it_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
