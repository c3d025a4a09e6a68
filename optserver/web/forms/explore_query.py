"""What the page of predictions sends: a design as one number a variable, and variables by their places."""

import numpy as np
from django.http import QueryDict

from optserver.core.arrays import Floats, Ints
from optserver.core.errors import InputError, naming
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.core.variables import Design
from optserver.web.forms import problem_fields


def read_point(query: QueryDict, key: str, space: Space) -> Floats:
    """A choice is its index. Like an earlier result, it may be a design that is not allowed."""
    try:
        point = np.array([[float(text) for text in query.get(key, "").split(",")]])
    except ValueError:
        point = np.empty((1, 0))
    if point.shape[1] != len(space.middle) or not np.isfinite(point).all() or not space.can_place(point)[0]:
        raise InputError("The address holds no design of this run. Choose one to start from.")
    rounded, whole = space.to_grid_points(space.to_unit(point)), space.free[space.is_choice]
    point[:, whole] = rounded[:, whole]
    return space.canonical(point)[0]


def read_design(query: QueryDict, problem: Problem) -> Design:
    return problem.design(read_point(query, "at", Space(problem)))


def read_columns(query: QueryDict, key: str, space: Space) -> Ints:
    """Places of variables that are not fixed."""
    free = {str(column): column for column in space.free.tolist()}
    texts = [text for text in query.get(key, "").split(",") if text]
    if len(texts) > len(free) or not free.keys() >= set(texts):
        raise InputError("The address names a variable that this run does not vary.")
    return np.array([free[text] for text in texts], dtype=np.int64)


def read_scatter(query: QueryDict, problem: Problem) -> dict[str, float | str]:
    """From a field `scatter.NAME` for each variable that has one. An empty field is no scatter."""
    scatter = {}
    for variable in problem.variables:
        if (text := query.get(f"scatter.{variable.name}")) is not None:
            with naming(f"The scatter of {variable.name}"):
                scatter[variable.name] = problem_fields.SCATTER.read(text.strip()) if text.strip() else 0
    return scatter
