"""The `[solver]` table of a problem: what solves a design, and with which files."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from optserver.core.errors import InputError
from optserver.core.outputs import PatternText
from optserver.core.paths import InnerPath
from optserver.core.resources import Resources
from optserver.core.schema import AnyCase, Table
from optserver.core.variables import Choice, Name, Number, Text, Whole

MOST_SEATS = 1_000_000

Seats = Annotated[Whole, Field(ge=1, le=MOST_SEATS)]
Command = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=10_000)]
Delimiter = Annotated[str, Field(pattern=r"^[^\s\x00]+$", max_length=10)]


class Solver(Table):
    # None of these changes what a design's result is.
    FREE_KEYS: ClassVar = (
        "timeout",
        "retries",
        "retry_if",
        "read_only",
        "keep",
        "pictures",
        "progress",
        "tags",
        "licences",
        "resources",
    )

    command: Command | None = None
    steps: tuple[Command, ...] = Field((), max_length=100)  # commands that run in turn
    python: Text | None = None
    builtin: Name | None = None
    manual: bool = False  # people do the experiments, and enter the results
    options: dict[Name, Choice] = {}  # of a built-in
    values: dict[Name, Choice] = {}  # constants, for the solver and for formulas
    protocol: Annotated[Literal["json", "dakota", "easy"], AnyCase] = "json"
    aprepro: bool = False  # the form of Dakota's parameter file
    timeout: Number | None = Field(None, gt=0, le=1e9)
    retries: int = Field(0, ge=0, le=20)
    fail_if: tuple[PatternText, ...] = Field((), max_length=100)
    retry_if: tuple[PatternText, ...] = Field((), max_length=100)  # these mean "try later"
    files: tuple[InnerPath, ...] | None = None
    read_only: tuple[InnerPath, ...] = ()  # files that all evaluations share, and that are not copied
    templates: tuple[InnerPath, ...] = ()
    delimiters: tuple[Delimiter, Delimiter] = ("{", "}")  # of a template's fields
    keep: tuple[InnerPath, ...] = ()  # files that an evaluation's page offers for download
    pictures: bool = True  # whether those that it draws are kept, where `keep` names none
    progress: InnerPath | None = None  # a table that it keeps writing, in place of progress.jsonl
    tags: tuple[Name, ...] = ()  # that a worker must carry
    licences: dict[Name, Seats] = Field({}, max_length=20)  # that an evaluation holds
    resources: Resources = Resources()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.command, self.steps, self.python is not None, self.builtin, self.manual))) != 1:
            raise ValueError("give exactly one of command, steps, python and builtin, or manual = true")
        if self.manual and (keys := self.to_dict().keys() - {"manual", "values"}):
            raise InputError("is for a program, and a manual run has none", (min(keys),))
        if self.python is not None:
            module, _, function = self.python.partition(":")
            if not all(part.isidentifier() for part in (*module.split("."), function)):
                raise InputError(f"python should read 'module:function', not '{self.python}'", ("python",))
        if self.command is None and self.protocol != "json":
            raise ValueError("only a command takes a protocol")
        if self.builtin is None and self.options:
            raise ValueError("only a builtin takes options")
        if self.builtin is not None and self.fail_if:
            raise InputError("a builtin prints nothing", ("fail_if",))
        if self.builtin is not None and (
            keys := self.to_dict().keys() & {"retry_if", "read_only", "progress", "licences", "resources"}
        ):
            raise InputError("is for a program of your own, not for a builtin", (min(keys),))
        return self

    @property
    def runs_code(self) -> bool:
        """Whether it is a user's own program, which takes a permission of its own to set up."""
        return self.builtin is None and not self.manual
