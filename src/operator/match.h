/* operator/match.h: MATCH_RECOGNIZE, with one row for each match.
 * A pattern is a sequence of distinct variables, so the rows of each variable in a match are adjacent. */
#pragma once

#include "function/aggregate.h"
#include "operator/horizon.h"
#include "operator/timeline.h"

enum {
    MATCH_MAX_VARIABLES = 64,
    MATCH_MAX_ATTEMPTS = 10000, /* Partial matches in one partition. */
    MATCH_ALL_ROWS = -1,        /* In the place of a variable: the whole match. */
};

typedef enum {
    TERM_ROW,       /* A column of one of the variable's rows. */
    TERM_AGGREGATE, /* Over all of them. */
    TERM_TIME,      /* When the match became certain. */
} match_term_kind;

/* A value that is read from a match, or from the start of one. */
typedef struct {
    match_term_kind kind;
    const silt_type *type;
    int variable;

    int column;
    bool is_from_first;
    int64_t offset; /* Among the variable's rows, from its first or its last. */
    int64_t back;   /* And then this many rows back in the partition. */

    aggregate_call call; /* Its columns are positions in `operands`, which are over the input. */
    const silt_expr **operands;
    int operand_count;
} match_term;

typedef VECTOR(match_term) match_terms;

typedef struct {
    const char *name;
    uint32_t min, max;
    bool is_greedy;             /* A row that fits it goes to no later variable. `?` is not greedy. */
    int gate;                   /* A BOOLEAN column with what the condition asks of the row alone, or -1. */
    const silt_expr *condition; /* The rest, over `terms`. May be NULL. */
    match_terms terms;
} match_variable;

typedef enum { MATCH_SKIP_NEXT, MATCH_SKIP_PAST, MATCH_SKIP_FIRST, MATCH_SKIP_LAST } match_skip;

typedef struct {
    timeline_spec timeline;
    match_variable *variables;
    int variable_count;
    match_terms outputs;
    match_skip skip;
    int skip_variable;
    int64_t within_us; /* 0 for no limit. */
    late_policy late;
    silt_span at;
} match_spec;

extern const operator_type match_operator;
/* For when late rows correct. At the end of each step its output is the batch answer for the rows so far. It reads only
 * the partitions of the timeline. With a horizon, no row may come that is beyond it. */
extern const operator_type revising_match_operator;
