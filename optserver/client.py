"""Submits runs to a server, follows them and fetches their results. It loads no Django."""

import hashlib
import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx

from optserver.core.errors import InputError, naming
from optserver.formats.earlier_results import read_results
from optserver.formats.problem_file import read_file, read_with_folder
from optserver.formats.result_columns import find_columns
from optserver.formats.snapshot import describe_links_left_out
from optserver_worker.http_client import open_http_client
from optserver_worker.plain_values import make_plain

PAGE_SIZE = 5000
OUTAGE_SECONDS = 300  # for which `follow` waits for a server that is restarting
PAUSES = (0.1, 2.0)  # between two looks at a run: the first, and the longest while nothing happens
RESULT_KEYS = ("status", "reason", "design", "values", "other_outputs")

Json = dict[str, Any]
logger = logging.getLogger(__name__)


class ServerError(Exception):
    """The server refused a request, with this HTTP `status`, or could not be reached (0)."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Client:
    def __init__(self, url: str, token: str | None = None) -> None:
        """`token` is a personal token; by default OPTSERVER_API_TOKEN."""
        if not (token := (token or os.environ.get("OPTSERVER_API_TOKEN", "")).strip()):
            raise InputError("give a personal token, or set OPTSERVER_API_TOKEN; your account page makes one")
        try:
            self._http = open_http_client(url, "/api/v1/", token, timeout=httpx.Timeout(600, connect=10))
        except ValueError as error:
            raise InputError(str(error)) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Any route, as in `request("POST", f"runs/{run.id}/pause")`. Options are httpx's: json, params, content."""
        url = httpx.URL(path).copy_merge_params(options.pop("params", None) or {})  # httpx would drop the path's own
        try:
            response = self._http.request(method, url, **options)
        except httpx.TransportError as error:
            raise ServerError(f"{self._http.base_url} cannot be reached: {error}") from error
        if not response.is_success:
            is_ours = response.headers.get("Content-Type", "").startswith("application/json")
            cause = response.json().get("detail") if is_ours else None
            raise ServerError(
                cause or f"{response.url}: {response.status_code} {response.reason_phrase}", response.status_code
            )
        return response

    def items(self, path: str, **query: Any) -> Iterator[Json]:
        """Every item of a list, page by page."""
        offset = 0
        while offset is not None:
            page = self.request("GET", path, params=query | {"limit": PAGE_SIZE, "offset": offset}).json()
            yield from page["items"]
            offset = page["next"]

    def run(self, run_id: str) -> "RemoteRun":
        return RemoteRun(self, run_id)

    def submit(
        self,
        file: str | Path,
        *,
        team: str | None = None,
        project: str | None = None,
        name: str = "",
        earlier: Iterable[str | Path] | str | Path = (),
        **settings: Any,
    ) -> "RemoteRun":
        """Uploads a problem file with its folder, and starts a run. Keywords replace keys of its `[run]` table.

        It makes a new project in `team` (a name or an id; by default your only one), unless `project` is the id of one
        to bring up to date. `earlier` are tables of results to start from.
        """
        tables = [Path(earlier)] if isinstance(earlier, str | Path) else list(map(Path, earlier))
        settings = make_plain(settings)
        with naming(file):  # all that can be checked here is, so that a slip leaves nothing on the server
            problem, paths = read_with_folder(Path(file), tables, settings)
            problem.with_settings(settings)
        for line in describe_links_left_out(Path(file).parent, problem):
            logger.warning(line)
        for table in tables:
            with naming(table):
                read_results(find_columns(read_file(table), problem), problem)
        method, place = (
            ("PUT", f"projects/{project}/problem") if project else ("POST", f"teams/{self.team_id(team)}/projects")
        )
        stored = self.request(method, place, json=problem.to_dict()).json()
        self._upload(stored, paths)
        start = {"name": name, "settings": settings, "paused": bool(tables)}
        run = self.run(self.request("POST", f"projects/{stored['id']}/runs", json=start).json()["id"])
        if tables:
            for table in tables:
                for note in run.add_earlier(table)["notes"]:
                    logger.warning("%s: %s", table, note)
            self.request("POST", f"runs/{run.id}/resume")
        return run

    def team_id(self, wanted: str | None = None) -> str:
        """Of the team with this name or id; by default the only one in which you are an editor."""
        teams = [team for team in self.items("teams") if team["role"] != "viewer"]
        found = [team["id"] for team in teams if wanted in (None, team["id"], team["name"])]
        if len(found) != 1:
            raise InputError(
                f"team: give one in which you are an editor: {', '.join(t['name'] for t in teams) or 'none'}"
            )
        return found[0]

    def _upload(self, project: Json, paths: Mapping[str, Path]) -> None:
        """Sends the files that differ from the project's. Files that only the project has stay."""
        folder = f"projects/{project['id']}/files"
        for name, path in paths.items():
            with path.open("rb") as file:
                digest, executable = hashlib.file_digest(file, "sha256").hexdigest(), os.access(path, os.X_OK)
                if project["files"].get(name) != {"digest": digest, "size": file.tell(), "executable": executable}:
                    file.seek(0)
                    self.request("PUT", f"{folder}/{quote(name)}", params={"executable": executable}, content=file)


@dataclass(frozen=True)
class RemoteRun:
    """Its answers are dictionaries with the API's keys."""

    client: Client
    id: str

    def status(self) -> Json:
        """Its state, counts, problem and page."""
        return self.client.request("GET", f"runs/{self.id}").json()

    def follow(self, timeout: float | None = None) -> Iterator[Json]:
        """Each result, from the first, and again if it is replaced. Ends once the run is no longer `busy`."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        cursor, pause = 0, PAUSES[0]
        told: dict[int, int] = {}
        while True:
            changes = self._changes(cursor, deadline)
            for evaluation in changes["evaluations"]:
                result = hash(repr([evaluation[key] for key in RESULT_KEYS]))
                if told.get(evaluation["id"]) != result and evaluation["status"] in ("ok", "failed", "pruned"):
                    yield evaluation
                told[evaluation["id"]] = result
            pause = PAUSES[0] if changes["cursor"] > cursor else min(2 * pause, PAUSES[1])
            cursor, run = changes["cursor"], changes["run"]
            if not changes["more"]:
                if not run["busy"]:
                    return
                if time.monotonic() > deadline:
                    raise TimeoutError(f"the run is still going after {timeout:g} s. {run['remark']}".strip())
                time.sleep(pause)

    def wait(self, timeout: float | None = None) -> Json:
        """Follows the run to its end, and returns its `status`."""
        for _ in self.follow(timeout):
            pass
        return self.status()

    def evaluations(self) -> list[Json]:
        return list(self.client.items(f"runs/{self.id}/evaluations"))

    def front(self) -> list[Json]:
        """By the first objective; with one objective, the best."""
        return list(self.client.items(f"runs/{self.id}/front"))

    def predict(self, design: Mapping[str, Any], outputs: Iterable[str] = ()) -> Json:
        """The `mean` and `std` of each of `outputs`, by its name; by default of the objectives and constraints."""
        body = {"designs": [make_plain(design)], "outputs": list(outputs)}
        return self.client.request("POST", f"runs/{self.id}/predictions", json=body).json()[0]["predicted"]

    def tolerances(self, **question: Any) -> Json:
        """The predicted spread of a design's parts. Keywords: `design` (by default the best), `scatter`, `outputs`."""
        return self.client.request("POST", f"runs/{self.id}/tolerances", json=make_plain(question)).json()

    def solve_parts(self, **question: Any) -> "RemoteRun":
        """Starts a run that solves `count` parts of a `design`, with its `scatter`."""
        return self.client.run(
            self.client.request("POST", f"runs/{self.id}/parts", json=make_plain(question)).json()["id"]
        )

    def keep_share(self, share: float, **question: Any) -> "RemoteRun":
        """Continues as a new run, towards the best design of whose parts this share is feasible."""
        body = make_plain(question | {"share": share})
        return self.client.run(self.client.request("POST", f"runs/{self.id}/keep-share", json=body).json()["id"])

    def fit(self) -> Json:
        """Where one objective fits curves: each parameter's interval, and those that the data cannot tell apart."""
        return dict(self.client.request("GET", f"runs/{self.id}/fit").json())

    def export(self, file: str | Path) -> None:
        """Saves every evaluation, as JSON if the name ends in .json, and otherwise as CSV."""
        suffix = "json" if Path(file).suffix.lower() == ".json" else "csv"
        Path(file).write_bytes(self.client.request("GET", f"runs/{self.id}/export.{suffix}").content)

    def add_earlier(self, file: str | Path, columns: Mapping[str, str] | None = None, fidelity: str = "") -> Json:
        """Adds a table of results. `columns` gives the heading for names that the table spells otherwise.

        `fidelity` names the level at which they were solved, unless the table has a column for that.
        """
        query = {"column": [f"{name}={heading}" for name, heading in (columns or {}).items()], "fidelity": fidelity}
        path = f"runs/{self.id}/earlier-results"
        return self.client.request("POST", path, params=query, content=read_file(Path(file))).json()

    def suggestions(self, timeout: float = 60) -> list[Json]:
        """The designs of a manual run that wait for a result. If there is none yet, it waits for one."""
        deadline = time.monotonic() + timeout
        while True:
            is_running = self.status()["state"] == "running"
            if (found := list(self.client.items(f"runs/{self.id}/suggestions"))) or not is_running:
                return found
            if time.monotonic() > deadline:
                raise TimeoutError(f"the run has suggested no design within {timeout:g} s")
            time.sleep(PAUSES[0])

    def enter_result(
        self,
        evaluation: int | None,
        outputs: Mapping[str, Any] | None = None,
        *,
        design: Mapping[str, Any] | None = None,
        failure: str = "",
        note: str = "",
        correct: bool = False,
    ) -> Json:
        """For a manual run. `evaluation` is a suggestion's id, and `design` holds what you set otherwise."""
        result = make_plain({"id": evaluation, "design": design or {}, "outputs": outputs or {}})
        body = {"results": [result | {"failure": failure, "note": note}], "correct": correct}
        return self.client.request("POST", f"runs/{self.id}/results", json=body).json()

    def _changes(self, cursor: int, deadline: float) -> Json:
        give_up = min(deadline, time.monotonic() + OUTAGE_SECONDS)
        while True:
            try:
                return self.client.request("GET", f"runs/{self.id}/changes", params={"after": cursor}).json()
            except ServerError as error:
                if error.status not in (0, 502, 503, 504) or time.monotonic() > give_up:
                    raise
            time.sleep(PAUSES[1])
