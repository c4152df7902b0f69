"""System time away from UTC: the open end, and the hour that repeats when the clocks go back."""

import pytest
from reading_support import OPEN_END, check_all

ZONES = ["America/New_York", "Pacific/Pago_Pago", "Asia/Tokyo", "UTC"]
INSTANTS = "opened TIMESTAMP_LTZ(6) GENERATED ALWAYS AS ROW START, closed TIMESTAMP_LTZ(6) GENERATED ALWAYS AS ROW END"
# The versions start at 01:30, 01:10 and 01:40 on the clock.
REPEATED_HOUR = f"""
SET 'table.local-time-zone' = 'America/New_York';
CREATE TABLE t (id INT PRIMARY KEY, v INT, {INSTANTS}) WITH SYSTEM VERSIONING;
SET silt.commit_time = '2025-11-02 05:30:00Z';
INSERT INTO t (id, v) VALUES (1, 1);
SET silt.commit_time = '2025-11-02 06:10:00Z';
UPDATE t SET v = 2;
SET silt.commit_time = '2025-11-02 06:40:00Z';
UPDATE t SET v = 3;
RESET silt.commit_time;
"""


@pytest.mark.parametrize("zone", ZONES)
def test_an_open_end_meets_instants_in_every_zone(silt, zone):
    script = f"""
    SET 'table.local-time-zone' = '{zone}';
    CREATE TABLE t (id INT, s TIMESTAMP(0), e TIMESTAMP(0), PERIOD FOR p (s, e), {INSTANTS}) WITH SYSTEM VERSIONING;
    INSERT INTO t (id, s, e) VALUES (1, '2020-01-01', '9999-12-31 23:59:59');
    CREATE TABLE u (ends TIMESTAMP_LTZ(6), coarse TIMESTAMP_LTZ(0));
    INSERT INTO u VALUES ('{OPEN_END}', '9999-12-31 23:59:59');
    """
    cases = [
        ("SELECT id FROM t FOR SYSTEM_TIME ALL WHERE CURRENT_TIMESTAMP BETWEEN ROW_START AND ROW_END", [(1,)]),
        ("SELECT id FROM t WHERE p CONTAINS CURRENT_TIMESTAMP", [(1,)]),
        ("SELECT closed, CAST(closed AS STRING) FROM t", [(OPEN_END + "Z", OPEN_END)]),
        (f"SELECT id FROM t, u WHERE closed = '{OPEN_END}' AND closed = ends AND ends = ROW_END", [(1,)]),
        ("SELECT CAST(coarse AS STRING) FROM u", [("9999-12-31 23:59:59",)]),
    ]
    check_all(silt, script, cases)


def test_a_repeated_hour_keeps_its_instants(silt):
    history = "t FOR SYSTEM_TIME ALL"
    cases = [
        ("SELECT opened FROM t", [("2025-11-02 06:40:00Z",)]),
        (f"SELECT v FROM {history} ORDER BY opened LIMIT 1", [(1,)]),
        (f"SELECT v FROM {history} WHERE opened < closed", [(1,), (2,), (3,)]),
        ("SELECT v FROM t FOR SYSTEM_TIME AS OF (SELECT ROW_START FROM t)", [(3,)]),
        (f"SELECT v FROM t FOR SYSTEM_TIME AS OF (SELECT MIN(ROW_END) FROM {history})", [(2,)]),
        (
            f"SELECT x.v, y.v FROM {history} x JOIN t FOR SYSTEM_TIME AS OF x.ROW_START y ON x.id = y.id",
            [(1, 1), (2, 2), (3, 3)],
        ),
        (
            f"SELECT x.v, y.v FROM t z, {history} x LEFT JOIN t FOR SYSTEM_TIME AS OF x.ROW_END y ON x.id = y.id",
            [(1, 2), (2, 3), (3, None)],
        ),
        (
            f"SELECT v FROM {history} x WHERE v = (SELECT MAX(v) FROM t FOR SYSTEM_TIME AS OF x.ROW_START)",
            [(1,), (2,), (3,)],
        ),
    ]
    check_all(silt, REPEATED_HOUR, cases)
