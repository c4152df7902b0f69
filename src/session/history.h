/* session/history.h: DELETE HISTORY, COMPACT, and the expiry of history by 'history.retention'. */
#pragma once

#include "session/session.h"

MUST_USE bool statement_delete_history(const statement_run *run, silt_error *err);
/* Starts its own transaction, since it compacts only what is committed. */
MUST_USE bool statement_compact(statement_run *run, silt_error *err);

/* After a commit that wrote a table with a retention. Now and then it deletes expired history, in a transaction of its
 * own. A failure is a notice: reads refuse an expired time either way. */
void history_expire(silt_session *session);
