"""Writing folders: what a commit shows, and what a failure leaves."""

import resource
import signal
import time

import pytest
from sources import TIMEOUT, eventually, lines_of, numbered, query, running, table

SUCCESS = {"sink.partition-commit.policy.kind": "success-file"}
QUICK_COMMITS = "SET 'execution.checkpointing.interval' = '20 ms';"


def target(columns="id INT, note STRING", by=None, path="out", format="csv", **options):
    return table(path, columns, format, partitioned_by=by, **options).replace("TABLE t", "TABLE o")


def visible(folder):
    """The text of each folder's parts, in the order of their names."""
    found = {}
    for part in sorted(folder.rglob("part-*")):
        found.setdefault(str(part.parent.relative_to(folder)), []).append(part.read_text())
    return found


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_files_roll_by_size_and_are_read_back_in_order(tmp_path):
    rows = numbered(50_000)
    (tmp_path / "in").write_bytes(lines_of(rows))
    sink = target(**{"sink.rolling-policy.file-size": "20 KB"})
    assert query(tmp_path, table("in") + sink, "INSERT INTO o SELECT * FROM t; SELECT * FROM o").rows == rows
    sizes = [len(text) for text in visible(tmp_path / "out")["."]]
    assert all(20 << 10 <= size < (20 << 10) + 20 for size in sizes[:-1])
    assert len(sizes) == len(everything(tmp_path / "out")) > 30


def test_a_partition_value_is_never_a_path(tmp_path):
    values = ["..", "../../up", "/", "a=b", "100%", "%2F", " ", "é\n\\", "_x", "__DEFAULT_PARTITION__"]
    rows = ", ".join(f"({i}, '{value}')" for i, value in enumerate(values))
    sql = f"INSERT INTO o VALUES {rows}, (98, ''), (99, CAST(NULL AS STRING)); SELECT * FROM o"
    read = query(tmp_path, target("id INT, `_p/q` STRING", "`_p/q`"), sql).rows
    assert sorted(read) == [*enumerate(values), (98, None), (99, None)]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert all(part.parent.parent == tmp_path / "out" for part in tmp_path.rglob("part-*"))


def test_an_empty_partition_value_is_read_back_where_it_cannot_be_null(tmp_path):
    sink = target("id INT, p STRING NOT NULL", "p")
    assert query(tmp_path, sink, "INSERT INTO o VALUES (1, ''); SELECT * FROM o").rows == [(1, "")]


def test_thousands_of_partitions_take_few_descriptors_and_one_file_each(tmp_path):
    rows = [(i % 3000, f"note {i}") for i in range(30_000)]
    (tmp_path / "in").write_bytes(lines_of(rows))
    sql = "INSERT INTO o SELECT * FROM t; SELECT * FROM o"
    assert sorted(query(tmp_path, table("in") + target(by="id"), sql, descriptors=50).rows) == sorted(rows)
    assert [len(parts) for parts in visible(tmp_path / "out").values()] == [1] * 3000


def test_static_and_dynamic_partitions(tmp_path):
    sql = """INSERT INTO o PARTITION (dt = '2026-03-01', hr = '7') VALUES ('a');
             INSERT INTO o PARTITION (dt = DATE '2026-03-02') VALUES ('b', 8);
             INSERT INTO o PARTITION (dt = '2026-03-02', hr) (hr, v) VALUES (9, 'c')"""
    assert query(tmp_path, target("dt DATE, v STRING, hr INT", "dt, hr", **SUCCESS), sql).rows == []
    folders = {"dt=2026-03-01/hr=7": ["a\n"], "dt=2026-03-02/hr=8": ["b\n"], "dt=2026-03-02/hr=9": ["c\n"]}
    assert visible(tmp_path / "out") == folders
    assert all((tmp_path / "out" / folder / "_SUCCESS").exists() for folder in folders)


def test_overwrite_replaces_only_the_partitions_that_it_writes(tmp_path):
    (tmp_path / "out/id=01").mkdir(parents=True)
    (tmp_path / "out/id=01/old.csv").write_text("spelt otherwise\n")
    sql = """INSERT INTO o VALUES (1, 'a'), (2, 'b'), (3, 'c');
             INSERT OVERWRITE o SELECT id, note || '!' FROM o WHERE note = 'a';
             INSERT OVERWRITE o PARTITION (id = 2) SELECT note FROM o WHERE FALSE;
             SELECT * FROM o"""
    assert query(tmp_path, target(by="id"), sql).rows == [(1, "a!"), (3, "c")]


def test_overwrite_deletes_nothing_outside_the_table(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/kept.csv").write_text("1,a\n")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "out/_notes").touch()
    assert query(tmp_path, target(), "INSERT OVERWRITE o VALUES (2, 'b'); SELECT * FROM o").rows == [(2, "b")]
    assert (tmp_path / "elsewhere/kept.csv").exists()
    assert (tmp_path / "out/_notes").exists()


@pytest.mark.parametrize("verb", ["INTO", "OVERWRITE"])
def test_a_failed_job_changes_nothing(tmp_path, verb):
    (tmp_path / "in").write_bytes(lines_of((i % 5, "x" * 50) for i in range(100_000)) + b"bad,row\n")
    sink = target(by="id", **SUCCESS, **{"sink.rolling-policy.file-size": "100 KB"})
    failing = f"INSERT {verb} o SELECT * FROM t"
    assert "line 100001" in query(tmp_path, table("in") + sink, failing).error
    assert not (tmp_path / "out").exists()
    assert query(tmp_path, sink, "INSERT INTO o VALUES (1, 'old')").rows == []
    before = everything(tmp_path)
    assert "line 100001" in query(tmp_path, table("in") + sink, failing).error
    assert everything(tmp_path) == before


def test_a_file_size_limit_fails_an_overwrite_and_changes_nothing(tmp_path):
    assert query(tmp_path, target(), "INSERT INTO o VALUES (1, 'old')").rows == []
    before = everything(tmp_path)
    with running(tmp_path, table("-") + target(), "INSERT OVERWRITE o SELECT * FROM t") as job:
        resource.prlimit(job.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
        job.send(b"2,new\n" * 2000)
        assert "File too large" in job.finish().error
    assert everything(tmp_path) == before


def test_an_overwrite_keeps_the_old_files_if_the_table_would_not_read_the_new(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "old.csv").write_text("1,old\n")
    before = everything(tmp_path)
    sql = "INSERT OVERWRITE o SELECT id + 1, note FROM o; SELECT * FROM o"
    assert "does not match" in query(tmp_path, target(**{"source.path.regex-pattern": ".*csv"}), sql).error
    assert everything(tmp_path) == before
    assert query(tmp_path, target(**{"source.path.regex-pattern": ".*(csv|/part-.*)"}), sql).rows == [(2, "old")]


def test_an_overwrite_that_is_stopped_changes_nothing(tmp_path):
    sink = target(**{"sink.rolling-policy.file-size": "1"})
    assert query(tmp_path, sink, "INSERT INTO o VALUES (1, 'old')").rows == []
    before = everything(tmp_path)
    with running(tmp_path, QUICK_COMMITS + table("-") + sink, "INSERT OVERWRITE o SELECT * FROM t") as job:
        job.send(b"2,new\n")
        eventually(lambda: list(tmp_path.rglob(".part-*")))
        job.process.send_signal(signal.SIGINT)
        job.process.wait(TIMEOUT)
    assert everything(tmp_path) == before
    sql = "INSERT OVERWRITE o SELECT * FROM t; SELECT * FROM o"
    assert query(tmp_path, table("-") + sink, sql, input=b"3,whole\n").rows == [(3, "whole")]


@pytest.mark.parametrize(
    "options",
    [
        {"sink.rolling-policy.rollover-interval": "50 ms"},
        {"sink.rolling-policy.inactivity-interval": "50 ms"},
        {"auto-compaction": "true"},
    ],
)
def test_a_live_job_finishes_files_by_time(tmp_path, options):
    with running(tmp_path, QUICK_COMMITS + table("-") + target(**options), "INSERT INTO o SELECT * FROM t") as job:
        for count in (1, 2):
            job.send(b"1,a\n")
            eventually(lambda count=count: visible(tmp_path / "out") == {".": ["1,a\n"] * count})


def test_a_live_job_shows_its_open_files_when_it_is_stopped(tmp_path):
    with running(tmp_path, QUICK_COMMITS + table("-") + target(), "INSERT INTO o SELECT * FROM t") as job:
        job.send(b"1,a\n")
        eventually(lambda: list(tmp_path.rglob(".part-*")))
        assert visible(tmp_path / "out") == {}
        job.process.send_signal(signal.SIGINT)
        job.process.wait(TIMEOUT)
    assert list(everything(tmp_path / "out").values()) == [b"1,a\n"]


def test_the_watermark_completes_partitions(tmp_path):
    options = {
        "sink.partition-commit.trigger": "partition-time",
        "sink.partition-commit.delay": "1 h",
        "partition.time-extractor.timestamp-pattern": "$d $dh",
        "partition.time-extractor.timestamp-formatter": "yyyyMMdd HH",
    }
    tables = table("-", "ts TIMESTAMP(3), WATERMARK FOR ts AS ts")
    tables += target("m BIGINT, d STRING, dh STRING", "d, dh", **SUCCESS, **options)
    sql = "INSERT INTO o SELECT MINUTE(ts), DATE_FORMAT(ts, 'yyyyMMdd'), DATE_FORMAT(ts, 'HH') FROM t"
    out = tmp_path / "out"
    with running(tmp_path, QUICK_COMMITS + tables, sql) as job:
        job.send(b"2020-03-01 09:10:00\n2020-03-01 09:59:00\n")
        eventually(lambda: list(out.glob(".part-*")))
        assert not list(out.rglob("_SUCCESS"))
        job.send(b"2020-03-01 10:01:00\n")
        eventually((out / "d=20200301/dh=09/_SUCCESS").exists)
        assert visible(out) == {"d=20200301/dh=09": ["10\n59\n"]}
        assert job.finish().status == 0
    assert (out / "d=20200301/dh=10/_SUCCESS").exists()


def test_the_clock_completes_partitions(tmp_path):
    sink = target(by="id", **SUCCESS, **{"sink.partition-commit.delay": "300 ms"})
    with running(tmp_path, QUICK_COMMITS + table("-") + sink, "INSERT INTO o SELECT * FROM t") as job:
        start = time.monotonic()
        job.send(b"1,a\n")
        eventually((tmp_path / "out/id=1/_SUCCESS").exists)
        assert time.monotonic() - start >= 0.3
        assert visible(tmp_path / "out") == {"id=1": ["a\n"]}


@pytest.mark.parametrize(
    ("sink", "sql", "words"),
    [
        (target(), "INSERT INTO o SELECT 1, MAX(note) FROM t GROUP BY id", "cannot take the updates"),
        (target(path="in"), "INSERT INTO o SELECT * FROM t", "names a file"),
        (target(path="-"), "INSERT INTO o SELECT * FROM t", "must name a folder"),
        (target(path="in/below"), "INSERT INTO o SELECT * FROM t", "cannot make folder"),
        (target(), "INSERT OVERWRITE o SELECT * FROM t /*+ OPTIONS('source.monitor-interval' = '1s') */", "never ends"),
        (target(by="id"), "INSERT INTO o PARTITION (note = 'a') VALUES (1)", "PARTITIONED BY"),
        (target(by="id"), "INSERT INTO o PARTITION (id = 1) VALUES (1, 'a')", "has 2 columns"),
        (target(by="note"), f"INSERT INTO o VALUES (1, '{'x' * 300}')", "more than 255 bytes"),
        (target(by="id, note"), "", "all its columns"),
        (target(**{"sink.partition-commit.policy.kind": "metastore,success-file"}), "", "metastore"),
        (target(**{"sink.partition-commit.success-file.name": "../x"}), "", "not a file name"),
        (
            target(by="note", **SUCCESS, **{"sink.partition-commit.trigger": "partition-time"}),
            "INSERT INTO o SELECT * FROM t",
            "timestamp-pattern",
        ),
    ],
)
def test_refusals(tmp_path, sink, sql, words):
    (tmp_path / "in").write_text("1,a\n")
    assert words in query(tmp_path, table("in") + sink, sql).error
    assert everything(tmp_path) == {tmp_path / "in": b"1,a\n"}
