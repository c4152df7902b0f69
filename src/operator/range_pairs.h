/* operator/range_pairs.h: what a range join keeps, and how changes of one side become changes of the output. */
#pragma once

#include "function/evaluate.h"
#include "operator/join_sides.h"
#include "operator/range_join.h"
#include "operator/span_net.h"

/* The record of a key. A row's owner's bytes count its matches. */
typedef struct {
    span_set sets[2];
} range_record;

typedef struct {
    const range_join_spec *spec;
    const operator_context *context;
    join_sides sides;
    span_shape shapes[2];
    silt_evaluator *condition;
} range_state;

range_state range_state_open(const range_join_spec *spec, const operator_context *context);

/* The part of a stretch that one pull deals with. */
typedef struct {
    state_ref key;
    uint64_t arrival;
    const spanned_row *finished; /* If the stretch is one row's, and ends here, that row. */
    bool retracts;
} range_visit;

typedef struct {
    uint32_t visit;
    bool retracts;
    const char *changed;
    state_ref stored;
} range_candidate;

/* One pull's pairs of a changed row of `side` and a stored row of the other, whose spans meet. */
typedef struct {
    int side;
    int64_t watermark; /* That their changes are labelled with. */
    VECTOR(range_visit) visits;
    VECTOR(range_candidate) candidates;
} range_pairs;

/* Pairs the stored rows with all the stretch's changes, as part of the last visit. */
void range_pairs_add(const range_state *join, range_pairs *pairs, const changed_stretch *stretch,
                     const state_ref *stored, size_t count);
/* Tests the pairs, and gives their changes. Stores each finished row that does not retract. *matches
 * counts those of the row that is not finished, from one call to the next. */
MUST_USE bool range_pairs_emit(const range_state *join, range_pairs *pairs, uint64_t *matches, silt_batch *out,
                               silt_error *err);
