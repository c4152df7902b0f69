#include "state/budget.h"

#include "state/heap.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

struct state_budget {
    atomic_size_t limit_bytes, used_bytes;
    char folder[PATH_MAX];
    pthread_mutex_t lock;
    int fd;
    uint64_t file_size;
    VECTOR(uint64_t) free_slots;
};

/* SIZE_MAX if the file is absent, or says "max". */
static size_t read_limit(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return SIZE_MAX;
    char text[32];
    size_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit ? limit : SIZE_MAX;
}

size_t budget_default_limit(void) {
    size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t cgroup_v2 = read_limit("/sys/fs/cgroup/memory.max");
    size_t cgroup_v1 = read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes");
    return MIN(machine, MIN(cgroup_v1, cgroup_v2)) / 2;
}

state_budget *budget_new(size_t limit_bytes, const char *folder) {
    state_budget *budget = memory_new(sizeof *budget);
    budget_set_limit(budget, limit_bytes);
    folder = folder ? folder : getenv("TMPDIR");
    /* /tmp is often held in memory. */
    snprintf(budget->folder, sizeof budget->folder, "%s", folder && *folder ? folder : "/var/tmp");
    pthread_mutex_init(&budget->lock, NULL);
    budget->fd = -1;
    return budget;
}

void budget_free(state_budget *budget) {
    if (!budget)
        return;
    if (budget->fd >= 0)
        close(budget->fd);
    pthread_mutex_destroy(&budget->lock);
    free(budget->free_slots.items);
    free(budget);
}

void budget_set_limit(state_budget *budget, size_t limit_bytes) {
    atomic_store(&budget->limit_bytes, MAX(limit_bytes, 1));
}

void budget_count(state_budget *budget, size_t *counted_bytes, size_t resident_bytes) {
    if (resident_bytes != *counted_bytes)
        atomic_fetch_add_explicit(&budget->used_bytes, resident_bytes - *counted_bytes, memory_order_relaxed);
    *counted_bytes = resident_bytes;
}

double budget_pressure(const state_budget *budget) {
    return (double)atomic_load_explicit(&budget->used_bytes, memory_order_relaxed) /
           (double)atomic_load_explicit(&budget->limit_bytes, memory_order_relaxed);
}

static bool fail_to_spill(const state_budget *budget, silt_error *err) {
    error_set(err, SILT_IO, NO_SPAN, "cannot move state to disk in \"%s\": %s", budget->folder, strerror(errno));
    return silt_hint(err, "Set TMPDIR to a folder with room, or raise 'silt.memory-limit'.");
}

static bool open_file(state_budget *budget, silt_error *err) {
    char path[sizeof budget->folder + 32];
    snprintf(path, sizeof path, "%s/silt-state-XXXXXX", budget->folder);
    budget->fd = mkostemp(path, O_CLOEXEC);
    if (budget->fd < 0)
        return fail_to_spill(budget, err);
    unlink(path);
    posix_fadvise(budget->fd, 0, 0, POSIX_FADV_RANDOM);
    return true;
}

bool budget_take_slot(state_budget *budget, uint64_t *offset, silt_error *err) {
    pthread_mutex_lock(&budget->lock);
    bool is_open = budget->fd >= 0 || open_file(budget, err);
    if (budget->free_slots.count) {
        *offset = budget->free_slots.items[--budget->free_slots.count];
    } else if (is_open) {
        *offset = budget->file_size;
        budget->file_size += HEAP_SEGMENT_BYTES;
    }
    pthread_mutex_unlock(&budget->lock);
    return is_open;
}

void budget_return_slot(state_budget *budget, uint64_t offset) {
    /* Where the file system can, this gives the space back and saves writing it out. */
    fallocate(budget->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, HEAP_SEGMENT_BYTES);
    pthread_mutex_lock(&budget->lock);
    VECTOR_PUSH(&budget->free_slots, offset);
    pthread_mutex_unlock(&budget->lock);
}

bool budget_write(state_budget *budget, uint64_t offset, const char *bytes, size_t size, silt_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(budget->fd, bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return fail_to_spill(budget, err);
        done += (size_t)MAX(written, 0);
    }
    return true;
}

void budget_read(state_budget *budget, uint64_t offset, char *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(budget->fd, bytes + done, size - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            silt_die("cannot read state back from \"%s\": %s", budget->folder,
                     got ? strerror(errno) : "it was cut short");
        done += (size_t)MAX(got, 0);
    }
}
