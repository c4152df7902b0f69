"""libsilt as a user gets it: installed, found by pkg-config, and linked into the example."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from binary import SILT

ROOT = Path(__file__).resolve().parents[2]
EXPECTED = """\
bakery had 10000
bakery had 7500
2024-01-01 00:00:00.000 paid 350
2024-01-01 00:01:00.000 paid 75
"""


def output_of(*command, **environment):
    done = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    staging = tmp_path_factory.mktemp("staging")
    build = Path(SILT).resolve().parent
    output_of("make", "-C", ROOT, "install", f"BUILD={build}", "PREFIX=/opt/silt", f"DESTDIR={staging}")
    return staging / "opt/silt"


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libsilt.a")).parent


def flags(libraries, *options):
    return output_of("pkg-config", *options, "silt", PKG_CONFIG_PATH=str(libraries / "pkgconfig")).split()


def build_example(program, *options):
    source = ROOT / "examples/library/ledger.c"
    output_of("cc", "-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror", source, *options, "-o", program)
    return program


def test_example_runs_on_the_shared_library(libraries, tmp_path):
    program = build_example(tmp_path / "ledger", *flags(libraries, "--cflags", "--libs"))
    assert re.search(r"NEEDED +libsilt\.so\.\d", output_of("objdump", "-p", program))
    assert output_of(program, LD_LIBRARY_PATH=str(libraries)) == EXPECTED


def test_example_runs_on_the_static_library_and_the_command_reads_its_data(prefix, libraries, tmp_path):
    options = [
        "-l:libsilt.a" if flag == "-lsilt" else flag for flag in flags(libraries, "--cflags", "--libs", "--static")
    ]
    assert output_of(build_example(tmp_path / "ledger", *options), tmp_path / "data") == EXPECTED
    (tmp_path / "query.sql").write_text("SELECT SUM(cents) FROM accounts FOR SYSTEM_TIME ALL")
    assert "40000" in output_of(prefix / "bin/silt", "run", "--data", tmp_path / "data", tmp_path / "query.sql")


@pytest.mark.parametrize(("name", "option"), [("libsilt.so", "--dynamic"), ("libsilt.a", "--extern-only")])
def test_exactly_the_functions_of_the_header_are_exported(prefix, libraries, name, option):
    header = (prefix / "include/silt.h").read_text()
    declared = set(re.findall(r"(?m)^(?!static|typedef)\w[\w *]*?\b(silt_\w+)\(", header))
    listing = output_of("nm", option, "--defined-only", libraries / name)
    assert set(re.findall(r"(?m)^\w+ \w (\S+)$", listing)) == declared
