#include "runtime/poller.h"

#include "base/clock.h"

#include <poll.h>
#include <sys/eventfd.h>

#define CLOCK_TICK_US (10 * US_PER_MS)

void poller_wake(const poller *self) {
    eventfd_write(self->wake_fd, 1);
}

/* Fills in a descriptor for each live split, and returns the earliest time that one waits for. */
static int64_t list_waits(const poller *self, struct pollfd *descriptors) {
    int64_t earliest = INT64_MAX;
    for (size_t i = 0; i < feeder_live_count(self->feeder); i++) {
        const source_claim *blocked = feeder_blocked_on(self->feeder, i);
        descriptors[i] = (struct pollfd){.fd = blocked ? blocked->wait_fd : -1, .events = POLLIN};
        if (blocked && blocked->wait_until)
            earliest = MIN(earliest, blocked->wait_until);
    }
    return earliest;
}

static void wait_for(struct pollfd *descriptors, size_t count, int64_t until_us) {
    int64_t left_us = until_us - clock_steady_us();
    left_us = MAX(left_us, 0);
    struct timespec left = {left_us / US_PER_SECOND, left_us % US_PER_SECOND * 1000};
    ppoll(descriptors, count, until_us == INT64_MAX ? NULL : &left, NULL);
}

void *poller_run(void *untyped) {
    poller *self = untyped;
    size_t count = feeder_live_count(self->feeder);
    struct pollfd *descriptors = memory_new((count + 1) * sizeof *descriptors);
    int64_t next_tick_us = self->keeps_time ? clock_steady_us() + CLOCK_TICK_US : INT64_MAX;
    pthread_mutex_lock(self->lock);
    while (!self->must_end) {
        int64_t until_us = list_waits(self, descriptors);
        descriptors[count] = (struct pollfd){.fd = self->wake_fd, .events = POLLIN};
        pthread_mutex_unlock(self->lock);
        wait_for(descriptors, count + 1, MIN(until_us, next_tick_us));
        eventfd_t ignored = 0;
        if (descriptors[count].revents)
            eventfd_read(self->wake_fd, &ignored);

        pthread_mutex_lock(self->lock);
        int64_t now_us = clock_steady_us();
        for (size_t i = 0; i < count; i++) {
            const source_claim *blocked = feeder_blocked_on(self->feeder, i);
            if (blocked && (descriptors[i].revents || (blocked->wait_until && blocked->wait_until <= now_us)))
                feeder_unblock(self->feeder, i);
        }
        if (now_us >= next_tick_us) {
            self->clock_is_due = true;
            next_tick_us = now_us + CLOCK_TICK_US;
        }
        pthread_cond_signal(self->news);
    }
    pthread_mutex_unlock(self->lock);
    free(descriptors);
    return NULL;
}
