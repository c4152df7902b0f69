#include "cli/console.h"

#include "cli/display.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { EXCERPT_BEFORE = 100, EXCERPT_AFTER = 60 }; /* Bytes of a long line that are shown around an error. */

static const char erase_line[] = "\r\033[K";

static pthread_mutex_t terminal_lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_progress_line; /* Under the lock. */
static bool shows_progress, output_is_terminal;
static atomic_int write_failure;

void console_init(void) {
    const char *terminal = getenv("TERM");
    output_is_terminal = isatty(STDOUT_FILENO);
    shows_progress = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

bool console_shows_progress(void) {
    return shows_progress;
}

/* Returns 0 or an errno. The stream's lock is the one that `print` tables take. */
static int write_stream(FILE *stream, const char *bytes, size_t length) {
    int fd = fileno(stream);
    int failure = 0;
    flockfile(stream);
    for (size_t done = 0; done < length && !failure;) {
        ssize_t written = write(fd, bytes + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            failure = errno;
    }
    funlockfile(stream);
    return failure;
}

static void erase_progress(void) {
    if (has_progress_line)
        write_stream(stderr, erase_line, strlen(erase_line));
    has_progress_line = false;
}

static int write_to_terminal(FILE *stream, const char *bytes, size_t length) {
    pthread_mutex_lock(&terminal_lock);
    erase_progress();
    int failure = write_stream(stream, bytes, length);
    pthread_mutex_unlock(&terminal_lock);
    return failure;
}

bool console_write(const char *lines, size_t length) {
    if (!write_failure && length)
        write_failure = (output_is_terminal ? write_to_terminal : write_stream)(stdout, lines, length);
    return !write_failure;
}

int console_write_failure(void) {
    return write_failure;
}

static void add_line(text_buffer *out, const char *label, const char *message) {
    text_add(out, label);
    display_append(out, message, strlen(message));
    text_add(out, "\n");
}

static void send_message(text_buffer *message) {
    write_to_terminal(stderr, message->data, message->length);
    free(message->data);
}

void console_notice(const char *message) {
    text_buffer out = {0};
    add_line(&out, "NOTICE:  ", message);
    send_message(&out);
}

/* With each tab as a space, so that the caret lines up. */
static size_t add_source(text_buffer *out, const char *start, const char *end) {
    size_t width = 0;
    for (const char *tab; (tab = memchr(start, '\t', (size_t)(end - start))); start = tab + 1) {
        width += display_append(out, start, (size_t)(tab - start));
        width += display_append(out, " ", 1);
    }
    return width + display_append(out, start, (size_t)(end - start));
}

static const char *character_start(const char *line, const char *byte) {
    while (byte > line && (*byte & 0xC0) == 0x80)
        byte--;
    return byte;
}

static void add_excerpt(text_buffer *out, const silt_problem *problem) {
    const char *line = problem->line_text;
    const char *fault = line + strnlen(line, problem->offset);
    const char *start = fault - line > EXCERPT_BEFORE ? character_start(line, fault - EXCERPT_BEFORE) : line;
    const char *end = character_start(fault, fault + strnlen(fault, EXCERPT_AFTER));
    char label[48];
    (void)snprintf(label, sizeof label, "LINE %zu: %s", problem->line, start > line ? "..." : "");
    text_add(out, label);
    size_t column = strlen(label) + add_source(out, start, fault);
    add_source(out, fault, end);
    text_add(out, *end ? "...\n" : "\n");
    text_repeat(out, ' ', column);
    text_add(out, "^\n");
}

void console_problem(const silt_problem *problem) {
    text_buffer out = {0};
    text_add(&out, "ERROR:  ");
    text_add(&out, problem->sqlstate);
    add_line(&out, ": ", problem->message);
    if (problem->line_text)
        add_excerpt(&out, problem);
    if (problem->hint)
        add_line(&out, "HINT:  ", problem->hint);
    send_message(&out);
}

void console_progress(const char *line) {
    pthread_mutex_lock(&terminal_lock);
    if (line) {
        /* A line that wrapped could not be erased. */
        struct winsize size = {0};
        bool has_width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col;
        char drawn[256];
        (void)snprintf(drawn, sizeof drawn, "%s%.*s", erase_line, has_width ? size.ws_col - 1 : 79, line);
        write_stream(stderr, drawn, strlen(drawn));
        has_progress_line = true;
    } else {
        erase_progress();
    }
    pthread_mutex_unlock(&terminal_lock);
}
