#include "base/report.h"

#include "base/arena.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

struct silt_tally {
    silt_reporter *reporter;
    const char *what, *remedy;
    _Atomic uint64_t count;
};

struct silt_reporter {
    void (*deliver)(void *context, const char *message);
    void *context;
    pthread_mutex_t deliver_lock, tally_lock;
    silt_arena arena;
    VECTOR(silt_tally *) tallies;
};

silt_reporter *reporter_new(void (*deliver)(void *context, const char *message), void *context) {
    silt_reporter *reporter = memory_new(sizeof *reporter);
    reporter->deliver = deliver;
    reporter->context = context;
    pthread_mutex_init(&reporter->deliver_lock, NULL);
    pthread_mutex_init(&reporter->tally_lock, NULL);
    return reporter;
}

void reporter_free(silt_reporter *reporter) {
    if (!reporter)
        return;
    pthread_mutex_destroy(&reporter->deliver_lock);
    pthread_mutex_destroy(&reporter->tally_lock);
    arena_free(&reporter->arena);
    free(reporter);
}

void report_notice(silt_reporter *reporter, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&reporter->deliver_lock);
    reporter->deliver(reporter->context, message);
    pthread_mutex_unlock(&reporter->deliver_lock);
}

silt_tally *report_tally(silt_reporter *reporter, const char *what, const char *remedy) {
    pthread_mutex_lock(&reporter->tally_lock);
    silt_tally *tally = NULL;
    for (size_t i = 0; i < reporter->tallies.count && !tally; i++) {
        if (strcmp(reporter->tallies.items[i]->what, what) == 0)
            tally = reporter->tallies.items[i];
    }
    if (!tally) {
        tally = ARENA_NEW(&reporter->arena, silt_tally);
        tally->reporter = reporter;
        tally->what = arena_strdup(&reporter->arena, what);
        tally->remedy = arena_strdup(&reporter->arena, remedy);
        ARENA_PUSH(&reporter->arena, &reporter->tallies, tally);
    }
    pthread_mutex_unlock(&reporter->tally_lock);
    return tally;
}

void tally_add(silt_tally *tally, uint64_t count, const char *example) {
    if (count == 0 || atomic_fetch_add(&tally->count, count) > 0)
        return;
    if (example)
        report_notice(tally->reporter, "%s; the first: %s. %s", tally->what, example, tally->remedy);
    else
        report_notice(tally->reporter, "%s; the total follows at the end. %s", tally->what, tally->remedy);
}

uint64_t tally_count(const silt_tally *tally) {
    return atomic_load(&tally->count);
}

void report_totals(silt_reporter *reporter) {
    pthread_mutex_lock(&reporter->tally_lock);
    for (size_t i = 0; i < reporter->tallies.count; i++) {
        silt_tally *tally = reporter->tallies.items[i];
        uint64_t count = atomic_exchange(&tally->count, 0);
        if (count)
            report_notice(reporter, "%s: %" PRIu64 " in total. %s", tally->what, count, tally->remedy);
    }
    pthread_mutex_unlock(&reporter->tally_lock);
}
