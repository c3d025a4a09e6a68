"""Stored maps. A frame is computed when someone first asks for it, starts from the frame before, and is kept."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import QuerySet

from optserver.core.diversity import frames
from optserver.core.diversity.energies import checked_constants
from optserver.core.errors import InputError
from optserver.maps import children
from optserver.maps.sources import Census, MapSource
from optserver.runs.models import MapFrame

MOST_FRAMES = 512  # of a longer run, every second generation is shown, then every fourth, and so on
BATCH_FRAMES = 24  # one request computes at most this many frames,
BATCH_PAIRS = 1_000_000  # and stops adding frames at this many pairs, so that a page fills in steadily
ANSWER_POINTS = 100_000
DIGITS = 3  # of a coordinate: a thousandth of the map's radius


@dataclass(frozen=True)
class FramePage:
    frames: list[dict[str, Any]]
    """Those after the generation asked for, in order."""
    cursor: int
    """Frames up to this generation will not change: ask for those after it next time."""
    pending: int
    """Frames that are still to come: ask again at once."""
    edition: str
    """If this changes, earlier frames no longer hold."""


def frames_after(source: MapSource, energy: str, after: int = -1) -> FramePage:
    checked_constants(energy, {})
    generations = source.generations()
    stride = 1 << max(0, (len(generations) - 1) // MOST_FRAMES).bit_length()
    wanted = sorted({*generations[::stride], *generations[-1:]})
    series = f"{energy} {source.edition}"
    stored = MapFrame.objects.filter(**source.owner, series=series)
    missing = _bring_up_to_date(source, energy, series, stored, wanted)
    due = [number for number in wanted if number > after]
    page: list[dict[str, Any]] = []
    cursor, points, all_final, delivered = after, 0, True, 0
    found = stored.filter(generation__in=[n for n in due if not missing or n < missing[0]]).order_by("generation")
    for frame in found.iterator(chunk_size=20):
        delivered += 1
        all_final = all_final and frame.is_final
        cursor = frame.generation if all_final else cursor
        if frame.drawing:
            page.append({"generation": frame.generation, **frame.drawing})
            points += len(frame.drawing["ids"])
        if points > ANSWER_POINTS and all_final:
            break
    return FramePage(page, cursor, len(due) - delivered, f"{series} {stride}")


def _bring_up_to_date(
    source: MapSource, energy: str, series: str, stored: QuerySet[MapFrame], wanted: list[int]
) -> list[int]:
    """Computes one batch of the frames that are missing or stale, and returns the generations that still wait."""
    known = {number: rest for number, *rest in stored.values_list("generation", "is_final", "digest")}
    unsure = [number for number in wanted if number not in known or not known[number][0]]
    batch: list[Census] = []
    while unsure and len(batch) < BATCH_FRAMES and sum(len(each.members.ids) ** 2 for each in batch) < BATCH_PAIRS:
        census = source.census(unsure.pop(0))
        if census.generation not in known or known[census.generation][1] != _digest(census):
            batch.append(census)
        elif census.is_final:
            stored.filter(generation=census.generation).update(is_final=True)
    try:
        drawings = _drawings(source, energy, stored, [census for census in batch if census.members.ids])
    except children.Busy:
        return [census.generation for census in batch] + unsure
    MapFrame.objects.bulk_create(
        [
            MapFrame(
                **source.owner,
                series=series,
                generation=census.generation,
                is_final=census.is_final,
                digest=_digest(census),
                drawing=drawings.get(census.generation, {}),
            )
            for census in batch
        ],
        update_conflicts=True,
        unique_fields=[*source.owner, "series", "generation"],
        update_fields=["is_final", "digest", "drawing"],
    )
    return unsure


def _drawings(
    source: MapSource, energy: str, stored: QuerySet[MapFrame], batch: list[Census]
) -> dict[int, dict[str, Any]]:
    if not batch:
        return {}
    drawn = stored.filter(generation__lte=batch[0].generation).exclude(drawing={}).order_by("generation")
    first, last = drawn.filter(generation__lt=batch[0].generation).first(), drawn.last()
    earlier = _restored(source, last) if last else None
    reference = first.drawing["diversity"] if first else 0.0
    made = children.compute(frames.frames, [census.members for census in batch], energy, earlier, reference)
    return {census.generation: _drawing(census, frame) for census, frame in zip(batch, made, strict=True)}


def _drawing(census: Census, frame: frames.Frame) -> dict[str, Any]:
    return {
        "ids": list(census.members.ids),
        "columns": census.columns,
        "digest": _digest(census),
        "points": frame.points.round(DIGITS).ravel().tolist(),
        "species": frame.species.tolist(),
        "diversity": frame.diversity,
        "largest": frame.largest,
        "trustworthiness": frame.trustworthiness,
        "rank_correlation": frame.rank_correlation,
    }


def _restored(source: MapSource, stored: MapFrame) -> frames.EarlierFrame:
    """Where a stored frame left its members. Of a generation that has changed since, only the ids are known."""
    drawing, census = stored.drawing, source.census(stored.generation)
    population = census.members.population if _digest(census) == stored.digest else None
    return frames.EarlierFrame(
        drawing["ids"], population, np.reshape(drawing["points"], (-1, 2)), np.array(drawing["species"])
    )


def _digest(census: Census) -> str:
    digest = hashlib.sha256(repr(list(census.members.ids)).encode())
    digest.update(np.ascontiguousarray(census.members.population.features).data if census.members.ids else b"")
    return digest.hexdigest()[:16]


def sketch(source: MapSource, generation: int) -> dict[str, Any]:
    """What a page needs to fade a frame the moment a member is clicked: `PointSet.sketch`, as base64 float32."""
    census = _peopled(source, generation)
    population = census.members.population
    short = population.sketch()
    features = short.features - short.features.mean(axis=0)  # centred, so that single precision keeps small differences
    return {
        "digest": _digest(census),
        "metric": short.metric,
        "exact": short is population,
        "features": base64.b64encode(features.astype("<f4").tobytes()).decode(),
    }


def distances_from(source: MapSource, generation: int, member: int) -> list[float]:
    """One row of a frame's distance matrix."""
    population = _peopled(source, generation).members.population
    if not 0 <= member < len(population):
        raise InputError(f"member: generation {generation} has members 0 to {len(population) - 1}, not {member}")
    return population.distances_from([member])[0].tolist()


def settling(
    source: MapSource,
    generation: int,
    energy: str,
    minimizer: str,
    constants: Mapping[str, float],
    start: list[float] | None,
    seed: int,
) -> dict[str, Any]:
    """The steps by which a frame settles from `start` (x, y, x, y, …), or from a random start. Nothing is stored."""
    population = _peopled(source, generation).members.population
    if start is not None and len(start) != 2 * len(population):
        raise InputError(f"start: generation {generation} now has {len(population)} members; give x and y for each")
    points = None if start is None else np.reshape(start, (-1, 2))
    path = children.compute(frames.settling, population, energy, minimizer, constants, points, seed)
    return {
        "steps": path.steps.round(DIGITS).reshape(len(path.steps), -1).tolist(),
        "energies": path.energies,
        "evaluations": path.evaluations,
        "trustworthiness": path.trustworthiness,
    }


def _peopled(source: MapSource, generation: int) -> Census:
    if generation not in source.generations() or not (census := source.census(generation)).members.ids:
        raise InputError(f"generation {generation} has no map")
    return census
