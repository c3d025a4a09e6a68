"""An `Optimizer`'s results as a table, for pandas and for a notebook."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.fidelities import FIDELITY
from optserver.core.other_outputs import ESTIMATE_PREFIX, gather_columns, select_other_outputs
from optserver.core.problem import Problem
from optserver_worker.plain_values import make_plain

if TYPE_CHECKING:
    from pandas import DataFrame

    from optserver.core.optimizer import Result

SHOWN_DESIGNS = 10  # of a front, spread along it
SHOWN_REASONS = 3


def make_dataframe(
    problem: Problem, results: Sequence["Result"], values: Sequence[Floats | None], feasible: Bools, front: Bools
) -> "DataFrame":
    """The columns of an export, in its order, without those that only a server knows."""
    try:
        import pandas
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("to_dataframe needs pandas: pip install pandas", name="pandas") from error
    columns: dict[str, Any] = {
        "status": ["failed" if result.reason else "ok" for result in results],
        "reason": [result.reason for result in results],
        "feasible": feasible,
        "front": front,
    }
    variables = [variable.name for variable in problem.variables]
    columns |= {name: [result.design[name] for result in results] for name in variables}
    columns |= {name: [np.nan if v is None else v[k] for v in values] for k, name in enumerate(problem.output_names)}
    columns |= gather_columns(problem, [select_other_outputs(problem, make_plain(r.outputs)) for r in results])
    if problem.fidelities:
        columns[FIDELITY] = [result.fidelity for result in results]
    for name in dict.fromkeys(name for result in results for name in result.estimates):
        estimates = [result.estimates.get(name) for result in results]
        columns[f"{ESTIMATE_PREFIX}{name}.mean"] = [found.mean if found else np.nan for found in estimates]
        columns[f"{ESTIMATE_PREFIX}{name}.std"] = [found.std if found else np.nan for found in estimates]
    return pandas.DataFrame(columns, index=pandas.RangeIndex(1, len(results) + 1, name="id"))


def summarize(problem: Problem, results: Sequence["Result"], front: Sequence["Result"]) -> str:
    """One line."""
    failed = sum(bool(result.reason) for result in results)
    counts = f"{len(results)} result{'s' * (len(results) != 1)}" + (f", {failed} failed" if failed else "")
    if not results or not problem.objectives:
        return counts
    if not front:
        return f"{counts}, none feasible"
    if len(problem.objectives) > 1:
        return f"{counts}, {len(front)} on the front"
    name = problem.objectives[0].name
    return f"{counts}, best {name} {_format_output(front[0], name)}"


def render_html(problem: Problem, results: Sequence["Result"], front: Sequence["Result"]) -> str:
    """The summary, the best designs side by side, and the most common failures. A notebook styles plain tables."""
    parts = [f"<p><strong>{escape(problem.name)}</strong>: {escape(summarize(problem, results, front))}</p>"]
    if front and problem.objectives:
        picked = np.linspace(0, len(front) - 1, min(len(front), SHOWN_DESIGNS)).round().astype(int)
        parts.append(_render_designs(problem, [front[index] for index in picked]))
        if len(front) > SHOWN_DESIGNS:
            parts.append(f"<p>These are {SHOWN_DESIGNS} from along the front; <code>front()</code> has all.</p>")
    reasons = Counter(result.reason for result in results if result.reason).most_common(SHOWN_REASONS)
    parts += [f"<p>{count} failed with: {escape(reason)}</p>" for reason, count in reasons]
    return "\n".join(parts)


def _render_designs(problem: Problem, shown: Sequence["Result"]) -> str:
    rows = {name: [_format_output(result, name) for result in shown] for name in problem.output_names}
    rows |= {v.name: [_format_value(result.design[v.name]) for result in shown] for v in problem.variables}
    lines, units = [], problem.units
    for name, cells in rows.items():
        heading = f"{name} ({units[name]})" if name in units else name
        lines.append(f"<tr><th>{escape(heading)}</th>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>")
    return f"<table>{''.join(lines)}</table>"


def _format_output(result: "Result", name: str) -> str:
    measured = _format_value(result.outputs[name])
    if estimate := result.estimates.get(name):
        return f"{measured} (estimate {estimate.mean:.6g} ± {estimate.std:.2g})"
    return measured


def _format_value(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return f"{len(value)} values"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
