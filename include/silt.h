/* silt.h: runs Silt's SQL inside a program.
 *
 * A session holds tables, views, settings and jobs. One thread at a time may use it, except that silt_interrupt and
 * silt_get_progress are safe from any thread. That goes for its statements and appenders too, but not for its feeds.
 * All text is UTF-8. Ignore SIGPIPE while a session is open. */
#ifndef SILT_H
#define SILT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum {
    SILT_MAX_THREADS = 256,
    SILT_MAX_BATCH_SIZE = 16384,
    SILT_MAX_SCRIPT_BYTES = 256 << 20,
    SILT_MAX_INPUT_ROWS = 1 << 24,
};

const char *silt_version(void);

/* Values. The manual's page on the library says how each SQL type is held. */

typedef struct silt_datum silt_datum;

/* One value, of any type. */
struct silt_datum {
    union {
        bool boolean;
        int64_t integer;
        double floating;
        struct {
            uint64_t low;
            int64_t high;
        } wide;
        struct {
            const char *bytes; /* With no NUL at the end. */
            size_t length;
        } text;
        struct {
            const silt_datum *items; /* Those of a MAP or MULTISET alternate between key and value. */
            size_t count;
        } nested;
    };
    bool is_null; /* In a NULL that Silt gives, the rest is zero. */
};

/* What a column's values are an array of. */
typedef enum {
    SILT_LAYOUT_BOOLEAN, /* uint8_t */
    SILT_LAYOUT_INT64,
    SILT_LAYOUT_DOUBLE,
    SILT_LAYOUT_INT128, /* Two 64-bit words, the low one first. */
    SILT_LAYOUT_STRING, /* silt_string */
    SILT_LAYOUT_NESTED, /* silt_datum, going in. A result has no array: see silt_rows_value. */
} silt_layout;

/* Text or bytes, with no NUL at the end. A short one is held in place, and a long one is borrowed. */
typedef struct {
    uint32_t length;
    char head[4];
    union {
        char tail[8];
        const char *pointer;
    };
} silt_string;

enum { SILT_SHORT_STRING_BYTES = 12 };

static inline const char *silt_string_bytes(const silt_string *string) {
    return string->length <= SILT_SHORT_STRING_BYTES ? (const char *)string + sizeof string->length : string->pointer;
}

silt_string silt_string_of(const char *bytes, size_t length);

/* One column of some rows. */
typedef struct {
    const void *values;   /* That of a NULL row means nothing. */
    const uint8_t *nulls; /* 1 for each NULL row, otherwise 0. May be NULL when no row is. */
} silt_vector;

typedef enum { SILT_INSERT, SILT_UPDATE_BEFORE, SILT_UPDATE_AFTER, SILT_DELETE } silt_change;

/* Results */

typedef enum {
    SILT_VALUE_BOOLEAN,
    SILT_VALUE_INTEGER,
    SILT_VALUE_DECIMAL,
    SILT_VALUE_FLOATING,
    SILT_VALUE_OTHER,
} silt_value_class;

typedef struct {
    const char *name;
    const char *type; /* As SQL spells it: DECIMAL(10, 2). */
    silt_value_class value_class;
    silt_layout layout;
    int precision, scale; /* The numbers in its type, or 0. */
} silt_result_column;

typedef struct {
    const silt_result_column *columns;
    int column_count;
    bool is_updating;  /* It may have other changes than +I. */
    bool is_unbounded; /* It may never end. */
    bool is_prose;     /* One column of lines that are meant to be read as they are, as from EXPLAIN. */
} silt_result;

/* Some of a result's changes. Valid only during the callback that is given them, or as silt_fetch says. */
typedef struct silt_rows silt_rows;

size_t silt_rows_count(const silt_rows *rows);
/* "+I", "-U", "+U" or "-D". */
const char *silt_rows_op(const silt_rows *rows, size_t row);
bool silt_rows_is_null(const silt_rows *rows, size_t row, int column);
/* Of a boolean or integer column; otherwise 0. */
int64_t silt_rows_integer(const silt_rows *rows, size_t row, int column);
/* Of a floating column; otherwise 0. */
double silt_rows_double(const silt_rows *rows, size_t row, int column);
/* Any value, as CAST to STRING gives it, but bytes as x'0a1b'. Has no NUL at its end, and lasts until the next call.
 * NULL for NULL. */
const char *silt_rows_text(silt_rows *rows, size_t row, int column, size_t *length);
/* Any value. What it points to lasts until the next call. */
silt_datum silt_rows_value(silt_rows *rows, size_t row, int column);
/* A whole column, without a copy. */
silt_vector silt_rows_column(const silt_rows *rows, int column);
/* A silt_change for each row. May be NULL when all are inserts. */
const uint8_t *silt_rows_changes(const silt_rows *rows);
/* In a SUBSCRIBE to stored relations, the commit that made these changes, or that the first rows are as of. Else 0. */
int64_t silt_rows_transaction(const silt_rows *rows);

typedef enum {
    SILT_FORM_VALUES,    /* Results go to `on_rows`. In the other forms they go to `on_text`, as whole lines. */
    SILT_FORM_CHANGELOG, /* +I[6, 1, null] */
    SILT_FORM_CSV,
    SILT_FORM_JSONL,
} silt_form;

/* Any may be NULL. They are called on Silt's threads: those of a result one at a time, and `on_notice` at any time.
 * One that returns false wants no more: the script stops, as do the session's jobs. */
typedef struct {
    void *context;
    void (*on_begin)(void *context, const silt_result *result); /* `result` lasts until `on_end`. */
    bool (*on_rows)(void *context, silt_rows *rows);
    bool (*on_text)(void *context, const char *lines, size_t length);
    bool (*on_flush)(void *context);                /* The next rows may be long in coming. */
    bool (*on_end)(void *context, bool has_failed); /* Follows every `on_begin`. */
    void (*on_notice)(void *context, const char *message);
} silt_callbacks;

/* Sessions */

/* Zero is the default of every member. */
typedef struct {
    silt_form form;
    int threads;    /* Overrides parallelism.default. */
    int batch_size; /* Overrides silt.batch-size. */
    silt_callbacks callbacks;
    const char *data_folder; /* Made if it is missing. NULL for a temporary one, which is removed at the end. */
    /* The program runs one script, closes the data and exits. If it is killed while closing, that script has not ended.
     */
    bool runs_one_script;
} silt_config;

typedef struct silt_session silt_session;

/* Never NULL. If the data folder cannot be opened, silt_is_open is false, silt_last_problem says why, and the session
 * can only be closed. One process at a time may have a folder open, and opens it once. */
silt_session *silt_open(const silt_config *config);
bool silt_is_open(const silt_session *session);
/* Another session on the same data, for another thread. `config->data_folder` is not used. Sessions close in any order.
 */
silt_session *silt_connect(const silt_session *session, const silt_config *config);
/* Rolls back an open transaction. The session's jobs go on, unless they read its feeds, until the last session of the
 * data closes. Harmless on NULL. */
void silt_close(silt_session *session);

typedef struct {
    const char *text;
    size_t length;
    const char *name;   /* For errors. May be NULL. */
    const char *folder; /* Where a relative 'path' starts. NULL for the working folder. */
} silt_script;

typedef enum {
    SILT_DONE,
    SILT_FAILED,    /* See silt_last_problem. */
    SILT_STOPPED,   /* A callback wanted no more, or an interrupt ended work that has no end of its own. */
    SILT_CUT_SHORT, /* An interrupt left a bounded statement unfinished, or statements not run. */
    SILT_TIMED_OUT, /* The time that was allowed has passed, and nothing was done. */
} silt_status;

/* Runs statements in order, until one fails. One that writes a table from an unbounded source goes on as a job, on
 * threads of its own. A job that fails stops the others, and fails the current or next silt_run or silt_wait. */
silt_status silt_run(silt_session *session, const silt_script *script);
/* Waits until the session's jobs have ended, are paused, or only follow stored tables and have caught up. */
silt_status silt_wait(silt_session *session);
/* Starts every unfinished job of the data folder, and each FRESHNESS, as this session's. It does not wait for them. The
 * failure of such a job is a notice, and stops no other. */
silt_status silt_resume_jobs(silt_session *session);
/* Stops the current or next call that runs SQL or waits for it, and every job and open query. Rows that are under way
 * still come out. Not for use in a signal handler. */
void silt_interrupt(silt_session *session);

typedef struct {
    const char *sqlstate; /* PostgreSQL's five characters. */
    const char *message;
    const char *hint; /* NULL if there is none. */

    /* The SQL that is to blame, which may be a definition in an earlier script. `line_text` is NULL if none is. */
    const char *script_name;
    size_t line;           /* From 1. */
    const char *line_text; /* Without its line end, and with secrets masked. */
    size_t offset;         /* Bytes into `line_text`. */
} silt_problem;

/* Why the last call gave SILT_FAILED. Lasts until the next call that gives a status. */
const silt_problem *silt_last_problem(const silt_session *session);

typedef struct {
    int running; /* Statements and jobs that are reading rows now. The rest is about them together. */
    uint64_t rows_read;
    int64_t elapsed_us; /* Since the first of them started. */
    bool has_watermark;
    int64_t watermark_us;  /* The least one, from 1970. */
    bool prints_to_output; /* A `print` table is writing to standard output, */
    bool prints_to_error;  /* or to standard error. */
} silt_progress;

silt_progress silt_get_progress(silt_session *session);

/* Upkeep. Each gives SILT_DONE or SILT_FAILED. A `target` must be missing or empty, and becomes a data folder. */

/* Copies the session's data, with all history, as of one commit. Other sessions go on reading and writing. */
silt_status silt_backup(silt_session *session, const char *target);
/* Backs up a folder that is not open, or restores a backup. `session` is any, and only carries the problem. */
silt_status silt_copy_folder(silt_session *session, const char *folder, const char *target);
/* Reads all of a folder that is not open, or with NULL the session's own, and fails at the first damage. */
silt_status silt_check(silt_session *session, const char *folder);

/* Prepared statements. Their results are fetched, and go to no callback. Failures are in silt_last_problem. */

typedef struct silt_statement silt_statement;

enum { SILT_FOREVER = -1 }; /* As a timeout. */

/* One statement of any kind, with parameters written $1 or ?. Only its syntax is checked. *out is NULL on failure. */
silt_status silt_prepare(silt_session *session, const char *sql, silt_statement **out);
/* Harmless on NULL. May come after silt_close, which makes every other call on the statement fail. */
void silt_finalize(silt_statement *statement);

int silt_parameter_count(const silt_statement *statement);
/* Parameters count from 1. A value is copied, and stays until another is bound. Binding resets the statement. */
silt_status silt_bind_null(silt_statement *statement, int parameter);
silt_status silt_bind_boolean(silt_statement *statement, int parameter, bool value);
silt_status silt_bind_integer(silt_statement *statement, int parameter, int64_t value);
silt_status silt_bind_double(silt_statement *statement, int parameter, double value);
silt_status silt_bind_text(silt_statement *statement, int parameter, const char *text, size_t length);
silt_status silt_bind_bytes(silt_statement *statement, int parameter, const void *bytes, size_t length);
/* Microseconds since 1970: a TIMESTAMP(6), which is a local time, and a TIMESTAMP_LTZ(6). */
silt_status silt_bind_timestamp(silt_statement *statement, int parameter, int64_t local_us);
silt_status silt_bind_instant(silt_statement *statement, int parameter, int64_t instant_us);
/* A value of any type, which is spelt as in SQL: "DECIMAL(10, 2)". */
silt_status silt_bind_value(silt_statement *statement, int parameter, const char *type, const silt_datum *value);

/* The columns of the open result or, if none is open, of the next one, where a parameter that is not bound is NULL.
 * *out is NULL if it gives no rows. It lasts until the next silt_execute, silt_describe or silt_finalize. */
silt_status silt_describe(silt_statement *statement, const silt_result **out);
/* Resets the statement and runs it. Anything but a query has finished when this returns, or goes on as a job. */
silt_status silt_execute(silt_statement *statement);
/* The next rows, which last until the next call on the statement. At the end *rows is NULL, with SILT_DONE. */
silt_status silt_fetch(silt_statement *statement, int timeout_ms, silt_rows **rows);
/* The rows of stored tables that the last silt_execute inserted, updated or deleted. */
uint64_t silt_changed_rows(const silt_statement *statement);
/* Stops the query and drops the rest of its result. */
void silt_reset(silt_statement *statement);

/* Rows from the program. They are checked and copied: a batch is taken whole, or not at all. */

typedef struct {
    size_t row_count;
    const silt_vector *columns;
    int column_count;
    const uint8_t *changes; /* A silt_change for each row, or NULL if all are inserts. Only a feed takes others. */
} silt_input;

typedef struct {
    const char *schema; /* NULL for the current one. */
    const char *name;   /* As it is, without quotes. */
} silt_table_name;

typedef struct silt_appender silt_appender;

/* For a stored table. `columns` ends with NULL, and the others get their defaults. If it is NULL, it stands for all
 * that can be written. *out is NULL on failure. */
silt_status silt_appender_open(silt_session *session, silt_table_name table, const char *const *columns,
                               silt_appender **out);
const silt_result *silt_appender_columns(const silt_appender *appender);
/* Does what one INSERT of these rows would, in the session's transaction. Failures are in silt_last_problem. */
silt_status silt_append(silt_appender *appender, const silt_input *rows);
/* Harmless on NULL. May come after silt_close. */
void silt_appender_close(silt_appender *appender);

/* Gives rows to the session's queries and jobs on a table with 'connector' = 'push'. Once it is open, any one thread at
 * a time may use it, whatever the session is doing. A table may have many. */
typedef struct silt_feed silt_feed;

/* *out is NULL on failure, which is in silt_last_problem. */
silt_status silt_feed_open(silt_session *session, silt_table_name table, silt_feed **out);
/* The table's physical columns. */
const silt_result *silt_feed_columns(const silt_feed *feed);
/* Waits while the slowest reader is far behind. SILT_STOPPED if the rows would never be read: the session has closed or
 * the last reader has stopped, or if an interrupt ends the wait. */
silt_status silt_push(silt_feed *feed, const silt_input *rows, int timeout_ms);
/* Ends the table's stream, for all its feeds. Readers get the rest of it, close their windows, and finish. */
void silt_push_end(silt_feed *feed);
/* Why silt_push gave SILT_FAILED. */
const silt_problem *silt_feed_problem(const silt_feed *feed);
/* Does not end the stream. Harmless on NULL. May come after silt_close. */
void silt_feed_close(silt_feed *feed);

/* User functions. A shared library exports a silt_user_function, and links against nothing of Silt's. The manual's
 * page on user functions says which member of a datum holds each type. */

enum { SILT_FUNCTION_VERSION = 1, SILT_MAX_STATE_BYTES = 32768 };

typedef struct silt_function_call silt_function_call;

/* One call, for a batch of rows. All that it hands out lasts until the function returns, and no longer. */
struct silt_function_call {
    size_t row_count;
    int arg_count;
    const silt_datum *const *args; /* args[arg][row] */
    silt_datum *results;           /* One for each row, zeroed. They may point into arguments and states. */
    void *const *states;           /* Each row's group, for an aggregate. Rows may share one. */

    /* How far a table function has got: the row that it is at, and a number of its own. Both start at 0. */
    size_t row;
    uint64_t position;

    /* Zeroed memory for results to point to. */
    void *(*allocate)(silt_function_call *call, size_t size);
    /* Adds a result of `row`, and gives its zeroed fields. NULL if there is no room: return, to be called again. */
    silt_datum *(*add_row)(silt_function_call *call);
    /* Fails the statement with a copy of this message. Always false. */
    bool (*fail)(silt_function_call *call, const char *message);
};

/* Called on many threads at once. False if it has failed. */
typedef bool (*silt_function_step)(silt_function_call *call);

/* Has `scalar`, or `table`, or `add` and `result`. */
typedef struct {
    int version;           /* SILT_FUNCTION_VERSION */
    const char *signature; /* As in SQL: "(x BIGINT) RETURNS DOUBLE". If NULL, CREATE FUNCTION must give one. */
    bool is_volatile;      /* A scalar or table function may give other results for the same arguments. */

    silt_function_step scalar; /* Fills in `results`. */
    silt_function_step table;  /* Is called until `row` is `row_count`. */

    /* A state starts zeroed, and is aligned to 8 bytes. It is moved, spilled and saved, so it holds no pointers. */
    size_t state_size;
    bool ignores_order;         /* The result does not depend on the order of the rows. */
    silt_function_step add;     /* Adds each row to its state. */
    silt_function_step retract; /* Takes each row back. Only an input that updates needs it. */
    silt_function_step result;  /* Fills in `results` from `states`, which it leaves as they are. Has no arguments. */
    void (*merge)(void *state, const void *other); /* Optional. Makes sliding windows and sessions faster. */
} silt_user_function;

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
