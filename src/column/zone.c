#include "column/zone.h"

#include "base/buffer.h"
#include "base/suggest.h"
#include "column/spelling.h"
#include "column/zone_rules.h"

#include <ctype.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define ERA_US (CALENDAR_ERA_DAYS * US_PER_DAY)

enum {
    LONGEST_NAME = 64,
    LARGEST_FILE = 1 << 20,
    BUCKET_SHIFT = 43, /* About 100 days, so that a bucket seldom holds more than one change. */
};

struct silt_zone {
    char name[LONGEST_NAME + 1];
    zone_rules rules;
    /* For each stretch of time from the second change on, the change that is in force at its start. */
    uint32_t *buckets;
    size_t bucket_count;
    silt_zone *next;
};

static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;
static silt_zone *known_zones;
static const silt_zone *local_zone;

const silt_zone *zone_utc(void) {
    static zone_change always = {INT64_MIN, 0};
    static const silt_zone utc = {.name = "UTC", .rules = {{&always, 1, 1}, INT64_MAX}};
    return &utc;
}

const char *zone_name(const silt_zone *zone) {
    return zone->name;
}

bool zone_is_fixed(const silt_zone *zone) {
    return zone->rules.changes.count == 1;
}

/* The same moment of an era that is spelt out. */
static int64_t within_known_eras(const silt_zone *zone, int64_t us) {
    if (UNLIKELY(us > zone->rules.repeats_from_us))
        return zone->rules.repeats_from_us - ERA_US + (us - zone->rules.repeats_from_us) % ERA_US;
    return us;
}

static const zone_change *change_in_force(const silt_zone *zone, int64_t instant_us) {
    const zone_change *changes = zone->rules.changes.items;
    if (zone_is_fixed(zone) || instant_us < changes[1].at_us)
        return changes;
    uint64_t bucket = ((uint64_t)instant_us - (uint64_t)changes[1].at_us) >> BUCKET_SHIFT;
    size_t index = zone->buckets[MIN(bucket, zone->bucket_count - 1)];
    while (index + 1 < zone->rules.changes.count && changes[index + 1].at_us <= instant_us)
        index++;
    return &changes[index];
}

/* A NULL row may hold anything, so sums wrap. */
static int64_t shifted(int64_t us, int64_t by_us) {
    return (int64_t)((uint64_t)us + (uint64_t)by_us);
}

static bool is_in_last_second(int64_t us) {
    return us > CALENDAR_MAX_US - US_PER_SECOND && us <= CALENDAR_MAX_US;
}

int64_t zone_to_local_us(const silt_zone *zone, int64_t instant_us) {
    if (UNLIKELY(is_in_last_second(instant_us)))
        return instant_us;
    return shifted(instant_us, change_in_force(zone, within_known_eras(zone, instant_us))->offset_us);
}

int64_t zone_to_instant_us(const silt_zone *zone, int64_t local_us) {
    int64_t known_us = within_known_eras(zone, local_us);
    const zone_change *change = change_in_force(zone, shifted(known_us, -ZONE_MAX_OFFSET_HOURS * US_PER_HOUR));
    const zone_change *last = zone->rules.changes.items + zone->rules.changes.count - 1;
    /* The old offset serves until the clock is past both the repeated and the skipped times. */
    while (change < last && known_us >= change[1].at_us + MAX(change[0].offset_us, change[1].offset_us))
        change++;
    /* The calendar's last second stands for "no end". West of UTC it has no instant of its own. */
    if (UNLIKELY(is_in_last_second(local_us)) && (local_us == CALENDAR_MAX_US || change->offset_us < 0))
        return local_us;
    return shifted(local_us, -change->offset_us);
}

static void fill_buckets(silt_zone *zone) {
    const zone_change *changes = zone->rules.changes.items;
    size_t last = zone->rules.changes.count - 1;
    zone->bucket_count = (size_t)((changes[last].at_us - changes[1].at_us) >> BUCKET_SHIFT) + 1;
    zone->buckets = memory_new(zone->bucket_count * sizeof *zone->buckets);
    uint32_t index = 1;
    for (size_t bucket = 0; bucket < zone->bucket_count; bucket++) {
        while (index < last && changes[index + 1].at_us <= changes[1].at_us + ((int64_t)bucket << BUCKET_SHIFT))
            index++;
        zone->buckets[bucket] = index;
    }
}

/* Takes the rules. The caller holds `known_lock`. */
static const silt_zone *remember(const char *name, zone_rules rules) {
    silt_zone *zone = memory_new(sizeof *zone);
    *zone = (silt_zone){.rules = rules, .next = known_zones};
    memcpy(zone->name, name, strnlen(name, LONGEST_NAME));
    if (!zone_is_fixed(zone))
        fill_buckets(zone);
    known_zones = zone;
    return zone;
}

static bool read_file(const char *path, silt_buffer *out) {
    FILE *file = fopen(path, "rbe");
    TRY(file);
    out->length = fread(buffer_reserve(out, LARGEST_FILE), 1, LARGEST_FILE, file);
    fclose(file);
    return out->length > 0;
}

static const char *database_folder(void) {
    const char *folder = getenv("TZDIR");
    return folder && *folder ? folder : "/usr/share/zoneinfo";
}

static const char *database_path(silt_buffer *path, const char *name) {
    buffer_printf(path, "%s/%s", database_folder(), name);
    return buffer_string(path);
}

static const silt_zone *load_file(const char *name, const char *path) {
    SCOPED(buffer_free) silt_buffer file = {0};
    zone_rules rules = {0};
    if (read_file(path, &file) && zone_rules_from_tzif(file.data, file.length, &rules))
        return remember(name, rules);
    free(rules.changes.items);
    return NULL;
}

/* With no dots and no leading slash, a name cannot lead out of the database. Nor is its link "localtime" a region. */
static bool is_region_name(const char *name) {
    TRY(isupper((unsigned char)name[0]));
    for (; *name; name++)
        TRY(isalnum((unsigned char)*name) || strchr("_+-", *name) || (*name == '/' && name[1] != '/'));
    return true;
}

static const silt_zone *load_region(const char *name) {
    SCOPED(buffer_free) silt_buffer path = {0};
    return is_region_name(name) ? load_file(name, database_path(&path, name)) : NULL;
}

/* The caller holds `known_lock`. */
static const silt_zone *find_or_load(const char *name) {
    if (strcmp(name, "UTC") == 0)
        return zone_utc();
    for (const silt_zone *zone = known_zones; zone; zone = zone->next) {
        if (strcmp(zone->name, name) == 0)
            return zone;
    }
    spelling in = {name, name + strlen(name)};
    int64_t offset_us;
    if (!take_offset(&in, &offset_us) || !at_end(&in))
        return load_region(name);
    zone_rules rules;
    zone_rules_fixed(offset_us, &rules);
    return remember(name, rules);
}

/* The database lists its zones as "Z name …" and their other names as "L zone name". */
static bool hint_nearest(const char *name, silt_error *err) {
    SCOPED(buffer_free) silt_buffer path = {0};
    SCOPED(buffer_free) silt_buffer list = {0};
    if (!read_file(database_path(&path, "tzdata.zi"), &list))
        return silt_hint(err, "Regions need the time zone database in %s: install the package tzdata.",
                         database_folder());
    buffer_string(&list);
    suggestion search = {.typed = name};
    for (char *rest = list.data; rest;) {
        char *line = strsep(&rest, "\n");
        const char *kind = strsep(&line, " ");
        const char *region = strsep(&line, " ");
        if (strcmp(kind, "L") == 0)
            region = line;
        else if (strcmp(kind, "Z") != 0)
            region = NULL;
        const char *city = region ? strrchr(region, '/') : NULL;
        if (city && strcasecmp(city + 1, name) == 0)
            return silt_hint(err, "Did you mean \"%s\"?", region);
        if (region)
            suggest_offer(&search, region);
    }
    return suggest_hint(&search, err);
}

bool zone_find(const char *name, size_t length, silt_span at, const silt_zone **out, silt_error *err) {
    char terminated[LONGEST_NAME + 1] = {0};
    memcpy(terminated, name, MIN(length, LONGEST_NAME));
    if (strlen(terminated) == length) {
        pthread_mutex_lock(&known_lock);
        const silt_zone *zone = find_or_load(terminated);
        pthread_mutex_unlock(&known_lock);
        if (zone) {
            *out = zone;
            return true;
        }
    }
    error_set(err, SILT_BAD_PARAMETER, at, "unknown time zone \"%s\"", terminated);
    error_set_hint(err, "Name a region such as Europe/Paris, or an offset such as +08:00.");
    return hint_nearest(terminated, err);
}

/* A path such as /etc/localtime is usually a link into the database, which tells the region's name. */
static const silt_zone *load_machine_file(const char *path) {
    static const char folder[] = "zoneinfo/";
    char target[PATH_MAX] = {0};
    const char *region = strstr(readlink(path, target, sizeof target - 1) > 0 ? target : path, folder);
    return load_file(region ? region + strlen(folder) : "localtime", path);
}

/* TZ means what it means to the C library: a file, a region or a rule, and otherwise UTC. */
static const silt_zone *load_local(void) {
    const char *setting = getenv("TZ");
    setting = setting ? setting + (*setting == ':') : "/etc/localtime";
    if (*setting == '/')
        return load_machine_file(setting);
    if (strcmp(setting, "UTC") == 0)
        return zone_utc();
    const silt_zone *region = load_region(setting);
    zone_rules rules;
    if (!region && zone_rules_from_posix(setting, &rules)) /* Not under its own name: to POSIX, GMT+8 is west. */
        return remember("localtime", rules);
    return region ? region : find_or_load(setting);
}

const silt_zone *zone_local(void) {
    pthread_mutex_lock(&known_lock);
    if (!local_zone)
        local_zone = load_local();
    if (!local_zone)
        local_zone = zone_utc();
    const silt_zone *zone = local_zone;
    pthread_mutex_unlock(&known_lock);
    return zone;
}
