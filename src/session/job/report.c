#include "session/job/report.h"

#include "base/clock.h"
#include "column/calendar.h"
#include "column/print.h"

#include <inttypes.h>

job_report job_report_take(silt_job *job, int node_count, const job_report *earlier, silt_arena *arena) {
    job_report report = {{job_get_status(job, arena), (size_t)node_count}};
    for (size_t i = 0; earlier->nodes.count == report.nodes.count && i < report.nodes.count; i++) {
        report.nodes.items[i].rows_in += earlier->nodes.items[i].rows_in;
        report.nodes.items[i].rows_out += earlier->nodes.items[i].rows_out;
        report.nodes.items[i].late_rows += earlier->nodes.items[i].late_rows;
    }
    size_t count = 0;
    const job_late_row *latest = job_get_late_rows(job, arena, &count);
    size_t kept = MIN(earlier->late_rows.count, JOB_LATE_ROWS_KEPT - MIN(count, (size_t)JOB_LATE_ROWS_KEPT));
    for (size_t i = earlier->late_rows.count - kept; i < earlier->late_rows.count; i++)
        ARENA_PUSH(arena, &report.late_rows, earlier->late_rows.items[i]);
    for (size_t i = 0; i < count; i++)
        ARENA_PUSH(arena, &report.late_rows, latest[i]);
    return report;
}

/* Every entry has each of its facts, in the order of its decoder, so no text is NULL here. */
static void add_text(silt_buffer *out, const char *name, const char *text) {
    facts_add(out, name, text ? text : "");
}

static const char *next_text(record_facts facts, const char *name, size_t *offset) {
    const char *text = facts_next(facts, name, offset);
    return text && text[0] ? text : NULL;
}

static void encode_node(const job_node_status *node, silt_buffer *out) {
    add_text(out, "node", node->name);
    facts_add_number(out, "in", node->rows_in);
    facts_add_number(out, "out", node->rows_out);
    facts_add_number(out, "late", node->late_rows);
    facts_add_number(out, "held", node->rows_held);
    facts_add_number(out, "bytes", node->state_bytes);
    facts_add_number(out, "watermark", (uint64_t)node->watermark);
    facts_add_number(out, "awaited", (uint64_t)node->awaited);
    facts_add_number(out, "input", (uint64_t)node->holding_input + 1);
    add_text(out, "table", node->holding_table);
    add_text(out, "file", node->holding_file);
    facts_add_number(out, "since", (uint64_t)node->held_since_us);
}

static job_node_status decode_node(record_facts facts, const char *name, size_t *offset) {
    job_node_status node = {.name = name};
    node.rows_in = facts_next_number(facts, "in", offset);
    node.rows_out = facts_next_number(facts, "out", offset);
    node.late_rows = facts_next_number(facts, "late", offset);
    node.rows_held = facts_next_number(facts, "held", offset);
    node.state_bytes = facts_next_number(facts, "bytes", offset);
    node.watermark = (int64_t)facts_next_number(facts, "watermark", offset);
    node.awaited = (int64_t)facts_next_number(facts, "awaited", offset);
    node.holding_input = (int)facts_next_number(facts, "input", offset) - 1;
    node.holding_table = next_text(facts, "table", offset);
    node.holding_file = next_text(facts, "file", offset);
    node.held_since_us = (int64_t)facts_next_number(facts, "since", offset);
    return node;
}

static void encode_late_row(const job_late_row *row, silt_buffer *out) {
    add_text(out, "late-row", row->text);
    add_text(out, "table", row->table);
    add_text(out, "fate", row->fate);
    facts_add_number(out, "time", (uint64_t)row->time_us);
    facts_add_number(out, "watermark", (uint64_t)row->watermark);
    facts_add_number(out, "seen", (uint64_t)row->seen_us);
}

static job_late_row decode_late_row(record_facts facts, const char *text, size_t *offset) {
    job_late_row row = {.text = text};
    row.table = next_text(facts, "table", offset);
    row.fate = next_text(facts, "fate", offset);
    row.time_us = (int64_t)facts_next_number(facts, "time", offset);
    row.watermark = (int64_t)facts_next_number(facts, "watermark", offset);
    row.seen_us = (int64_t)facts_next_number(facts, "seen", offset);
    return row;
}

record_facts job_report_encode(const job_report *report, silt_arena *arena) {
    SCOPED(buffer_free) silt_buffer out = {0};
    for (size_t i = 0; i < report->nodes.count; i++)
        encode_node(&report->nodes.items[i], &out);
    for (size_t i = 0; i < report->late_rows.count; i++)
        encode_late_row(&report->late_rows.items[i], &out);
    return (record_facts){arena_copy(arena, buffer_string(&out), out.length + 1), out.length};
}

job_report job_report_decode(record_facts encoded, silt_arena *arena) {
    job_report report = {0};
    if (!encoded.length)
        return report;
    size_t offset = 0;
    for (const char *name; (name = facts_next(encoded, "node", &offset));)
        ARENA_PUSH(arena, &report.nodes, decode_node(encoded, name, &offset));
    offset = 0;
    for (const char *text; (text = facts_next(encoded, "late-row", &offset));)
        ARENA_PUSH(arena, &report.late_rows, decode_late_row(encoded, text, &offset));
    return report;
}

const job_node_status *job_report_most_held(const job_report *report) {
    const job_node_status *most = NULL;
    for (size_t i = 0; i < report->nodes.count; i++) {
        const job_node_status *node = &report->nodes.items[i];
        if (node->awaited != WATERMARK_NONE && node->held_since_us &&
            (!most || node->held_since_us < most->held_since_us))
            most = node;
    }
    return most;
}

static void put_time(silt_buffer *out, int64_t time_us) {
    char *start = buffer_reserve(out, PRINT_MAX_SCALAR);
    out->length += (size_t)(print_timestamp(start, (timestamp_parts){time_us}, 3) - start);
}

const char *job_report_describe_wait(const job_node_status *node, silt_arena *arena) {
    SCOPED(buffer_free) silt_buffer out = {0};
    buffer_printf(&out, "%s ", node->name);
    if (node->rows_held)
        buffer_printf(&out, "holds %" PRIu64 " row%s and ", node->rows_held, node->rows_held == 1 ? "" : "s");
    if (node->awaited == WATERMARK_END) {
        buffer_puts(&out, "waits for the end of its input, but ");
    } else {
        buffer_puts(&out, "waits for the watermark ");
        put_time(&out, node->awaited);
        buffer_puts(&out, ", but ");
    }
    if (node->holding_table)
        buffer_printf(&out, "table \"%s\"", node->holding_table);
    else
        buffer_puts(&out, "its input");
    if (node->holding_file)
        buffer_printf(&out, " (%s)", node->holding_file);
    if (node->watermark == WATERMARK_NONE) {
        buffer_puts(&out, " has no watermark yet");
    } else {
        buffer_puts(&out, " is at ");
        put_time(&out, node->watermark);
    }
    return arena_strdup(arena, buffer_string(&out));
}
