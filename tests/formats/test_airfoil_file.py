import numpy as np
import pytest

from optserver.core.curves import Curve
from optserver.core.errors import InputError
from optserver.core.sections import naca, sides
from optserver.formats.airfoil_file import is_airfoil, load_section, read_airfoil, write_selig

UPPER = [(0, 0), (0.05, 0.035), (0.3, 0.07), (0.7, 0.045), (1, 0.001)]
LOWER = [(0, 0), (0.05, -0.025), (0.3, -0.04), (0.7, -0.02), (1, -0.001)]
LOOP = UPPER[::-1] + LOWER[1:]


def rows(points, form="{} {}"):
    return "".join(form.format(*point) + "\n" for point in points)


FORMS = {
    "selig": "Toy\n" + rows(LOOP),
    "no name": rows(LOOP),
    "lower side first": "Toy\n" + rows(LOOP[::-1]),
    "a name that is a number": "4412\n" + rows(LOOP),
    "comments, domain and notes": f"# from a tunnel\nToy\n-2 3 -2.5 3\n{rows(LOOP)}\nMeasured in 1999\n",
    "fortran exponents": "Toy\r\n" + rows(LOOP, " {:.7E}  {:.7E}\r").replace("E", "D"),
    "lednicer": f"Toy\n5. 5.\n\n{rows(UPPER)}\n{rows(LOWER)}",
    "lednicer, lower side first": f"Toy\n5 5\n\n{rows(LOWER)}\n{rows(UPPER)}",
    "lednicer, nose once": f"Toy\n5 4\n\n{rows(UPPER)}\n{rows(LOWER[1:])}",
    "lednicer without counts": f"upper\n{rows(UPPER)}lower\n{rows(LOWER)}",
    "semicolons and decimal commas": "Toy;\nx/c;y/c\n" + rows(LOOP, "{};{}").replace(".", ","),
    "y before x": "Y,X\n" + rows(LOOP, "{1},{0}"),
    "a column of labels": "side,x,y\n" + rows(LOOP, "top,{},{}"),
    "with a camber line": f"Name,Toy\nChord,1\nSurface,\n{rows(LOOP, '{},{}')},\nCamber line,\n0,0\n0.5,0.01\n1,0\n",
    "openfast": f"10 NumCoords ! with the reference\n! x/c y/c\n0.25 0\n! shape\n! x/c y/c\n{rows(LOOP)}",
    "a naca report": "Toy\n1 ......\n1 (0.001)\n" + rows(LOOP[1:], "{} {} ! measured"),
    "a loop from the nose": rows(UPPER + LOWER[::-1]),
    "both sides from the tail": rows(UPPER[::-1] + LOWER[::-1]),
    "a column for each side": rows([(*above, below[1]) for above, below in zip(UPPER, LOWER, strict=True)], "{} {} {}"),
    "cad export": rows(LOOP, "{}\t0\t{}"),
    "row numbers": ",x,y\n" + rows([(k, *point) for k, point in enumerate(LOOP)], "{},{},{}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_loop(form):
    assert read_airfoil(FORMS[form].encode()).points == pytest.approx(np.array(LOOP))


@pytest.mark.parametrize("offset", [0, 3])
def test_a_selig_file_in_percent_is_not_taken_for_lednicer(offset):
    points = np.round(np.array(LOOP) * 100) + offset
    assert read_airfoil(rows(points).encode()).points == pytest.approx(points)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no rows of x and y"),
        (rows(LOOP[:3]), "at least 5 different points"),
        (rows(UPPER[::-1]), "start and end at the trailing edge"),
        (f"Toy\n5. 6.\n{rows(UPPER)}{rows(LOWER)}", r"line 2 announces 5 \+ 6 points; 10 follow"),
        (f"{rows(LOOP)}999.0 999.0\n{rows(LOOP)}", "line 10: a second element"),
        (rows(LOOP).replace("0.07", "O.07"), "line 3: expected two numbers"),
        (rows(LOOP).replace("0.07", "nan"), "line 3: a coordinate is not finite"),
        ("Toy\nn/a" + rows(LOOP)[1:], "line 2: expected two numbers"),
        (f"main\n{rows(LOOP)}flap\n{rows(LOOP)}", "holds 2 airfoils"),
        (rows(LOOP).replace("0.7 -0.02", "0.7 0.06"), "the sides cross"),
        (rows(LOOP).replace("-0.04", "(0.04)"), "line 7: expected two numbers"),
        (rows(LOOP) + rows(LOOP), "doubles back"),
        (rows([(x, 0) for x, _ in LOOP]), "on one line"),
        (rows(LOOP * 1300), "past the limit of 10,000 points"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_holds_no_single_airfoil_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_airfoil(text.encode())


@pytest.mark.parametrize(("name", "title"), [("Wing\n1 2", "Wing 1 2"), ("12 34", "Airfoil 12 34"), ("", "Airfoil")])
def test_a_written_file_reads_back_in_selig_order_whatever_its_name(name, title):
    x, y = zip(*LOOP[::-1], strict=True)
    text = write_selig(name, Curve(x=x, y=y))
    assert np.loadtxt(text.splitlines(), skiprows=1) == pytest.approx(np.array(LOOP))
    assert read_airfoil(text.encode()).name == title


def test_only_a_loop_counts_as_an_airfoil():
    curves = [Curve.from_dict(dict(zip("xy", zip(*points, strict=True), strict=True))) for points in (LOOP, UPPER)]
    assert [is_airfoil(curve) for curve in (*curves, Curve(y=(1, 2, 3, 2, 1)))] == [True, False, False]


def test_a_file_named_like_a_code_is_read_as_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_section("naca 4412").name == "NACA 4412"
    (tmp_path / "4412").write_text(FORMS["selig"])
    assert load_section("4412").name == "Toy"


@pytest.mark.parametrize(
    "points",
    [
        [(1, 0), (0.98, 0.008), (0.5, 0.1), (0.1, 0.06), (0, 0), (0.1, 0), (0.5, 0.05), (0.98, 0.007)],
        [(1, 0), (0.99, 0.0001), (0.9, 0.02), (0.4, 0.07), (0, 0), (0.4, -0.05), (0.9, -0.02), (0.99, -0.0001), (1, 0)],
    ],
    ids=["one side stops short", "a spline would cross"],
)
def test_a_thin_tail_is_no_crossing(points):
    upper, lower = sides(read_airfoil(rows(points).encode()).points)
    x = np.linspace(0.01, 0.999, 500)
    assert (upper(x) > lower(x)).all()


@pytest.mark.parametrize(("turn", "cause"), [([[-1, 0], [0, 1]], "nose on the right"), ([[0, 1], [1, 0]], "higher")])
def test_a_section_that_cad_has_turned_is_not_taken_for_another_airfoil(turn, cause):
    text = "".join(f"0 {x:.6f} {y:.6f}\n" for x, y in naca("2412") @ np.array(turn))
    with pytest.raises(InputError, match=cause):
        read_airfoil(text.encode())
