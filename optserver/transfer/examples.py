"""The problems that come with the product."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.contrib.auth.models import User

import optserver_examples
from optserver.core.problem import Problem
from optserver.formats.problem_file import parse_toml
from optserver.runs import projects
from optserver.runs.models import Project
from optserver.teams.models import Team
from optserver.transfer import archive_import

FIRST = ("naca4412", "beam", "zdt1", "rastrigin", "naca0012")  # they need nothing installed


@dataclass(frozen=True)
class Example:
    name: str
    path: Path
    problem: Problem
    archive: Path | None
    """A finished run of it, for a solver that is slow or has to be installed."""

    def add(self, team: Team, user: User | None) -> Project:
        return projects.create(team, *projects.read_folder(self.path, [self.archive] if self.archive else []), user)


def open_archive(archive: Path, team: Team, user: User | None) -> Project:
    with archive.open("rb") as file:
        return archive_import.read_archive(file, team, user)


@cache
def by_name() -> dict[str, Example]:
    paths = {path.parent.name: path for path in Path(optserver_examples.__file__).parent.glob("*/problem.toml")}
    return {name: _example(paths[name]) for name in dict.fromkeys([*FIRST, *sorted(paths)])}


def _example(path: Path) -> Example:
    problem = Problem.from_dict(parse_toml(path.read_bytes()))
    return Example(path.parent.name, path, problem, min(path.parent.glob("*.zip"), default=None))
