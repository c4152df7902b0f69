/* plan/bind/order.c: ORDER BY, LIMIT and OFFSET. */
#include "plan/bind/binder.h"

bool bind_order_exprs(silt_binder *binder, const bind_scope *scope, ast_orders orders, plan_exprs *out,
                      silt_error *err) {
    for (size_t i = 0; i < orders.count; i++)
        TRY(bind_exprs(binder, scope, (ast_exprs){&orders.items[i].expr, 1}, out, err));
    return true;
}
