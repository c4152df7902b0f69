"""A live input that has nothing to say stops holding the others back."""

import contextlib
import socket

import pytest
from sources import TIMEOUT, ddl, running, table

COLUMNS = "id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts"
OPTION = {"scan.watermark.idle-timeout": "100 ms"}
SETTING = "SET 'table.exec.source.idle-timeout' = '100 ms';"
EITHER_WAY = pytest.mark.parametrize(("setting", "options"), [("", OPTION), (SETTING, {})])


@contextlib.contextmanager
def server(name, columns, options):
    with socket.create_server(("127.0.0.1", 0)) as listener, contextlib.ExitStack() as connections:
        listener.settimeout(TIMEOUT)
        address = {"connector": "socket", "hostname": "127.0.0.1", "port": listener.getsockname()[1], "format": "csv"}
        definition = ddl(columns, address | options).replace("TABLE t", f"TABLE {name}")
        yield definition, lambda: connections.enter_context(listener.accept()[0])


def rows(*minutes):
    return "".join(f"1,2020-01-01 00:{minute:02}:00\n" for minute in minutes).encode()


@EITHER_WAY
def test_idle_versions_do_not_hold_back_a_temporal_join(tmp_path, setting, options):
    sql = "SELECT MINUTE(o.ts), MINUTE(r.ts) FROM o JOIN r FOR SYSTEM_TIME AS OF o.ts ON o.id = r.id"
    with (
        server("o", COLUMNS, {}) as (orders, accept_orders),
        server("r", COLUMNS + ", PRIMARY KEY (id) NOT ENFORCED", options) as (rates, accept_rates),
        running(tmp_path, setting + orders + rates, sql) as job,
    ):
        order_feed, rate_feed = accept_orders(), accept_rates()
        rate_feed.sendall(rows(0))
        order_feed.sendall(rows(5, 6))
        assert job.next_row() == (5, 0)


@EITHER_WAY
@pytest.mark.parametrize("quiet", ["socket", "folder"])
def test_rows_after_idleness_do_not_reopen_a_window(tmp_path, setting, options, quiet):
    sql = """CREATE VIEW v AS SELECT * FROM busy UNION ALL SELECT * FROM t;
             SELECT MINUTE(window_start), COUNT(*) FROM TABLE(TUMBLE(TABLE v, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
             GROUP BY window_start, window_end"""
    folder = table(".", COLUMNS, **options, **{"source.monitor-interval": "20 ms"})
    with (
        server("busy", COLUMNS, options) as (busy, accept_busy),
        server("t", COLUMNS, options) as (feed, accept_quiet),
        running(tmp_path, setting + busy + (feed if quiet == "socket" else folder), sql) as job,
    ):
        busy_feed = accept_busy()
        send = accept_quiet().sendall if quiet == "socket" else (tmp_path / "new").write_bytes
        busy_feed.sendall(rows(0, 0, 1))
        assert job.next_row() == (0, 2)
        send(rows(0, 1, 2))
        assert job.next_row() == (1, 2)
