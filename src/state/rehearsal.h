/* state/rehearsal.h: the test mode that puts a heap through a checkpoint, an undo, an eviction and a restore whenever
 * it rests. An operator that writes without saying so, or keeps a pointer, then gives a wrong result at once. */
#pragma once

#include "state/pager.h"

/* The merged checkpoints of one heap. Empty when zeroed. */
typedef struct {
    VECTOR(char *) pages;
} state_rehearsal;

/* Checkpoints the heap, makes and undoes a change, replaces it with the checkpoint, and moves it all to disk. */
MUST_USE bool rehearse_eviction(state_rehearsal *self, state_heap *heap, silt_error *err);
/* Replaces the heap's contents with the checkpoint. */
MUST_USE bool rehearse_restore(const state_rehearsal *self, state_heap *heap, silt_error *err);
void rehearsal_free(state_rehearsal *self);
