/* session/subscription.h: SUBSCRIBE. Over stored relations it is a maintained plan of its own, which is run on each
 * commit after that is durable. So no writer waits for it, and all that a slow reader costs is the store's pin. */
#pragma once

#include "session/execution.h"

typedef struct subscription subscription;

/* In the statement's transaction. If the query reads a connector table, *out is NULL, and the run's statement is now
 * that query, for which `planned` is ready. Otherwise `planned` only describes the result. All is in the run's arena.
 */
MUST_USE bool subscription_plan(statement_run *run, statement_plan *planned, subscription **out, silt_error *err);
/* Fixes the commit that it starts from. subscription_close must follow a success. */
MUST_USE bool subscription_open(subscription *self, silt_error *err);
/* On any one thread. Succeeds once `jobs` is stopped or, unless it `is_endless`, when nothing is left to commit. */
MUST_USE bool subscription_follow(subscription *self, job_set *jobs, bool is_endless, silt_error *err);
void subscription_close(subscription *self);

/* All of that, for a script. */
MUST_USE bool statement_subscribe(statement_run *run, silt_error *err);
