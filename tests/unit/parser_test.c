/* The parser: the shape of trees, errors and their places, limits, and the scripts of the conformance suites. */
#include "base/buffer.h"
#include "column/print.h"
#include "sql/parser.h"

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static silt_arena arena;

static int free_arena(void **state) {
    (void)state;
    arena_free(&arena);
    return 0;
}

static bool parse_all(const char *text, size_t length, ast_statement **last, silt_error *err) {
    sql_script script = {text, length};
    for (ast_statement *statement = NULL;; *last = statement) {
        TRY(sql_parse_next(&script, &arena, &statement, err));
        if (!statement)
            return true;
    }
}

static ast_statement *parse(const char *text) {
    ast_statement *statement = NULL;
    silt_error err;
    if (!parse_all(text, strlen(text), &statement, &err))
        fail_msg("%s: %s", text, err.message);
    return statement;
}

static silt_error refusal(const char *text) {
    ast_statement *statement = NULL;
    silt_error err = {0};
    if (parse_all(text, strlen(text), &statement, &err))
        fail_msg("accepted: %.200s", text);
    return err;
}

/* A call is (name argument ...). */
static void print_tree(silt_buffer *out, const ast_expr *expr) {
    static const char *const kinds[] = {
        [AST_SUBQUERY] = "query", [AST_EXISTS] = "exists",         [AST_IN_QUERY] = "in-query",
        [AST_TABLE] = "table",    [AST_QUANTIFIED] = "quantified", [AST_PARAMETER] = "parameter"};
    if (expr->kind == AST_LITERAL) {
        if (expr->value.is_null)
            buffer_puts(out, "null");
        else if (expr->type == &type_symbol)
            buffer_append(out, text_data(&expr->value.text), expr->value.text.length);
        else
            print_value(out, expr->type, &expr->value, zone_utc());
    } else if (expr->kind == AST_COLUMN || expr->kind == AST_STAR) {
        for (size_t i = 0; i < expr->path.count; i++)
            buffer_printf(out, "%s%s", i ? "." : "", expr->path.items[i].text);
        buffer_puts(out, expr->kind == AST_STAR ? "*" : "");
    } else {
        const char *head = expr->kind == AST_CAST ? type_name(&arena, expr->type) : kinds[expr->kind];
        buffer_printf(out, "(%s", head ? head : expr->name.text);
        for (size_t i = 0; i < expr->args.count; i++) {
            buffer_put(out, ' ');
            print_tree(out, expr->args.items[i]);
        }
        buffer_put(out, ')');
    }
}

static const ast_expr *parse_item(const char *text) {
    return parse(arena_printf(&arena, "SELECT %s", text))->query->items.items[0].expr;
}

static void expressions_have_the_right_shape(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"1 + 2 * -x - 3", "(- (+ 1 (* 2 (- x))) 3)"},
        {"a OR b AND NOT c = 1 AND d OR e", "(OR a (AND b (NOT (= c 1)) d) e)"},
        {"a NOT BETWEEN 1 AND 2 AND b != 3", "(AND (NOT (BETWEEN a 1 2)) (<> b 3))"},
        {"a = b IS NOT TRUE", "(IS NOT TRUE (= a b))"},
        {"a IS NOT DISTINCT FROM b + 1", "(IS NOT DISTINCT FROM a (+ b 1))"},
        {"s NOT LIKE 'a' || p ESCAPE '!'", "(NOT (LIKE s (|| a p) !))"},
        {"CASE x WHEN 1, 2 THEN end END", "(SIMPLE CASE x 1 end 2 end null)"},
        {"t.r.m['k'][1].f::text", "(STRING (f (ITEM (ITEM t.r.m k) 1)))"},
        {"-1::int", "(- (INT 1))"},
        {"value + day + timestamp + interval", "(+ (+ (+ value day) timestamp) interval)"},
        {"`a``b`.\"c d\"", "a`b.c d"},
        {"((SELECT 1) + 2)", "(+ (query) 2)"},
        {"((SELECT 1) UNION (SELECT 2))", "(query)"},
        {"x <> ALL (SELECT 1)", "(NOT (in-query x))"},
        {"(a, b) OVERLAPS (c, d)", "(OVERLAPS a b c d)"},
        {"t.p OVERLAPS period(c, d)", "(PERIOD OVERLAPS t.p (PERIOD c d))"},
        {"p IMMEDIATELY PRECEDES q AND p CONTAINS d + 1",
         "(AND (PERIOD IMMEDIATELY PRECEDES p q) (PERIOD CONTAINS p (+ d 1)))"},
        {"a <=> b", "(IS NOT DISTINCT FROM a b)"},
        {"trim(LEADING FROM s)", "(TRIM LEADING   s)"},
        {"TRIM('x' FROM s)", "(TRIM BOTH x s)"},
        {"ceiling(t to days)", "(CEIL t DAY)"},
        {"POSITION('a' IN s FROM 2)", "(POSITION a s 2)"},
        {"COUNT(*) FILTER (WHERE x) OVER w", "(COUNT *)"},
        {"JSON_VALUE(j, '$' RETURNING INT DEFAULT 7 ON ERROR)", "(JSON_VALUE j $ null NULL null DEFAULT 7)"},
        {"JSON_OBJECT(KEY 'a' VALUE 1, key VALUE 2 ABSENT ON NULL)", "(JSON_OBJECT ABSENT a 1 key 2)"},
        {"'it''s'\n ' two'", "it's two"},
        {"U&'\\0041\\+01F600' || E'\\t\\x41'", "(|| A\xF0\x9F\x98\x80 \tA)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_free) silt_buffer tree = {0};
        const ast_expr *expr = parse_item(cases[i][0]);
        print_tree(&tree, expr);
        assert_string_equal(buffer_string(&tree), cases[i][1]);
        assert_int_equal(expr->at.start, strlen("SELECT "));
        assert_int_equal(expr->at.length, strlen(cases[i][0]));
    }
}

static void literals_and_casts_have_the_right_type(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"-2147483648", "INT"},
        {"2147483648", "BIGINT"},
        {"9223372036854775808", "DECIMAL(19, 0)"},
        {"0.050", "DECIMAL(4, 3)"},
        {"1e3", "DOUBLE"},
        {"'n\xC3\xA9'", "CHAR(2)"},
        {"x'00ff'", "BINARY(2)"},
        {"TIMESTAMP '2026-10-03 10:00:00.12'", "TIMESTAMP(2)"},
        {"x::TIMESTAMP(3) WITH LOCAL TIME ZONE", "TIMESTAMP_LTZ(3)"},
        {"x::numeric", "DECIMAL(10, 0)"},
        {"x::ROW(a INT NOT NULL 'note', b MAP<TEXT, INT ARRAY>)", "ROW<`a` INT, `b` MAP<STRING, ARRAY<INT>>>"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(type_name(&arena, parse_item(cases[i][0])->type), cases[i][1]);
}

static void intervals_are_counted(void **state) {
    (void)state;
    assert_int_equal(parse_item("INTERVAL '1 02:03:04.5' DAY(2) TO SECOND(3)")->value.i64, 93784500000);
    assert_int_equal(parse_item("INTERVAL -'1-2' YEAR TO MONTH")->value.i64, -14);
    assert_int_equal(parse_item("INTERVAL '0.001' SECONDS")->value.i64, 1000);
    assert_int_equal(parse_item("INTERVAL 2 QUARTER")->value.i64, 6);
    assert_int_equal(parse_item("INTERVAL '1 hour 30 minutes'")->value.i64, 5400000000);
}

static void tables_keep_every_clause(void **state) {
    (void)state;
    const ast_statement *table = parse(
        "\xEF\xBB\xBF-- note\r\nCREATE TEMPORARY TABLE IF NOT EXISTS s.t (id INT NOT NULL PRIMARY KEY NOT ENFORCED,\r\n"
        "watermark TIMESTAMP(3) METADATA FROM 'at' VIRTUAL, c AS id + 1 COMMENT 'x', WATERMARK FOR watermark AS "
        "watermark) PARTITIONED BY (id) WITH ('a' = 'b') LIKE u (EXCLUDING ALL INCLUDING OPTIONS);");
    assert_true(table->is_temporary && table->if_not_exists && !table->schema.is_key_enforced);
    assert_int_equal(table->schema.columns.count, 3);
    assert_string_equal(table->schema.primary_key.items[0].text, "id");
    assert_string_equal(table->schema.columns.items[1].metadata_key.text, "at");
    assert_string_equal(ast_source(&arena, table, table->schema.columns.items[2].expr->at), "id + 1");
    assert_string_equal(table->options.items[0].value, "b");
    assert_int_equal(table->like_options.items[1].part, AST_LIKE_OPTIONS);
}

static void queries_keep_every_clause(void **state) {
    (void)state;
    const ast_query *query = parse("SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 INTERSECT SELECT 4 LIMIT 1")->query;
    assert_int_equal(query->inputs.count, 3);
    assert_int_equal(query->inputs.items[2]->kind, AST_INTERSECT);
    assert_non_null(query->limit);

    const ast_from *join = parse("SELECT * FROM SESSION(TABLE t PARTITION BY a, b, DESCRIPTOR(ts), INTERVAL '1' DAY) "
                                 "LEFT JOIN r /*+ OPTIONS('k'='v') */ FOR SYSTEM_TIME AS OF ts x ON TRUE")
                               ->query->from;
    assert_int_equal(join->left->call->args.count, 3);
    assert_int_equal(join->left->call->args.items[0]->partition_by.count, 2);
    assert_string_equal(join->right->hints.items[0].options.items[0].value, "v");
    assert_string_equal(join->right->alias.text, "x");
}

static void time_clauses_stand_on_either_side_of_the_alias(void **state) {
    (void)state;
    const ast_from *table =
        parse("SELECT * FROM t FOR term BETWEEN a AND b x FOR SYSTEM_TIME FROM TRANSACTION 1 TO TIMESTAMP NOW()")
            ->query->from;
    assert_string_equal(table->alias.text, "x");
    assert_string_equal(table->valid_time.period.text, "term");
    assert_int_equal(table->valid_time.form, AST_TIME_BETWEEN);
    assert_true(table->system_time.from_is_transaction && !table->system_time.to_is_transaction);
    assert_string_equal(table->system_time.to->name.text, "NOW");
}

static void keywords_of_definitions_can_name_columns(void **state) {
    (void)state;
    const ast_schema *schema =
        &parse("CREATE TABLE t (key VARCHAR(9), index ROW(a INT), period DATE, unique INT UNIQUE, "
               "check INT DEFAULT 1 NOT NULL, KEY k (key), CONSTRAINT u UNIQUE (period))")
             ->schema;
    assert_int_equal(schema->columns.count, 5);
    assert_int_equal(schema->indexes.count, 3);
    assert_string_equal(schema->indexes.items[2].name.text, "u");

    const ast_statement *alter = parse("ALTER TABLE t ADD a INT, ADD KEY (a), CHANGE b c INT, DROP period, DROP KEY k");
    assert_int_equal(alter->statements.count, 5);
    assert_int_equal(alter->statements.items[0]->schema.indexes.count, 1);
    assert_int_equal(alter->statements.items[3]->alter, AST_ALTER_DROP_COLUMNS);
}

static void statements_have_their_kind(void **state) {
    (void)state;
    static const struct {
        const char *text;
        ast_statement_kind kind;
    } cases[] = {
        {"BEGIN STATEMENT SET; INSERT INTO a VALUES (1); INSERT INTO b (x) (SELECT 1); END", AST_STATEMENT_SET},
        {"EXPLAIN PLAN FOR EXECUTE STATEMENT SET BEGIN INSERT OVERWRITE a PARTITION (d = 1) TABLE b; END", AST_EXPLAIN},
        {"CREATE FUNCTION f(x BIGINT) RETURNS ROW<a INT> AS 'ROW(x)' LANGUAGE sql", AST_CREATE_FUNCTION},
        {"CREATE TABLE t (a, b) WITH ('connector' = 'print') AS SELECT 1, 2", AST_CREATE_TABLE},
        {"ALTER TABLE IF EXISTS t ADD (c INT AFTER b, WATERMARK FOR ts AS ts)", AST_ALTER},
        {"SHOW COLUMNS FROM t NOT LIKE 'a%'", AST_SHOW},
        {"SHOW table.local-time-zone", AST_SHOW_SETTING},
        {"DROP DATABASE IF EXISTS d CASCADE", AST_DROP},
        {"WITH a (x) AS (SELECT 1), b AS (SELECT 2) INSERT INTO t SELECT * FROM a RETURNING *", AST_INSERT},
        {"INSERT t SET a = 1, b = DEFAULT ON CONFLICT (a) DO UPDATE SET (b, c) = (1, 2) WHERE t.b > 0", AST_INSERT},
        {"UPDATE t FOR PORTION OF p FROM a TO b AS u SET u.x = 1 FROM v WHERE TRUE", AST_UPDATE},
        {"DELETE FROM history USING u RETURNING id", AST_DELETE},
        {"DELETE HISTORY FROM t BEFORE SYSTEM_TIME NOW() - INTERVAL 1 DAY", AST_DELETE_HISTORY},
        {"TRUNCATE t", AST_DELETE},
        {"MERGE INTO t USING u ON a = b WHEN NOT MATCHED BY SOURCE THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (1)",
         AST_MERGE},
        {"COPY t (a) FROM STDIN WITH CSV HEADER DELIMITER AS ';'", AST_COPY_FROM},
        {"COPY (SELECT 1) TO 'f' (FORMAT csv, HEADER, 'csv.charset' = 'x')", AST_COPY_TO},
        {"FLASHBACK TABLE a, s.b TO TRANSACTION 7", AST_FLASHBACK},
        {"START TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY", AST_BEGIN},
        {"END", AST_COMMIT},
        {"ABORT WORK", AST_ROLLBACK},
        {"CREATE UNIQUE INDEX IF NOT EXISTS i ON t USING BTREE (a DESC, p WITHOUT OVERLAPS)", AST_CREATE_INDEX},
        {"DROP INDEX i ON t", AST_ALTER},
        {"DESC t", AST_DESCRIBE},
        {"SET x TO DEFAULT", AST_RESET},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(parse(cases[i].text)->kind, cases[i].kind);
    silt_property setting = parse("SET table.local-time-zone=Asia/Shanghai ;")->options.items[0];
    assert_string_equal(setting.key, "table.local-time-zone");
    assert_string_equal(setting.value, "Asia/Shanghai");
}

static void errors_name_the_cause_and_the_place(void **state) {
    (void)state;
    static const char *const cases[][4] = {
        /* The script, the text from the error on, the message, the hint. */
        {"SELEC 1", "SELEC 1", "expected a statement", "\"SELECT\""},
        {"SELECT a FORM t", "FORM t", "unexpected", "\"FROM\""},
        {"SELECT a FROM t WHER a", "WHER a", "unexpected", "\"WHERE\""},
        {"SELECT a, FROM t", "FROM t", "expected an expression", ""},
        {"SELECT (1", "", "expected \")\" or \",\"", ""},
        {"CREATE TABLE t (a STRNG)", "STRNG)", "expected a type", "\"STRING\""},
        {"SELECT x::DECIMAL(39)", "39)", "from 1 to 38", ""},
        {"SELECT 1; SELECT 'a", "'a", "no closing quote", ""},
        {"SELECT 'caf\xE9'", "\xE9'", "not UTF-8", "Save"},
        {"CREATE TABLE t (a DATETIME WITHOUT SYSTEM VERSIONING)", "WITHOUT SYSTEM VERSIONING)", "rewrite the past", ""},
        {"CREATE TABLE t (a INT REFERENCES u)", "REFERENCES u)", "foreign keys", ""},
        {"CREATE TABLE t (a TEXT) COLLATE = utf8_general_ci", "utf8_general_ci", "collation", ""},
        {"BEGIN ISOLATION LEVEL SERIALIZABLE", "SERIALIZABLE", "not supported", "snapshot"},
        {"SELECT 1 FROM t FOR p ALL FOR q ALL", "FOR q ALL", "only one clause", ""},
        {"ERASE FROM t", "", "expected WHERE", ""},
        {"SELECT 0x1F", "0x1F", "not a number", ""},
        {"SELECT DATE '2026-02-30'", "'2026-02-30'", "not a valid date", ""},
        {"SELECT INTERVAL '1:60' HOUR TO MINUTE", "'1:60' HOUR TO MINUTE", "not a valid interval", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        silt_error err = refusal(cases[i][0]);
        if (!strstr(err.message, cases[i][2]) || !strstr(err.hint, cases[i][3]))
            fail_msg("%s: %s. %s", cases[i][0], err.message, err.hint);
        assert_string_equal(cases[i][0] + err.at.start, cases[i][1]);
    }
}

static const char *repeat(const char *start, const char *piece, const char *end) {
    SCOPED(buffer_free) silt_buffer text = {0};
    buffer_puts(&text, start);
    for (int i = 0; i < 20000; i++)
        buffer_puts(&text, piece);
    buffer_puts(&text, end);
    return arena_strdup(&arena, buffer_string(&text));
}

static void depth_is_limited_but_length_is_not(void **state) {
    (void)state;
    static const char *const deep[][2] = {
        {"SELECT ", "("},
        {"SELECT ", "NOT "},
        {"SELECT ", "- "},
        {"SELECT ", "ARRAY["},
        {"SELECT ", "CASE WHEN "},
        {"SELECT 1", " + 1"},
        {"SELECT a", "[1]"},
        {"SELECT a", " IS NULL"},
        {"SELECT a::", "ARRAY<"},
        {"SELECT a::INT", "[]"},
        {"SELECT * FROM t", ", t"},
        {"", "EXPLAIN "},
        {"SELECT 1", " UNION SELECT 1 EXCEPT SELECT 1"},
        {"SELECT * FROM t MATCH_RECOGNIZE (PATTERN (", "{- "},
    };
    for (size_t i = 0; i < COUNT_OF(deep); i++)
        assert_string_equal(refusal(repeat(deep[i][0], deep[i][1], "")).sqlstate, SILT_LIMIT);
    assert_int_equal(parse(repeat("SELECT a", " OR a = 1", ""))->query->items.items[0].expr->depth, 3);
    assert_int_equal(parse(repeat("SELECT 1", " UNION ALL SELECT 1", ""))->query->inputs.count, 20001);
}

static const char *read_file(const char *path) {
    enum { LONGEST_SCRIPT = 1 << 16 };
    char *text = arena_zeroed(&arena, LONGEST_SCRIPT);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_true(fread(text, 1, LONGEST_SCRIPT - 1, file) > 0 && feof(file));
    assert_int_equal(fclose(file), 0);
    return text;
}

/* With a stretch cut out, a script is parsed or refused at a place inside it. */
static void check_damaged(const char *text, unsigned *seed) {
    size_t length = strlen(text);
    size_t start = (size_t)rand_r(seed) % length;
    size_t end = start + (size_t)rand_r(seed) % MIN(length - start + 1, (size_t)30);
    const char *damaged = arena_printf(&arena, "%.*s%s", (int)start, text, rand_r(seed) % 4 ? text + end : "");
    ast_statement *statement = NULL;
    silt_error err;
    if (!parse_all(damaged, strlen(damaged), &statement, &err))
        assert_true(err.at.length > 0 && err.at.start <= strlen(damaged));
}

static void conformance_suites_parse(void **state) {
    (void)state;
    const char *suites =
        "{core,files,joins,windows,aggregates,queries,functions,formats,patterns,beyond,temporal,audit}";
    glob_t found;
    assert_int_equal(
        glob(arena_printf(&arena, "%s/conformance/%s/*/job.sql", SILT_TESTS_FOLDER, suites), GLOB_BRACE, NULL, &found),
        0);
    unsigned seed = 1;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        arena_reset(&arena);
        const char *text = read_file(found.gl_pathv[i]);
        ast_statement *statement = NULL;
        silt_error err;
        if (!parse_all(text, strlen(text), &statement, &err) && !strstr(text, "-- fails:"))
            fail_msg("%s: %s, at %.40s", found.gl_pathv[i], err.message, text + err.at.start);
        for (int round = 0; round < 20; round++)
            check_damaged(text, &seed);
    }
    globfree(&found);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_have_the_right_shape),
        cmocka_unit_test(literals_and_casts_have_the_right_type),
        cmocka_unit_test(intervals_are_counted),
        cmocka_unit_test(tables_keep_every_clause),
        cmocka_unit_test(queries_keep_every_clause),
        cmocka_unit_test(time_clauses_stand_on_either_side_of_the_alias),
        cmocka_unit_test(keywords_of_definitions_can_name_columns),
        cmocka_unit_test(statements_have_their_kind),
        cmocka_unit_test(errors_name_the_cause_and_the_place),
        cmocka_unit_test(depth_is_limited_but_length_is_not),
        cmocka_unit_test(conformance_suites_parse),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
