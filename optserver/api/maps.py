"""Diversity maps of runs, and of populations that an outside algorithm sends."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from ninja import Path, Query, Router, Status
from pydantic import Field, StrictFloat, StrictInt, StrictStr

from optserver.access import bin, lookups
from optserver.api.auth import UserRequest, member_run
from optserver.api.messages import Answer, Page, Paging, page_of
from optserver.core.schema import Table
from optserver.core.variables import Name
from optserver.maps import datasets, maps
from optserver.maps.sources import DatasetSource, RunSource
from optserver.runs.models import Dataset
from optserver.teams import links
from optserver.teams.models import Role

router = Router(tags=["maps"])

LAST_GENERATION = 2**31 - 1  # that a database's integer holds


class MapAnswer(Answer):
    id: UUID
    team_id: UUID
    name: str
    created_at: datetime
    url: str = Field(description="Its page")


def _answer(request: UserRequest, dataset: Dataset) -> dict[str, Any]:
    return vars(dataset) | {"url": links.absolute(request, dataset.get_absolute_url())}


class NewMap(Table):
    name: Name


class GivenPopulation(Table):
    distances: list[list[float]] | None = Field(None, description="Square and symmetric. Give this or `rows`")
    rows: list[list[float]] | None = Field(None, description="Each member's numbers, for Euclidean distances")
    ids: list[StrictInt | StrictStr] | None = Field(None, description="A survivor keeps its place by its id")
    columns: dict[Name, list[StrictFloat | StrictStr | None]] = Field({}, description="A value a member, to colour by")


@router.get("runs/{uuid:run_id}/map", response=maps.FramePage)
def read_run_map(
    request: UserRequest,
    run_id: UUID,
    distance: str = "genotype",
    energy: str = "C",
    whole: bool = False,
    after: int = -1,
) -> maps.FramePage:
    """A frame for each generation past `after`, or with `whole` one of all designs. While any are `pending`, ask again
    with `after` set to `cursor`. `distance` is genotype, weighted, objectives or curve:NAME."""
    return maps.frames_after(RunSource(member_run(request, run_id), distance, whole), energy, after)


@router.get("maps", response=Page[MapAnswer])
def list_maps(request: UserRequest, paging: Query[Paging]) -> dict[str, Any]:
    """The uploaded and streamed maps of your teams, the latest first."""
    page = page_of(Dataset.objects.visible_to(request.user), paging)
    return page | {"items": [_answer(request, dataset) for dataset in page["items"]]}


@router.post("teams/{uuid:team_id}/maps", response={201: MapAnswer})
def open_map(request: UserRequest, team_id: UUID, given: NewMap) -> Status:
    """An empty map with a live page, to which populations are then sent."""
    dataset = datasets.open_stream(lookups.team(request, team_id, Role.EDITOR), request.user, given.name)
    return Status(201, _answer(request, dataset))


@router.put("maps/{uuid:dataset_id}/generations/{int:generation}", response={204: None})
def send_population(
    request: UserRequest, dataset_id: UUID, generation: Annotated[int, Path(le=LAST_GENERATION)], given: GivenPopulation
) -> Status:
    """Generations come in rising order. Sending one again, unchanged, does no harm."""
    datasets.add_generation(lookups.dataset(request, dataset_id, Role.EDITOR), generation, **dict(given))
    return Status(204, None)


@router.get("maps/{uuid:dataset_id}", response=maps.FramePage)
def read_map(request: UserRequest, dataset_id: UUID, energy: str = "C", after: int = -1) -> maps.FramePage:
    """Its frames, in the same way as a run's."""
    return maps.frames_after(DatasetSource(lookups.dataset(request, dataset_id)), energy, after)


@router.delete("maps/{uuid:dataset_id}", response={204: None})
def delete_map(request: UserRequest, dataset_id: UUID) -> Status:
    """Moves it to the team's bin."""
    bin.discard(lookups.dataset(request, dataset_id, Role.EDITOR), request.user)
    return Status(204, None)
