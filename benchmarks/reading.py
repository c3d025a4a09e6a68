"""What templates, outputs and formulas add to an evaluation, and what a log of 1 GB costs.

python -m benchmarks.reading [megabytes]     # needs ccx, ngspice, xfoil and cc
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import optserver_examples
from optserver import Problem
from optserver.core import gate
from optserver.core.case_results import CaseCollector
from optserver.core.space import Space
from optserver_worker.protocols.templates import fill
from optserver_worker.reading.outputs import OutputReader, read_outputs
from optserver_worker.reading.rule import ReadingRule

REPEATS = 200
ROW = b"%9d  2.825875E-01 -1.265042E+00  3.246157E-17  6.512166E+03\n"
LOG_RULES = {
    "the last number after a text": {"after": "drag ="},
    "a text at the other end": {"after": "cells ="},
    "a pattern at the other end": {"pattern": r"cells = (\d+)"},
    "a column's last row": {"column": "uy"},
    "a column's largest, over every row": {"column": "uy", "take": "max"},
}


def time_example(name: str, folder: Path) -> float:
    """Milliseconds of the processor for one solve: filling the deck, reading every output, and the gate."""
    source = Path(optserver_examples.__file__).parent / name
    problem = Problem.load(source / "problem.toml")
    solver, point, rules = problem.solver, Space(problem).midpoint(), problem.reading_rules
    values = problem.design(point) | (problem.cases[0].inputs if problem.cases else {})
    template = (source / solver.templates[0]).read_bytes()
    for path in source.glob("*.c"):
        (folder / path.name).write_bytes(path.read_bytes())
    (folder / solver.templates[0]).write_bytes(fill(template, values))
    with (folder / "printed").open("w+b") as printed:
        for command in solver.steps or [solver.command]:
            subprocess.run(command, shell=True, cwd=folder, stdout=printed, stderr=subprocess.DEVNULL, check=True)
        seconds = []
        for _ in range(REPEATS):
            start, collector = time.thread_time(), CaseCollector(problem)
            for case in problem.cases or [None]:
                fill(template, values)
                outputs = read_outputs(rules, folder, folder, [printed])
                outputs = collector.add(b"", case, outputs) if case else outputs
            assert gate.judge(problem, outputs, point).reason == ""
            seconds.append((time.thread_time() - start) / max(1, len(problem.cases)))
    return 1000 * median(seconds)


def time_long_log(path: Path, megabytes: int) -> None:
    with path.open("w+b") as log:
        log.write(b"cells = 12\n step  ux  uy  uz  stress\n")
        block = b"".join(ROW % step for step in range(10_000))
        log.writelines(block for _ in range(megabytes * 10**6 // len(block)))
        log.write(b"drag = 0.5\n")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for label, keys in LOG_RULES.items():
            start = time.thread_time()
            OutputReader(log).read(ReadingRule(name="f", **keys))
            print(f"{label:40}{time.thread_time() - start:9.4f} s", flush=True)
        print(f"peak memory grew by {(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for example in ("coil", "truss", "xfoil"):
            print(f"{example:40}{time_example(example, Path(scratch)):9.2f} ms", flush=True)
        time_long_log(Path(scratch) / "log", int(sys.argv[1]) if sys.argv[1:] else 1000)
