import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optserver.core.errors import InputError
from optserver.formats.problem_file import Problem, parse_toml, write_toml

WING = """name = "Flügel"
[[variables]]
name = "radius"
lower = 0.005
upper = 0.12345678901234568
log = true
[[objectives]]
name = "cp_error"
curve = "cp"
target = "cp.csv"
[solver]
command = "python solve.py"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "wing.toml").write_bytes(text.encode(encoding))
        return Problem.load(tmp_path / "wing.toml")

    (tmp_path / "cp.csv").write_text("x;cp\n0;1\n1;0,25\n")
    return load


def test_a_file_from_windows_loads_with_its_target_and_is_written_back_unchanged(load):
    problem = load(WING.replace("\n", "\r\n"), "utf-8-sig")
    assert (problem.variables[0].upper, problem.objectives[0].target.y) == (0.12345678901234568, (1, 0.25))
    assert load(write_toml(problem)) == problem


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("lower", "lowr", "variables 'radius': unknown key 'lowr'; did you mean 'lower'"),
        ("0.005", "0,005", "line 4.*\n  lower = 0,005\n  Write the decimal mark as a point"),
        ("0.005", ".005", "a digit on both sides"),
        ("true", "True", "in lower case"),
        ('"radius"', "radius", "Put text in quotes"),
        ('"radius"', "“radius”", "straight quotes"),
        ("python solve.py", r"C:\solver\run.exe", "single quotes"),
        ("[[variables]]", "[variables]", r"write \[\[variables\]\]"),
        ("cp.csv", "gone.csv", "target gone.csv: cannot be read"),
        ("cp.csv", "../cp.csv", "inside the problem's folder"),
        pytest.param("0.005", "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("0.005", "1" * 5000, "not valid TOML", id="long"),
    ],
)
def test_a_slip_names_the_file_and_the_fix(load, old, new, cause):
    with pytest.raises(InputError, match=f"wing.toml: .*(?s:.*){cause}"):
        load(WING.replace(old, new))


def test_a_target_may_not_be_a_link_out_of_the_folder(tmp_path):
    (tmp_path / "case").mkdir()
    (tmp_path / "outside.csv").write_text("1.5\n")
    (tmp_path / "case/cp.csv").symlink_to(tmp_path / "outside.csv")
    with pytest.raises(InputError, match="outside the problem's folder"):
        Problem.from_dict(parse_toml(WING.encode()), tmp_path / "case")


VALUES = ["nan", "inf", "-1", "1e999", '""', "[]", "[[]]", "{}", "[{}]", "true", "2027-01-02", '"\\u0000"', "9" * 400]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from([line for line in WING.splitlines() if "=" in line]), st.sampled_from(VALUES) | st.text())
def test_no_value_makes_the_reader_crash(line, value):
    text = WING.replace(line, f"{line.split('=')[0]}= {value}").replace('"cp.csv"', "[1, 2]")
    with contextlib.suppress(InputError):
        assert Problem.from_dict(parse_toml(text.encode())).variables


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "x = {{ {} = 1 }}"])
@pytest.mark.parametrize("part", ["a", ' "b\\"" ', "'c'"])
def test_a_key_of_thousands_of_parts_is_refused_before_it_is_parsed(form, part):
    with pytest.raises(InputError, match="the key in line 2 has too many parts"):
        parse_toml(("name = 'wing'\n" + form.format(".".join([part] * 100_000))).encode())


@pytest.mark.parametrize("head", ["x,cp (alpha = 4)\n", "Alfa = 4.00000 Re = 0.000\nx,cp\n"])
def test_a_target_made_at_another_angle_than_the_solver_s_is_refused(load, tmp_path, head):
    (tmp_path / "cp.csv").write_text(f"{head}1,0.5\n0,1\n")
    builtin = WING.replace('command = "python solve.py"', 'builtin = "airfoil"')
    assert load(builtin + "options = { alpha = 4 }").objectives[0].target.y == (0.5, 1)
    with pytest.raises(InputError, match="was made at alpha = 4, but the solver's alpha is 0"):
        load(builtin)
