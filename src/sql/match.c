/* MATCH_RECOGNIZE. */
#include "sql/grammar.h"

static ast_pattern *parse_choice(sql_parser *p);

static ast_pattern *make_pattern(sql_parser *p, ast_pattern_kind kind, silt_span at) {
    ast_pattern *pattern = ARENA_NEW(p->arena, ast_pattern);
    pattern->kind = kind;
    pattern->at = at;
    return pattern;
}

static ast_pattern *add_part(sql_parser *p, ast_pattern *pattern, ast_pattern *part) {
    ARENA_PUSH(p->arena, &pattern->parts, part);
    pattern->at = span_since(p, pattern->at);
    return pattern;
}

static ast_pattern *parse_atom(sql_parser *p) {
    ast_pattern *pattern = make_pattern(p, AST_PATTERN_VARIABLE, span_here(p));
    if (take(p, "(")) {
        pattern = parse_choice(p);
        expect(p, ")");
    } else if (take(p, "{ -")) {
        pattern->kind = AST_PATTERN_EXCLUDE;
        add_part(p, pattern, parse_choice(p));
        expect(p, "- }");
    } else if (take(p, "PERMUTE (")) {
        pattern->kind = AST_PATTERN_PERMUTE;
        do {
            add_part(p, pattern, parse_choice(p));
        } while (expect_any(p, PHRASES(")", ",")));
    } else {
        pattern->variable = parse_name(p, "a pattern variable");
    }
    return pattern;
}

/* {n}, {n,}, {,m} or {n,m}, after the brace. */
static void parse_counts(sql_parser *p, ast_pattern *repeat) {
    repeat->min = is_at(p, 0, ",") ? 0 : parse_integer(p, "the least count", 0, INT32_MAX);
    repeat->max = repeat->min;
    if (take(p, ","))
        repeat->max = is_at(p, 0, "}") ? -1 : parse_integer(p, "the greatest count", repeat->min, INT32_MAX);
    expect(p, "}");
}

static ast_pattern *parse_repeat(sql_parser *p) {
    ast_pattern *atom = parse_atom(p);
    if (!is_at_any(p, 0, PHRASES("*", "+", "?", "{")) || is_at(p, 0, "{ -"))
        return atom;
    ast_pattern *repeat = make_pattern(p, AST_PATTERN_REPEAT, atom->at);
    repeat->min = is_at(p, 0, "+") ? 1 : 0;
    repeat->max = is_at(p, 0, "?") ? 1 : -1;
    if (take(p, "{"))
        parse_counts(p, repeat);
    else
        parser_take(p);
    repeat->is_reluctant = take(p, "?");
    return add_part(p, repeat, atom);
}

static bool is_at_atom(sql_parser *p) {
    return is_at_name(p, 0) || is_at_any(p, 0, PHRASES("(", "{ -"));
}

static ast_pattern *parse_sequence(sql_parser *p) {
    ast_pattern *first = parse_repeat(p);
    if (!is_at_atom(p))
        return first;
    ast_pattern *sequence = add_part(p, make_pattern(p, AST_PATTERN_SEQUENCE, first->at), first);
    while (is_at_atom(p))
        add_part(p, sequence, parse_repeat(p));
    return sequence;
}

static ast_pattern *parse_choice(sql_parser *p) {
    parser_enter(p);
    ast_pattern *pattern = parse_sequence(p);
    if (is_at(p, 0, "|")) {
        pattern = add_part(p, make_pattern(p, AST_PATTERN_CHOICE, pattern->at), pattern);
        while (take(p, "|"))
            add_part(p, pattern, parse_sequence(p));
    }
    parser_leave(p);
    return pattern;
}

static void parse_skip(sql_parser *p, ast_match *match) {
    expect(p, "MATCH SKIP");
    if (expect_any(p, PHRASES("TO", "PAST"))) {
        expect(p, "LAST ROW");
        match->skip = AST_SKIP_PAST_LAST_ROW;
    } else if (!take(p, "NEXT ROW")) {
        match->skip = take_any(p, PHRASES("FIRST", "LAST")) == 0 ? AST_SKIP_TO_FIRST : AST_SKIP_TO_LAST;
        match->skip_to = parse_name(p, "a pattern variable");
    }
}

static void parse_measures(sql_parser *p, ast_match *match) {
    do {
        ast_item measure = {parse_expr(p)};
        expect(p, "AS");
        measure.alias = parse_name(p, "a name for the measure");
        ARENA_PUSH(p->arena, &match->measures, measure);
    } while (take(p, ","));
}

static void parse_subsets(sql_parser *p, ast_match *match) {
    do {
        ast_subset subset = {parse_name(p, "a name for the subset")};
        expect(p, "=");
        subset.variables = parse_name_list(p, "a pattern variable");
        ARENA_PUSH(p->arena, &match->subsets, subset);
    } while (take(p, ","));
}

static void parse_definitions(sql_parser *p, ast_match *match) {
    do {
        ast_item definition = {.alias = parse_name(p, "a pattern variable")};
        expect(p, "AS");
        definition.expr = parse_expr(p);
        ARENA_PUSH(p->arena, &match->definitions, definition);
    } while (take(p, ","));
}

ast_match *parse_match(sql_parser *p) {
    ast_match *match = ARENA_NEW(p->arena, ast_match);
    expect(p, "(");
    if (take(p, "PARTITION BY"))
        match->partition_by = parse_expr_list(p);
    if (take(p, "ORDER BY"))
        match->order_by = parse_order_list(p);
    if (take(p, "MEASURES"))
        parse_measures(p, match);
    int rows = take_any(p, PHRASES("ALL ROWS", "ONE ROW"));
    if (rows >= 0)
        expect(p, "PER MATCH");
    match->has_all_rows = rows == 0;
    if (take(p, "AFTER"))
        parse_skip(p, match);
    expect(p, "PATTERN (");
    match->pattern = parse_choice(p);
    expect(p, ")");
    if (take(p, "WITHIN"))
        match->within = parse_arithmetic(p);
    if (take(p, "SUBSET"))
        parse_subsets(p, match);
    if (take(p, "DEFINE"))
        parse_definitions(p, match);
    expect(p, ")");
    return match;
}
