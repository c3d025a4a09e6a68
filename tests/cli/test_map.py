import csv
from importlib.resources import files

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from typer.testing import CliRunner

from benchmarks.maps.clusters import whole
from optserver.cli.main import app

IRIS = files("optserver_examples") / "iris" / "iris.csv"


def map_command(*arguments):
    return CliRunner().invoke(app, ["map", *map(str, arguments)])


def test_iris_maps_with_setosa_apart(tmp_path):
    assert "trustworthiness 0.9" in map_command(IRIS, "--out", tmp_path / "map.csv").output
    header, *rows = csv.reader((tmp_path / "map.csv").read_text().splitlines())
    assert header == ["species", "x", "y"]
    table = np.array(rows)
    assert whole(table[:, 1:].astype(float), table[:, 0] == "setosa").all()


@pytest.mark.parametrize(("kind", "mark"), [("png", b"\x89PNG"), ("svg", b"<svg")])
def test_a_picture_takes_any_label(tmp_path, kind, mark):
    (tmp_path / "table.csv").write_text("kind,a\n$\\oops$,1\n$\\oops$,2\n翼,8\n翼,9\n")
    assert map_command(tmp_path / "table.csv", "--out", tmp_path / f"map.{kind}").exit_code == 0
    assert mark in (tmp_path / f"map.{kind}").read_bytes()[:400]


def test_a_picture_of_a_matrix_has_its_names(tmp_path):
    (tmp_path / "towns.csv").write_text(",Brno,Graz,Linz\nBrno,0,2,3\nGraz,2,0,4\nLinz,3,4,0\n")
    map_command(tmp_path / "towns.csv", "--distances", "--out", tmp_path / "map.svg")
    assert all(name in (tmp_path / "map.svg").read_text() for name in ("Brno", "Graz", "Linz"))


@pytest.mark.parametrize("name", ["matrix.csv", "matrix.npy"])
def test_a_distance_matrix_is_drawn_to_scale(tmp_path, name):
    (np.save if name.endswith("npy") else np.savetxt)(tmp_path / name, [[0, 3, 4], [3, 0, 5], [4, 5, 0]])
    map_command(tmp_path / name, "--distances", "--energy", "b", "--out", tmp_path / "map.csv")
    points = np.loadtxt(tmp_path / "map.csv", delimiter=",", skiprows=1)
    assert pdist(points) == pytest.approx([0.6, 0.8, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv", "--out", "map.csv"], "missing.csv"),
        (["table.csv", "--out", "map.jpg"], ".png"),
        (["table.csv", "--out", "table.csv"], "the table itself"),
        (["table.csv", "--out", "map.csv", "--energy", "Z"], "A, B, C"),
        (["table.csv", "--out", "map.csv", "--distances"], "table.csv: the matrix must be square"),
        (["table.csv", "--out", "map.csv", "--label", "mas"], "did you mean 'mass'"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text("mass\n1\n2\n")
    result = map_command(*arguments)
    assert (result.exit_code, message in result.output) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mass\n1\n2\n"]
