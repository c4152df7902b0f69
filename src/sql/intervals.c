/* Units of time, and intervals. */
#include "sql/grammar.h"

#include "base/clock.h"

#include <ctype.h>
#include <strings.h>

typedef struct {
    const char *name;
    const silt_type *type; /* NULL if an interval cannot be counted in it. */
    int64_t size;          /* In months or microseconds. */
    char separator;        /* What comes before it in a literal of several fields, such as '1 02:03'. */
} time_unit;

/* The fields of a range such as DAY TO SECOND are neighbours here. */
static const time_unit units[] = {
    {"YEAR", &type_interval_months, 12},
    {"MONTH", &type_interval_months, 1, '-'},
    {"DAY", &type_interval_time, US_PER_DAY},
    {"HOUR", &type_interval_time, US_PER_HOUR, ' '},
    {"MINUTE", &type_interval_time, US_PER_MINUTE, ':'},
    {"SECOND", &type_interval_time, US_PER_SECOND, ':'},
    {"MILLISECOND", &type_interval_time, US_PER_MS},
    {"MICROSECOND", &type_interval_time, 1},
    {"WEEK", &type_interval_time, 7 * US_PER_DAY},
    {"QUARTER", &type_interval_months, 3},
    {"NANOSECOND"},
    {"DECADE"},
    {"CENTURY"},
    {"MILLENNIUM"},
    {"EPOCH"},
    {"DOW"},
    {"DOY"},
    {"ISODOW"},
    {"ISOYEAR"},
};

static const int64_t max_months = INT64_C(12) * 10000;
static const int64_t max_us = US_PER_DAY * 366 * 10000;

/* Also in the plural, and with ODBC's prefix. */
static const time_unit *find_unit(const char *word, size_t length) {
    static const char odbc[] = "SQL_TSI_";
    if (length > strlen(odbc) && strncasecmp(word, odbc, strlen(odbc)) == 0) {
        word += strlen(odbc);
        length -= strlen(odbc);
    }
    if (length && toupper((unsigned char)word[length - 1]) == 'S')
        length--;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strlen(units[i].name) == length && strncasecmp(word, units[i].name, length) == 0)
            return &units[i];
    }
    return NULL;
}

static const time_unit *unit_at(sql_parser *p, size_t ahead) {
    sql_token token = parser_peek(p, ahead);
    return token.kind == TOKEN_WORD ? find_unit(token_bytes(p, token), token.length) : NULL;
}

static const time_unit *parse_unit(sql_parser *p, bool is_for_interval) {
    const time_unit *unit = unit_at(p, 0);
    if (unit && (unit->type || !is_for_interval)) {
        parser_take(p);
        return unit;
    }
    for (size_t i = 0; i < COUNT_OF(units) && !unit; i++)
        take(p, units[i].name); /* Only so that the nearest is suggested. */
    fail_expected(p, "a unit of time, such as DAY or SECOND");
    return &units[0];
}

ast_expr *parse_time_unit(sql_parser *p) {
    if (take(p, "DAYOFWEEK"))
        return make_symbol(p, "DOW");
    if (take(p, "DAYOFYEAR"))
        return make_symbol(p, "DOY");
    return make_symbol(p, parse_unit(p, false)->name);
}

typedef struct {
    const time_unit *first, *last;
} unit_range;

static const time_unit *parse_field(sql_parser *p) {
    const time_unit *unit = parse_unit(p, true);
    if (take(p, "(")) {
        parse_integer(p, "the precision", 0, 10);
        if (take(p, ","))
            parse_integer(p, "the precision", 0, 9);
        expect(p, ")");
    }
    return unit;
}

static unit_range parse_range(sql_parser *p) {
    silt_span at = span_here(p);
    const time_unit *first = parse_field(p);
    if (!is_at(p, 0, "TO") || !unit_at(p, 1))
        return (unit_range){first, first};
    parser_take(p);
    const time_unit *last = parse_field(p);
    bool is_valid = last > first;
    for (const time_unit *unit = first + 1; unit <= last; unit++)
        is_valid = is_valid && unit->separator;
    if (is_valid)
        return (unit_range){first, last};
    parser_fail(p, SILT_SYNTAX, span_since(p, at), "an interval cannot run from %s to %s", first->name, last->name);
    return (unit_range){first, first};
}

const silt_type *parse_interval_type(sql_parser *p) {
    return parse_range(p).first->type;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " ");
}

static int read_sign(const char **text) {
    *text = skip_spaces(*text);
    if (**text != '-' && **text != '+')
        return 1;
    return *(*text)++ == '-' ? -1 : 1;
}

/* A count of `unit`, in months or microseconds, or -1. Only a time may have a fraction. */
static int128 read_amount(const char **text, const time_unit *unit) {
    const char *c = *text;
    if (!isdigit((unsigned char)*c))
        return -1;
    int128 count = 0;
    for (; isdigit((unsigned char)*c); c++)
        count = MIN(count * 10 + (*c - '0'), (int128)INT64_MAX);
    int128 fraction = 0;
    int64_t divisor = 1;
    if (*c == '.' && unit->type == &type_interval_time) {
        for (c++; isdigit((unsigned char)*c) && divisor < INT64_MAX / 10; c++, divisor *= 10)
            fraction = fraction * 10 + (*c - '0');
    }
    *text = c;
    return count * unit->size + fraction * unit->size / divisor;
}

/* '1 02:03:04.5' */
static bool read_fields(const char *text, unit_range range, int128 *total) {
    int sign = read_sign(&text);
    for (const time_unit *unit = range.first; unit <= range.last; unit++) {
        bool is_first = unit == range.first;
        if (!is_first && *text++ != unit->separator)
            return false;
        int128 amount = read_amount(&text, unit);
        if (amount < 0 || (!is_first && amount >= unit[-1].size))
            return false;
        *total += sign * amount;
    }
    return !*skip_spaces(text);
}

/* '1 hour 30 minutes', as PostgreSQL writes it. NULL if it is not that. */
static const silt_type *read_words(const char *text, int128 *total) {
    const silt_type *type = NULL;
    while (*skip_spaces(text)) {
        int sign = read_sign(&text);
        const char *word = skip_spaces(text + strspn(text, "0123456789."));
        size_t length = strcspn(word, " ");
        const time_unit *unit = find_unit(word, length);
        if (!unit || !unit->type || (type && type != unit->type))
            return NULL;
        int128 amount = read_amount(&text, unit);
        if (amount < 0 || skip_spaces(text) != word)
            return NULL;
        *total += sign * amount;
        type = unit->type;
        text = word + length;
    }
    return type;
}

static ast_expr *parse_interval_literal(sql_parser *p, silt_span at) {
    int sign = take_any(p, PHRASES("-", "+")) == 0 ? -1 : 1;
    sql_token token = parser_peek(p, 0);
    ast_name text = {arena_strndup(p->arena, token_bytes(p, token), token.length), token_span(p, token)};
    if (token.kind == TOKEN_NUMBER)
        parser_take(p);
    else
        text = parse_string(p, "the length of the interval");
    int128 total = 0;
    const silt_type *type = read_words(text.text, &total);
    if (!type) {
        unit_range range = parse_range(p);
        type = range.first->type;
        total = 0;
        if (!read_fields(text.text, range, &total))
            parser_fail(p, SILT_BAD_DATETIME, text.at, "'%s' is not a valid interval of %s%s%s", text.text,
                        range.first->name, range.last > range.first ? " TO " : "",
                        range.last > range.first ? range.last->name : "");
    }
    if (MAX(total, -total) > (type == &type_interval_months ? max_months : max_us))
        parser_fail(p, SILT_OUT_OF_RANGE, text.at, "interval is longer than 10000 years");
    return make_literal(p, type, (silt_value){.i64 = (int64_t)(sign * total)}, span_since(p, at));
}

/* Whether a name or something in parentheses comes after INTERVAL, and then a unit. */
static bool is_at_computed_interval(sql_parser *p) {
    if (is_at(p, 1, "(")) {
        size_t closer = parser_peek(p, 1).closer;
        return closer && unit_at(p, closer + 1 - p->position);
    }
    size_t last = 1;
    while (is_at(p, last + 1, "."))
        last += 2;
    return is_at_name(p, 1) && unit_at(p, last + 1);
}

ast_expr *parse_interval(sql_parser *p) {
    if (!is_at(p, 0, "INTERVAL"))
        return NULL;
    silt_span at = span_here(p);
    size_t amount = is_at(p, 1, "-") || is_at(p, 1, "+") ? 2 : 1;
    token_kind kind = parser_peek(p, amount).kind;
    if (kind == TOKEN_STRING || (kind == TOKEN_NUMBER && (amount == 1 || unit_at(p, amount + 1)))) {
        parser_take(p);
        return parse_interval_literal(p, at);
    }
    if (!is_at_computed_interval(p))
        return NULL; /* A column of that name. */
    parser_take(p);
    ast_expr *product = make_call(p, "*", at);
    parser_enter(p);
    add_argument(p, product, parse_arithmetic(p));
    parser_leave(p);
    const time_unit *unit = parse_field(p);
    add_argument(p, product, make_literal(p, unit->type, (silt_value){.i64 = unit->size}, at));
    return finish_expr(p, product);
}
