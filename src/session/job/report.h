/* session/job/report.h: what a job's operators hold and wait for, and its latest late rows. Each commit keeps it, so
 * that a later process can ask. */
#pragma once

#include "session/job/record.h"

typedef struct {
    VECTOR(job_node_status) nodes;  /* By id. */
    VECTOR(job_late_row) late_rows; /* Oldest first. */
} job_report;

/* Of a running job, whose counts and late rows go on from those of `earlier` runs. */
job_report job_report_take(silt_job *job, int node_count, const job_report *earlier, silt_arena *arena);
record_facts job_report_encode(const job_report *report, silt_arena *arena);
/* Borrows the text of `encoded`. */
job_report job_report_decode(record_facts encoded, silt_arena *arena);

/* The node that has waited longest for a watermark, or NULL. */
const job_node_status *job_report_most_held(const job_report *report);
/* A phrase that says what that node holds, which watermark it awaits, and what holds that back. */
const char *job_report_describe_wait(const job_node_status *node, silt_arena *arena);
