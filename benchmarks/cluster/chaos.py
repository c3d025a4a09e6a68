"""The chaos test at length: python -m benchmarks.cluster.chaos [FAULTS] [SEED]"""

import sys
import tempfile
import time
from pathlib import Path

from tests.chaos import deployment


def run_chaos(faults: int, seed: int, **options) -> None:
    """Prints the audit, and exits with 1 if it found a problem. `options` are those of `deployment`."""
    folder, start = Path(tempfile.mkdtemp(prefix="optserver-chaos-")), time.monotonic()
    print(f"Logs and ledgers are in {folder}.", flush=True)
    with deployment(folder, seed, **options) as chaos:
        chaos.inject(faults)
        audit = chaos.finish()
    print(f"{audit}\n{time.monotonic() - start:.0f} s")
    sys.exit(bool(audit.problems))


def main(faults: int = 200, seed: int = 1) -> None:
    run_chaos(faults, seed, budget=60, solver_seconds=0.5)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
