/* plan/bind/over_call.h: the function and the frame of one call with OVER. */
#pragma once

#include "operator/over.h"
#include "plan/bind/calls.h"

/* Until its node is made, each column of `call` is a position in `operands`. */
struct pending_over_call {
    over_call call;
    plan_exprs operands;
};

/* `order` holds the window's ORDER BY, which is bound already. */
MUST_USE bool bind_over_call(silt_binder *binder, const bind_scope *scope, const ast_expr *ast,
                             const ast_window *window, plan_exprs order, pending_over_call *out, silt_error *err);
/* Computes its operands as columns of *node. */
over_call over_call_materialize(const plan_context *context, const pending_over_call *pending, plan_node **node);
