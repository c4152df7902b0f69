#include "connector/filesystem/part_names.h"

#include "base/clock.h"
#include "base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

/* A UUID of version 7, with microseconds in the place of its first random bits. */
writer_id writer_id_new(void) {
    uint64_t random = 0;
    if (getentropy(&random, sizeof random) != 0)
        silt_die("the system gives no random numbers");
    uint64_t now_us = (uint64_t)clock_wall_us();
    uint64_t now_ms = now_us / US_PER_MS;
    writer_id id;
    (void)snprintf(id.text, sizeof id.text, "%08x-%04x-7%03x-%04x-%012" PRIx64, (uint32_t)(now_ms >> 16),
                   (uint16_t)now_ms, (unsigned)(now_us % US_PER_MS), (unsigned)(0x8000 | random >> 50),
                   random & UINT64_C(0xffffffffffff));
    return id;
}

part_name part_name_final(const writer_id *writer, uint64_t number) {
    part_name name;
    (void)snprintf(name.text, sizeof name.text, "part-%s-0-%09" PRIu64, writer->text, number);
    return name;
}

part_name part_name_hidden(const writer_id *writer, uint64_t number) {
    part_name name;
    (void)snprintf(name.text, sizeof name.text, ".part-%s-0-%09" PRIu64 ".inprogress", writer->text, number);
    return name;
}

bool part_name_is_from_sink(const char *path) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    for (const char *shape = "part-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx-"; *shape; shape++, name++) {
        if (*shape == 'x' ? !isxdigit((uint8_t)*name) : *name != *shape)
            return false;
    }
    return !strchr(name, '.');
}

int64_t part_name_time(const char *path) {
    enum { HEX = 16 };
    if (!part_name_is_from_sink(path))
        return 0;
    const char *slash = strrchr(path, '/');
    char *rest = NULL;
    int64_t high_ms = strtoll((slash ? slash + 1 : path) + strlen("part-"), &rest, HEX);
    int64_t low_ms = strtoll(rest + 1, &rest, HEX);
    return rest[1] == '7' ? (high_ms << 16 | low_ms) * US_PER_MS + strtoll(rest + 2, NULL, HEX) : 0;
}
