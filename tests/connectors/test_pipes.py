"""Standard input and FIFOs."""

import os

from sources import lines_of, numbered, query, running, table


def test_each_row_is_printed_before_the_next_is_sent(tmp_path):
    with running(tmp_path, table("-")) as job:
        job.send(b"1,a\n")
        assert job.next_row() == (1, "a")
        job.send(b'2,b\n3,"still\n')
        assert job.next_row() == (2, "b")
        job.send(b'open"\n4,no line end')
        assert job.next_row() == (3, "still\nopen")
        assert job.finish().rows == [(4, "no line end")]


def test_only_the_first_line_can_be_a_header(tmp_path):
    assert query(tmp_path, table("-"), input=b"\xef\xbb\xbfnote;id\na;1\n").rows == [(1, "a")]
    assert "standard input, line 2" in query(tmp_path, table("-"), input=b"1,a\nid,note\n2,b\n").error


def test_empty_input(tmp_path):
    assert query(tmp_path, table("-"), input=b"").rows == []
    assert query(tmp_path, table("-")).rows == []


def test_batch_mode(tmp_path):
    sql = "SET 'execution.runtime-mode' = 'batch'; SELECT COUNT(*) FROM t;"
    assert query(tmp_path, table("-"), sql, input=lines_of(numbered(50000))).rows == [(50000,)]


def test_descriptor_stays_blocking(tmp_path):
    reading, writing = os.pipe()
    with os.fdopen(reading) as source, running(tmp_path, table("-"), stdin=source) as job:
        with os.fdopen(writing, "wb", buffering=0) as writer:
            writer.write(b"1,a\n")
            assert job.next_row() == (1, "a")
            assert os.get_blocking(reading)
        assert job.finish().rows == []


def test_redirected_file_is_read_from_where_it_stands(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"read already\n" + lines_of(numbered(50000)))
    with (tmp_path / "a.csv").open("rb", buffering=0) as file:
        file.readline()
        assert query(tmp_path, table("-"), stdin=file).rows == numbered(50000)


def test_pipe_is_not_read_twice(tmp_path):
    sql = "SELECT * FROM t; SELECT * FROM t;"
    assert "only once" in query(tmp_path, table("-"), sql, input=b"1,a\n").error


def test_fifo_waits_for_its_writer_and_ends_with_it(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with running(tmp_path, table("fifo")) as job:
        with (tmp_path / "fifo").open("wb", buffering=0) as writer:
            writer.write(b"1,a\n")
            assert job.next_row() == (1, "a")
            writer.write(b"2,b\n")
        assert job.finish().rows == [(2, "b")]
