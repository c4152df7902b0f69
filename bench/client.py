"""What the benchmarks of stored tables share: a running client of a database, and the time that a statement takes."""

import os
import subprocess
import sys
import time
from pathlib import Path

Rows = list[str]


class Client:
    """A client process that takes a statement on each line, and prints rows with tabs between their values."""

    name = "Silt"
    terminator = "\n"  # Follows a statement, and has the client print "done" after its rows.

    def __init__(self, command: list[str | Path]) -> None:
        environment = os.environ | {"TZ": "UTC"}
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        )

    def run(self, sql: str) -> tuple[float, Rows]:
        assert self.process.stdin and self.process.stdout
        start = time.perf_counter()
        self.process.stdin.write(sql.replace("\n", " ") + self.terminator)
        self.process.stdin.flush()
        rows = []
        while (line := self.process.stdout.readline()) != "done\n":
            if not line:
                sys.exit(f"{self.name} failed on: {sql}")
            rows.append(line.rstrip("\n"))
        return time.perf_counter() - start, sorted(rows)

    def close(self) -> None:
        self.process.communicate()

    def peak_mb(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) // 1024


class DuckDB(Client):
    name = "DuckDB"
    terminator = "; SELECT 'done';\n"

    def __init__(self) -> None:
        super().__init__(["duckdb", "-bail", "-list", "-noheader", "-separator", "\t"])
