import io

import numpy as np
import openpyxl
import pytest

from optserver.core.errors import InputError
from optserver.core.sections import naca
from optserver.formats.curve_file import read_curve
from optserver.formats.problem_file import Problem

X, CP = (1.0, 0.5, 0.0), (0.23, -10.5, 1.0)


@pytest.mark.parametrize(
    "text",
    [
        "x,cp\n1,0.23\n0.5,-10.5\n0,1\n",
        "1,0.23\n0.5,-10.5\n0,1",
        "Cp;x/c\r\n0,23;1\r\n\r\n-10,5;0,5\r\n1;0\r\n",
        "1,0 0,23\n0,5 -10,5\n0,0 1,0\n",
        "Wing 3, tunnel run\nMach,0.2\n\nx,cp\n[m],[-]\n1,0.23\n0.5,−10.5\n0,1\nMeasured in March\n",
        ",x,value\n0,1,0.23\n1,0.5,-10.5\n2,0,1\n",
        "0,1\n1.0,0.23\n0.5,-10.5\n0.0,1.0\n",
        '"Pressure_Coefficient","Points:0","Points:1","Points:2"\n0.23,1,0,0\n-10.5,0.5,0.1,0\n1,0,0,0\n',
        'TITLE = "run 3"\nVARIABLES = "Cp"\n"x/c"\nZONE T="wall", I=3\nDATAPACKING=POINT\n0.23, 1\n-10.5, 0.5\n1, 0\n',
        '(labels "Position" "Cp")\n\n((xy/key/label "a")\n1\t0.23\n)\n((xy/key/label "b")\n0.5\t-10.5\n0\t1\n)',
        "NACA 2412\n1 0.23\n0.5 -1.05D+01\n0 1\n",
        "#      x          Cp  \n     1.00000    0.23000\n     0.50000  -10.50000\n     0.00000    1.00000\n",
        "#x,Cp\n1.00000,0.23000\n0.50000,-10.50000\n0.00000,1.00000\n",
        "#x\tCp\n1.00000\t0.23000\n0.50000\t-10.50000\n0.00000\t1.00000\n",
        "NACA 2412\nAlfa =  10.80000 Re =   5000000.000 Xflap,Yflap =     0.000000    0.000000\n"
        "#    x        y        Cp  \n  1.00000  0.00126  0.23000\n  0.50000  0.07000-10.50000\n"
        "  0.00000  0.00000  1.00000\n",
    ],
)
def test_stations_and_values_are_read_however_they_were_saved(text):
    curve = read_curve(text.encode())
    assert (curve.x, curve.y) == (X, CP)


@pytest.mark.parametrize(
    "text", ["0.23\n-10.5\n1\n", "target cp\n0.23\n-10.5\n1", "cp\n0,23\n-10,5\n1,0\n", "0,23\n-10,5\n1\n"]
)
def test_one_column_is_a_curve_without_stations(text):
    curve = read_curve(text.encode())
    assert (curve.x, curve.y) == (None, CP)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("x,cp\n", "holds no numbers"),
        ("1,5\n2,5\n", "could be one number or two"),
        ("x,cp\n1,oops\n0.5,2\n0,3\n", "line 2, column 'cp': 'oops' is not a number"),
        ("1,oops\n0.5,2\n0,3\n", "line 1, column 2: 'oops' is not a number"),
        ("x,cp\n1,2\n0.5,\n0,3\n", "line 3, column 'cp': is empty"),
        ("x,cp\n1,2\n0.5,nan\n", "not a finite number"),
        ("a,b,c\n1,2,3\n", "has 3 columns"),
        ("x,cp\n1,0,0,23\n0,5,1,5\n", "columns"),
        pytest.param("1.5\n" * 10_001, "limit of 10,000 rows", id="too long"),
    ],
)
def test_a_curve_that_cannot_be_read_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_curve(text.encode())


@pytest.mark.parametrize("step", [1, -1])
def test_pressures_around_an_airfoil_start_on_its_upper_side_whichever_way_the_table_runs(step):
    rows = ["1,0,0.2", "0.5,0.1,-1", "0,0,1", "0.5,-0.1,0.3", "1,0,0.25"]
    assert read_curve("\n".join(["x,y,Cp", *rows[::step]]).encode()).y == (0.2, -1, 1, 0.3, 0.25)


@pytest.mark.parametrize(
    "text",
    [
        "x,-Cp\n1,-0.23\n0,-1\n",
        "x y -Cp\n1 0 -0.23\n0 0 -1\n",
        "− Cp\n-0.23\n-1\n",
        'variables="x/c","-cp"\nzone t="a"\n1 -0.23\n0 -1\n',
    ],
)
def test_pressure_as_it_is_plotted_is_not_read_with_the_wrong_sign(text):
    with pytest.raises(InputError, match="has -Cp, not Cp"):
        read_curve(text.encode())


@pytest.mark.parametrize("code", ["0006", "4412", "9406", "23018"])
def test_pressures_with_heights_may_come_in_any_order(code):
    x, y = naca(code)[1:-1].T
    rows = np.column_stack([x, y, np.arange(len(x))])
    for order in (np.random.default_rng(0).permutation(len(x)), np.argsort(x), np.r_[99:-1:-1, 100:199]):
        text = "x,y,Cp\n" + "".join(f"{a},{b},{cp}\n" for a, b, cp in rows[order])
        assert read_curve(text.encode()).y == tuple(range(len(x)))


def test_a_column_for_each_side_makes_one_loop():
    curve = read_curve(b"x/c,Cp_lower,Cp_upper\n0.1,0.5,-2\n0.5,,-1\n0.9,0.2,0.1\n")
    assert (curve.x, curve.y) == ((0.9, 0.5, 0.1, 0.1, 0.9), (0.1, -1, -2, 0.5, 0.2))


@pytest.mark.parametrize(
    "text",
    [
        "Lower surface\n0 1\n1 0.25\nUpper surface\n0 -2\n1 0.5\n",
        "side,x,cp\nlower,0,1\nlower,1,0.25\nupper,0,-2\nupper,1,0.5\n",
    ],
)
def test_a_table_that_names_its_lower_side_first_is_turned(text):
    assert read_curve(text.encode()).y == (0.5, -2, 0.25, 1)


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("time (min),A (mol/l),B (mol/l)\n1,1.5,0.2\n2,1.2,\n4,0.9,0.6\n", (1, 4)),
        ("no;b;x;error;A\n1;0,2;1;0,1;1,5\n2;0,6;4;0,1;0,9\n", (1, 4)),
        ("A,B\n1.5,0.2\n0.9,0.6\n", None),
        ("time,B\n1,0.2\n4,0.6\n", (1, 4)),
    ],
)
def test_one_table_holds_the_measurements_of_several_curves(tmp_path, text, x):
    (tmp_path / "lab.csv").write_text(text)
    curves = [{"curve": name, "target": "lab.csv"} for name in "AB"]
    keys = {"variables": [{"name": "k", "lower": 0, "upper": 1}], "objectives": [{"name": "misfit", "curves": curves}]}
    target = Problem.from_dict(keys, tmp_path).fitted_curves[1].target
    assert (target.x, target.y) == (x, (0.2, 0.6))


@pytest.mark.parametrize("header", ["sample,time,A", "A,B,error", ",A,B"])
def test_the_stations_of_a_wide_table_are_never_guessed(header):
    with pytest.raises(InputError, match="head that column x"):
        read_curve(f"{header}\n1,2,3\n2,4,5\n".encode(), "A", ["A", "B"])


@pytest.mark.parametrize("header", ["x,A,x.1,B", "x (s),A,x (s).1,B"])
def test_a_curve_beside_a_second_x_that_pandas_renamed_does_not_take_the_first(header):
    content = f"{header}\n1,2,1.5,3\n2,4,2.5,5\n".encode()
    assert read_curve(content, "A", ["A", "B"]).x == (1, 2)
    with pytest.raises(InputError, match="stations of B"):
        read_curve(content, "B", ["A", "B"])


@pytest.mark.parametrize("closing", ["Mean,2,4", "min,1,2\nmax,3,7"])
def test_closing_statistics_are_not_taken_for_points(closing):
    with pytest.raises(InputError, match=r"line 5, column 'No\.': .* sum up"):
        read_curve(f"No.,x,A\n1,1,2\n2,2,3\n3,3,7\n{closing}\n".encode(), "A")


def test_a_first_column_with_the_curve_s_name_holds_its_values_if_only_the_second_can_be_stations():
    assert read_curve(b"volts,time\n1.5,0\n3.5,1\n2.5,2\n", "volts").to_dict() == {"x": [0, 1, 2], "y": [1.5, 3.5, 2.5]}
    assert list(read_curve(b"step,value\n0,1.5\n1,3.5\n2,2.5\n", "step").y) == [1.5, 3.5, 2.5]
    with pytest.raises(InputError, match="head that column x"):
        read_curve(b"volts,time\n1.5,0\n2.5,1\n3.5,2\n", "volts")


@pytest.mark.parametrize(
    ("header", "name", "names"),
    [
        ("t,x,y", "x", ["x", "y"]),
        ("t,S,X", "S", ["X", "S"]),
        ("x,T,X2", "T", ["X", "T"]),
        ("t,x", "x", ["x"]),
        ("x,cf,cp", "cf", ["cp", "cf"]),
        ("x,cp_upper,cp_lower", "cp_upper", ["cp_upper", "cp_lower"]),
    ],
)
def test_a_curve_takes_its_own_column_beside_an_x_or_a_cp(header, name, names):
    rows = [row[: header.count(",") + 1] for row in (["0", "1.5", "7"], ["1", "3.5", "8"], ["2", "2.5", "9"])]
    text = "\n".join([header, *map(",".join, rows)])
    assert read_curve(text.encode(), name, names).to_dict() == {"x": [0, 1, 2], "y": [1.5, 3.5, 2.5]}


def test_another_curve_around_an_airfoil_is_not_read_as_its_pressures():
    text = b"x,y,cp,cf\n1,0,0.1,1\n0.5,0.1,-1,2\n0,0,1,3\n0.5,-0.1,-0.5,4\n1,-0.001,0.2,5\n"
    assert read_curve(text, "cf", ["cp", "cf"]).y == (1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    ("header", "name", "cause"), [("time,X,S", "S", "over time or over x"), ("x,Pressure,Cp", "pressure", "has both")]
)
def test_a_table_that_holds_a_curve_in_two_ways_is_refused(header, name, cause):
    with pytest.raises(InputError, match=cause):
        read_curve(f"{header}\n1,2,3\n2,4,5\n".encode(), name, [name])


def test_a_position_over_time_is_not_read_as_a_time_over_x():
    with pytest.raises(InputError, match="over time or over x"):
        read_curve(b"time,x\n0,0\n1,0.5\n2,0.8\n", "position")
    assert read_curve(b"time,x\n0,0\n1,0.5\n2,0.8\n", "time").y == (0, 1, 2)


@pytest.mark.parametrize(("heading", "values"), [("R [%]", (57, 70)), ("R", (0.57, 0.7))])
def test_what_a_workbook_shows_as_a_percentage_is_one_where_the_heading_says_so(heading, values):
    sheet = (workbook := openpyxl.Workbook()).active
    for row in (["x", heading], [1, 0.57], [2, 0.7]):
        sheet.append(row)
    sheet["B2"].number_format = sheet["B3"].number_format = "0%"
    workbook.save(file := io.BytesIO())
    assert read_curve(file.getvalue(), "R").y == values


def test_values_that_stand_first_may_be_measured_twice_at_a_station():
    curve = read_curve(b"rate,T\n1.2,300\n1.1,300\n2.3,310\n2.1,310\n", "rate")
    assert curve.to_dict() == {"x": [300, 300, 310, 310], "y": [1.2, 1.1, 2.3, 2.1]}


@pytest.mark.parametrize("text", [b"force,travel\n0,0\n8,2\n3,1\n", b"force,std\n1.2,0.1\n2.2,0.3\n3.4,0.2\n"])
def test_a_curve_s_values_are_not_taken_for_its_stations(text):
    with pytest.raises(InputError, match="head that column x"):
        read_curve(text, "force")


def test_an_index_that_pandas_has_read_and_written_again_holds_no_stations():
    assert read_curve(b"Unnamed: 0,v\n0,0.1\n1,0.4\n2,0.5\n", "v").x is None


@pytest.mark.parametrize("index", [(0, 10, 30), (20, 21, 22)])
def test_an_index_that_may_hold_the_stations_is_not_dropped(index):
    with pytest.raises(InputError, match="stations or row numbers"):
        read_curve(",v\n{},0.1\n{},0.4\n{},0.5\n".format(*index).encode(), "v")


@pytest.mark.parametrize("text", [b",time,A\n0,0.5,1.5\n1,2,1.2\n", b",time,B,A\n0,0.5,7,1.5\n3,2,8,1.2\n"])
def test_the_stations_may_follow_the_index_that_pandas_writes(text):
    assert read_curve(text, "A", ["A", "B"]).to_dict() == {"x": [0.5, 2], "y": [1.5, 1.2]}


def test_another_measurement_does_not_replace_the_stations_in_the_index():
    table = ",pressure,temp\n{},1.1,20\n{},1.2,40\n{},1.4,55\n"
    with pytest.raises(InputError, match="which column holds the stations of temp"):
        read_curve(table.format(0, 10, 30).encode(), "temp")
    assert read_curve(table.format(0, 1, 2).encode(), "temp").x == (1.1, 1.2, 1.4)


@pytest.mark.parametrize("times", [(0, 10, 30), (1, 2, 3)])
def test_the_means_of_a_grouped_table_are_not_taken_for_its_stations(times):
    """`groupby("time").agg(["mean", "std"])` names its index in a row of its own."""
    text = ",v,v\n,mean,std\ntime,,\n{},0.1,0.01\n{},0.4,0.03\n{},0.5,0.02\n".format(*times)
    with pytest.raises(InputError, match="has 3 columns"):
        read_curve(text.encode(), "v")


def test_the_column_numbers_that_pandas_writes_into_a_workbook_are_no_point():
    def save(rows):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(file := io.BytesIO())
        return file.getvalue()

    with pytest.raises(InputError, match="could be a point, or number the columns"):
        read_curve(save([(0, 1), (0, 0.1), (0.5, 0.4), (1, 0.7)]))
    assert read_curve(save([(0, 1), (0.5, 0.4), (1, 0.1)])).y == (1, 0.4, 0.1)
