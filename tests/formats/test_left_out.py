import pytest
from django.urls import reverse

from optserver.formats.snapshot import select_files
from optserver.runs.models import Project
from optserver.teams import people
from optserver.teams.models import ApiToken
from tests.formats.test_snapshot import problem, write
from tests.web.forms import send

STAY = {"solve", "inputs/params.json", "old/results.json", "pyvenv.cfg"}
GO = {".env", "a/.git/HEAD", "__pycache__/a.pyc", "results.json", "wrk/0/task.res", "env/pyvenv.cfg"}


@pytest.mark.parametrize("way", ["folder", "upload", "api"])
def test_the_same_files_are_left_out_whichever_way_they_come(way, client, owner, make_project, tmp_path):
    owner.user_permissions.add(people.code_permission())
    project = make_project(solver={"command": "./solve"})
    if way == "folder":
        write(tmp_path, *STAY, *GO)
        project.files = select_files(tmp_path, problem())
    elif way == "upload":
        client.force_login(owner)
        send(client, reverse("file-upload", args=[project.pk]), {}, dict.fromkeys(STAY | GO, b"x"))
    else:
        headers = {"Authorization": f"Bearer {ApiToken.issue(user=owner, name='script')[1]}"}
        for name in STAY | GO:
            answer = client.put(f"/api/v1/projects/{project.pk}/files/{name}", b"x", headers=headers)
            assert answer.status_code == (422 if name in GO else 200)
    names = project.files if way == "folder" else Project.objects.get().files
    assert {name for name in names if not name.endswith(".empty-folder")} == STAY
