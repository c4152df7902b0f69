#include "cli/monitor.h"

#include "cli/console.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { TICK_MS = 200, US_PER_SECOND = 1000000, NUMBER_BYTES = 32, SIGNALED_STATUS = 128 };

static pthread_t thread;
static int wake_pipe[2];
static atomic_int caught_signal;
static atomic_bool is_finishing, has_open_result;
static _Atomic int64_t caught_at_ms;

static void wake(void) {
    (void)!write(wake_pipe[1], "", 1);
}

static void on_signal(int number) {
    int saved = errno;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    /* Tools such as timeout send one request twice: to the process, and to its group. */
    int64_t first_ms = 0;
    if (!atomic_compare_exchange_strong(&caught_at_ms, &first_ms, now_ms) && now_ms - first_ms > 50)
        _exit(SIGNALED_STATUS + number);
    caught_signal = number;
    wake();
    errno = saved;
}

/* 1234567 as 1,234,567. */
static const char *group_digits(char *buffer, uint64_t number) {
    char *start = buffer + NUMBER_BYTES - 1;
    *start = '\0';
    for (int digits = 0; number || !digits; digits++, number /= 10) {
        if (digits && digits % 3 == 0)
            *--start = ',';
        *--start = (char)('0' + number % 10);
    }
    return start;
}

/* The rate since the last look, or since the start if other work has begun meanwhile. */
static uint64_t rows_per_second(const silt_progress *now, const silt_progress *before) {
    silt_progress start = {0};
    if (now->rows_read < before->rows_read || now->elapsed_us <= before->elapsed_us)
        before = &start;
    double seconds = (double)(now->elapsed_us - before->elapsed_us + 1) / US_PER_SECOND;
    return (uint64_t)((double)(now->rows_read - before->rows_read) / seconds + 0.5);
}

static void draw_progress(const silt_progress *now, const silt_progress *before) {
    /* A `print` table writes without making way, so the line would run into its rows. */
    bool is_in_the_way = now->prints_to_error || (now->prints_to_output && isatty(STDOUT_FILENO));
    if (!now->running || is_in_the_way) {
        console_progress(NULL);
        return;
    }
    char watermark[64] = "";
    time_t seconds = now->watermark_us / US_PER_SECOND - (now->watermark_us % US_PER_SECOND < 0);
    struct tm fields;
    if (now->has_watermark && gmtime_r(&seconds, &fields))
        (void)strftime(watermark, sizeof watermark, ", watermark %F %T", &fields);
    char rows[NUMBER_BYTES];
    char rate[NUMBER_BYTES];
    char line[160];
    (void)snprintf(line, sizeof line, "%s rows, %s rows/s%s", group_digits(rows, now->rows_read),
                   group_digits(rate, rows_per_second(now, before)), watermark);
    console_progress(line);
}

static bool output_can_close(void) {
    struct stat status;
    return fstat(STDOUT_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static void *watch(void *session) {
    struct pollfd watched[] = {{.fd = wake_pipe[0], .events = POLLIN}, {.fd = output_can_close() ? STDOUT_FILENO : -1}};
    bool is_output_closed = false;
    silt_progress before = {0};
    while (!is_finishing) {
        int ready = poll(watched, 2, console_shows_progress() || is_output_closed ? TICK_MS : -1);
        char drained[16];
        (void)!read(wake_pipe[0], drained, sizeof drained);
        if (watched[1].revents) {
            is_output_closed = true;
            watched[1].fd = -1;
        }
        silt_progress now = silt_get_progress(session);
        if (caught_signal || (is_output_closed && (has_open_result || now.prints_to_output)))
            silt_interrupt(session);
        if (ready == 0 && console_shows_progress()) {
            draw_progress(&now, &before);
            before = now;
        }
    }
    console_progress(NULL);
    return NULL;
}

bool monitor_start(silt_session *session) {
    if (pipe2(wake_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    /* Without SA_RESTART, so that a signal also ends a wait to open or connect. */
    struct sigaction action = {.sa_handler = on_signal};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    errno = pthread_create(&thread, NULL, watch, session);
    return errno == 0;
}

void monitor_stop(void) {
    is_finishing = true;
    wake();
    pthread_join(thread, NULL);
}

void monitor_set_printing(bool is_printing) {
    has_open_result = is_printing;
}

int monitor_signal(void) {
    return caught_signal;
}
