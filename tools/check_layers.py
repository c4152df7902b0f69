"""Checks that each folder under src/ includes only the folders above it in the table of docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'\s*#\s*include\s+"([^"/]+)/')


def modules() -> list[str]:
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    section = page.partition("## Modules")[2].partition("\n## ")[0]
    return re.findall(r"(?m)^\| `(\w+)` \|", section)


def faults(order: list[str]) -> Iterator[str]:
    for path in sorted((ROOT / "src").rglob("*")):
        if path.suffix not in (".c", ".h", ".inc"):
            continue
        name = path.relative_to(ROOT)
        module = name.parts[1]
        if module not in order:
            yield f"{name}: {module} is not in the table of modules"
            continue
        allowed = order[: order.index(module) + 1]
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            included = INCLUDE.match(line)
            if included and included[1] not in allowed:
                yield f"{name}:{number}: {module} may not include from {included[1]}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(modules())) or 0)
