"""What the script of a map loads, for a run or a dataset."""

import functools
from collections.abc import Callable
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_GET, require_POST
from pydantic import BaseModel, Field, ValidationError

from optserver.access import lookups
from optserver.core.diversity.energies import CONSTANTS
from optserver.core.errors import InputError
from optserver.maps import maps
from optserver.maps.sources import DatasetSource, MapSource, RunSource
from optserver.web.forms import answers

_CONSTANTS = {energy: {name: asdict(constant) for name, constant in own.items()} for energy, own in CONSTANTS.items()}


class _Settling(BaseModel):
    energy: str
    minimizer: str
    constants: dict[str, float]
    start: list[float] | None
    seed: int = Field(ge=0)


def _of_source(answer: Callable[..., dict[str, Any]]) -> Callable[..., JsonResponse]:
    """Finds the source through the look-up of its page. A refusal is JSON, whose message the script shows."""

    @functools.wraps(answer)
    def view(
        request: HttpRequest, run_id: UUID | None = None, dataset_id: UUID | None = None, **place: int
    ) -> JsonResponse:
        try:
            return JsonResponse(answer(request, _source(request, run_id, dataset_id), **place))
        except InputError as error:
            return answers.refuse([answers.Fault(str(error))], 400)

    return view


def _source(request: HttpRequest, run_id: Any, dataset_id: Any) -> MapSource:
    if dataset_id:
        return DatasetSource(lookups.dataset(request, dataset_id))
    run = lookups.run(request, run_id).run
    return RunSource(run, request.GET.get("distance", "genotype"), request.GET.get("whole") == "true")


@require_GET
@_of_source
def frames(request: HttpRequest, source: MapSource) -> dict[str, Any]:
    try:
        after = int(request.GET.get("after", -1))
    except ValueError:
        raise InputError("after: is not a generation's number") from None
    page = maps.frames_after(source, request.GET.get("energy", "C"), after)
    return vars(page) | {"choices": {"distances": source.distance_choices(), "constants": _CONSTANTS}}


@require_GET
@_of_source
def sketch(request: HttpRequest, source: MapSource, generation: int) -> dict[str, Any]:
    return maps.sketch(source, generation)


@require_GET
@_of_source
def distances(request: HttpRequest, source: MapSource, generation: int, member: int) -> dict[str, Any]:
    return {"distances": maps.distances_from(source, generation, member)}


@require_POST
@_of_source
def settling(request: HttpRequest, source: MapSource, generation: int) -> dict[str, Any]:
    """Changes nothing: it is a POST because the points that it starts from don't fit in an address."""
    if request.content_type != "application/json":
        raise InputError("the body must be JSON")
    try:
        asked = _Settling.model_validate_json(request.body)
    except ValidationError as error:
        raise InputError("; ".join(f"{cause['loc']}: {cause['msg']}" for cause in error.errors()[:3])) from None
    return maps.settling(source, generation, **dict(asked))
