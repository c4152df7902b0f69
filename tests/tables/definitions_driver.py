"""Runs scripts on one data folder, each in a process of its own."""

import json


class DataFolder:
    def __init__(self, silt):
        self.silt = silt
        self.path = silt.folder / "data"

    def rows(self, sql):
        items = map(json.loads, self.silt.output(sql, "--data", self.path, "--output", "jsonl").splitlines())
        return [tuple(item["row"].values()) for item in items if "row" in item]

    def error(self, sql):
        done = self.silt.run(sql, "--data", self.path)
        assert done.returncode == 1, done.stdout
        return done.stderr
