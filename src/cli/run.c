#include "cli/run.h"

#include "cli/console.h"
#include "cli/display.h"
#include "cli/monitor.h"
#include "cli/table.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10, SIGNALED_STATUS = 128 };

typedef struct {
    bool prints_tables;
    table_printer *table;
} printer;

static void on_begin(void *context, const silt_result *result) {
    printer *self = context;
    monitor_set_printing(true);
    self->table = self->prints_tables ? table_printer_open(result) : NULL;
}

static bool on_rows(void *context, silt_rows *rows) {
    return table_printer_add(((printer *)context)->table, rows);
}

static bool on_text(void *context, const char *lines, size_t length) {
    (void)context;
    return console_write(lines, length);
}

static bool on_flush(void *context) {
    printer *self = context;
    return !self->table || table_printer_flush(self->table);
}

static bool on_end(void *context, bool has_failed) {
    printer *self = context;
    monitor_set_printing(false);
    console_progress(NULL);
    return !self->table || table_printer_close(self->table, has_failed);
}

static void on_notice(void *context, const char *message) {
    (void)context;
    console_notice(message);
}

static int fail_system(const char *action, const char *object, int cause) {
    char message[1024];
    (void)snprintf(message, sizeof message, "cannot %s %s: %s", action, object, strerror(cause));
    console_problem(&(silt_problem){.sqlstate = "58030", .message = message});
    return EXIT_FAILURE;
}

/* The script has used standard input up, so a table that reads it should fail and not seem empty. */
static void make_input_unreadable(void) {
    int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (fd > STDIN_FILENO) {
        dup2(fd, STDIN_FILENO);
        close(fd);
    }
}

/* Returns 0 or an errno. Stops just past the limit, which the session then reports. */
static int read_script(const char *path, text_buffer *text) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!file)
        return errno;
    for (size_t count = READ_BYTES; count == READ_BYTES && text->length <= SILT_MAX_SCRIPT_BYTES;) {
        count = fread(text_extend(text, READ_BYTES), 1, READ_BYTES, file);
        text->length -= READ_BYTES - count;
    }
    int failure = ferror(file) ? errno : 0;
    if (file != stdin)
        (void)fclose(file);
    else if (!isatty(STDIN_FILENO))
        make_input_unreadable();
    return failure;
}

/* NULL for the working folder, which is also that of a script that comes through a pipe such as /dev/fd/63. */
static char *folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 || strcmp(path, "/dev/stdin") == 0)
        return NULL;
    return strndup(path, slash == path ? 1 : (size_t)(slash - path));
}

static int exit_status(const silt_session *session, silt_status status) {
    int failure = console_write_failure();
    if (status == SILT_FAILED) {
        console_problem(silt_last_problem(session));
        return EXIT_FAILURE;
    }
    if (failure && failure != EPIPE)
        return fail_system("write to", "standard output", failure);
    if (status == SILT_CUT_SHORT && monitor_signal()) {
        console_notice("interrupted before the end of the script");
        return SIGNALED_STATUS + monitor_signal();
    }
    return EXIT_SUCCESS;
}

int run_in_session(silt_config config, session_work work, const void *context) {
    /* With these ignored, a write fails with an error, and the job can clean up. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    console_init();
    printer results = {.prints_tables = config.form == SILT_FORM_VALUES};
    config.callbacks = (silt_callbacks){&results, on_begin, on_rows, on_text, on_flush, on_end, on_notice};
    config.runs_one_script = true;
    silt_session *session = silt_open(&config);
    int code = EXIT_FAILURE;
    if (!silt_is_open(session)) {
        console_problem(silt_last_problem(session));
    } else if (monitor_start(session)) {
        silt_status status = work(session, context);
        if (status == SILT_DONE)
            status = silt_wait(session);
        monitor_stop();
        code = exit_status(session, status);
    } else {
        fail_system("start", "a thread", errno);
    }
    silt_close(session);
    return code;
}

static silt_status run_script(silt_session *session, const void *script) {
    return silt_run(session, script);
}

int run_command(const run_request *request) {
    if (request->sql)
        return run_in_session(request->config, run_script, &(silt_script){request->sql, strlen(request->sql)});
    text_buffer text = {0};
    int failure = read_script(request->path, &text);
    char *folder = folder_of(request->path);
    int code = failure ? fail_system("read the script", request->path, failure)
                       : run_in_session(request->config, run_script,
                                        &(silt_script){text.data, text.length, request->path, folder});
    free(folder);
    free(text.data);
    return code;
}
