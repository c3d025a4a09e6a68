"""Takes in anyone's data to map: a file at once, or an outside algorithm's populations one by one."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from optserver.core.diversity.distances import PointSet
from optserver.core.diversity.matrix import check_size, checked
from optserver.core.errors import InputError
from optserver.formats.map_table import MapTable
from optserver.runs.models import Dataset, DatasetGeneration
from optserver.runs.outcomes import storable
from optserver.teams.models import Team

COLUMNS = 20  # to colour by
TEXT_LENGTH = 100
LARGEST = 1e30  # a page computes in single precision

Cell = float | str | None


def upload(team: Team, user: User, name: str, table: MapTable) -> Dataset:
    with transaction.atomic():
        dataset = Dataset.objects.create(team=team, created_by=user, name=_name(name), note=storable(table.note))
        _generation(dataset, 1, table.population, [""] * len(table.population), table.labels[:COLUMNS]).save()
    return dataset


def open_stream(team: Team, user: User, name: str) -> Dataset:
    return Dataset.objects.create(team=team, created_by=user, name=_name(name), is_stream=True)


def add_generation(
    dataset: Dataset,
    number: int,
    *,
    distances: list[list[float]] | None = None,
    rows: list[list[float]] | None = None,
    ids: Sequence[int | str] | None = None,
    columns: Mapping[str, Sequence[Cell]] | None = None,
) -> None:
    """Generations come in rising order. Sending one again, unchanged, does nothing."""
    if not dataset.is_stream:
        raise InputError("this map is of an uploaded file; open a new one to send populations to")
    population, columns = _population(distances, rows), columns or {}
    names = [""] * len(population) if ids is None else list(map(str, ids))
    if len(columns) > COLUMNS:
        raise InputError(f"columns: {len(columns)} is past the limit of {COLUMNS}")
    for name, values in [("ids", names), *columns.items()]:
        if len(values) != len(population):
            raise InputError(f"{name}: {len(values)} values for {len(population)} members")
    new = _generation(dataset, number, population, names, list(columns.items()))
    with transaction.atomic():
        Dataset.objects.select_for_update().get(pk=dataset.pk)
        old = dataset.generations.filter(number__gte=number).order_by("number").first()
        if old is None:
            new.save()
        elif (old.number, bytes(old.stored), old.ids, old.columns) != (number, new.stored, new.ids, new.columns):
            raise InputError(f"generation {old.number} is already stored; send a later one, or open a new map")


def _population(distances: list[list[float]] | None, rows: list[list[float]] | None) -> PointSet:
    if distances is not None and rows is None:
        return PointSet(checked(distances), "given")
    if distances is not None or not rows or not rows[0]:
        raise InputError("give either distances, a square matrix, or rows, a list of numbers for each member")
    check_size(len(rows))
    for i, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(f"rows[{i}] has {len(row)} numbers, but rows[0] has {len(rows[0])}")
    features = np.array(rows, dtype=float)
    for i, j in np.argwhere(~np.isfinite(features))[:1]:
        raise InputError(f"rows[{i}][{j}] is {features[i, j]}: it must be finite")
    return PointSet(features, "euclidean")


def _generation(
    dataset: Dataset, number: int, population: PointSet, ids: list[str], columns: Sequence[tuple[str, Sequence[Any]]]
) -> DatasetGeneration:
    if np.abs(population.features).max() > LARGEST:
        raise InputError(f"holds numbers beyond {LARGEST:g}; scale them down")
    generation = DatasetGeneration(
        dataset=dataset,
        number=number,
        size=len(population),
        metric=population.metric,
        ids=list(map(_cell, ids)),
        columns=[[_cell(name), list(map(_cell, values))] for name, values in columns],
    )
    generation.features = population.features
    return generation


def _cell(value: Cell) -> Cell:
    if isinstance(value, str):
        return storable(value[:TEXT_LENGTH])
    return value if value is not None and math.isfinite(value) else None


def _name(name: str) -> str:
    return storable(name.strip()[:200]) or "Map"
