"""Fixtures that drive the silt binary."""

import os
import select
import subprocess

import pytest
from binary import PATIENCE, SILT


class Silt:
    """Runs the command in a folder of the test's own."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def command(self, *arguments, stdin=""):
        return subprocess.run(
            [SILT, *arguments], cwd=self.folder, input=stdin, capture_output=True, encoding="utf-8", timeout=PATIENCE
        )

    def run(self, sql, *options):
        return self.command("run", *options, "-c", sql)

    def output(self, sql, *options):
        """Standard output of a script that must succeed without a notice."""
        done = self.run(sql, *options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def start(self, sql, *options, **streams):
        """A running script, with unbuffered pipes for the streams that are not given."""
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
        environment = {**os.environ, "TERM": "xterm"}
        process = subprocess.Popen(
            [SILT, "run", *options, "-c", sql], cwd=self.folder, env=environment, bufsize=0, **streams
        )
        self.started.append(process)
        return process

    @staticmethod
    def read_until(fd, wanted):
        data = b""
        while wanted not in data:
            assert select.select([fd], [], [], PATIENCE)[0], f"no {wanted} in {data}"
            more = os.read(fd, 65536)
            assert more, f"no {wanted} in {data}"
            data += more
        return data


@pytest.fixture
def silt(tmp_path):
    driver = Silt(tmp_path)
    yield driver
    for process in driver.started:
        with process:
            process.kill()
