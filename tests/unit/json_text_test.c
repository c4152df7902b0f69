#include "column/json_text.h"

#include "checks.h"

/* Reads from an exact copy, so that a sanitizer sees any read past the end. */
static bool is_json(const char *text, bool is_lenient) {
    size_t length = strlen(text);
    char *copy = memory_new(MAX(length, 1));
    memcpy(copy, text, length);
    json_cursor cursor = {.at = copy, .end = copy + length, .is_lenient = is_lenient};
    json_token token;
    bool is_valid = json_read(&cursor, 0, &token);
    assert_true(is_valid == !cursor.problem);
    json_peek(&cursor);
    is_valid = is_valid && cursor.at == cursor.end;
    free(copy);
    return is_valid;
}

static json_token token_of(const char *text) {
    json_cursor cursor = {.at = text, .end = text + strlen(text), .is_lenient = true};
    json_token token;
    assert_true(json_read(&cursor, 0, &token));
    return token;
}

TEST(valid_text_is_read) {
    const char *texts[] = {"0",
                           "-0",
                           "-1.50e+10",
                           "2E3",
                           "12345678901234567890123456789",
                           "\"\"",
                           "null",
                           "true",
                           "[]",
                           " { \"a\" : [ 1 , { } , false ] ,\r\n\t\"\" : \"\\u00e9\\/\" } ",
                           "\"a string that is longer than a vector\""};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (!is_json(texts[i], false))
            fail_msg("refused %s", texts[i]);
    }
}

TEST(invalid_text_is_refused) {
    const char *texts[] = {"",
                           "-",
                           "01",
                           "-01",
                           "1.",
                           ".5",
                           "+1",
                           "1e",
                           "nul",
                           "True",
                           "\"a",
                           "\"\\",
                           "\"\\x\"",
                           "\"\\u12g4\"",
                           "\"\\u12",
                           "[",
                           "[1,]",
                           "[,1]",
                           "[1 2]",
                           "[[],]",
                           "[[]1]",
                           "[1}",
                           "{",
                           "{\"a\"}",
                           "{\"a\":}",
                           "{\"a\":1,}",
                           "{a:1}",
                           "{'a':1}",
                           "{\"a\":{}\"b\":1}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (is_json(texts[i], true))
            fail_msg("took %s", texts[i]);
    }
}

TEST(extensions_need_a_lenient_cursor) {
    const char *texts[] = {"NaN", "Infinity", "[-Infinity]", "\"a\tb\""};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_true(is_json(texts[i], true));
        assert_false(is_json(texts[i], false));
    }
}

TEST(nesting_is_limited) {
    for (size_t depth = JSON_MAX_DEPTH; depth <= JSON_MAX_DEPTH + 1; depth++) {
        char text[2 * JSON_MAX_DEPTH + 3] = {0};
        memset(text, '[', depth);
        memset(text + depth, ']', depth);
        assert_true(is_json(text, false) == (depth == JSON_MAX_DEPTH));
    }
}

TEST(escapes_are_decoded) {
    char out[64] = {0};
    json_token token = token_of("\"a\\n\\\"\\\\\\/\\u00E9\\u4e0a\\ud83d\\ude00\"");
    assert_non_null(json_unescape(&token, out));
    assert_string_equal(out, "a\n\"\\/é上😀");

    const char *halves[] = {"\"\\ud83d\"", "\"\\ude00\"", "\"\\ud83d\\u0041\"", "\"\\ude00\\ud83d\""};
    for (size_t i = 0; i < COUNT_OF(halves); i++) {
        token = token_of(halves[i]);
        assert_null(json_unescape(&token, out));
    }
}

TEST(compacting_keeps_the_value) {
    SCOPED(buffer_free) silt_buffer out = {0};
    json_token token = token_of("{ \"a b\" : [ 1.50 , \"\\u4e0a\\/\\u0022\\u001f\t\\ud83d\" ] }");
    json_compact(&token, &out);
    assert_string_equal(buffer_string(&out), "{\"a b\":[1.50,\"上/\\\"\\u001F\\t\\ud83d\"]}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(valid_text_is_read),
        cmocka_unit_test(invalid_text_is_refused),
        cmocka_unit_test(extensions_need_a_lenient_cursor),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(escapes_are_decoded),
        cmocka_unit_test(compacting_keeps_the_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
