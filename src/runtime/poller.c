#include "runtime/poller.h"

#include "base/clock.h"

#include <poll.h>
#include <sys/eventfd.h>

void poller_wake(const poller *self) {
    eventfd_write(self->wake_fd, 1);
}

/* Fills in a descriptor for each wait, and one for the wake-up, and sleeps until one is ready or it is time. */
static void wait_for(const poller *self, const feeder_waits *waits, struct pollfd *descriptors, int64_t until_us) {
    for (size_t i = 0; i < waits->count; i++) {
        descriptors[i] = (struct pollfd){.fd = waits->items[i].fd, .events = POLLIN};
        until_us = MIN(until_us, waits->items[i].until_us);
    }
    descriptors[waits->count] = (struct pollfd){.fd = self->wake_fd, .events = POLLIN};
    int64_t left_us = until_us - clock_steady_us();
    left_us = MAX(left_us, 0);
    struct timespec left = {left_us / US_PER_SECOND, left_us % US_PER_SECOND * 1000};
    ppoll(descriptors, waits->count + 1, until_us == INT64_MAX ? NULL : &left, NULL);
    eventfd_t ignored = 0;
    if (descriptors[waits->count].revents)
        eventfd_read(self->wake_fd, &ignored);
}

void *poller_run(void *untyped) {
    poller *self = untyped;
    feeder_waits waits = {0};
    struct pollfd *descriptors = NULL;
    int64_t next_tick_us = self->tick_us ? clock_steady_us() + self->tick_us : INT64_MAX;
    pthread_mutex_lock(self->lock);
    while (!self->must_end) {
        waits.count = 0;
        feeder_list_waits(self->feeder, &waits);
        pthread_mutex_unlock(self->lock);
        descriptors = memory_resize(descriptors, (waits.count + 1) * sizeof *descriptors);
        wait_for(self, &waits, descriptors, next_tick_us);

        pthread_mutex_lock(self->lock);
        int64_t now_us = clock_steady_us();
        for (size_t i = 0; i < waits.count; i++) {
            if (descriptors[i].revents || waits.items[i].until_us <= now_us)
                feeder_end_wait(self->feeder, waits.items[i].split, descriptors[i].revents != 0);
        }
        if (now_us >= next_tick_us) {
            self->clock_is_due = true;
            next_tick_us = now_us + self->tick_us;
        }
        pthread_cond_signal(self->news);
    }
    pthread_mutex_unlock(self->lock);
    free(descriptors);
    free(waits.items);
    return NULL;
}
