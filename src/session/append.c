/* An appender is a prepared INSERT whose source is the batch that it is given. */
#include "catalog/names.h"
#include "connector/push/given.h"
#include "plan/bind/binder.h"
#include "session/input.h"
#include "session/prepared.h"

struct silt_appender {
    silt_statement *statement;
    ast_statement insert;
    ast_query source;
    given_table given;
    silt_result columns;
    silt_arena scratch;
};

typedef struct {
    silt_appender *appender;
    silt_table_name table;
    const char *const *columns;
} append_request;

/* Each keeps the type that it has now. If that is altered later, the INSERT converts it or says why not. */
static bool choose_columns(silt_appender *self, const stored_table *table, const char *const *names, silt_error *err) {
    silt_arena *arena = &self->statement->arena;
    size_t width = (size_t)(table->width - table->has_row_number);
    const char *owner = arena_printf(arena, "table \"%s\"", table->name);
    VECTOR(io_column) columns = {0};
    self->insert.columns = (ast_names){0};
    for (size_t i = 0; names ? names[i] != NULL : i < width; i++) {
        int found = (int)i;
        if (names)
            TRY(bind_find_column(NAMES_OF(table->fields, width, name), (ast_name){names[i]}, owner, &found, err));
        io_column column = {arena_strdup(arena, table->fields[found].name), table->fields[found].type};
        ARENA_PUSH(arena, &columns, column);
        ARENA_PUSH(arena, &self->insert.columns, (ast_name){column.name});
    }
    if (!columns.count)
        return silt_fail(err, SILT_BAD_PARAMETER, NO_SPAN, "an appender needs at least one column");
    self->given.table = (io_table){
        .name = arena_strdup(arena, table->name), .columns = columns.items, .column_count = (int)columns.count};
    self->columns = input_describe(arena, &self->given.table, CHANGES_INSERT);
    return true;
}

static bool resolve(void *context, silt_error *err) {
    const append_request *request = context;
    silt_appender *self = request->appender;
    silt_arena *arena = &self->statement->arena;
    const catalog_relation *relation = NULL;
    ast_names path;
    TRY(input_find_table(self->statement->session, request->table, arena, &path, &relation, err));
    if (relation->kind != RELATION_STORED_TABLE)
        return silt_fail(err, "42809", NO_SPAN, "\"%s\" is not a stored table, so it cannot be appended to",
                         relation->name);
    /* With its schema, so that a later USE does not lead elsewhere. */
    self->insert.name = (ast_names){0};
    ARENA_PUSH(arena, &self->insert.name, (ast_name){arena_strdup(arena, catalog_schema_name(relation->schema))});
    ARENA_PUSH(arena, &self->insert.name, (ast_name){arena_strdup(arena, relation->name)});
    return choose_columns(self, relation->stored, request->columns, err);
}

silt_status silt_appender_open(silt_session *session, silt_table_name table, const char *const *columns,
                               silt_appender **out) {
    *out = NULL;
    if (!session_enter(session))
        return session_fail(session);
    silt_appender *self = memory_new(sizeof *self);
    self->source.kind = AST_VALUES;
    self->insert = (ast_statement){.kind = AST_INSERT, .text = "", .query = &self->source};
    self->statement = prepared_new(session);
    self->statement->syntax = &self->insert;
    self->statement->parameters.given = &self->given;
    const silt_result *no_result = NULL;
    silt_status status = transaction_run(session, resolve, &(append_request){self, table, columns}, &session->error)
                             ? silt_describe(self->statement, &no_result)
                             : session_fail(session);
    if (status == SILT_DONE)
        *out = self;
    else
        silt_appender_close(self);
    return status;
}

const silt_result *silt_appender_columns(const silt_appender *appender) {
    return &appender->columns;
}

silt_status silt_append(silt_appender *appender, const silt_input *rows) {
    silt_session *session = appender->statement->session;
    if (!session)
        return SILT_FAILED;
    given_table *given = &appender->given;
    arena_reset(&appender->scratch);
    if (!input_take(rows, &given->table, CHANGES_INSERT, &appender->scratch, &given->rows, &session->error))
        return session_fail(session);
    return silt_execute(appender->statement);
}

void silt_appender_close(silt_appender *appender) {
    if (!appender)
        return;
    silt_finalize(appender->statement);
    arena_free(&appender->scratch);
    free(appender);
}
