/* sql/ast.h: the syntax tree. It lives in the arena that it was parsed into, and borrows nothing.
 * Absent parts are NULL, empty or zero. A name is as the user wrote it, without its quotes.
 *
 * Operators and special forms are AST_CALL under the upper-case names in function/expr.h. `!=` is `<>`, the negated
 * predicates (NOT IN, NOT LIKE, NOT BETWEEN, NOT SIMILAR TO) are NOT around the plain one, and a CASE always has its
 * else. A <keyword> below is an AST_LITERAL of type_symbol, in upper case, with single spaces between its words; units
 * of time are singular and unabbreviated. Beyond expr.h:
 *
 *   BETWEEN, BETWEEN SYMMETRIC (x, low, high)     SIMPLE CASE (x, when, then, ..., else)
 *   ILIKE (text, pattern [, escape])              MULTISET (...)
 *   CURRENT_DATE, LOCALTIME and their like are calls without arguments; IS UNKNOWN is IS NULL.
 *   (a, b) is ROW (a, b).                         GROUPING SETS, ROLLUP, CUBE (...), whose sets may be ROW (...) or ROW
 * () DESCRIPTOR (column, ...)                      RUNNING, FINAL (x), in MATCH_RECOGNIZE INTERVAL x DAY, of a
 * non-literal, is x * INTERVAL '1' DAY.
 *
 * PERIOD (start, end) is a call, and a period's name a column. The period predicates are PERIOD OVERLAPS, PERIOD
 * EQUALS, PERIOD CONTAINS, PERIOD PRECEDES, PERIOD SUCCEEDS, PERIOD IMMEDIATELY PRECEDES and PERIOD IMMEDIATELY
 * SUCCEEDS (a, b). DEFAULT as a value is a call of DEFAULT without arguments, and VALUES(c) is the column excluded.c.
 *
 * The JSON functions always have every argument, with the standard's defaults filled in. A `default` is NULL unless the
 * behaviour before it is DEFAULT, and `returning` is a NULL literal of that type (STRING if none is given).
 *
 *   IS JSON (text, <VALUE, SCALAR, ARRAY or OBJECT>)
 *   JSON_EXISTS (text, path, <TRUE, FALSE, UNKNOWN or ERROR>)
 *   JSON_VALUE (text, path, returning, <on empty: NULL, ERROR or DEFAULT>, default, <on error>, default)
 *   JSON_QUERY (text, path, returning, <WITHOUT, CONDITIONAL or UNCONDITIONAL>,
 *               <on empty: NULL, ERROR, EMPTY ARRAY or EMPTY OBJECT>, <on error>)
 *   JSON_OBJECT, JSON_OBJECTAGG (<on null: NULL or ABSENT>, key, value, ...)
 *   JSON_ARRAY, JSON_ARRAYAGG (<on null: NULL or ABSENT>, value, ...)
 *   `x FORMAT JSON` among their values is JSON (x). */
#pragma once

#include "base/options.h"
#include "column/value.h"

typedef struct ast_expr ast_expr;
typedef struct ast_from ast_from;
typedef struct ast_query ast_query;
typedef struct ast_pattern ast_pattern;
typedef struct ast_statement ast_statement;

typedef struct {
    const char *text; /* NULL if absent. */
    silt_span at;
} ast_name;

typedef VECTOR(ast_name) ast_names; /* A list of names, or the parts of a dotted one. */
typedef VECTOR(ast_expr *) ast_exprs;
typedef VECTOR(silt_property) ast_properties;

typedef struct {
    ast_expr *expr;
    ast_name alias;
    const struct catalog_relation *metric; /* Set by the binder, if the expression is that one's. */
} ast_item;
typedef VECTOR(ast_item) ast_items;

typedef enum { AST_NULLS_DEFAULT, AST_NULLS_FIRST, AST_NULLS_LAST } ast_nulls;

typedef struct {
    ast_expr *expr;
    bool is_descending;
    ast_nulls nulls;
} ast_order;
typedef VECTOR(ast_order) ast_orders;

/* NAME('key' = 'value', ...), or NAME(a, b), whose properties have no value. The name is in upper case. */
typedef struct {
    ast_name name;
    ast_properties options;
} ast_hint;
typedef VECTOR(ast_hint) ast_hints;

/* Expressions */

typedef enum {
    AST_UNBOUNDED_PRECEDING,
    AST_PRECEDING,
    AST_CURRENT_ROW,
    AST_FOLLOWING,
    AST_UNBOUNDED_FOLLOWING,
} ast_bound_kind;

typedef struct {
    ast_bound_kind kind;
    ast_expr *offset;
} ast_bound;

typedef enum { AST_FRAME_NONE, AST_FRAME_ROWS, AST_FRAME_RANGE } ast_frame;

typedef struct {
    silt_span at;
    ast_name name; /* What a WINDOW clause calls it. */
    ast_name base; /* The named window that it is, or builds on. */
    ast_exprs partition_by;
    ast_orders order_by;
    ast_frame frame;
    ast_bound start, end;
} ast_window;

typedef enum {
    AST_LITERAL,   /* type, value. Whole numbers are INT, BIGINT or DECIMAL, 1.5 is DECIMAL, 1e3 DOUBLE, 'a' CHAR(1). */
    AST_COLUMN,    /* path: any dotted name, which may end in fields of a ROW */
    AST_STAR,      /* path, which is empty for a bare `*`. Also the one argument of COUNT(*). */
    AST_PARAMETER, /* parameter, from 1: $1 or ? */
    AST_CALL,      /* name, args, and the rest of that group; path is the schema, if one was written */
    AST_CAST,      /* args[0], type, is_try */
    AST_FIELD,     /* args[0], name: a field of something that is not a plain name, as in f(x).a or v[1].a */
    AST_SUBQUERY,  /* query: scalar */
    AST_EXISTS,    /* query */
    AST_IN_QUERY,  /* args[0], query. `= ANY` is this, and `<> ALL` its NOT. */
    AST_QUANTIFIED, /* args[0], name (the comparison), is_all, query: any other SOME, ANY or ALL */
    AST_TABLE,      /* query, partition_by, order_by: an argument of a table function. TABLE t is SELECT * FROM t. */
} ast_expr_kind;

struct ast_expr {
    ast_expr_kind kind;
    silt_span at;    /* The whole expression. */
    const char *sql; /* Its text, if it is an outermost expression of a definition in the catalog. */
    int depth;
    ast_name argument_name; /* Of an argument written `name => value`. */

    const silt_type *type;
    silt_value value;
    ast_names path;
    int parameter;
    ast_query *query;
    bool is_try, is_all;

    ast_name name; /* Of an operator, its span is the operator's. */
    ast_exprs args;
    bool is_distinct, ignores_nulls;
    ast_expr *filter;
    ast_window *over;
    ast_exprs partition_by;
    ast_orders order_by; /* Also of a call: inside its parentheses, or WITHIN GROUP. */
};

/* MATCH_RECOGNIZE */

typedef enum {
    AST_PATTERN_VARIABLE,
    AST_PATTERN_SEQUENCE,
    AST_PATTERN_CHOICE,
    AST_PATTERN_PERMUTE,
    AST_PATTERN_EXCLUDE,
    AST_PATTERN_REPEAT, /* parts[0], from min to max times; max is -1 for no limit */
} ast_pattern_kind;

struct ast_pattern {
    ast_pattern_kind kind;
    silt_span at;
    ast_name variable;
    VECTOR(ast_pattern *) parts;
    int min, max;
    bool is_reluctant;
};

typedef enum { AST_SKIP_TO_NEXT_ROW, AST_SKIP_PAST_LAST_ROW, AST_SKIP_TO_FIRST, AST_SKIP_TO_LAST } ast_skip;

typedef struct {
    ast_name name;
    ast_names variables;
} ast_subset;

typedef struct {
    ast_exprs partition_by;
    ast_orders order_by;
    ast_items measures;
    bool has_all_rows;
    ast_skip skip;
    ast_name skip_to;
    ast_pattern *pattern;
    ast_expr *within;
    VECTOR(ast_subset) subsets;
    ast_items definitions; /* The alias is the variable. */
} ast_match;

/* FROM */

typedef enum {
    AST_FROM_TABLE,    /* path, hints, system_time, valid_time */
    AST_FROM_QUERY,    /* query, is_lateral, system_time, valid_time */
    AST_FROM_FUNCTION, /* call, is_lateral: TABLE(f(...)) or f(...) */
    AST_FROM_UNNEST,   /* call (its args), has_ordinality */
    AST_FROM_JOIN,     /* join, left, right, on or using or is_natural. A comma is a cross join. */
    AST_FROM_MATCH,    /* left, match */
} ast_from_kind;

typedef enum { AST_JOIN_INNER, AST_JOIN_LEFT, AST_JOIN_RIGHT, AST_JOIN_FULL, AST_JOIN_CROSS } ast_join_kind;

typedef enum { AST_TIME_NONE, AST_TIME_AS_OF, AST_TIME_FROM_TO, AST_TIME_BETWEEN, AST_TIME_ALL } ast_time_form;

/* FOR SYSTEM_TIME, FOR VALID_TIME, FOR a period, or FOR PORTION OF one. */
typedef struct {
    ast_time_form form;
    silt_span at;
    ast_name period;     /* Absent for SYSTEM_TIME and VALID_TIME. */
    ast_expr *from, *to; /* AS OF has only `from`. */
    bool from_is_transaction, to_is_transaction;
} ast_time;

struct ast_from {
    ast_from_kind kind;
    silt_span at;
    ast_name alias;
    ast_names column_aliases;

    ast_names path;
    ast_hints hints;
    ast_time system_time, valid_time;
    ast_query *query;
    ast_expr *call;
    bool is_lateral, has_ordinality;

    ast_join_kind join;
    ast_from *left, *right;
    ast_expr *on;
    ast_names using;
    bool is_natural;
    ast_match *match;
};

/* Queries */

typedef enum { AST_SELECT, AST_VALUES, AST_UNION, AST_INTERSECT, AST_EXCEPT, AST_METRICS } ast_query_kind;

typedef struct {
    ast_name name;
    ast_names columns;
    ast_query *query;
} ast_with;

/* Any kind may have `with`, `order_by`, `limit` and `offset`. Where a query in parentheses already has them and gets
 * more, it is wrapped in SELECT * FROM (...). */
struct ast_query {
    ast_query_kind kind;
    silt_span at;
    const char *sql; /* Its text, if it is the query of a definition in the catalog. */
    VECTOR(ast_with) with;
    ast_orders order_by;
    ast_expr *limit, *offset;

    ast_hints hints; /* AST_SELECT */
    bool is_distinct;
    ast_items items;
    ast_from *from;
    ast_expr *where, *having, *qualify;
    bool has_group_by; /* GROUP BY () has one item, ROW (). */
    ast_exprs group_by;
    VECTOR(ast_window *) windows;

    ast_exprs rows; /* AST_VALUES: each is a call of ROW. */

    VECTOR(ast_names) metrics; /* AST_METRICS, which is a whole view. Its `items` are those of BY. */
    ast_names view_name;       /* That view. */

    VECTOR(ast_query *) inputs; /* Set operations: two or more, from left to right. */
    bool is_all;
};

/* Definitions */

typedef enum {
    AST_COLUMN_PHYSICAL,
    AST_COLUMN_COMPUTED,
    AST_COLUMN_METADATA,
    AST_COLUMN_ROW_START,
    AST_COLUMN_ROW_END,
} ast_column_kind;

typedef struct {
    ast_column_kind kind;
    silt_span at;
    ast_name name;
    const silt_type *type; /* NULL in `a AS x`, but not in `a INT AS (x)`; NULL in CREATE TABLE t (a, b) AS. */
    bool is_not_null, is_virtual;
    ast_expr *expr;
    ast_name metadata_key; /* FROM 'key' */
    ast_expr *default_value, *on_update;
    bool is_auto_increment;
    const char *comment;
    bool is_first;  /* In ALTER TABLE. */
    ast_name after; /* Likewise. */
} ast_column;

/* UNIQUE, INDEX or KEY, also one that was written on its column. */
typedef struct {
    ast_name name;
    silt_span at;
    ast_names columns;
    ast_name period; /* WITHOUT OVERLAPS */
    bool is_unique;
} ast_index;

typedef struct {
    ast_name name;
    ast_expr *condition;
    const char *implied; /* The SQL of a condition that the statement does not spell out, as for UNSIGNED. */
} ast_check;

typedef struct {
    ast_name name, start, end; /* `start` is absent if there is no period, and `name` for SYSTEM_TIME. */
} ast_period;

typedef struct {
    VECTOR(ast_column) columns;
    ast_names primary_key; /* Also one that was written on its column. */
    ast_name constraint;
    silt_span primary_key_at;
    bool is_key_enforced; /* NOT ENFORCED was left out. */
    ast_name watermark_column;
    ast_expr *watermark;

    ast_name key_period; /* WITHOUT OVERLAPS, in the primary key */
    VECTOR(ast_index) indexes;
    VECTOR(ast_check) checks;
    ast_period period, system_period;
    silt_span versioning_at; /* WITH SYSTEM VERSIONING. Empty without it. */
    int first_number;        /* AUTO_INCREMENT = n, or 0. It raises the counter, and is no part of the definition. */
} ast_schema;

typedef enum { AST_LIKE_INCLUDING, AST_LIKE_EXCLUDING, AST_LIKE_OVERWRITING } ast_like_mode;

typedef enum {
    AST_LIKE_ALL,
    AST_LIKE_CONSTRAINTS,
    AST_LIKE_DISTRIBUTION,
    AST_LIKE_GENERATED,
    AST_LIKE_METADATA,
    AST_LIKE_OPTIONS,
    AST_LIKE_PARTITIONS,
    AST_LIKE_WATERMARKS,
} ast_like_part;

typedef struct {
    ast_like_mode mode;
    ast_like_part part;
    silt_span at;
} ast_like_option;

/* Statements
 *
 * INSERT ... SET is a column list and VALUES. DEFAULT VALUES is VALUES with one empty row, and in MERGE no values.
 * The keys of COPY's options are in lower case unless quoted, and one without a value has "true". */

typedef enum {
    AST_QUERY,          /* query */
    AST_INSERT,         /* name, alias, hints, columns, partition, is_overwrite, query, conflict, returning */
    AST_UPDATE,         /* name, alias, portion, assignments, from, where, returning */
    AST_DELETE,         /* name, alias, portion, from (USING), where, returning. TRUNCATE is this, too. */
    AST_MERGE,          /* name, alias, from (USING), where (ON), actions, returning */
    AST_COPY_FROM,      /* name, columns, file, options */
    AST_COPY_TO,        /* query, file, options. COPY t (a) TO is a query, too. */
    AST_DELETE_HISTORY, /* name, time (AS OF, for BEFORE SYSTEM_TIME; or none) */
    AST_ERASE,          /* name, alias, where */
    AST_FLASHBACK,      /* tables (none for DATABASE), time (AS OF) */
    AST_COMPACT,        /* tables (none for all) */
    AST_BEGIN,          /* is_read_only */
    AST_COMMIT,
    AST_ROLLBACK,      /* name: a savepoint, or none */
    AST_SAVEPOINT,     /* name */
    AST_RELEASE,       /* name */
    AST_CREATE_INDEX,  /* name (the table), schema.indexes (one) */
    AST_STATEMENT_SET, /* statements: the inserts, in either spelling */
    AST_CREATE_TABLE,  /* name, schema, comment, partitioned_by, distributed_by, options, like, like_options, query */
    AST_CREATE_VIEW,   /* name, columns, comment, query */
    /* name, columns, schema (a primary key and versioning), comment, options, freshness, query */
    AST_CREATE_MATERIALIZED,
    AST_CREATE_METRIC,   /* name, comment, query: SELECT the aggregate AS the name FROM the relation */
    AST_REFRESH,         /* name */
    AST_CAPTURE,         /* name, is_full */
    AST_SUBSCRIBE,       /* query, time (AS OF a transaction; or none), skips_rows */
    AST_JOB,             /* name, job_action */
    AST_CREATE_FUNCTION, /* name, schema.columns (the parameters), returns, body, language, libraries, options */
    AST_CREATE_SCHEMA,   /* name, comment, options */
    AST_USE,             /* object (a schema or catalog), name */
    AST_SET,             /* options: one, or none for a bare SET. `SET x TO DEFAULT` is AST_RESET. */
    AST_RESET,           /* options: one without a value, or none for all */
    AST_EXPLAIN,         /* explain, statements (one) */
    AST_SHOW,            /* object, name (FROM or IN), pattern, is_pattern_negated, is_pattern_caseless */
    AST_SHOW_CREATE,     /* object, name */
    AST_SHOW_CURRENT,    /* object */
    AST_SHOW_SETTING,    /* options: one without a value, or none for SHOW ALL */
    AST_DESCRIBE,        /* object, name; or query */
    AST_DROP,            /* object, name, tables (more names), is_cascade. DROP INDEX i ON t is AST_ALTER. */
    /* object, name, alter, if_not_exists (of what is added), if_part_exists. With several actions it has `statements`
     * in place of `alter`: an AST_ALTER for each, with the whole statement's text. A run of ADDs is one action. */
    AST_ALTER,
} ast_statement_kind;

typedef enum {
    AST_OBJECT_TABLE,
    AST_OBJECT_VIEW,
    AST_OBJECT_FUNCTION,
    AST_OBJECT_USER_FUNCTION,
    AST_OBJECT_FULL_FUNCTION,
    AST_OBJECT_SCHEMA,
    AST_OBJECT_CATALOG,
    AST_OBJECT_COLUMN,
    AST_OBJECT_PARTITION,
    AST_OBJECT_JOB,
    AST_OBJECT_MODULE,
    AST_OBJECT_INDEX,
    AST_OBJECT_MATERIALIZED,
    AST_OBJECT_METRIC,
} ast_object;

typedef enum {
    AST_ALTER_RENAME,        /* new_name */
    AST_ALTER_RENAME_COLUMN, /* columns: the old name and the new */
    AST_ALTER_SET,           /* options */
    AST_ALTER_RESET,         /* options, without values */
    AST_ALTER_ADD,           /* schema, which may have only indexes, checks, a period or versioning */
    AST_ALTER_MODIFY,        /* schema */
    AST_ALTER_DROP_COLUMNS,  /* columns */
    AST_ALTER_DROP_KEY,      /* schema.constraint, if it was named */
    AST_ALTER_DROP_WATERMARK,
    AST_ALTER_DROP_INDEX,  /* schema.constraint */
    AST_ALTER_DROP_PERIOD, /* schema.period.name */
    AST_ALTER_DROP_VERSIONING,
    /* ALTER COLUMN: schema.columns (one), with its name and the part that is set, or without the part that is dropped
     */
    AST_ALTER_COLUMN_DEFAULT,
    AST_ALTER_COLUMN_NOT_NULL,
    AST_ALTER_COLUMN_TYPE,
    AST_ALTER_AS, /* query of a view; body and language of a function */
} ast_alter;

typedef enum {
    AST_CONFLICT_FAIL,
    AST_CONFLICT_IGNORE,        /* ON CONFLICT DO NOTHING, or INSERT IGNORE */
    AST_CONFLICT_UPDATE,        /* ON CONFLICT DO UPDATE */
    AST_CONFLICT_DUPLICATE_KEY, /* ON DUPLICATE KEY UPDATE */
    AST_CONFLICT_REPLACE,       /* REPLACE INTO */
} ast_conflict_action;

typedef struct {
    ast_conflict_action action;
    ast_names columns;     /* The key that is meant, */
    ast_name constraint;   /* or its name. Any key if there is neither. */
    ast_items assignments; /* The alias is the column. */
    ast_expr *where;
} ast_conflict;

typedef enum { AST_MERGE_MATCHED, AST_MERGE_NOT_MATCHED, AST_MERGE_NOT_MATCHED_BY_SOURCE } ast_merge_case;
typedef enum { AST_MERGE_UPDATE, AST_MERGE_DELETE, AST_MERGE_INSERT, AST_MERGE_NOTHING } ast_merge_effect;

typedef struct {
    silt_span at;
    ast_merge_case when;
    ast_expr *condition;
    ast_merge_effect effect;
    ast_items values; /* The alias is the column, and is absent in an INSERT that lists none. */
} ast_merge_action;

typedef enum { AST_JOB_PAUSE, AST_JOB_RESUME, AST_JOB_SKIP_ROW, AST_JOB_REBUILD, AST_JOB_STOP } ast_job_action;

enum { AST_EXPLAIN_CHANGELOG_MODE = 1, AST_EXPLAIN_ANALYZE = 2, AST_EXPLAIN_OTHER = 4 /* A detail only Flink has. */ };

struct ast_statement {
    ast_statement_kind kind;
    silt_span at;
    const char *text; /* The statement's own SQL: the bytes of `at`. */

    ast_object object;
    ast_names name;
    bool is_temporary, is_system, if_exists, if_not_exists, is_cascade, is_overwrite;
    bool if_part_exists; /* ALTER TABLE t DROP ... IF EXISTS */
    bool or_replace;     /* With if_exists for REPLACE TABLE, which needs the table to be there. */
    const char *comment;
    ast_properties options;
    ast_query *query;
    ast_names columns;

    ast_hints hints;
    ast_items partition; /* The alias is the column; the expression is NULL for a dynamic partition. */

    ast_name alias, file;  /* `file` is absent for STDIN and STDOUT. */
    ast_items assignments; /* The alias is the column. */
    ast_items returning;
    ast_conflict conflict;
    ast_time portion, time;
    ast_from *from;
    ast_expr *where;
    VECTOR(ast_merge_action) actions;
    VECTOR(ast_names) tables;
    bool is_read_only;

    ast_expr *freshness;
    bool is_full;
    bool skips_rows; /* AFTER TRANSACTION: only the changes that follow it are wanted. */
    ast_job_action job_action;

    ast_schema schema;
    ast_names partitioned_by, distributed_by, like;
    VECTOR(ast_like_option) like_options;

    bool has_parameters; /* A list of them, which may be empty. */
    bool returns_table;  /* Then `returns` is a ROW. */
    const silt_type *returns;
    ast_name body, language; /* The language is in upper case. */
    ast_names libraries;     /* USING JAR '...' */

    ast_name pattern;
    bool is_pattern_negated, is_pattern_caseless;
    ast_alter alter;
    ast_names new_name;
    unsigned explain;
    VECTOR(ast_statement *) statements;
};

static inline silt_properties ast_properties_view(ast_properties properties) {
    return (silt_properties){properties.items, properties.count};
}

/* From the first part of a dotted name to its last. */
static inline silt_span ast_path_span(ast_names path) {
    if (!path.count)
        return NO_SPAN;
    silt_span last = path.items[path.count - 1].at;
    return (silt_span){path.items[0].at.start, last.start + last.length - path.items[0].at.start};
}

/* The SQL of a part of `statement`, such as a computed column's expression. */
static inline const char *ast_source(silt_arena *arena, const ast_statement *statement, silt_span part) {
    return arena_strndup(arena, statement->text + (part.start - statement->at.start), part.length);
}
