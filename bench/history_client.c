/* The client that bench/history drives. It reads a script from each line, and prints its rows and then "done".
 * The line "repeat CLIENTS COUNT KEYS SQL" runs a prepared statement COUNT times in all, on scattered keys as $1. */
#include "silt.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CLIENTS = 64, KEY_STRIDE = 48271 };

typedef struct {
    silt_session *session;
    const char *sql;
    long first, end, keys;
    pthread_t thread;
} client;

static void check(const silt_session *session, bool is_sound) {
    if (is_sound)
        return;
    const char *message = silt_last_problem(session)->message;
    (void)fprintf(stderr, "%s\n", message ? message : "a key did not give one row");
    exit(EXIT_FAILURE);
}

static void note_width(void *context, const silt_result *result) {
    *(int *)context = result->column_count;
}

static bool print_rows(void *context, silt_rows *rows) {
    int width = *(int *)context;
    for (size_t row = 0; row < silt_rows_count(rows); row++) {
        for (int column = 0; column < width; column++) {
            size_t length = 0;
            const char *text = silt_rows_text(rows, row, column, &length);
            printf("%.*s%c", (int)length, text ? text : "", column + 1 < width ? '\t' : '\n');
        }
    }
    return true;
}

static void *run_client(void *argument) {
    const client *self = argument;
    silt_session *session = self->session;
    silt_statement *statement = NULL;
    check(session, silt_prepare(session, self->sql, &statement) == SILT_DONE);
    for (long i = self->first; i < self->end; i++) {
        check(session, silt_bind_integer(statement, 1, i * KEY_STRIDE % self->keys + 1) == SILT_DONE);
        check(session, silt_execute(statement) == SILT_DONE);
        uint64_t row_count = silt_changed_rows(statement);
        silt_rows *rows = NULL;
        do {
            check(session, silt_fetch(statement, SILT_FOREVER, &rows) == SILT_DONE);
            row_count += rows ? silt_rows_count(rows) : 0;
        } while (rows);
        check(session, row_count == 1);
    }
    silt_finalize(statement);
    return NULL;
}

static void repeat(const silt_session *session, char *arguments) {
    long client_count = strtol(arguments, &arguments, 10);
    long count = strtol(arguments, &arguments, 10);
    long keys = strtol(arguments, &arguments, 10);
    client clients[MOST_CLIENTS];
    for (long i = 0; i < client_count; i++) {
        clients[i] = (client){silt_connect(session, &(silt_config){0}), arguments, count * i / client_count,
                              count * (i + 1) / client_count, keys};
        if (pthread_create(&clients[i].thread, NULL, run_client, &clients[i]) != 0)
            abort();
    }
    for (long i = 0; i < client_count; i++) {
        pthread_join(clients[i].thread, NULL);
        silt_close(clients[i].session);
    }
}

int main(int argc, char **argv) {
    static const char repeat_word[] = "repeat ";
    int width = 0;
    silt_config config = {.callbacks = {&width, note_width, print_rows}, .data_folder = argc > 1 ? argv[1] : NULL};
    silt_session *session = silt_open(&config);
    check(session, silt_is_open(session));
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
        if (strncmp(line, repeat_word, strlen(repeat_word)) == 0)
            repeat(session, line + strlen(repeat_word));
        else
            check(session, silt_run(session, &(silt_script){line, (size_t)length}) == SILT_DONE);
        puts("done");
        (void)fflush(stdout);
    }
    free(line);
    silt_close(session);
    return EXIT_SUCCESS;
}
