/* plan/bind/write_target.h: what the statements that write a stored table share. */
#pragma once

#include "plan/bind/write.h"
#include "table/sink.h"

typedef struct {
    silt_binder *binder;
    const catalog_relation *relation;
    const stored_table *table;
    silt_span at;
    table_sink_spec *spec;
    int *field_of;              /* For each declared column. -1 if it is computed, ROW START or ROW END. */
    const ast_column **columns; /* For each field. NULL for the row's number. */
    plan_exprs declared;        /* Each declared column of a row that is being written, over its fields. */
    silt_field *declared_fields;
    bool *assigned;
    int source_count;  /* See target_select_sources. */
    plan_exprs inputs; /* The columns of the sink's input. */
} write_target;

/* write_target.c */
MUST_USE bool target_open(silt_binder *binder, const catalog_relation *relation, silt_span at, write_target *out,
                          silt_error *err);
/* The position of a declared column. */
MUST_USE bool target_find(const write_target *target, ast_name name, int *column, silt_error *err);
/* Each field is NULL, which stands for its default in a new row, and for its old value in an updated one. */
plan_exprs target_blank_row(const write_target *target);
const silt_expr *target_null(const write_target *target, const silt_type *type);
const silt_expr *target_number(const write_target *target, int64_t number);
/* Adds a column to the sink's input, unless it is there, and gives its position. */
int target_carry(write_target *target, const silt_expr *expr);
/* Adds the fields of the old row that the sink needs. `fields` says where `rows` has them. */
void target_carry_old(write_target *target, const plan_node *rows, const int *fields);
/* Binds RETURNING. `scope` has the rows that the sink's input is computed from, and the table as one of its ranges.
 * Without a scope it can read only the table. */
MUST_USE bool target_bind_returning(write_target *target, const ast_statement *statement, const bind_scope *scope,
                                    const scope_range *range, silt_error *err);
/* Computes the sink's input. */
plan_node *target_project(const write_target *target, plan_node *rows);
/* `input` has the sink's columns. */
plan_node *target_sink(const write_target *target, plan_node *input);

/* write_values.c */
/* Casts a value for a field, as MariaDB and PostgreSQL do in an assignment. */
MUST_USE bool target_assign(const write_target *target, int field, const silt_expr **value, silt_error *err);
MUST_USE bool target_default(const write_target *target, int field, const silt_expr **out, silt_error *err);
/* Puts the value, or DEFAULT, of a declared column into `row`. */
MUST_USE bool target_bind_value(const write_target *target, const bind_scope *scope, int column, const ast_expr *ast,
                                plan_exprs row, silt_error *err);
MUST_USE bool target_fill_defaults(const write_target *target, plan_exprs row, silt_error *err);
/* The declared columns that `width` values go to: the listed ones, or else all. */
MUST_USE bool target_list_columns(const write_target *target, ast_names listed, size_t width, silt_span at,
                                  silt_column_list *out, silt_error *err);
MUST_USE bool target_fail_generated(const write_target *target, int column, silt_span at, silt_error *err);
/* The row that SET makes of one whose fields are at these columns of the scope. Marks what is assigned. */
MUST_USE bool target_bind_set(write_target *target, const bind_scope *scope, const int *fields, ast_items assignments,
                              plan_exprs *out, silt_error *err);

/* write_conflict.c */
/* As in MariaDB, ON DUPLICATE KEY UPDATE may read the tables of the query's FROM. In the statement that this gives, the
 * query selects those columns after its own. There are `source_count` of them. */
const ast_statement *target_select_sources(write_target *target, const ast_statement *insert);
/* *rows has the fields of the proposed row, and then those columns. It becomes the sink's input. */
MUST_USE bool target_bind_conflict(write_target *target, const ast_statement *insert, plan_node **rows,
                                   silt_error *err);

/* write_stream.c. `rows` updates. sources[f] is its column that goes to field f, or -1. */
MUST_USE bool target_bind_stream(write_target *target, plan_node *rows, const int *sources, plan_node **out,
                                 silt_error *err);

/* write_insert.c, write_update.c and write_merge.c */
/* The fields of a new row, of which `sources` is as above. */
MUST_USE bool target_new_row(const write_target *target, const plan_node *rows, const int *sources, plan_exprs *out,
                             silt_error *err);
MUST_USE bool target_bind_insert(write_target *target, const ast_statement *insert, plan_node **out, silt_error *err);
MUST_USE bool target_bind_update(write_target *target, const ast_statement *statement, plan_node **out,
                                 silt_error *err);
MUST_USE bool target_bind_merge(write_target *target, const ast_statement *merge, plan_node **out, silt_error *err);
