#include "session/flink_options.h"

#include <strings.h>

/* These cannot change a result. One that ends in a dot stands for its whole family. */
static const char *const tuning[] = {
    "akka.",
    "blob.",
    "classloader.",
    "client.",
    "cluster.",
    "env.",
    "fs.",
    "gs.",
    "heartbeat.",
    "high-availability",
    "high-availability.",
    "historyserver.",
    "io.",
    "job.",
    "jobmanager.",
    "kubernetes.",
    "metrics.",
    "pekko.",
    "presto.s3.",
    "python.",
    "resourcemanager.",
    "rest.",
    "restart-strategy",
    "restart-strategy.",
    "s3.",
    "security.",
    "slot.",
    "slotmanager.",
    "slow-task-detector.",
    "sql-client.",
    "sql-gateway.",
    "state.",
    "taskmanager.",
    "traces.",
    "web.",
    "yarn.",
    "execution.async-state.",
    "execution.attached",
    "execution.batch.",
    "execution.batch-shuffle-mode",
    "execution.buffer-timeout",
    "execution.buffer-timeout.",
    "execution.checkpointing.",
    "execution.savepoint.",
    "execution.savepoint-restore-mode",
    "execution.sorted-inputs.",
    "execution.state-recovery.",
    "execution.target",
    "pipeline.auto-generate-uids",
    "pipeline.auto-watermark-interval",
    "pipeline.classpaths",
    "pipeline.closure-cleaner-level",
    "pipeline.force-avro",
    "pipeline.force-kryo",
    "pipeline.generic-types",
    "pipeline.global-job-parameters",
    "pipeline.jars",
    "pipeline.max-parallelism",
    "pipeline.object-reuse",
    "pipeline.operator-chaining",
    "pipeline.operator-chaining.",
    "pipeline.time-characteristic",
    "pipeline.vertex-description-mode",
    "pipeline.watermark-alignment.",
    "table.display.max-column-width",
    "table.dml-sync",
    "table.generated-code.",
    "table.optimizer.",
    "table.plan.",
    "table.resources.download-dir",
    "table.rtas-ctas.atomicity-enabled",
    "table.exec.async-lookup.",
    "table.exec.async-scalar.",
    "table.exec.async-state.enabled",
    "table.exec.async-table.",
    "table.exec.deduplicate.mini-batch.compact-changes-enabled",
    "table.exec.delta-join.",
    "table.exec.disabled-operators",
    "table.exec.hive.",
    "table.exec.interval-join.min-cleanup-interval",
    "table.exec.local-hash-agg.",
    "table.exec.operator-fusion-codegen.enabled",
    "table.exec.rank.topn-cache-size",
    "table.exec.resource.",
    "table.exec.shuffle-mode",
    "table.exec.simplify-operator-name-enabled",
    "table.exec.sink.keyed-shuffle",
    "table.exec.sink.rowtime-inserter",
    "table.exec.sink.upsert-materialize",
    "table.exec.sink.upsert-materialize-strategy.",
    "table.exec.sort.async-merge-enabled",
    "table.exec.sort.max-num-file-handles",
    "table.exec.source.cdc-events-duplicate",
    "table.exec.spill-compression.",
    "table.exec.uid.",
    "table.exec.unbounded-over.version",
    "table.exec.window-agg.buffer-size-limit",
};

/* These would change results. `harmless` is the value that asks for what Silt does anyway, if there is one. */
typedef struct {
    const char *name, *harmless;
} behaviour_option;

static const behaviour_option behaviours[] = {
    {"table.column-expansion-strategy"},
    {"table.dynamic-table-options.enabled", "true"},
    {"table.exec.deduplicate.insert-update-after-sensitive-enabled", "true"},
    {"table.exec.emit.allow-lateness", "0"},
    {"table.exec.emit.early-fire.delay"},
    {"table.exec.emit.early-fire.enabled", "false"},
    {"table.exec.emit.late-fire.delay"},
    {"table.exec.emit.late-fire.enabled", "false"},
    {"table.exec.legacy-cast-behaviour", "disabled"},
    {"table.exec.sink.nested-constraint-enforcer", "ignore"},
    {"table.exec.sink.not-null-enforcer", "error"},
    {"table.exec.sink.type-length-enforcer", "error"},
    {"table.exec.sort.default-limit", "-1"},
    {"table.sql-dialect", "default"},
};

static bool is_family(const char *name) {
    return name[strlen(name) - 1] == '.';
}

static const behaviour_option *find_behaviour(const char *key) {
    for (size_t i = 0; i < COUNT_OF(behaviours); i++) {
        if (strcasecmp(key, behaviours[i].name) == 0)
            return &behaviours[i];
    }
    return NULL;
}

bool flink_option_exists(const char *key) {
    for (size_t i = 0; i < COUNT_OF(tuning); i++) {
        if (strncasecmp(key, tuning[i], strlen(tuning[i]) + !is_family(tuning[i])) == 0)
            return true;
    }
    return find_behaviour(key) != NULL;
}

static bool is_harmless(const behaviour_option *option, const char *value) {
    if (!option->harmless)
        return false;
    if (strcmp(option->harmless, "0") == 0) /* In any unit. */
        return value[0] == '0' && !strpbrk(value, "123456789");
    return strcasecmp(value, option->harmless) == 0;
}

bool flink_option_check(const silt_property *property, silt_error *err) {
    const char *key = property->key;
    if (strcasecmp(key, "execution.savepoint.path") == 0 || strcasecmp(key, "execution.state-recovery.path") == 0) {
        error_set(err, SILT_UNSUPPORTED, property->key_at, "a job cannot start from a Flink savepoint");
        return silt_hint(err, "Remove this setting to run the job from the start of its sources.");
    }
    const behaviour_option *option = find_behaviour(key);
    if (!option || is_harmless(option, property->value))
        return true;
    error_set(err, SILT_UNSUPPORTED, property->key_at, "setting \"%s\" would change results, and is not supported yet",
              key);
    if (option->harmless)
        return silt_hint(err, "Remove it, or set it to '%s'.", option->harmless);
    return silt_hint(err, "Remove it.");
}

void flink_options_offer(suggestion *search) {
    for (size_t i = 0; i < COUNT_OF(behaviours); i++)
        suggest_offer(search, behaviours[i].name);
    for (size_t i = 0; i < COUNT_OF(tuning); i++) {
        if (!is_family(tuning[i]))
            suggest_offer(search, tuning[i]);
    }
}
