import pytest

from optserver import InputError, Problem
from optserver.core import limits
from optserver.formats.snapshot import check_named_files, describe_links_left_out, select_files
from tests.making import problem_dict


def problem(**solver):
    return Problem.from_dict(problem_dict(solver={"command": "./solve"} | solver))


def write(folder, *names, text="x"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_a_snapshot_leaves_out_what_is_no_input_of_the_solver(tmp_path):
    write(tmp_path, "solve", "mesh/wing.su2", ".env", ".git/HEAD", "env/pyvenv.cfg", "env/lib.py", "__pycache__/a.pyc")
    write(tmp_path, "data/optserver.sqlite3", "data/secret-key", "results.json", "params.json", "results.out")
    write(tmp_path, "task.res", "task.cns")
    write(tmp_path, "old.csv", text="id,generation,status,reason,feasible,front,seconds,x\n")
    assert sorted(select_files(tmp_path, problem())) == ["mesh/wing.su2", "solve"]


def test_a_folder_stays_once_an_export_has_been_saved_in_it(tmp_path):
    (tmp_path / "out").mkdir()
    before = select_files(tmp_path, problem())
    write(tmp_path, "out/first.csv", text="id,generation,status,reason,feasible,front,seconds,x\n")
    assert list(select_files(tmp_path, problem())) == list(before) == ["out/.empty-folder"]


def test_files_narrows_the_snapshot_by_name_folder_or_pattern(tmp_path):
    write(tmp_path, "solve", "a.cfg", "mesh/deep/b", "notes.txt", "results.json")
    chosen = select_files(tmp_path, problem(files=["solve", "*.cfg", "mesh", "results.json"]))
    assert sorted(chosen) == ["a.cfg", "mesh/deep/b", "solve"]


def test_links_are_followed_only_inside_the_folder(tmp_path):
    write(tmp_path, "case/mesh", "secret")
    for name, target in (("inner", "mesh"), ("outer", "../secret"), ("loop", "."), ("up", "..")):
        (tmp_path / "case" / name).symlink_to(target)
    assert sorted(select_files(tmp_path / "case", problem())) == ["inner", "mesh"]


def test_a_link_out_of_the_folder_is_followed_if_files_names_it_and_otherwise_reported(tmp_path):
    write(tmp_path, "case/solve", "shared/wing.su2", "shared/grids/fine", "secret")
    for name, target in (("wing.su2", "../shared/wing.su2"), ("grids", "../shared/grids"), ("key", "../secret")):
        (tmp_path / "case" / name).symlink_to(target)
    named = problem(files=["*", "wing.su2", "grids"])
    assert sorted(select_files(tmp_path / "case", named)) == ["grids/fine", "solve", "wing.su2"]
    assert [line.split()[2] for line in describe_links_left_out(tmp_path / "case", named)] == ["key"]


def test_a_file_that_is_named_but_missing_is_an_error():
    with pytest.raises(InputError, match=r"solver, templates: .* 'flow\.cfg'"):
        check_named_files(["solve"], problem(templates=["flow.cfg"]))


def test_a_folder_past_the_limit_is_refused_without_reading_it(tmp_path):
    with (tmp_path / "mesh").open("wb") as file:
        file.truncate(limits.PROJECT_BYTES + 1)
    with pytest.raises(InputError, match="200 MB"):
        select_files(tmp_path, problem())
