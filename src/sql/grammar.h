/* sql/grammar.h: what the parser's files share.
 *
 * The first error is kept, and from then on every token reads as the end of the text. So each loop ends and each rule
 * returns a harmless node, and no rule has to check the rules that it calls.
 *
 * A phrase is keywords in upper case and symbols, with one space between them: "GROUP BY", "CAST (". */
#pragma once

#include "sql/lexer.h"
#include "sql/parser.h"

enum { PARSER_MAX_TRIED = 96 };

typedef struct {
    sql_lexer lexer;
    uint32_t base;
    silt_span only_span; /* If it is not empty, every span is this. */
    silt_arena *arena;
    silt_error *err;
    bool failed;

    VECTOR(sql_token) tokens; /* Read as far as the next ";". */
    size_t position;

    const char *tried[PARSER_MAX_TRIED]; /* The phrases that did not match here, for "did you mean". */
    size_t tried_count;
    size_t after_alias; /* The position after the last alias without AS, which may be a misspelt keyword. */

    bool values_names_column; /* In ON DUPLICATE KEY UPDATE, VALUES(c) is not a query. */
    int unsigned_bits;        /* Of the last integer type, if that was UNSIGNED. */

    int nesting, join_count, parameter_count, last_parameter;
    int deepest; /* The greatest depth of an expression since this was cleared. */
} sql_parser;

/* cursor.c */

void parser_close(sql_parser *p);
sql_token parser_peek(sql_parser *p, size_t ahead);
sql_token parser_take(sql_parser *p);
const char *token_bytes(const sql_parser *p, sql_token token);
silt_span token_span(const sql_parser *p, sql_token token);
silt_span span_here(sql_parser *p);
/* From the start of `first` to the end of the last token that was taken. */
silt_span span_since(const sql_parser *p, silt_span first);

bool is_at(sql_parser *p, size_t ahead, const char *phrase);
/* A list of phrases ends with NULL. */
bool is_at_any(sql_parser *p, size_t ahead, const char *const *phrases);
bool take(sql_parser *p, const char *phrase);
void expect(sql_parser *p, const char *phrase);
/* The index of the first phrase that matches. Otherwise -1, or an error and 0. */
int take_any(sql_parser *p, const char *const *phrases);
int expect_any(sql_parser *p, const char *const *phrases);
#define PHRASES(...) ((const char *const[]){__VA_ARGS__, NULL})

PRINTF_LIKE(4, 5) void parser_fail(sql_parser *p, const char *sqlstate, silt_span at, const char *format, ...);
void fail_expected(sql_parser *p, const char *what);
/* Every cycle of rules passes through these, or through parentheses, which are counted as they are read.
 * Entering fails past the limit, and is left either way. */
void parser_enter(sql_parser *p);
void parser_leave(sql_parser *p);
/* For each link that makes a query's tree deeper without nesting. */
void count_join(sql_parser *p);

/* names.c */

/* Whether a name that is not reserved is there. */
bool is_at_name(sql_parser *p, size_t ahead);
/* Whether an expression starts there, rather than what may follow one or its alias. */
bool is_at_operand(sql_parser *p, size_t ahead);
/* Any word will do. `what` is for the error, as in "a column name". */
ast_name parse_name(sql_parser *p, const char *what);
ast_name parse_upper_name(sql_parser *p, const char *what);
ast_names parse_path(sql_parser *p, const char *what);
ast_names parse_name_list(sql_parser *p, const char *what); /* In parentheses. */
ast_name parse_alias(sql_parser *p);                        /* Optional. */
ast_properties parse_properties(sql_parser *p);             /* In parentheses. */
ast_properties parse_property_keys(sql_parser *p);
void parse_hints(sql_parser *p, ast_hints *hints); /* Optional. */

/* literals.c */

ast_expr *make_literal(sql_parser *p, const silt_type *type, silt_value value, silt_span at);
ast_expr *make_text(sql_parser *p, const silt_type *type, const char *text, silt_span at);
ast_expr *make_symbol(sql_parser *p, const char *keyword);
/* Takes quotes off a name or a string, and undoes its escapes. */
char *token_unquote(sql_parser *p, sql_token token, size_t *length);
ast_name parse_string(sql_parser *p, const char *what);
int parse_integer(sql_parser *p, const char *what, int min, int max);
/* These are NULL if there is none. */
ast_expr *parse_literal(sql_parser *p);
ast_expr *parse_interval(sql_parser *p);

/* intervals.c */

ast_expr *parse_time_unit(sql_parser *p);
const silt_type *parse_interval_type(sql_parser *p);

/* types.c */

const silt_type *parse_type(sql_parser *p);
/* What follows the word ROW. */
const silt_type *parse_row_fields(sql_parser *p);
/* After TIMESTAMP: whether a clause makes it an instant. */
bool parse_time_zone_clause(sql_parser *p);

/* expressions.c */

ast_expr *make_expr(sql_parser *p, ast_expr_kind kind, silt_span at);
ast_expr *make_call(sql_parser *p, const char *name, silt_span at);
void add_argument(sql_parser *p, ast_expr *call, ast_expr *argument);
/* Extends the span to the last token that was taken. */
ast_expr *finish_expr(sql_parser *p, ast_expr *expr);
ast_expr *parse_expr(sql_parser *p);
/* Without comparisons and predicates, for where a keyword such as IN or AND follows. */
ast_expr *parse_arithmetic(sql_parser *p);
ast_expr *parse_value_or_default(sql_parser *p);
ast_exprs parse_expr_list(sql_parser *p);
void parse_arguments(sql_parser *p, ast_expr *call, const char *closer);

/* calls.c */

/* At the "(" after the function's name. */
ast_expr *parse_call(sql_parser *p, ast_names path);
ast_window *parse_window(sql_parser *p);
ast_orders parse_order_list(sql_parser *p);

/* json.c: each is called after the "(", and stops before the ")". */

void parse_json_exists(sql_parser *p, ast_expr *call);
void parse_json_value(sql_parser *p, ast_expr *call);
void parse_json_query(sql_parser *p, ast_expr *call);
void parse_json_object(sql_parser *p, ast_expr *call);
void parse_json_array(sql_parser *p, ast_expr *call);

/* queries.c, from.c, match.c */

bool is_at_query(sql_parser *p, size_t ahead);
/* Whether a "(" is next that holds a query and nothing else. */
bool is_at_subquery(sql_parser *p);
ast_query *parse_query(sql_parser *p);
ast_query *parse_subquery(sql_parser *p);
ast_query *parse_values(sql_parser *p, silt_span at); /* After the keyword. */
void parse_with(sql_parser *p, ast_query *clauses);   /* Likewise. */
ast_items parse_items(sql_parser *p);
ast_query *make_query(sql_parser *p, ast_query_kind kind, silt_span at);
ast_query *make_select_all(sql_parser *p, ast_from *from);
ast_from *make_from(sql_parser *p, ast_from_kind kind, silt_span at);
ast_from *make_join(sql_parser *p, ast_join_kind kind, ast_from *left);
ast_from *parse_table(sql_parser *p);
ast_from *parse_table_name(sql_parser *p);
ast_from *parse_from(sql_parser *p);
ast_match *parse_match(sql_parser *p);

/* elements.c */

void parse_schema_element(sql_parser *p, ast_schema *schema, bool is_altering);
void parse_key_columns(sql_parser *p, ast_index *key);
void add_index(sql_parser *p, ast_schema *schema, ast_index index);
/* These are false if there is none. `phrase` is what comes before VERSIONING. */
bool parse_versioning(sql_parser *p, ast_schema *schema, const char *phrase);
/* Takes AUTO_INCREMENT = n, if it is there. */
bool parse_first_number(sql_parser *p, ast_schema *schema);
bool parse_text_clause(sql_parser *p); /* CHARACTER SET or COLLATE */

/* Statements, each of which is called after its first keywords. */

/* definitions.c, alterations.c */

void parse_create(sql_parser *p, ast_statement *statement);
void parse_create_table(sql_parser *p, ast_statement *statement);
void parse_function_body(sql_parser *p, ast_statement *statement);
void parse_existing_object(sql_parser *p, ast_statement *statement);
void parse_drop(sql_parser *p, ast_statement *statement);
void parse_alter(sql_parser *p, ast_statement *alter);
void parse_rename_table(sql_parser *p, ast_statement *alter);
void parse_drop_index(sql_parser *p, ast_statement *statement);

/* writes.c, copy_statement.c */

void parse_insert(sql_parser *p, ast_statement *insert);
void parse_replace(sql_parser *p, ast_statement *insert);
void parse_update(sql_parser *p, ast_statement *update);
void parse_delete(sql_parser *p, ast_statement *delete);
void parse_truncate(sql_parser *p, ast_statement *delete);
void parse_merge(sql_parser *p, ast_statement *merge);
void parse_copy(sql_parser *p, ast_statement *copy);

/* history.c */

void parse_time_clauses(sql_parser *p, ast_from *from); /* Optional. */
void parse_delete_history(sql_parser *p, ast_statement *statement);
void parse_erase(sql_parser *p, ast_statement *statement);
void parse_flashback(sql_parser *p, ast_statement *statement);
void parse_compact(sql_parser *p, ast_statement *statement);

/* views.c */

void parse_materialized_clauses(sql_parser *p, ast_statement *view);
/* A query, or METRICS. */
ast_query *parse_view_query(sql_parser *p, ast_names view_name);
void parse_metric_body(sql_parser *p, ast_statement *metric);
void parse_refresh(sql_parser *p, ast_statement *statement);
void parse_capture(sql_parser *p, ast_statement *statement);
void parse_subscribe(sql_parser *p, ast_statement *statement);
void parse_pause_job(sql_parser *p, ast_statement *statement);
void parse_resume_job(sql_parser *p, ast_statement *statement);
void parse_rebuild_job(sql_parser *p, ast_statement *statement);
void parse_stop_job(sql_parser *p, ast_statement *statement);

/* transactions.c */

void parse_begin(sql_parser *p, ast_statement *statement);
void parse_commit(sql_parser *p, ast_statement *statement);
void parse_rollback(sql_parser *p, ast_statement *statement);
void parse_savepoint(sql_parser *p, ast_statement *statement);
void parse_release(sql_parser *p, ast_statement *statement);
