/* runtime/job_parts.h: private to job.c, which runs a job, and status.c, which tells of it. */
#pragma once

#include "runtime/committer.h"
#include "runtime/poller.h"

typedef struct {
    silt_job *job;
    int number;
    pthread_t thread;
    silt_arena scratch;
} worker;

struct silt_job {
    const silt_dataflow *dataflow;
    job_options options;
    silt_arena arena;
    job_graph graph;
    crate_pool pool;
    feeder *feeder;       /* NULL if an earlier run read all the input. */
    committer *committer; /* NULL without a keeper. */
    exchange **exchanges; /* By edge. */
    stage_list stages;    /* Each after those that feed it. */
    worker *workers;
    poller poller;
    atomic_bool must_stop, is_abandoned;

    pthread_mutex_t lock;
    pthread_cond_t news;
    int started_workers, idle_workers, running_tasks;
    uint64_t steps_shipped;
    int64_t give_up_us; /* 0 until a stop has been seen. */
    bool has_ended, has_failed;
    silt_error error;
    instance *failed_instance;
    job_fault fault;
};

/* Once the threads have ended, after a key group's turn failed. */
job_fault job_blame_instance(silt_job *job, instance *failed);
