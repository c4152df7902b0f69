/* plan/node/repeat.h: emits each row as many times as its last column says, without that column. */
#pragma once

#include "plan/node.h"

/* The last column of `input` is a BIGINT that is never NULL. */
plan_node *plan_repeat(const plan_context *context, plan_node *input);
