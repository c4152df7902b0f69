"""Arguments, where scripts come from, and exit statuses."""

import re

import pytest


def test_help_and_version(silt):
    for arguments in (["--help"], ["run", "--help"], ["help"]):
        done = silt.command(*arguments)
        assert done.returncode == 0
        assert "--output" in done.stdout
    assert re.fullmatch(r"silt \d+\.\d+\.\d+\n", silt.command("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Usage"),
        (["job.sql"], "silt run SCRIPT"),
        (["run", "--output", "xml", "-"], "xml"),
        (["run", "--threads", "0", "-"], "--threads"),
        (["run", "--batch-size", "2x", "-"], "--batch-size"),
        (["run", "--colour"], "--colour"),
        (["run", "--output"], "needs a value"),
        (["run", "-c", "SELECT 1", "job.sql"], "one script"),
    ],
)
def test_wrong_usage(silt, arguments, words):
    done = silt.command(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_missing_script(silt):
    done = silt.command("run", "absent.sql")
    assert done.returncode == 1
    assert "absent.sql" in done.stderr


def test_script_on_standard_input(silt):
    assert silt.command("run", "--output=changelog", "-", stdin="SELECT 1;; -- done").stdout == "+I[1]\n"


def test_paths_start_at_the_script_which_may_have_a_bom_and_crlf(silt):
    folder = silt.folder / "job"
    folder.mkdir()
    (folder / "t.csv").write_text("7\n")
    (folder / "job.sql").write_bytes(
        b"\xef\xbb\xbfCREATE TABLE t (n INT)\r\n"
        b"WITH ('connector' = 'filesystem', 'path' = 't.csv', 'format' = 'csv');\r\nSELECT n FROM t;\r\n"
    )
    assert silt.command("run", "job/job.sql", "--output", "changelog").stdout == "+I[7]\n"
