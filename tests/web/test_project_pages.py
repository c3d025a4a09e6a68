import tomllib
from dataclasses import replace
from unittest.mock import Mock

import pytest
import tomli_w
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils.html import strip_tags

from optserver.core import limits
from optserver.core.problem import Problem
from optserver.runs import lifecycle, projects, steering
from optserver.runs.models import Project
from optserver.runs.steering import EarlierResult
from optserver.storage import files
from optserver.teams import people
from optserver.transfer import archive_export, examples
from tests.making import drive, problem_dict
from tests.web.forms import fields_at, send, submit

TOML = b"""
[[variables]]
name = "x"
lower = 0
upper = 1
[[objectives]]
name = "f"
[solver]
command = "./solve.sh"
"""


@pytest.fixture
def coder(client, owner):
    owner.user_permissions.add(people.code_permission())
    client.force_login(owner)
    return client


def words_at(client, path):
    return " ".join(strip_tags(client.get(path).text).split())


def content(project, path):
    return files.read(files.manifest(Project.objects.get(pk=project.pk).files), path)


def test_every_example_is_added_ready_to_start_and_the_airfoil_comes_first(coder, team):
    assert "Start with an example" in (home := words_at(coder, "/"))
    assert home.index("NACA 4412 inverse design") < home.index("Cantilever")
    for name in examples.by_name():
        page = coder.post(reverse("example-add", args=[team.pk, name]), follow=True).text
        assert ">Start</button>" in page and "notice warning" not in page


def test_an_example_with_an_archive_opens_on_its_finished_run(coder, team, make_project, monkeypatch, tmp_path):
    source = drive(lifecycle.start(make_project(), None)).project
    (archive := tmp_path / "finished.zip").write_bytes(b"".join(archive_export.write_archive(source)))
    monkeypatch.setitem(examples.by_name(), "zdt1", replace(examples.by_name()["zdt1"], archive=archive))
    assert "Open finished runs" in words_at(coder, reverse("examples", args=[team.pk]))
    response = coder.post(reverse("example-add", args=[team.pk, "zdt1"]), {"finished": ""})
    run = team.projects.exclude(pk=source.pk).get().runs.get()
    assert (response.url, run.state, run.evaluations.count()) == (run.get_absolute_url(), "finished", 20)


def test_the_best_in_a_list_is_feasible_and_in_the_users_sign(coder, make_project):
    project = make_project(
        objectives=[{"name": "f", "goal": "maximize"}],
        constraints=[{"name": "g", "max": 0}],
        solver={"command": "solve"},
    )
    run = lifecycle.start(project, None)
    steering.add_earlier(run, [EarlierResult({"x1": 0, "x2": 0}, {"f": 9, "g": 1})])
    assert "None feasible yet" in words_at(coder, "/")
    steering.add_earlier(run, [EarlierResult({"x1": f / 10, "x2": 1}, {"f": f, "g": 0}) for f in (2.5, 1)])
    assert "f 2.5" in words_at(coder, "/")
    assert "f 2.5" in words_at(coder, project.get_absolute_url())


def test_more_runs_and_projects_take_no_more_queries_once_seen(coder, make_project):
    project = make_project()

    def queries():
        drive(lifecycle.start(project, None))
        drive(lifecycle.start(make_project(), None))
        for _ in range(2):
            with CaptureQueriesContext(connection) as made:
                coder.get("/")
                coder.get(project.get_absolute_url())
        return len(made)

    assert queries() == queries()


def test_start_takes_the_settings_on_the_page(coder, make_project):
    project = make_project()
    path = reverse("project-start", args=[project.pk])
    fields = fields_at(coder, project.get_absolute_url()) | {"name": "wide", "run.seed": ""}
    assert send(coder, path, fields | {"run.budget": "1e9"})["faults"][0]["field"] == "run.budget"
    send(coder, path, fields | {"run.budget": "33"})
    run = project.runs.get()
    assert (run.name, run.problem.run.budget, run.problem.run.seed, run.problem.run.population) == (
        "wide",
        33,
        None,
        10,
    )


def test_one_design_is_tried_with_every_bit_and_only_inside_the_bounds(coder, make_project):
    project = make_project(
        variables=[
            {"name": "x", "lower": 0, "upper": 1},
            {"name": "c", "type": "choice", "choices": [5, 7], "baseline": 5},
        ]
    )
    path = reverse("project-try", args=[project.pk])
    assert submit(coder, path, {"design.x": "2"})["faults"] == [
        {"message": "x is 2, outside its bounds of 0 to 1", "field": "design.x", "row": 0}
    ]
    opened = fields_at(coder, path)
    x, c = project.problem.variables
    projects.update(project, project.problem.replace(variables=[x, c.replace(choices=[7, "7", 5])]), None, None)
    send(coder, path, opened | {"design.x": "0.12345678901234568"})
    solved = []
    drive(project.runs.get(), lambda design: solved.append(design) or {"f": 1})
    assert solved == [{"x": 0.12345678901234568, "c": 5}]


def test_the_downloaded_problem_file_is_the_problem(coder, make_project):
    project = make_project(name='"Flügel"')
    text = coder.get(reverse("project-problem", args=[project.pk])).getvalue().decode()
    assert Problem.from_dict(tomllib.loads(text)) == project.problem


def test_an_uploaded_folder_keeps_paths_and_run_bits_and_leaves_out_what_a_snapshot_does(coder, team):
    folder = {
        "wing/wing.toml": TOML,
        "wing/solve.sh": b"#!/bin/sh\n",
        "wing/results.json": b'{"f": 0}',
        "wing/.env": b"PASSWORD=1",
        "wing/env/pyvenv.cfg": b"",
        "wing/env/lib/other.toml": b"",
        "wing/mesh/0/Ü.dat": b"\x00\xff",
        "pyproject.toml": b"",
    }
    submit(coder, reverse("project-from-file", args=[team.pk]), files=folder)
    project = team.projects.get()
    _, entries = projects.ready(project.problem, files.manifest(project.files))
    assert {name: entry.executable for name, entry in entries.items()} == {"solve.sh": True, "mesh/0/Ü.dat": False}
    assert content(project, "mesh/0/Ü.dat") == b"\x00\xff"


@pytest.mark.parametrize(
    ("folder", "words"),
    [
        ({"solve.py": b"1"}, "ends in .toml"),
        ({"a.toml": TOML, "b.toml": TOML}, "a.toml, b.toml"),
        ({"a.toml": TOML.replace(b"upper", b"uper")}, "a.toml: variables 'x': unknown key 'uper'"),
        ({"a.toml": TOML, "../x": b"1"}, "inside the problem's folder"),
        ({"a.toml": TOML, "x" * 256: b"1"}, "255 bytes"),
        ({"a.toml": TOML, "big": b"1" * 2000}, "limited to"),
    ],
)
def test_a_bad_upload_names_the_cause_and_makes_no_project(coder, team, monkeypatch, folder, words):
    monkeypatch.setattr(limits, "PROJECT_BYTES", 1000)
    [fault] = submit(coder, reverse("project-from-file", args=[team.pk]), files=folder)["faults"]
    assert words in fault["message"]
    assert not team.projects.exists()


@pytest.mark.parametrize("text", [b"\n\tif x:\n</textarea>&amp;\n", b"a\r\nb\r\n", "\ufeffα".encode()])
def test_a_file_saved_from_the_editor_keeps_its_bytes_and_run_bit(coder, make_project, text):
    project = projects.change_files(make_project(), {"run.sh": files.store([text], executable=True)}, None)
    assert "go_to" in submit(coder, f"{reverse('file', args=[project.pk])}?path=run.sh")
    assert Project.objects.get(pk=project.pk).files == project.files


def test_the_editor_overwrites_neither_a_newer_version_nor_another_file(coder, make_project):
    project = projects.change_files(make_project(), {"a.py": files.store([b"1"])}, None)
    path = reverse("file", args=[project.pk])
    stale = fields_at(coder, f"{path}?path=a.py")
    submit(coder, f"{path}?path=a.py", {"text": "2"})
    assert "Somebody else" in send(coder, path, stale | {"text": "3"})["faults"][0]["message"]
    assert "already has" in submit(coder, path, {"path": "a.py", "text": "4"})["faults"][0]["message"]
    assert content(project, "a.py") == b"2"


def test_a_run_keeps_its_files_when_the_projects_are_replaced_or_removed(coder, make_project):
    project = make_project(solver={"command": "./solve"})
    upload, change = (reverse(name, args=[project.pk]) for name in ("file-upload", "file-change"))
    send(coder, upload, {}, {"solve": b"old", "mesh": b"m"})
    coder.post(change, {"toggle": "solve"})
    run = lifecycle.start(Project.objects.get(pk=project.pk), None)
    send(coder, upload, {}, {"solve": b"new"})
    coder.post(change, {"remove": "mesh"})
    project.refresh_from_db()
    assert list(project.files) == ["solve"] and project.files["solve"]["executable"]
    assert content(project, "solve") == b"new"
    assert [files.read(files.manifest(run.files), name) for name in ("solve", "mesh")] == [b"old", b"m"]


def test_the_starter_of_a_python_solver_is_a_function_that_names_every_output(coder, make_project):
    project = make_project(solver={"python": "wing:evaluate"}, constraints=[{"name": "it's </textarea>", "max": 0}])
    assert "?path=wing.py" in coder.get(project.get_absolute_url()).text
    submit(coder, f"{reverse('file', args=[project.pk])}?path=wing.py")
    exec(content(project, "wing.py"), module := {})
    assert module["evaluate"]({}) == {"f": None, "it's </textarea>": None}


def test_a_missing_target_is_named_in_place_of_the_start_button(coder, make_project):
    project = make_project(
        objectives=[{"name": "error", "curve": "cp", "target": "cp.csv"}], solver={"command": "solve"}
    )
    page = coder.get(project.get_absolute_url()).text
    assert "target cp.csv: is not among" in page and ">Start</button>" not in page


def test_a_refused_upload_stores_nothing(client, team, owner, make_project, settings, tmp_path):
    settings.DATA_FOLDER = tmp_path
    client.force_login(owner)
    keys = {"solver": {"command": "python solve.py"}}
    project, script = make_project(**keys), {"solve.py": b"print('refused')"}
    edit = reverse("project-edit", args=[project.pk])
    fields = fields_at(client, edit)
    problem_file = {"problem.toml": tomli_w.dumps(problem_dict(**keys)).encode()}
    answers = [
        send(client, reverse("file-upload", args=[project.pk]), {}, script),
        send(client, reverse("file", args=[project.pk]), {"path": "solve.py", "text": "print()"}),
        send(client, edit, fields, script),
        send(client, reverse("project-create", args=[team.pk]), fields, script),
        send(client, reverse("project-from-file", args=[team.pk]), {}, script | problem_file),
    ]
    assert all("takes a permission" in str(answer) for answer in answers), answers
    assert not list(tmp_path.glob("files/*/*"))


def test_an_uploaded_folder_keeps_the_folders_that_a_snapshot_does(coder, team, tmp_path):
    folder = dict.fromkeys(
        ["solve.sh", "out/.gitkeep", "a/b/.gitkeep", "a/.x", "mesh/.x", "mesh/m", ".git/refs/h", "env/pyvenv.cfg"], b"1"
    ) | {"lib/__pycache__/a.pyc": b"1", "wing.toml": TOML}
    for name, text in folder.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text)
    submit(coder, reverse("project-from-file", args=[team.pk]), files=folder)
    assert team.projects.get().files == files.as_stored(projects.read_folder(tmp_path / "wing.toml")[1])
    assert "out/.empty-folder" in team.projects.get().files


def test_a_file_replaced_through_the_problem_form_stays_runnable(coder, make_project):
    project = projects.change_files(make_project(), {"solve": files.store([b"old"], executable=True)}, None)
    submit(coder, reverse("project-edit", args=[project.pk]), files={"solve": b"new"})
    assert content(project, "solve") == b"new" and Project.objects.get(pk=project.pk).files["solve"]["executable"]


def test_one_stray_windows_line_end_does_not_spread_through_an_edited_script(coder, make_project):
    project = projects.change_files(make_project(), {"run.sh": files.store([b"#!/bin/sh\n# pasted\r\n./a\n"])}, None)
    submit(coder, f"{reverse('file', args=[project.pk])}?path=run.sh")
    assert content(project, "run.sh") == b"#!/bin/sh\n# pasted\n./a\n"


def test_lists_of_runs_show_a_cost_as_the_page_of_the_run_does(coder, make_project):
    run = drive(lifecycle.start(make_project(run={"algorithm": "lhs", "budget": 3}), None))
    run.evaluations.filter(number=1).update(cost=0.4)
    for path in (reverse("home"), run.project.get_absolute_url()):
        assert " 2.4 of 3" in strip_tags(coder.get(path).text)


def test_a_project_s_page_tries_the_templates_again_only_after_a_change(client, owner, make_project, monkeypatch):
    project = make_project(solver={"command": "solve", "templates": ["once.inp"]})
    client.force_login(owner)
    monkeypatch.setattr(projects, "ready", ready := Mock(wraps=projects.ready))
    for calls, (template, is_ready) in enumerate([(b"{x1:.6f} {x2}", True), (b"{x1:.6f} {x2^2}", False)], 1):
        projects.change_files(project, {"once.inp": files.store([template])}, None)
        for _ in range(2):
            assert ("Not ready to run" not in client.get(project.get_absolute_url()).text) == is_ready
        assert ready.call_count == calls
