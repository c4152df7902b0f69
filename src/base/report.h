/* base/report.h: notices, and counts of what was left out, so that nothing is dropped in silence.
 * Safe from any thread. The callback is never entered twice at once. */
#pragma once

#include "base/macros.h"

typedef struct silt_reporter silt_reporter;
typedef struct silt_tally silt_tally;

silt_reporter *reporter_new(void (*deliver)(void *context, const char *message), void *context);
void reporter_free(silt_reporter *reporter);

PRINTF_LIKE(2, 3) void report_notice(silt_reporter *reporter, const char *format, ...);

/* The count of one kind of loss; equal `what` gives the same tally. `what` is a plural phrase that names the table,
 * as in `late rows of table "orders" left out`, and `remedy` is a sentence. Both are copied. */
silt_tally *report_tally(silt_reporter *reporter, const char *what, const char *remedy);
/* The first addition is reported at once, with `example` if that is not NULL. */
void tally_add(silt_tally *tally, uint64_t count, const char *example);
uint64_t tally_count(const silt_tally *tally);
/* Reports each total that is not zero, and starts it again. */
void report_totals(silt_reporter *reporter);
