/* session/capture.h: the statements that add to a version log, or take from a mapped history. */
#pragma once

#include "session/session.h"

/* CAPTURE TABLE. In a session that runs a schedule, it fails before it tombstones more than half the keys. */
MUST_USE bool statement_capture(statement_run *run, silt_error *err);
/* After a CREATE TABLE or an ALTER TABLE: makes the first capture, if the statement has begun a log. */
MUST_USE bool capture_if_first(statement_run *run, silt_error *err);

/* For a server, at its start and after a change of definitions: schedules the captures of every version log at their
 * intervals, with this session's settings. It is between statements. */
MUST_USE bool capture_schedule_all(silt_session *session, silt_error *err);

/* DELETE HISTORY, of the versions that were no longer an answer at this instant. */
MUST_USE bool mapped_history_delete(silt_session *session, const catalog_relation *relation, int64_t before_us,
                                    silt_error *err);
