#include "session/job/reruns.h"

#include "base/hash.h"
#include "connector/filesystem/listing.h"
#include "connector/filesystem/options.h"
#include "connector/filesystem/part_names.h"
#include "plan/fingerprint.h"
#include "session/job/report.h"
#include "table/source.h"

static uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_word(hash, text ? hash_bytes(text, strlen(text)) : 0);
}

const char *rerun_absolute_folder(const char *folder, silt_arena *arena) {
    char *path = realpath(folder ? folder : ".", NULL);
    const char *copy = path ? arena_strdup(arena, path) : folder;
    free(path);
    return copy;
}

static uint64_t hash_table(uint64_t hash, const io_table *table, silt_arena *arena) {
    for (size_t i = 0; i < table->properties.count; i++)
        hash = hash_text(hash_text(hash, table->properties.items[i].key), table->properties.items[i].value);
    hash = hash_text(hash, table->schema);
    return table->properties.count ? hash_text(hash, rerun_absolute_folder(table->base_folder, arena)) : hash;
}

uint64_t rerun_basis(const char *sql, const silt_dataflow *dataflow, silt_arena *arena) {
    uint64_t hash = hash_text(0, sql);
    for (int i = 0; i < dataflow->node_count; i++) {
        const dataflow_node *node = dataflow->nodes[i];
        if (node->scan ? node->scan->connector != &stored_source_connector : node->sink_table != NULL)
            hash = hash_table(hash, node->scan ? node->scan->table : node->sink_table, arena);
    }
    return hash;
}

static bool list_files(const io_table *table, const silt_expr *filter, silt_arena *arena, input_files *out,
                       silt_error *err) {
    filesystem_config config;
    partition_scheme scheme;
    TRY(filesystem_configure(table, arena, &config, err));
    TRY(partition_scheme_make(table, config.default_partition, arena, &scheme, err));
    return listing_find(&(listing_request){&scheme, filter}, arena, out, err);
}

static bool is_written(const io_table *source, const silt_dataflow *dataflow, silt_arena *arena) {
    const char *read = NULL;
    const char *written = NULL;
    silt_error ignored; /* Opening the table reports it. */
    if (!listing_root(source, arena, &read, &ignored) || !read)
        return false;
    for (int i = 0; i < dataflow->node_count; i++) {
        const dataflow_node *node = dataflow->nodes[i];
        if (node->sink_connector == &filesystem_connector &&
            listing_root(node->sink_table, arena, &written, &ignored) && written && strcmp(read, written) == 0)
            return true;
    }
    return false;
}

/* An overwrite repeats no row, and a job that reads its own sink always changes its input. */
static bool appends_files_to_files(const silt_dataflow *dataflow, silt_arena *arena) {
    for (int i = 0; i < dataflow->node_count; i++) {
        const dataflow_node *node = dataflow->nodes[i];
        const dataflow_scan *scan = node->scan;
        if (scan && (scan->connector != &filesystem_connector || is_written(scan->table, dataflow, arena)))
            return false;
        if (node->kind == DATAFLOW_SINK &&
            (node->sink_connector != &filesystem_connector || node->sink_table->is_overwritten))
            return false;
    }
    return true;
}

static uint64_t hash_plan(const job_entry *record, const silt_dataflow *dataflow, silt_arena *arena) {
    uint64_t hash = rerun_basis(record->sql, dataflow, arena);
    const uint64_t *fingerprints = dataflow_fingerprints(dataflow, arena);
    for (int i = 0; i < dataflow->node_count; i++)
        hash = hash_word(hash, fingerprints[i]);
    /* The zone changes results, but not the plan. */
    for (size_t i = 0; i < record->settings.count; i++) {
        if (strstr(record->settings.items[i], "table.local-time-zone="))
            hash = hash_text(hash, record->settings.items[i]);
    }
    return hash | 1;
}

bool rerun_take_fingerprint(const job_entry *record, const silt_dataflow *dataflow, job_fingerprint *out,
                            silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    *out = (job_fingerprint){0};
    if (record->view || record->is_unbounded || !appends_files_to_files(dataflow, &arena))
        return true;
    uint64_t input = 0;
    for (int i = 0; i < dataflow->node_count; i++) {
        const dataflow_scan *scan = dataflow->nodes[i]->scan;
        input_files files = {0};
        TRY(!scan || list_files(scan->table, scan->filter, &arena, &files, err));
        for (size_t j = 0; j < files.count; j++) {
            const input_file *file = &files.items[j];
            if (!file->is_regular || file->is_standard_input)
                return true;
            input = hash_word(hash_word(hash_text(input, file->path), file->size), (uint64_t)file->modified_us);
        }
    }
    *out = (job_fingerprint){hash_plan(record, dataflow, &arena), input};
    return true;
}

/* Parts of other jobs do not count: an earlier statement of the script may just have filled an emptied folder. Files
 * with other names do, as they may be this job's, renamed or merged. */
static bool has_output_of(const job_entry *record, const io_table *sink) {
    SCOPED(arena_free) silt_arena arena = {0};
    input_files files;
    silt_error ignored; /* Writing reports what matters. */
    if (!list_files(sink, NULL, &arena, &files, &ignored))
        return false;
    for (size_t i = 0; i < files.count; i++) {
        int64_t begun_us = part_name_time(files.items[i].path);
        if (!begun_us || (begun_us >= record->started_us && begun_us <= record->committed_us))
            return true;
    }
    return false;
}

bool rerun_output_remains(const job_entry *record, const silt_dataflow *dataflow) {
    SCOPED(arena_free) silt_arena arena = {0};
    job_report report = job_report_decode(record->report, &arena);
    bool has_output = false;
    for (int i = 0; i < dataflow->node_count && (size_t)i < report.nodes.count; i++) {
        const io_table *sink = dataflow->nodes[i]->sink_table;
        if (!sink || !report.nodes.items[i].rows_in)
            continue;
        if (!has_output_of(record, sink))
            return false;
        has_output = true;
    }
    return has_output;
}
