/* session/job/ending.h: the note that a script has ended cleanly, for a program that then closes the data and exits.
 *
 * Closing takes long enough to be killed in, and whoever then runs the script again must not get its rows twice. So the
 * script counts as ended only by a small file that is written last of all. The next open moves that into the records.
 */
#pragma once

#include "session/database.h"

/* Closes the store, and then leaves the note unless `script` is 0. */
void ending_close_store(silt_store **handle, uint64_t script);
/* For a store that has just been opened. If it fails, the note stays for the next time. */
void ending_apply(silt_store *store);
