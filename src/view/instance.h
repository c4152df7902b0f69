/* view/instance.h: one generation of a maintained view, with its plan and its open operators. One thread at a time. */
#pragma once

#include "view/maintainer.h"

typedef struct view_instance view_instance;

/* Plans it. It borrows from the catalog. */
MUST_USE bool instance_new(silt_catalog *catalog, const catalog_relation *view, const job_options *options,
                           view_instance **out, silt_error *err);
/* Clears *handle. Harmless if it is NULL. */
void instance_free(view_instance **handle);

/* Starts with no state, and makes the view's table what its query gives over all rows. `stamp` is zero before
 * store_enter. instance_attach must follow in the same transaction. */
MUST_USE bool instance_build(view_instance *self, const view_commit *commit, store_stamp stamp, silt_error *err);
/* After store_enter: writes what the transaction's change means to the view, if anything. Builds it if its state is
 * nowhere to be had. */
MUST_USE bool instance_follow(view_instance *self, const view_commit *commit, store_stamp stamp, silt_error *err);
/* Makes its state, if that has changed, a part of the commit. */
MUST_USE bool instance_attach(view_instance *self, store_txn *txn, silt_error *err);
