"""The preview of earlier results."""

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from optserver.runs import projects
from optserver.runs.models.evaluation import unpack
from tests.web.forms import read_fields


def test_columns_stay_with_their_names_if_the_problem_is_edited_after_the_preview(client, owner, make_project):
    client.force_login(owner)
    project = make_project()
    path = reverse("import-results", args=[project.pk])
    preview = client.post(path, {"table": SimpleUploadedFile("old.csv", b"x1,x2,f\n0.25,0.75,3\n")})
    fields = read_fields(preview.text) | {"save": ""}
    del fields["table"]
    projects.update(project, project.problem.replace(variables=project.problem.variables[::-1]), None, None)
    client.post(path, fields)
    run = project.runs.get()
    assert run.problem.design(unpack(run.evaluations.get(number=1).point)) == {"x1": 0.25, "x2": 0.75}
