"""The product on the lowest versions that pyproject.toml allows, which `make test` installs."""

import io
import json
import tomllib
from importlib import metadata
from pathlib import Path

import openpyxl
import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from playwright.sync_api import expect

from tests import cluster, servers
from tests.cluster import Cluster
from tests.making import write_problem
from tests.services import Postgres, Redis
from tests.web.run_page.watching import state, visit

pytestmark = pytest.mark.waits

ROOT = Path(__file__).parent.parent
LOWEST = ROOT / ".tools" / "lowest"


@pytest.fixture(autouse=True)
def on_lowest_versions(monkeypatch):
    assert (LOWEST / "installed").exists(), "run `make .tools/lowest/installed` first"
    monkeypatch.setattr(servers, "COMMAND", [LOWEST / "bin/python", "-m", "optserver"])
    monkeypatch.setattr(cluster, "WORKER", [LOWEST / "bin/python", "-m", "optserver_worker"])
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(LOWEST / "numba"))


def read_floors(path):
    project = tomllib.loads(path.read_text())["project"]
    extras = [
        line for extra in ("celery", "mpi", "postgres") for line in project["optional-dependencies"].get(extra, [])
    ]
    return {
        requirement.name: Version(next(bound.version for bound in requirement.specifier if bound.operator == ">="))
        for requirement in map(Requirement, project["dependencies"] + extras)
    }


def test_each_floor_is_the_version_that_is_installed_and_the_worker_has_the_same():
    floors = read_floors(ROOT / "pyproject.toml")
    site = [str(path) for path in LOWEST.glob("lib/*/site-packages")]
    for name, floor in floors.items():
        (installed,) = metadata.distributions(name=name, path=site)
        assert Version(installed.version).release[: len(floor.release)] == floor.release, name
    assert read_floors(ROOT / "workers/pyproject.toml").items() <= floors.items()


def test_the_command_line_runs_the_default_search_on_sqlite_with_mpi(tmp_path):
    problem = write_problem(tmp_path / "case", run={"budget": 16, "seed": 1})
    done = servers.optserver("run", problem, "--backend", "mpi", "--workers", 1, data=tmp_path / "data")
    assert done.returncode == 0 and "16 ok" in done.stdout, done.stderr
    assert servers.optserver("run", "--help", data=tmp_path / "data").returncode == 0


def test_a_server_on_postgresql_with_a_celery_worker_shows_a_run_and_its_findings(tmp_path, browser):
    book, workbook = openpyxl.Workbook(), io.BytesIO()
    for row in (["x1", "x2", "f", "g"], [0.5, 0.5, 9, 9]):
        book.active.append(row)
    book.save(workbook)
    solver = "def solve(d): return {'f': d['x1'], 'g': 1 - d['x1'] + d['x2']}"
    with (
        Postgres() as postgres,
        Redis() as redis,
        Cluster(tmp_path, DATABASE_URL=postgres.url, REDIS_URL=redis.url) as team,
        browser.new_context(base_url=team.server.url) as context,
    ):
        team.add_worker("celery", 1)
        objectives = [{"name": "f"}, {"name": "g"}]
        project = team.project(
            {"s.py": solver}, solver={"python": "s:solve"}, objectives=objectives, run={"budget": 20}
        )
        run, page = team.start(project), context.new_page()
        context.add_cookies([{"name": "sessionid", "value": team.server.admin_session, "url": team.server.url}])
        with page.expect_websocket() as opened:
            visit(page, f"/runs/{run}/")
        expect(state(page)).to_have_text("Finished")
        assert not opened.value.is_closed()

        team.call("POST", f"runs/{run}/earlier-results", content=workbook.getvalue())
        assert len(json.loads(team.http.get(f"runs/{run}/export.json").text)["evaluations"]) == 21
        for path in ("importance", "progress", "failures", "report"):
            assert team.http.get(f"runs/{run}/{path}").is_success, path
        assert servers.wait_for(lambda: team.call("GET", f"runs/{run}/map")["frames"])
        assert "/api/v1/worker/claim" in team.call("GET", "openapi.json")["paths"]
        team.call("POST", f"teams/{team.team}/archives", content=team.http.get(f"projects/{project}/archive").content)
    assert "Traceback" not in team.server.log.read_text()
