/* plan/bind/join.h: how joins are put together. */
#pragma once

#include "plan/bind/binder.h"
#include "plan/node/join.h"

/* Chooses the operator. The result has the left columns, and then what the kind adds. */
plan_node *bind_join_node(silt_binder *binder, plan_join join);
