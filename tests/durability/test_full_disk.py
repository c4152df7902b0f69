"""A write that finds no room fails, and what was committed stays."""

import resource
import subprocess

import pytest
from binary import PATIENCE, SILT
from data_folders import HISTORY, LEDGER, fails, numbers, rows


def load(count):
    return f"{numbers(count)} INSERT INTO ledger SELECT n + 10000, n, SHA256(CAST(n AS STRING)) FROM numbers;"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE, **options)


@pytest.fixture
def on_small_disk(tmp_path):
    """Runs a command in a folder of 4 MB, which is mounted where only these commands see it."""
    mount = 'mount -t tmpfs -o size=4m none "$0" && cd "$0" && echo mounted && cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", mount, tmp_path], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("mounting is not allowed here")
        yield lambda *command: run("nsenter", f"-t{holder.pid}", "-U", "-m", "-w", "--preserve-credentials", *command)


@pytest.mark.parametrize(("count", "is_full_already"), [(400_000, False), (10, True)])
def test_a_full_disk(on_small_disk, count, is_full_already):
    def sql(text):
        return on_small_disk(SILT, "run", "--data", "data", "-o", "changelog", "-c", text)

    history = sql(LEDGER + HISTORY).stdout
    assert history
    if is_full_already:
        assert fails(on_small_disk("cp", "/dev/zero", "filler"), "No space")
    assert fails(sql(load(count)), "No space left")
    assert sql(HISTORY).stdout == history
    on_small_disk("rm", "-f", "filler")
    assert sql(load(10) + "SELECT COUNT(*) FROM ledger WHERE id > 10000").stdout == "+I[10]\n"
    assert on_small_disk(SILT, "check", "data").stdout == "ok\n"


@pytest.mark.parametrize(("count", "most_bytes"), [(10, 100), (10_000, 400_000), (400_000, 1_000_000)])
def test_a_limit_on_the_size_of_files(silt, count, most_bytes):
    history = rows(silt, LEDGER + HISTORY)
    done = run(
        *(SILT, "run", "--data", silt.folder / "data", "-c", load(count)),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
    )
    assert fails(done, "File too large"), done.stderr
    assert rows(silt, HISTORY) == history
    assert rows(silt, load(count) + "SELECT COUNT(*) FROM ledger WHERE id > 10000") == [f"+I[{count}]"]
    assert silt.command("check", "data").stdout == "ok\n"
