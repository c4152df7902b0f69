/* state/budget.h: the memory that some heaps may use between them, and the file that takes the rest.
 * Safe from any thread. The file is made when it is first needed, and has no name, so nothing is ever left behind. */
#pragma once

#include "base/error.h"

typedef struct state_budget state_budget;

/* Half of the machine's memory, or of its container's limit. */
size_t budget_default_limit(void);

/* `folder` is copied. NULL means TMPDIR, or else /var/tmp. */
state_budget *budget_new(size_t limit_bytes, const char *folder);
void budget_free(state_budget *budget);
void budget_set_limit(state_budget *budget, size_t limit_bytes);

/* Notes that a heap now holds `resident_bytes` instead of *counted_bytes, and updates that. */
void budget_count(state_budget *budget, size_t *counted_bytes, size_t resident_bytes);
/* What is in use, as a fraction of the limit. */
double budget_pressure(const state_budget *budget);

/* Room in the file for one segment of a heap. */
MUST_USE bool budget_take_slot(state_budget *budget, uint64_t *offset, silt_error *err);
void budget_return_slot(state_budget *budget, uint64_t offset);
MUST_USE bool budget_write(state_budget *budget, uint64_t offset, const char *bytes, size_t size, silt_error *err);
/* Cannot fail but by ending the process: it is called in the middle of an operator's work. */
void budget_read(state_budget *budget, uint64_t offset, char *bytes, size_t size);
