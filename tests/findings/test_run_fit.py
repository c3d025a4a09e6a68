"""A stored run that fits two curves, which are linear in its variables, so that least squares gives the answer."""

import io

import numpy as np
import pytest
from django.urls import reverse

from optserver.cli import summary
from optserver.core.problem import Problem
from optserver.findings import report
from optserver.findings.fit import describe_fit
from optserver.runs import continuing, lifecycle, projects
from optserver.storage import files
from optserver.transfer.archive_export import write_archive
from optserver.transfer.archive_import import read_archive
from tests.making import drive, problem_dict

MATRIX = np.random.default_rng(0).standard_normal((2, 30, 2))
MEASURED = MATRIX @ [0.3, 0.6] + [[0.05], [0.2]] * np.random.default_rng(1).standard_normal((2, 30))
VARIABLES = [{"name": name, "lower": 0, "upper": 1} for name in ("x1", "items")]


def solve(design):
    return dict(zip("uv", (MATRIX @ [design["x1"], design["items"]]).tolist(), strict=True))


def objectives(*sigmas):
    curves = [{"curve": n, "target": f"{n}.csv", "sigma": sigma} for n, sigma in zip("uv", sigmas, strict=True)]
    return [{"name": "misfit", "curves": curves}]


def test_the_fit_is_told_everywhere_and_outlasts_an_archive_and_new_sigmas(team, owner, client, capsys):
    keys = {
        "solver": {"command": "solve"},
        "variables": VARIABLES,
        "objectives": objectives(0.1, 0.4),
        "run": {"budget": 14, "batch": 2, "seed": 1},
    }
    texts = {f"{name}.csv": "\n".join(map(str, y.tolist())) for name, y in zip("uv", MEASURED, strict=True)}
    entries = {name: files.store([text.encode()]) for name, text in texts.items()}
    project = projects.create(team, Problem.from_dict(problem_dict(**keys)), entries, None)
    run = drive(lifecycle.start(project, None), solve)

    fit, weighted = describe_fit(run), (MATRIX / [[[0.1]], [[0.4]]]).reshape(-1, 2)
    stds = np.sqrt(np.linalg.inv(weighted.T @ weighted).diagonal())
    best = np.linalg.lstsq(weighted, (MEASURED / [[0.1], [0.4]]).ravel(), rcond=None)[0]
    assert [each.std for each in fit.parameters.values()] == pytest.approx(stds, rel=0.01)
    assert [(each.low + each.high) / 2 for each in fit.parameters.values()] == pytest.approx(best, abs=1e-3)

    low = f"{fit.parameters['items'].low:.6g}"
    summary.show_end(run)
    assert low in capsys.readouterr().out and low in report.as_html(run)
    client.force_login(owner)
    assert 'id="fit"' in client.get(run.get_absolute_url()).text
    answer = client.get(reverse("run-finding", args=[run.pk, "fit"])).json()["answer"]
    assert answer["parameters"]["items"]["low"] == fit.parameters["items"].low

    copy = read_archive(io.BytesIO(b"".join(write_archive(project))), team, None)
    assert describe_fit(copy.runs.get()) == fit
    wider, _ = projects.ready(project.problem.replace(objectives=objectives(0.2, 0.8)), entries)
    parameters = describe_fit(continuing.continue_as_new(run, wider, None)).parameters
    assert [each.std for each in parameters.values()] == pytest.approx(2 * stds, rel=0.01)
