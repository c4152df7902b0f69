#include "checks.h"

#include "base/options.h"

typedef struct {
    const char *path;
    char separator;
    bool is_strict;
    int64_t port, wait_us, size, pin;
    int mode;
} settings;

#define OPTION(key, member, kind) .name = (key), .type = OPTION_##kind, .offset = offsetof(settings, member)
static const silt_option own_options[] = {
    {OPTION("path", path, TEXT), .required = true},
    {OPTION("port", port, INTEGER), .min = 1, .max = 65535, .fallback = "80"},
    {OPTION("wait", wait_us, DURATION)},
    {OPTION("size", size, BYTES)},
    {OPTION("pin", pin, INTEGER), .secret = true},
    {OPTION("mode", mode, CHOICE), .choices = (const char *const[]){"drop", "correct", "fail", NULL}},
    {.name = "fields.#.kind", .type = OPTION_PATTERN},
    {0},
};
static const silt_option csv_options[] = {
    {OPTION("separator", separator, CHARACTER)}, {OPTION("strict", is_strict, BOOL)}, {0}};

static settings got;
static silt_error err;

static bool fill(const char *key, const char *value) {
    got = (settings){0};
    silt_property items[] = {{"path", "here"}, {key, value}};
    silt_option_group groups[] = {{"", own_options, &got}, {"csv.", csv_options, &got}};
    return options_fill((silt_properties){items, key ? 2 : 0}, groups, 2, "the table", NO_SPAN, &err);
}

TEST(values_fill_their_members) {
    assert_true(fill("path", "last") && strcmp(got.path, "last") == 0 && got.port == 80);
    assert_true(fill("wait", "1min") && got.wait_us == 60000000);
    assert_true(fill("wait", " 2 Days ") && got.wait_us == 172800000000);
    assert_true(fill("wait", "5") && got.wait_us == 5000);
    assert_true(fill("size", "128 MB") && got.size == 128 << 20);
    assert_true(fill("mode", "FAIL") && got.mode == 2);
    assert_true(fill("csv.separator", "\\t") && got.separator == '\t');
    assert_true(fill("csv.separator", "\\u0001") && got.separator == 1);
    assert_true(fill("csv.strict", "True") && got.is_strict);
    assert_true(fill("fields.a.b.kind", "anything"));
}

TEST(faults_name_the_option_and_the_way_out) {
    static const char *const cases[][4] = {
        {"port", "0", "from 1 to 65535, not \"0\"", ""},
        {"wait", "-1 s", "duration", ""},
        {"wait", "999999999999 d", "duration", ""},
        {"size", "1.5 GB", "size", ""},
        {"csv.separator", "ab", "one ASCII character", ""},
        {"mode", "corect", "\"drop\", \"correct\" or \"fail\"", "\"correct\""},
        {"pth", "", "the table has no option \"pth\"", "\"path\""},
        {"strict", "true", "no option", "\"csv.strict\""},
        {"fields.id.knid", "", "no option", "\"fields.id.kind\""},
        {NULL, NULL, "needs the option \"path\"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(fill(cases[i][0], cases[i][1]));
        if (!strstr(err.message, cases[i][2]) || !strstr(err.hint, cases[i][3]))
            fail_msg("%s: %s", err.message, err.hint);
    }
    assert_false(fill("pin", "hush"));
    assert_null(strstr(err.message, "hush"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_fill_their_members),
        cmocka_unit_test(faults_name_the_option_and_the_way_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
