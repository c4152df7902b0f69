#include "plan/node/rank_range.h"

static bool is_number(const silt_expr *expr) {
    return expr->kind == EXPR_CONSTANT && type_is_integer(expr->type) && !expr->value.is_null;
}

static bool start_range(const silt_expr *subject, rank_range *out) {
    TRY(subject->kind == EXPR_COLUMN && type_is_integer(subject->type));
    *out = (rank_range){subject->column, 1, INT64_MAX, true};
    return true;
}

static bool range_of_comparison(const silt_expr *condition, rank_range *out) {
    const bool is_flipped = condition->args[0]->kind == EXPR_CONSTANT;
    TRY(is_number(condition->args[!is_flipped]) && start_range(condition->args[is_flipped], out));
    const int64_t number = MAX(condition->args[!is_flipped]->value.i64, 0);
    if (expr_is_call(condition, is_flipped ? ">" : "<"))
        out->last = number - 1;
    else if (expr_is_call(condition, is_flipped ? ">=" : "<="))
        out->last = number;
    else if (expr_is_call(condition, is_flipped ? "<" : ">") && number < INT64_MAX)
        out->first = number + 1;
    else if (expr_is_call(condition, is_flipped ? "<=" : ">="))
        out->first = MAX(number, 1);
    else if (expr_is_call(condition, "="))
        *out = (rank_range){out->column, MAX(number, 1), number, true};
    else
        return false;
    return true;
}

static bool range_of_list(const silt_expr *condition, rank_range *out) {
    TRY(start_range(condition->args[0], out));
    *out = (rank_range){out->column, INT64_MAX, 0, condition->arg_count == 2};
    for (int i = 1; i < condition->arg_count; i++) {
        TRY(is_number(condition->args[i]));
        out->first = MIN(out->first, MAX(condition->args[i]->value.i64, 1));
        out->last = MAX(out->last, condition->args[i]->value.i64);
    }
    return true;
}

static bool range_of_parts(const silt_expr *condition, bool is_and, rank_range *out) {
    TRY(rank_range_of(condition->args[0], out));
    for (int i = 1; i < condition->arg_count; i++) {
        rank_range part;
        TRY(rank_range_of(condition->args[i], &part) && part.column == out->column);
        out->first = is_and ? MAX(out->first, part.first) : MIN(out->first, part.first);
        out->last = is_and ? MIN(out->last, part.last) : MAX(out->last, part.last);
        out->is_exact &= is_and && part.is_exact;
    }
    return true;
}

bool rank_range_of(const silt_expr *condition, rank_range *out) {
    if (expr_is_call(condition, "AND") || expr_is_call(condition, "OR"))
        return range_of_parts(condition, expr_is_call(condition, "AND"), out);
    if (expr_is_call(condition, "IN"))
        return range_of_list(condition, out);
    return condition->arg_count == 2 && range_of_comparison(condition, out);
}
