/* What a table's definition lists: columns, keys, indexes, checks, periods and the watermark. */
#include "sql/grammar.h"

#include <inttypes.h>
#include <strings.h>

/* Keys and checks */

static void set_primary_key(sql_parser *p, ast_schema *schema, ast_index key) {
    if (schema->primary_key.count)
        parser_fail(p, SILT_BAD_DEFINITION, key.at, "a table can have only one primary key");
    schema->primary_key = key.columns;
    schema->key_period = key.period;
    schema->constraint = key.name;
    schema->is_key_enforced = take_any(p, PHRASES("NOT ENFORCED", "ENFORCED")) != 0;
    schema->primary_key_at = span_since(p, key.at);
}

void add_index(sql_parser *p, ast_schema *schema, ast_index index) {
    if (is_at(p, 0, "NOT ENFORCED"))
        parser_fail(p, SILT_UNSUPPORTED, index.at, "UNIQUE constraints that are NOT ENFORCED are not supported");
    index.at = span_since(p, index.at);
    ARENA_PUSH(p->arena, &schema->indexes, index);
}

static void skip_index_method(sql_parser *p) {
    take_any(p, PHRASES("USING BTREE", "USING HASH"));
}

void parse_key_columns(sql_parser *p, ast_index *key) {
    skip_index_method(p);
    expect(p, "(");
    do {
        ast_name name = parse_name(p, "a column name");
        if (take(p, "WITHOUT")) {
            expect(p, "OVERLAPS");
            if (!key->is_unique || !key->columns.count || !is_at(p, 0, ")"))
                parser_fail(p, SILT_BAD_DEFINITION, span_since(p, name.at),
                            "WITHOUT OVERLAPS must come last in a primary or unique key, after at least one column");
            key->period = name;
        } else {
            if (is_at(p, 0, "("))
                parser_fail(p, SILT_UNSUPPORTED, span_here(p), "a key can hold only whole columns");
            take_any(p, PHRASES("ASC", "DESC"));
            ARENA_PUSH(p->arena, &key->columns, name);
        }
    } while (expect_any(p, PHRASES(")", ",")));
    skip_index_method(p);
}

static void parse_check(sql_parser *p, ast_schema *schema, ast_name name) {
    ARENA_PUSH(p->arena, &schema->checks, (ast_check){.name = name, .condition = parse_expr(p)});
    expect(p, ")");
}

static void refuse_foreign_key(sql_parser *p) {
    parser_fail(p, SILT_UNSUPPORTED, span_here(p), "foreign keys are not supported");
    error_set_hint(p->err, "Leave the clause out; a query with NOT EXISTS finds the rows that lack a parent.");
}

/* Takes CONSTRAINT [name], if a constraint follows. */
static ast_name parse_constraint_name(sql_parser *p) {
    const char *const *kinds = PHRASES("PRIMARY KEY", "UNIQUE", "CHECK (", "FOREIGN KEY", "REFERENCES");
    if (is_at_any(p, 1, kinds))
        take(p, "CONSTRAINT");
    else if (is_at_any(p, 2, kinds) && take(p, "CONSTRAINT"))
        return parse_name(p, "a name for the constraint");
    return (ast_name){0};
}

/* Tells `KEY by_city (city)` from a column such as `key VARCHAR(10)`. */
static bool is_at_key_columns(sql_parser *p, size_t ahead) {
    if (is_at_name(p, ahead) && !is_at(p, ahead, "ROW") && !is_at(p, ahead, "USING"))
        ahead++;
    return is_at(p, ahead, "USING") || (is_at(p, ahead, "(") && parser_peek(p, ahead + 1).kind != TOKEN_NUMBER);
}

static bool parse_table_constraint(sql_parser *p, ast_schema *schema) {
    ast_index key = {.at = span_here(p), .is_unique = true};
    key.name = parse_constraint_name(p);
    if (is_at(p, 0, "FOREIGN KEY"))
        refuse_foreign_key(p);
    if (take(p, "CHECK (")) {
        parse_check(p, schema, key.name);
        return true;
    }
    if (take(p, "PRIMARY KEY")) {
        parse_key_columns(p, &key);
        set_primary_key(p, schema, key);
        return true;
    }
    if (take_any(p, PHRASES("UNIQUE KEY", "UNIQUE INDEX")) < 0) {
        int word = is_at_key_columns(p, 1) ? take_any(p, PHRASES("UNIQUE", "KEY", "INDEX")) : -1;
        if (word < 0)
            return false;
        key.is_unique = word == 0;
    }
    if (!is_at_any(p, 0, PHRASES("(", "USING")))
        key.name = parse_name(p, "a name for the index");
    parse_key_columns(p, &key);
    add_index(p, schema, key);
    return true;
}

/* Columns */

static bool parse_column_constraint(sql_parser *p, ast_schema *schema, const ast_column *column) {
    ast_index key = {.at = span_here(p), .is_unique = true};
    key.name = parse_constraint_name(p);
    if (is_at(p, 0, "REFERENCES"))
        refuse_foreign_key(p);
    int kind = take_any(p, PHRASES("CHECK (", "PRIMARY KEY", "UNIQUE KEY", "UNIQUE"));
    if (kind > 0)
        ARENA_PUSH(p->arena, &key.columns, column->name);
    if (kind == 0)
        parse_check(p, schema, key.name);
    else if (kind == 1)
        set_primary_key(p, schema, key);
    else if (kind > 1)
        add_index(p, schema, key);
    return kind >= 0;
}

static void parse_generation(sql_parser *p, ast_column *column) {
    if (take(p, "ROW")) {
        column->kind = expect_any(p, PHRASES("START", "END")) ? AST_COLUMN_ROW_END : AST_COLUMN_ROW_START;
    } else if (take(p, "IDENTITY")) {
        column->is_auto_increment = column->is_not_null = true;
    } else {
        expect(p, "(");
        column->kind = AST_COLUMN_COMPUTED;
        column->expr = parse_expr(p);
        expect(p, ")");
        take_any(p, PHRASES("VIRTUAL", "STORED", "PERSISTENT"));
    }
}

static ast_name parse_word(sql_parser *p, const char *what) {
    take(p, "=");
    return parser_peek(p, 0).kind == TOKEN_STRING ? parse_string(p, what) : parse_name(p, what);
}

bool parse_text_clause(sql_parser *p) {
    if (take_any(p, PHRASES("CHARACTER SET", "CHARSET", "DEFAULT CHARACTER SET", "DEFAULT CHARSET")) >= 0) {
        parse_word(p, "a character set");
        return true;
    }
    if (take_any(p, PHRASES("COLLATE", "DEFAULT COLLATE")) < 0)
        return false;
    ast_name name = parse_word(p, "a collation");
    const char *suffix = strrchr(name.text, '_');
    if (strcasecmp(suffix ? suffix : name.text, suffix ? "_bin" : "C") != 0 && !p->failed) {
        parser_fail(p, SILT_UNSUPPORTED, name.at, "the collation \"%s\" is not supported", name.text);
        error_set_hint(p->err, "Text compares by code point, as with utf8mb4_bin; leave COLLATE out.");
    }
    return true;
}

/* Where the value comes from. */
static bool parse_column_origin(sql_parser *p, ast_column *column) {
    if (take(p, "METADATA")) {
        column->kind = AST_COLUMN_METADATA;
        if (take(p, "FROM"))
            column->metadata_key = parse_string(p, "a metadata key in single quotes");
        column->is_virtual = take(p, "VIRTUAL");
    } else if (take(p, "DEFAULT")) {
        column->default_value = parse_arithmetic(p);
    } else if (take(p, "ON UPDATE")) {
        column->on_update = parse_arithmetic(p);
    } else if (take(p, "AUTO_INCREMENT")) {
        column->is_auto_increment = column->is_not_null = true;
    } else if (take_any(p, PHRASES("GENERATED ALWAYS AS", "GENERATED BY DEFAULT AS", "AS")) >= 0) {
        parse_generation(p, column);
    } else {
        return false;
    }
    return true;
}

static bool parse_column_clause(sql_parser *p, ast_schema *schema, ast_column *column) {
    if (is_at_any(p, 0, PHRASES("WITHOUT SYSTEM VERSIONING", "WITH SYSTEM VERSIONING"))) {
        parser_fail(p, SILT_UNSUPPORTED, span_here(p),
                    "column \"%s\" cannot be versioned apart from its table: a column WITHOUT SYSTEM VERSIONING would "
                    "rewrite the past",
                    column->name.text);
        error_set_hint(p->err, "Version the whole table: a column that does not change costs almost nothing.");
    }
    if (is_at(p, 0, "INVISIBLE")) {
        parser_fail(p, SILT_UNSUPPORTED, span_here(p), "INVISIBLE columns are not supported");
        error_set_hint(p->err,
                       "A versioned table has the hidden columns ROW_START and ROW_END without declaring them.");
    }
    if (take(p, "COMMENT")) {
        column->comment = parse_string(p, "a comment in single quotes").text;
    } else if (take(p, "NOT")) {
        expect(p, "NULL");
        column->is_not_null = true;
    } else {
        return take(p, "NULL") || parse_column_constraint(p, schema, column) || parse_text_clause(p) ||
               (column->kind == AST_COLUMN_PHYSICAL && parse_column_origin(p, column));
    }
    return true;
}

/* `name` is the column's, as it was written. */
static void limit_to_unsigned(sql_parser *p, ast_schema *schema, sql_token name, uint64_t most) {
    ast_check check = {0};
    check.implied = arena_printf(p->arena, "%.*s BETWEEN 0 AND %" PRIu64, (int)name.length, token_bytes(p, name), most);
    if (!p->failed)
        p->failed = !sql_parse_expression(check.implied, token_span(p, name), p->arena, &check.condition, p->err);
    ARENA_PUSH(p->arena, &schema->checks, check);
}

static void parse_column_type(sql_parser *p, ast_schema *schema, sql_token name, ast_column *column) {
    p->unsigned_bits = 0;
    static const silt_type *const serials[] = {&type_smallint, &type_bigint, &type_bigint};
    int serial = take_any(p, PHRASES("SMALLSERIAL", "SERIAL", "BIGSERIAL"));
    column->is_auto_increment = column->is_not_null = serial >= 0;
    column->type = serial >= 0 ? serials[serial] : parse_type(p);
    if (p->unsigned_bits && type_is_integer(column->type))
        limit_to_unsigned(p, schema, name, (UINT64_C(1) << p->unsigned_bits) - 1);
    else if (type_is_numeric(column->type) && is_at_any(p, 0, PHRASES("UNSIGNED", "ZEROFILL")))
        parser_fail(p, SILT_UNSUPPORTED, span_here(p), "ZEROFILL, and UNSIGNED with a fraction, are not supported");
}

static void parse_column(sql_parser *p, ast_schema *schema, bool is_altering) {
    sql_token name = parser_peek(p, 0);
    ast_column column = {.name = parse_name(p, "a column name")};
    if (take(p, "AS")) {
        column.kind = AST_COLUMN_COMPUTED;
        column.expr = parse_expr(p);
    } else if (is_altering || !is_at_any(p, 0, PHRASES(",", ")"))) {
        parse_column_type(p, schema, name, &column);
    }
    while (parse_column_clause(p, schema, &column))
        continue;
    column.at = span_since(p, column.name.at);
    if (is_altering && take(p, "AFTER"))
        column.after = parse_name(p, "a column name");
    else if (is_altering)
        column.is_first = take(p, "FIRST");
    ARENA_PUSH(p->arena, &schema->columns, column);
}

/* Periods and watermarks */

static void parse_period(sql_parser *p, ast_schema *schema, silt_span at) {
    bool is_system = take(p, "SYSTEM_TIME");
    ast_period *period = is_system ? &schema->system_period : &schema->period;
    if (period->start.text)
        parser_fail(p, SILT_BAD_DEFINITION, at, "a table can have only one period of %s time",
                    is_system ? "system" : "application");
    if (!is_system)
        period->name = parse_name(p, "a name for the period");
    expect(p, "(");
    period->start = parse_name(p, "the column where the period starts");
    expect(p, ",");
    period->end = parse_name(p, "the column where the period ends");
    expect(p, ")");
}

static void parse_watermark(sql_parser *p, ast_schema *schema, silt_span at) {
    expect(p, "WATERMARK FOR");
    if (schema->watermark)
        parser_fail(p, SILT_BAD_DEFINITION, at, "a table can have only one watermark");
    schema->watermark_column = parse_name(p, "a column name");
    if (is_at(p, 0, "."))
        parser_fail(p, SILT_BAD_DEFINITION, span_here(p),
                    "a watermark cannot be for a nested field; declare a computed column for the field first");
    expect(p, "AS");
    schema->watermark = parse_expr(p);
}

void parse_schema_element(sql_parser *p, ast_schema *schema, bool is_altering) {
    silt_span at = span_here(p);
    /* No column's type is FOR or KEY, so the word before one can only be the keyword. */
    if (take(p, "PERIOD FOR"))
        parse_period(p, schema, at);
    else if (is_at(p, 1, "FOR"))
        parse_watermark(p, schema, at);
    else if (parse_table_constraint(p, schema))
        return;
    else if (is_at(p, 1, "KEY"))
        expect(p, "PRIMARY");
    else
        parse_column(p, schema, is_altering);
}

bool parse_versioning(sql_parser *p, ast_schema *schema, const char *phrase) {
    silt_span at = span_here(p);
    if (!take(p, phrase))
        return false;
    expect(p, "VERSIONING");
    schema->versioning_at = span_since(p, at);
    return true;
}

bool parse_first_number(sql_parser *p, ast_schema *schema) {
    if (!take(p, "AUTO_INCREMENT"))
        return false;
    take(p, "=");
    schema->first_number = parse_integer(p, "the next number", 0, INT32_MAX);
    return true;
}
