/* plan/node/known_rows.h: a change source without a primary key may take back a row that it never gave, as when it is
 * read from its middle. A changelog that is shown or kept must not. */
#pragma once

#include "plan/node.h"

/* `input` itself, unless such a retraction could come out of it. */
plan_node *plan_known_rows(const plan_context *context, plan_node *input);
