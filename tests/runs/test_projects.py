import pytest

from optserver import InputError
from optserver.formats.zip_file import write_zip
from optserver.runs import lifecycle, projects
from optserver.transfer import archive_export, backup, exports
from tests.making import write_problem


def test_no_kind_of_export_becomes_a_solver_file(make_project, tmp_path):
    run, path = lifecycle.start(make_project(), None), write_problem(tmp_path, "r = {'f': 0}")
    (tmp_path / "run.csv").write_text("".join(exports.as_csv(run)))
    (tmp_path / "run.json").write_text("".join(exports.as_json(run)))
    (tmp_path / "project.zip").write_bytes(b"".join(archive_export.write_archive(run.project)))
    (tmp_path / "backup.zip").write_bytes(b"".join(write_zip([(backup.INDEX, [b"{}"])])))
    (tmp_path / "mesh.zip").write_bytes(b"".join(write_zip([("mesh.json", [b"{}"])])))
    assert sorted(projects.read_folder(path)[1]) == ["mesh.zip", "solve.py"]


def test_the_data_folder_never_reaches_a_solver_also_without_sqlite_in_it(settings, tmp_path):
    path = write_problem(tmp_path, "r = {'f': 0}")
    settings.DATA_FOLDER = tmp_path / "data"
    (tmp_path / "data" / "files").mkdir(parents=True)
    (tmp_path / "data" / "files" / "of another team").touch()
    assert list(projects.read_folder(path)[1]) == ["solve.py"]
    settings.DATA_FOLDER = tmp_path
    with pytest.raises(InputError, match="choose another --data"):
        projects.read_folder(path)
