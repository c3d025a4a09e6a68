"""The fields of the problem form: what each is called, and how its text stands for a key of the problem."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from optserver.core.stopping import StoppingRules
from optserver.formats.variable_table import read_choices
from optserver.web.forms import cells
from optserver_worker.solvers import BUILTINS

FIRST_BUDGET = 60  # of a project made in the browser; a run is easily extended, but solver time is not given back


@dataclass(frozen=True)
class Kind:
    show: Callable[[Any], str]
    read: Callable[[str], Any]
    widget: str = "text"


def _read_scatter(text: str) -> float | str:
    return f"{cells.read_number(text[:-1].strip())}%" if text.endswith("%") else cells.read_number(text)


TEXT = Kind(cells.show, str)
PROSE = Kind(cells.show, str, "textarea")
NUMBER = Kind(cells.show, cells.read_number, "number")
SCATTER = Kind(cells.show, _read_scatter)
CHOICES = Kind(cells.show_choices, read_choices)
LINES = Kind(cells.show_lines, cells.read_lines, "textarea")
VALUES = Kind(cells.show_values, cells.read_values, "textarea")
RESOURCES = Kind(lambda resources: cells.show_values(resources.to_dict()), cells.read_values, "textarea")
WORDS = Kind(" ".join, str.split)
RULE = Kind(cells.show_rule, cells.read_rule)
VALUES_IN_A_LINE = Kind(cells.show_values_in_a_line, cells.read_values_from_a_line)
FLAG = Kind(cells.show, "true".__eq__)


@dataclass(frozen=True)
class Field:
    key: str
    label: str
    kind: Kind = TEXT
    hint: str = ""
    options: tuple[tuple[str, str], ...] = ()
    """Values and their labels, for a field that offers only these."""
    when: str = ""
    """'solver.kind=command python': it shows, and counts, only while that field has one of those values."""
    placeholder: str = ""


def _words(*words: str) -> tuple[tuple[str, str], ...]:
    return tuple((word, word.capitalize()) for word in words)


NAME = Field("name", "Name")
UNIT = Field("unit", "Unit")
FORMULA = Field("formula", "Formula", placeholder="Optional")
ABOUT = (NAME, Field("description", "Description", PROSE))

# Sections with a row for each entry.
TABLES = {
    "variables": (
        NAME,
        Field("type", "Type", options=_words("real", "integer", "choice")),
        Field("lower", "Lower", NUMBER),
        Field("upper", "Upper", NUMBER),
        Field("step", "Step", NUMBER),
        Field("log", "Scale", FLAG, options=(("false", "Linear"), ("true", "Log"))),
        Field("choices", "Choices", CHOICES, placeholder="Choices, such as: steel, aluminium"),
        Field("baseline", "Baseline"),
        UNIT,
        Field("importance", "Class"),
        Field("active_if", "Active if", placeholder="Always"),
        Field("scatter", "Scatter", SCATTER, placeholder="None"),
    ),
    "cases": (NAME, Field("values", "Values", VALUES_IN_A_LINE, placeholder="Such as: mach = 0.8, alpha = 2")),
    "fidelities": (
        NAME,
        Field("values", "Values", VALUES_IN_A_LINE, placeholder="Such as: cells = 80"),
        Field("cost", "Cost", NUMBER, placeholder="Optional"),
    ),
    "importance": (NAME, Field("factor", "Factor", NUMBER)),
    "objectives": (
        NAME,
        Field("goal", "Goal", options=_words("minimize", "maximize")),
        UNIT,
        FORMULA,
        Field("curve", "Curve", placeholder="Optional"),
        Field("target", "Target file", placeholder="Optional"),
        Field("sigma", "Sigma", NUMBER),
    ),
    "constraints": (
        NAME,
        Field("min", "At least", NUMBER),
        Field("max", "At most", NUMBER),
        UNIT,
        FORMULA,
        Field("tolerance", "Tolerance", NUMBER),
        Field("margin", "Margin", NUMBER),
    ),
    "outputs": (
        NAME,
        UNIT,
        Field("rule", "Where it stands", RULE, placeholder='file = "polar.txt", column = "CD"'),
        Field("formula", "Or a formula"),
    ),
}

_BUILTIN, _COMMAND, _CODE = "solver.kind=builtin", "solver.kind=command", "solver.kind=command steps python"
_PROGRAM = f"{_CODE} builtin"
SOLVER = (
    Field(
        "kind",
        "Kind",
        options=(
            ("command", "A command"),
            ("steps", "Commands in turn"),
            ("python", "A Python function"),
            ("builtin", "A built-in"),
            ("manual", "People, by hand"),
        ),
    ),
    Field("builtin", "Built-in", options=tuple((name, name) for name in BUILTINS), when=_BUILTIN),
    Field("command", "Command", PROSE, "Runs in a fresh copy of the project's files.", when=_COMMAND),
    Field("steps", "Steps", LINES, "A command a line. The first that fails ends the solve.", when="solver.kind=steps"),
    Field(
        "python",
        "Function",
        hint="Takes the design as a dictionary, and returns one of outputs.",
        when="solver.kind=python",
        placeholder="module:function",
    ),
    Field(
        "protocol",
        "Protocol",
        hint="With JSON it reads params.json and writes results.json.",
        options=(("json", "JSON"), ("dakota", "Dakota"), ("easy", "EASY")),
        when=_COMMAND,
    ),
    Field(
        "aprepro",
        "Parameter file",
        FLAG,
        options=(("false", "Standard"), ("true", "APREPRO")),
        when="solver.protocol=dakota",
    ),
    Field("timeout", "Timeout in seconds", NUMBER, placeholder="None", when=_PROGRAM),
    Field("retries", "Retries after a failure", NUMBER, when=_PROGRAM),
)
_RESOURCES_HINT = 'One a line: cores = 64, nodes = 2, gpus = 1, memory = "16G" or time = "2h".'
MORE_SOLVER = (
    Field("files", "Copy only these files", LINES, "A path or pattern a line. By default, all.", when=_CODE),
    Field("read_only", "Read-only files", LINES, "Large files that are shared, not copied. A path a line.", when=_CODE),
    Field("templates", "Templates to fill in", LINES, "A path or pattern a line.", when=_CODE),
    Field("delimiters", "Around a template's fields", WORDS, "Two marks, such as << >>.", when=_CODE),
    Field("fail_if", "Fail if it prints", LINES, "A regular expression a line.", when=_CODE),
    Field("retry_if", "Try later if it prints", LINES, "A regular expression a line. It costs no budget.", when=_CODE),
    Field("licences", "Licence seats it holds", VALUES, "One a line, such as ansys = 1.", when=_CODE),
    Field("resources", "Resources it needs", RESOURCES, _RESOURCES_HINT, when=_CODE),
    Field(
        "progress",
        "Progress table",
        hint="A file to which it keeps adding rows, such as history.csv.",
        when=_CODE,
        placeholder="progress.jsonl",
    ),
    Field("keep", "Files to keep", LINES, "Offered on each evaluation's page.", when=_CODE),
    Field(
        "pictures",
        "Pictures that it draws",
        FLAG,
        options=(("true", "Are shown"), ("false", "Are not kept")),
        when=_CODE,
    ),
    Field("values", "Constant values", VALUES, "One a line, such as mach = 0.8. For the solver and for formulas."),
    Field("tags", "Worker tags", LINES, "A tag a line. Only workers with all of them take the work.", when=_PROGRAM),
)
OPTIONS = tuple(
    Field(f"{name}.{key}", option.description, NUMBER, when=f"solver.builtin={name}", placeholder=f"{option.default:g}")
    for name, builtin in BUILTINS.items()
    for key, option in builtin.options.items()
)

_GENETIC, _SCREENED = "run.algorithm=ga ipe", "run.algorithm=ipe"
START = (
    Field(
        "algorithm",
        "Algorithm",
        options=(
            ("auto", "auto: the default"),
            ("ipe", "ipe: screened GA"),
            ("ga", "ga: plain GA"),
            ("lhs", "lhs: Latin hypercube"),
            ("sobol", "sobol: Sobol sequence"),
            ("grid", "grid: full factorial"),
            ("oat", "oat: one at a time"),
        ),
    ),
    Field("budget", "Budget in evaluations", NUMBER),
    Field("batch", "Evaluations at once", NUMBER, placeholder="Automatic"),
    Field("seed", "Seed", NUMBER, placeholder="Random"),
    Field("levels", "Levels", NUMBER, "Values of each variable, from bound to bound.", when="run.algorithm=grid oat"),
)
# A form gives a run no designs, so only a problem that has `table` is offered it.
START_OF_TABLE = (replace(START[0], options=(*START[0].options, ("table", "table: no search"))), *START[1:])
MORE_RUN = (
    *(
        Field(
            key,
            str(rule.title),
            NUMBER,
            str(rule.description),
            placeholder=str(rule.default or "Never"),
            when=_PROGRAM if key == "stop_after" else "",
        )
        for key, rule in StoppingRules.model_fields.items()
    ),
    Field(
        "noisy",
        "Noisy solver",
        FLAG,
        "Whether the same design can give another result.",
        options=(("", "Let auto find out"), ("true", "Yes"), ("false", "No")),
    ),
    Field(
        "steady",
        "Refill a free slot",
        FLAG,
        options=(("", "Automatic"), ("true", "At once"), ("false", "By generation")),
    ),
    Field(
        "prune",
        "Hopeless solves",
        FLAG,
        "Judged by the progress that the solver shows.",
        options=(("false", "Run to their end"), ("true", "Are pruned")),
        when=_PROGRAM,
    ),
    Field(
        "niching",
        "Niching",
        hint="Keeps several optima alive.",
        options=_words("none", "sharing", "crowding"),
        when=_GENETIC,
    ),
    Field("population", "Population", NUMBER, when=_GENETIC),
    Field("crossover", "Crossover probability", NUMBER, when=_GENETIC),
    Field("mutation", "Mutation probability", NUMBER, "For each bit.", when=_GENETIC),
    Field("tournament", "Tournament probability", NUMBER, "That the better of two wins.", when=_GENETIC),
    Field("bits", "Bits a variable", NUMBER, when=_GENETIC),
    Field("sharing_radius", "Sharing radius", NUMBER, when=_GENETIC),
    Field("neighbours", "Neighbours (T)", NUMBER, "Designs that train each network.", when=_SCREENED),
    Field("exact_share", "Exact share (σ)", NUMBER, "Of each generation.", when=_SCREENED),
    Field("exact_generations", "Exact generations", NUMBER, "Before screening begins.", when=_SCREENED),
)
