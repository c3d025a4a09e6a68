"""Read-only files on their ways into a project and out of it, with a limit for other files that is tiny."""

import io
import os

import pytest
import tomli_w
from django.urls import reverse

from optserver import InputError, Problem
from optserver.core import limits
from optserver.formats import snapshot
from optserver.runs import lifecycle, projects
from optserver.storage import files
from optserver.teams import people
from optserver.teams.models import ApiToken
from optserver.transfer import archive_export, archive_import
from optserver_worker.file_cache import FETCHED_BYTES
from tests.cluster import Cluster
from tests.making import problem_dict
from tests.web.forms import submit

pytestmark = pytest.mark.waits

MESH = b"0123456789" * 300_000  # several chunks
SOLVER = {"command": "./solve", "read_only": ["case"], "templates": ["case/deck"]}


@pytest.fixture(autouse=True)
def tiny_limit(monkeypatch):
    monkeypatch.setattr(limits, "PROJECT_BYTES", 1000)


@pytest.fixture
def coder(client, owner):
    owner.user_permissions.add(people.code_permission())
    client.force_login(owner)
    return client


def read_mesh(project):
    project.refresh_from_db()
    return files.path_of(project.files["case/mesh"]["digest"]).read_bytes()


def test_a_mesh_goes_through_the_page_and_an_archive(coder, team, settings, tmp_path):
    problem = tomli_w.dumps(problem_dict(solver=SOLVER)).encode()
    folder = {"a.toml": problem, "case/mesh": MESH, "case/deck": b"{x1} {x2}", "solve": b"#!/bin/sh"}
    assert "faults" not in submit(coder, reverse("project-from-file", args=[team.pk]), files=folder)
    project = team.projects.get()
    assert coder.get(reverse("project-files", args=[project.pk])).text.count(">read-only<") == 1
    lifecycle.start(project, None)
    with pytest.raises(InputError, match=r"belong in \[solver\] read_only"):
        projects.update(project, Problem.from_dict(problem_dict(solver={"command": "./solve"})), None, None)
    archive = b"".join(archive_export.write_archive(project))
    settings.DATA_FOLDER = tmp_path
    assert read_mesh(archive_import.read_archive(io.BytesIO(archive), team, None)) == MESH


def test_the_api_takes_only_a_read_only_file_past_the_limit(coder, owner, make_project, monkeypatch):
    project, token = make_project(solver=SOLVER), ApiToken.issue(user=owner, name="test")[1]

    def put(name):
        path = f"/api/v1/projects/{project.pk}/files/{name}"
        return coder.put(path, MESH, headers={"Authorization": f"Bearer {token}"})

    assert put("case/mesh").status_code == 200 and read_mesh(project) == MESH
    assert "read_only" in put("mesh").json()["detail"] and "read_only" in put("case/deck").json()["detail"]
    monkeypatch.setattr(limits, "READ_ONLY_BYTES", len(MESH))
    assert put("case/mesh").status_code == 200
    assert "read-only files are limited" in put("case/second").json()["detail"]


def test_a_mesh_may_be_a_link_and_need_not_be_listed_twice(tmp_path):
    (folder := tmp_path / "case").mkdir()
    (folder / "mesh").symlink_to(mesh := tmp_path / "elsewhere")
    mesh.write_bytes(MESH)
    problem = Problem.from_dict(problem_dict(solver={"command": "true", "files": [], "read_only": ["mesh"]}))
    assert list(snapshot.select_files(folder, problem)) == ["mesh"]
    os.truncate(mesh, limits.READ_ONLY_BYTES + 1)
    with pytest.raises(InputError, match="20 GB"):
        snapshot.select_files(folder, problem)
    with pytest.raises(InputError, match=r"read_only: no file .* 'mesh'"):
        snapshot.check_named_files([], problem)


def test_a_run_over_mpi_outlives_a_solver_that_spoils_its_mesh_once(tmp_path):
    spoil = f"if mkdir {tmp_path}/spoiled; then chmod u+w mesh; printf 99 >> mesh; fi"
    solver = {"command": spoil + '; echo "{\\"f\\": $(tail -c 2 mesh)}" > results.json', "read_only": ["mesh"]}
    with Cluster(tmp_path / "cluster") as cluster:
        worker = cluster.add_worker("mpi", 2)
        project = cluster.project({"mesh": " " * 2 * FETCHED_BYTES + "42"}, solver=solver)
        rows = cluster.finish(cluster.start(project, algorithm="lhs", budget=6))
        assert [(row["status"], row["f"]) for row in rows] == [("ok", "42.0")] * 6
    assert len([path for path in worker.folder.rglob("*") if path.stat().st_size > FETCHED_BYTES]) == 1
