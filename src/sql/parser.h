/* sql/parser.h: SQL text to syntax trees, one statement at a time, so that a later mistake does not stop earlier
 * statements from running. */
#pragma once

#include "sql/ast.h"

/* No tree is deeper than these allow, so code that walks one may recurse. */
enum {
    SQL_MAX_NESTING = 200,    /* Parentheses, calls, subqueries and types inside one another. */
    SQL_MAX_EXPR_DEPTH = 900, /* Of an expression, with chains such as a + b + c. */
    SQL_MAX_JOINS = 500,      /* In one query, with each change of set operation. */
    SQL_MAX_TOKENS = 2000000, /* In one statement. */
    SQL_MAX_NAME_BYTES = 1024,
    SQL_MAX_TEXT_BYTES = 256 << 20,
};

/* A span is `base` plus an offset into `text`. A session gives each text a range of its own, so that a span kept in a
 * definition still finds its line when a later text uses that definition. */
typedef struct {
    const char *text;
    size_t length;
    uint32_t base;
    size_t offset;       /* Where the next statement starts. */
    int parameter_count; /* The highest in the statement that was parsed last. */
} sql_script;

/* Sets *out to NULL at the end of the script. */
MUST_USE bool sql_parse_next(sql_script *script, silt_arena *arena, ast_statement **out, silt_error *err);

/* Text that is one expression, such as a function's body. Every span in the tree, and an error's, is `at`. */
MUST_USE bool sql_parse_expression(const char *text, silt_span at, silt_arena *arena, ast_expr **out, silt_error *err);
/* Text that is one type. An error's span is into that text. */
MUST_USE bool sql_parse_type(const char *text, silt_arena *arena, const silt_type **out, silt_error *err);
