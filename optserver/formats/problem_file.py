"""Problem files: TOML in and out, and the target files that they name."""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

import tomli_w

from optserver.core import limits
from optserver.core import problem as core
from optserver.core.curves import Curve
from optserver.core.errors import InputError, naming
from optserver.core.objectives import FittedCurve
from optserver.formats.curve_file import read_angle, read_curve
from optserver.formats.text import decode

SLIPS = (
    (r"\xa0", "It holds a non-breaking space; type a plain one."),
    (r"\r", "Its lines end in a bare carriage return; save it with Unix or Windows line ends."),
    (r"[“”‘’„]", "Use straight quotes."),
    (
        r"^\[(variables|objectives|constraints)\]",
        "Each entry of a list goes under double brackets, as in [[variables]].",
    ),
    (r"=\s*-?\d+,\d", "Write the decimal mark as a point."),
    (r"=\s*-?(\.\d|\d+\.(?!\d))", "Write a digit on both sides of the point, as in 0.5."),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
    (r'=\s*"[^"]*\\', "Put text with backslashes in single quotes."),
    (r"=\s*[^\W\d]", "Put text in quotes."),
    (r"^\w+\s*:", "Write = between a key and its value."),
)

# tomllib's time and memory grow with the square of a key's parts, and no key of a problem has more than a few.
KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
LONG_KEY = re.compile(rf"(?:^|[{{\[,]){KEY_PART}(?:\.{KEY_PART}){{12}}", re.MULTILINE)

ANGLE_ROUNDING = 1e-4  # degrees

AnyProblem = TypeVar("AnyProblem", bound=core.Problem)


class Problem(core.Problem):
    """A problem that can come from a file, with its targets read."""

    @classmethod
    def load(cls, path: str | Path) -> Self:
        path = Path(path)
        with naming(path):
            return cls.from_dict(parse_toml(read_file(path)), folder=path.parent)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], folder: str | Path = ".") -> Self:
        """Takes the keys of a problem file. Target files are looked for in `folder`."""
        return with_targets(super().from_dict(data), lambda name: read_inside(Path(folder), name))


def read_with_folder(
    path: Path, leave_out: Collection[Path], run_settings: Mapping[str, Any]
) -> tuple[core.Problem, dict[str, Path]]:
    """A problem file and the files that go with it. Its targets stay paths, and are known to be readable."""
    from optserver.formats.snapshot import select_files  # it loads the worker's protocols

    problem = core.Problem.from_dict(parse_toml(read_file(path)))
    if not problem.objectives and "algorithm" in run_settings:  # only as a plan can it be saved
        problem = problem.with_settings({"algorithm": run_settings["algorithm"]})
    with_targets(problem, lambda name: read_inside(path.parent, name))
    return problem, select_files(path.parent, problem, [path, *leave_out])


def parse_toml(content: bytes) -> dict[str, Any]:
    if len(content) > limits.PROBLEM_BYTES:
        raise InputError(f"is past the limit of {limits.PROBLEM_BYTES >> 20} MB for a problem file")
    text = decode(content)
    if found := LONG_KEY.search(text):
        line = len(text[: found.end()].splitlines())
        raise InputError(f"is not a problem file: the key in line {line} has too many parts")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError("is not a problem file: its brackets are nested too deeply") from None
    except ValueError as error:  # a TOMLDecodeError, or an integer of thousands of digits
        raise InputError(f"is not valid TOML: {error}{_advice(text, str(error))}") from None


def _advice(text: str, message: str) -> str:
    """The faulty line, and the usual slip that it shows."""
    place = re.search(r"at line (\d+)", message)
    line = (text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]).strip()[:100]
    hints = [hint for pattern, hint in SLIPS if re.search(pattern, line)]
    return f"\n  {line}" + (f"\n  {hints[0]}" if hints else "")


def write_toml(problem: core.Problem) -> str:
    return tomli_w.dumps(problem.to_dict())


def with_targets(problem: AnyProblem, read: Callable[[str], bytes]) -> AnyProblem:
    """The problem with each target's path replaced by the curve in that file."""

    curve_names = [fitted.curve for fitted in problem.fitted_curves]

    def read_target(name: str, fitted: FittedCurve) -> Curve:
        target = fitted.target
        if isinstance(target, Curve):
            return target
        with naming(f"objectives '{name}', target {target}"):
            content = read(target)
            _check_angle(read_angle(content), problem.solver)
            return read_curve(content, fitted.curve, curve_names)

    objectives = [o.with_targets([read_target(o.name, f) for f in o.fitted_curves]) for o in problem.objectives]
    return problem.model_copy(update={"objectives": tuple(objectives)})


def _check_angle(stated: float | None, solver: core.Solver | None) -> None:
    """No airfoil has the pressures of another angle of attack, so the search would end on a wrong shape."""
    if stated is None or solver is None:
        return
    alpha = solver.options.get("alpha", 0.0) if solver.builtin == "airfoil" else solver.values.get("alpha")
    if isinstance(alpha, int | float) and abs(alpha - stated) > ANGLE_ROUNDING:
        raise InputError(
            f"was made at alpha = {stated:g}, but the solver's alpha is {alpha:g}; "
            "make them equal or, if that is meant, delete the angle from the file"
        )


def read_inside(folder: Path, name: str) -> bytes:
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError("is a link to a file outside the problem's folder")
    return read_file(path)


def read_file(path: Path) -> bytes:
    """A file that the user named, if it is no larger than any reader takes."""
    try:
        with path.open("rb") as file:
            content = file.read(limits.TABLE_BYTES + 1) if path.stat().st_size <= limits.TABLE_BYTES else None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if content is None or len(content) > limits.TABLE_BYTES:
        raise InputError(f"is past the limit of {limits.TABLE_BYTES >> 20} MB for a file")
    return content
