/* session/net_changes.h: a sink that gathers changes, and passes on only what they come to. */
#pragma once

#include "io/sink.h"
#include "operator/operator.h"

typedef struct net_changes net_changes;

/* Lasts as long as `arena`. `key` may be NULL, or tells which old and new rows are one update. */
net_changes *net_changes_new(silt_arena *arena, silt_schema schema, const silt_column_list *key, silt_sink *target);
silt_sink *net_changes_sink(net_changes *self);
/* Writes one batch to the target, unless nothing has changed: deletes, then updates, then inserts. More than is fit to
 * be held is written earlier, as it comes. */
MUST_USE bool net_changes_finish(net_changes *self, silt_error *err);
