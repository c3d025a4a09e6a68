"""The `json` protocol: params.json in, results.json out."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from optserver_worker.errors import SolverFailure
from optserver_worker.job import Job
from optserver_worker.plain_values import name_number
from optserver_worker.protocols.exchange import Call, read_result
from optserver_worker.reading.numbers import QUOTED_LENGTH

PARAMETERS, RESULTS = "params.json", "results.json"
FILES: tuple[str, ...] = (PARAMETERS, RESULTS)
KINDS = {list: "a list", str: "text", type(None): "nothing", bool: "true or false"}


def prepare(job: Job, command: str, folder: Path) -> Call:
    # Escaped to ASCII, names in any script read the same in every locale.
    (folder / PARAMETERS).write_text(json.dumps(job.design, indent=1) + "\n")
    return Call(command, folder)


def read(job: Job, folder: Path) -> dict[str, Any]:
    is_optional = job.outputs or (job.is_sample and job.solver.templates and not job.objectives + job.constraints)
    if is_optional and not (folder / RESULTS).exists():
        return {}
    return parse(read_result(folder / RESULTS), RESULTS)


def parse(content: bytes | str, source: str, needed: Sequence[str] = ()) -> dict[str, Any]:
    """If `needed` names one output, a bare number stands for it."""
    try:
        outputs = json.loads(content)
    except json.JSONDecodeError as error:
        found = error.doc[error.pos : error.pos + QUOTED_LENGTH].split()
        place = f"at {found[0]!r}" if found else "at its end"
        raise SolverFailure(f"{source} is not valid JSON: {error.msg.removesuffix(' at')} {place}") from None
    except UnicodeDecodeError:
        raise SolverFailure(f"{source} is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise SolverFailure(f"{source} is not valid JSON: {error}") from None
    if not isinstance(outputs, dict) and not isinstance(outputs := name_number(outputs, needed), dict):
        raise SolverFailure(f"{source} should be names with values, but is {KINDS.get(type(outputs), 'a bare number')}")
    return outputs
