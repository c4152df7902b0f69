/* The statements that begin and end transactions, and savepoints. */
#include "sql/grammar.h"

static void skip_noise(sql_parser *p) {
    take_any(p, PHRASES("WORK", "TRANSACTION"));
}

static bool parse_mode(sql_parser *p, ast_statement *statement) {
    if (take(p, "ISOLATION LEVEL")) {
        if (is_at(p, 0, "SERIALIZABLE")) {
            parser_fail(p, SILT_UNSUPPORTED, span_here(p), "the isolation level SERIALIZABLE is not supported");
            error_set_hint(p->err, "Every transaction runs on a snapshot, which is REPEATABLE READ.");
        }
        expect_any(p, PHRASES("REPEATABLE READ", "READ COMMITTED", "READ UNCOMMITTED", "SNAPSHOT"));
    } else if (take(p, "READ")) {
        statement->is_read_only = expect_any(p, PHRASES("WRITE", "ONLY"));
    } else {
        return take_any(p, PHRASES("WITH CONSISTENT SNAPSHOT", "DEFERRABLE", "NOT DEFERRABLE")) >= 0;
    }
    return true;
}

void parse_begin(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_BEGIN;
    if (take(p, "STATEMENT"))
        expect(p, "SET ;");
    skip_noise(p);
    while (parse_mode(p, statement))
        take(p, ",");
}

static void parse_savepoint_name(sql_parser *p, ast_statement *statement) {
    if (is_at_name(p, 1))
        take(p, "SAVEPOINT");
    ARENA_PUSH(p->arena, &statement->name, parse_name(p, "the name of a savepoint"));
}

void parse_commit(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_COMMIT;
    skip_noise(p);
    take(p, "AND NO CHAIN");
}

void parse_rollback(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_ROLLBACK;
    skip_noise(p);
    if (take(p, "TO"))
        parse_savepoint_name(p, statement);
    else
        take(p, "AND NO CHAIN");
}

void parse_savepoint(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_SAVEPOINT;
    parse_savepoint_name(p, statement);
}

void parse_release(sql_parser *p, ast_statement *statement) {
    statement->kind = AST_RELEASE;
    parse_savepoint_name(p, statement);
}
