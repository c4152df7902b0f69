"""A view that joins a stream to a stored table gives what its query does, whatever the types."""

import pytest
from job_helpers import BOUNDED, ask, put

TABLES = f"""
CREATE TABLE o (id INT, short STRING, long STRING, absent STRING, amount DECIMAL(30, 2), ts TIMESTAMP(3))
WITH ({BOUNDED}, 'csv.null-literal' = 'none');
CREATE TABLE r (id INT, name STRING, since TIMESTAMP(3), until TIMESTAMP(3), PERIOD FOR valid (since, until));
INSERT INTO r VALUES (1, 'a name that is not kept inline', '2026-01-01', '2026-02-01');
"""
JOINS = [
    "o JOIN r ON o.id = r.id",
    "r JOIN o ON o.id = r.id AND o.short > r.name",
    "o LEFT JOIN r ON o.id = r.id",
    "o FULL JOIN r ON o.id = r.id",
    "o LEFT JOIN r FOR VALID_TIME AS OF o.ts ON o.id = r.id",
    "o JOIN r ON o.ts BETWEEN r.since AND r.until",
]
CHANGES = ["INSERT INTO r VALUES (2, 'two', '2026-01-01', '2026-02-01')", "UPDATE r SET name = 'b'", "DELETE FROM r"]


@pytest.mark.parametrize("join", JOINS)
def test_the_streams_text_passes_through_the_join(silt, join):
    put(silt, "1.csv", f"1,x,{'y' * 300},none,1.50,2026-01-02 00:00:00\n2,z,{'w' * 20},none,2.25,2026-01-03 00:00:00\n")
    query = f"SELECT o.*, r.name FROM {join}"
    ask(silt, f"{TABLES} CREATE MATERIALIZED VIEW v AS {query}")
    for change in ["SET 'pipeline.name' = 'none'", *CHANGES]:
        kept = ask(silt, f"{change}; SELECT * FROM v")
        fresh = ask(silt, f"SET 'execution.runtime-mode' = 'batch'; {query}")
        assert sorted(kept, key=repr) == sorted(fresh, key=repr)
