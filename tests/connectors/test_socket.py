"""The socket source, against servers on the loopback interface."""

import contextlib
import socket
import struct
import threading

from sources import TIMEOUT, ddl, lines_of, numbered, query, running


def socket_table(port, **options):
    address = {"connector": "socket", "hostname": "127.0.0.1", "port": port, "format": "csv"}
    return ddl("id INT, note STRING", address | options)


@contextlib.contextmanager
def connected(folder, **options):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(TIMEOUT)
        with running(folder, socket_table(server.getsockname()[1], **options)) as job, server.accept()[0] as peer:
            yield job, peer


def test_each_row_is_printed_before_the_next_is_sent(tmp_path):
    with connected(tmp_path, format="json") as (job, peer):
        peer.sendall(b'{"id": 1, "note": "a"}\n{"id": 2, "no')
        assert job.next_row() == (1, "a")
        peer.sendall(b'te": "b"}\n{"id": 3}')
        assert job.next_row() == (2, "b")
        peer.close()
        assert job.finish().rows == [(3, None)]


def test_fast_sender(tmp_path):
    rows = numbered(300000)
    with connected(tmp_path) as (job, peer):

        def send():
            peer.sendall(lines_of(rows))
            peer.close()

        sender = threading.Thread(target=send)
        sender.start()
        assert job.finish().rows == rows
        sender.join()


def test_byte_delimiter(tmp_path):
    with connected(tmp_path, **{"byte-delimiter": 0}) as (job, peer):
        peer.sendall(b"1,a\x002,")
        assert job.next_row() == (1, "a")
        peer.sendall(b"b\x00")
        assert job.next_row() == (2, "b")


def test_bad_row_names_the_server_and_the_line(tmp_path):
    with connected(tmp_path) as (job, peer):
        peer.sendall(b"1,a\n")
        job.next_row()
        peer.sendall(b"2,b\nx,c\n")
        assert f'127.0.0.1:{peer.getsockname()[1]}, line 3: column "id"' in job.finish().error


def test_broken_connection_is_an_error(tmp_path):
    with connected(tmp_path) as (job, peer):
        peer.sendall(b"1,a\n")
        job.next_row()
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        peer.close()
        assert "reset" in job.finish().error


def test_server_that_does_not_listen(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        assert f"cannot connect to 127.0.0.1:{port}" in query(tmp_path, socket_table(port)).error


def test_port_out_of_range(tmp_path):
    assert "65535" in query(tmp_path, socket_table(70000), sql="").error
