/* kv/room.h: how much of its disk a data folder needs free. */
#pragma once

#include "kv/kv.h"

/* The bytes that it takes to write again after a restart or a failure, which first turns the log into files. kv_flush
 * lowers that. */
uint64_t kv_room_to_reopen(silt_kv *kv);
