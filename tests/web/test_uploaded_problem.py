import json

import tomli_w
from django.core.files.uploadedfile import SimpleUploadedFile

from optserver.runs.models import Project


def test_a_problem_file_among_uploaded_files_replaces_the_problem(client, make_project, owner):
    project = make_project()
    client.force_login(owner)

    def upload(texts):
        listing = json.dumps([[name, len(text)] for name, text in texts.items()])
        body = {"bundle": SimpleUploadedFile("bundle", "".join(texts.values()).encode()), "listing": listing}
        answer = client.post(f"/projects/{project.pk}/files/upload/", body, headers={"Accept": "application/json"})
        return answer.text, Project.objects.get(pk=project.pk)

    changed = tomli_w.dumps(project.problem.with_settings({"budget": 77}).to_dict())
    answer, stored = upload({"wing.toml": changed.replace("budget", "bugdet"), "mesh.toml": "cells = 3"})
    assert ("bugdet" in answer, stored.problem, stored.files) == (True, project.problem, {})
    _, stored = upload({"wing.toml": changed, "mesh.toml": "cells = 3"})
    assert (stored.problem.run.budget, list(stored.files)) == (77, ["mesh.toml"])
