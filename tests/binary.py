"""The silt binary under test: the one that SILT names, or build/silt."""

import os
from pathlib import Path

SILT = Path(os.environ.get("SILT", Path(__file__).resolve().parents[1] / "build" / "silt")).resolve()
PATIENCE = 30  # Seconds. Only a hang takes this long.
