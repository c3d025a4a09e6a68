"""The `dakota` protocol: `driver params.in results.out`, as Dakota's fork interface calls it."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from optserver_worker.errors import SolverFailure
from optserver_worker.job import Job
from optserver_worker.process.environment import search_path
from optserver_worker.protocols.exchange import Call, as_text, check_count, not_a_number, read_text
from optserver_worker.reading.numbers import parse_number

PARAMETERS, RESULTS = "params.in", "results.out"
FILES: tuple[str, ...] = (PARAMETERS, RESULTS)
# After a number, a longer word such as failure_index is its label.
FAILURE = re.compile(r"^[ \t]*+fail\S*+|(?<!\S)fail(?:ed|ure)?[.:!]?(?!\S)", re.IGNORECASE | re.MULTILINE)

# Scripts that read by position rely on Dakota's grouping: ranges first, then sets of integers, strings and reals.
GROUPS = ("real", "integer", "set of integer", "set of string", "set of real")
APREPRO_LABELS = {
    "variables": "DAKOTA_VARS",
    "functions": "DAKOTA_FNS",
    "derivative_variables": "DAKOTA_DER_VARS",
    "analysis_components": "DAKOTA_AN_COMPS",
    "eval_id": "DAKOTA_EVAL_ID",
    "metadata": "DAKOTA_METADATA",
}


def prepare(job: Job, command: str, folder: Path) -> Call:
    (folder / PARAMETERS).write_text(parameters(job), encoding="utf-8")
    # Dakota appends the two names even where it has also filled them in.
    line = command.strip().replace("{PARAMETERS}", PARAMETERS).replace("{RESULTS}", RESULTS)
    variables = {
        "DAKOTA_PARAMETERS_FILE": PARAMETERS,
        "DAKOTA_RESULTS_FILE": RESULTS,
        "PATH": os.pathsep.join([str(folder), ".", search_path()]),
    }
    return Call(f"{line} {PARAMETERS} {RESULTS}", folder, variables)


def parameters(job: Job) -> str:
    aprepro = job.solver.aprepro
    names = sort_names(job.design, job.kinds, job.choice_types)
    continuous = [name for name in names if job.kinds[name] == "real"]
    functions = _functions(job)

    def count(label: str, value: int) -> tuple[str, str]:
        return APREPRO_LABELS[label] if aprepro else label, str(value)

    rows = [
        count("variables", len(names)),
        *((name, _value(job, name)) for name in names),
        count("functions", len(functions)),
        *((f"ASV_{index}:{name}", "1") for index, name in enumerate(functions, 1)),
        count("derivative_variables", len(continuous)),
        *((f"DVV_{index}:{name}", str(index)) for index, name in enumerate(continuous, 1)),
        count("analysis_components", 0),
        count("eval_id", job.number),
        count("metadata", 0),
    ]
    layout = "{{ {0:<15} = {1:>22} }}" if aprepro else " {1:>22} {0}"
    return "".join(" " * 20 + layout.format(*row) + "\n" for row in rows)


def sort_names(names: Iterable[str], kinds: Mapping[str, str], choice_types: Mapping[str, str]) -> list[str]:
    """As they stand in the parameter file."""
    return sorted(names, key=lambda name: GROUPS.index(_group(name, kinds, choice_types)))


def _group(name: str, kinds: Mapping[str, str], choice_types: Mapping[str, str]) -> str:
    if kinds[name] == "choice":
        return f"set of {choice_types.get(name, 'string')}"
    return "set of real" if kinds[name] == "stepped" else kinds[name]


def _value(job: Job, name: str) -> str:
    value, group = job.design[name], _group(name, job.kinds, job.choice_types)
    if group.endswith("real"):
        # Dakota's 16 digits, or the 17 that some numbers need to keep every bit.
        return short if float(short := f"{value:.15e}") == value else f"{value:.16e}"
    is_quoted = job.solver.aprepro and group.endswith("string")
    return f'{" " * 21}"{as_text(value)}"' if is_quoted else as_text(value)  # Dakota aligns the opening quote


def _functions(job: Job) -> list[str]:
    return list(dict.fromkeys(job.objectives + job.constraints))


def read(job: Job, folder: Path) -> dict[str, Any]:
    if job.outputs and not _functions(job) and not (folder / RESULTS).exists():
        return {}
    return parse(read_text(folder / RESULTS), _functions(job))


def parse(text: str, names: list[str]) -> dict[str, Any]:
    """Numbers, each with an optional label. A label that is a declared name decides; the rest go by position."""
    for failure in FAILURE.finditer(text):
        if failure[0].strip() not in names or not text[: failure.start()].strip():
            return {"error": " ".join(text[failure.end() :].split()) or "the solver reported FAIL"}
    values, labels = _values(text.split(), names)
    known = {name.casefold(): name for name in names} | {name: name for name in names}
    owners = [known.get(label) or known.get(label.casefold()) for label in labels]
    if repeated := next((name for name in owners if name and owners.count(name) > 1), None):
        raise SolverFailure(f"{RESULTS}: two values have the label {repeated}")
    # Metadata, such as a solve's cost, follow the functions. Only labels tell them from numbers too many.
    count = len(names)
    is_each_labelled = set(names) <= set(owners)
    are_labels_last = not any(labels[:count]) and all(labels[count:]) and not any(owners)
    if len(values) < count or not (is_each_labelled or are_labels_last):
        check_count(RESULTS, names, len(values))
    unclaimed = (name for name in names if name not in owners)
    named = (
        (owner or next(unclaimed, label), value) for owner, label, value in zip(owners, labels, values, strict=True)
    )
    return {name: value for name, value in named if name}


def _values(tokens: list[str], names: list[str]) -> tuple[list[float], list[str]]:
    values: list[float] = []
    labels: list[str] = []
    for token in tokens:
        if (value := parse_number(token)) is not None:
            values.append(value)
            labels.append("")
        elif labels and not labels[-1] and (token in names or token[0] not in "0123456789+-.,[]#*"):
            labels[-1] = token
        else:
            raise not_a_number(RESULTS, token)
    return values, labels
