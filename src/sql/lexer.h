/* sql/lexer.h: SQL text to tokens. It never fails: a mistake becomes a token, which the parser reports if it gets
 * that far. */
#pragma once

#include "base/macros.h"

typedef enum {
    TOKEN_END,
    TOKEN_INVALID,
    TOKEN_WORD,        /* A keyword or a bare name: the grammar decides which. */
    TOKEN_QUOTED_NAME, /* With its quotes. */
    TOKEN_STRING,      /* With its quotes, and any prefix such as X or U&. */
    TOKEN_NUMBER,
    TOKEN_PARAMETER, /* $1 */
    TOKEN_SYMBOL,
} token_kind;

typedef enum {
    FAULT_CHARACTER,
    FAULT_ENCODING,
    FAULT_NUMBER,
    FAULT_OPEN_STRING,
    FAULT_OPEN_NAME,
    FAULT_OPEN_COMMENT,
    FAULT_NESTING, /* These two are found by the parser. */
    FAULT_LENGTH,
} token_fault;

typedef struct {
    token_kind kind;
    token_fault fault; /* Of TOKEN_INVALID. */
    uint32_t start, length;
    uint32_t hint_start, hint_end; /* The inside of a hint comment just before the token. Both 0 without one. */
    uint32_t closer;               /* Of "(": the index of its ")", or 0. Set by the parser. */
} sql_token;

typedef struct {
    const char *text;
    size_t offset, end;
} sql_lexer;

sql_token lexer_next(sql_lexer *lexer);
