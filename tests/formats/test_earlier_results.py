import io
import math
import re
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.formats.earlier_results import read_results
from optserver.formats.result_columns import TableSource, find_columns
from optserver.formats.result_table import ResultRow, write_csv

WING = Problem.from_dict(
    {
        "variables": [
            {"name": "camber", "lower": 0, "upper": 1, "unit": "m"},
            {"name": "ribs", "type": "integer", "lower": 1, "upper": 9},
            {"name": "mat", "type": "choice", "choices": ["alu", "cfrp"]},
        ],
        "objectives": [{"name": "drag"}, {"name": "lift", "goal": "maximize"}],
    }
)
CLEAN = "camber,ribs,mat,drag,lift\n0.1,3,alu,0.012,1.1\n"


def read(content, problem=WING, chosen=None):
    return read_results(
        find_columns(content.encode() if isinstance(content, str) else content, problem, chosen), problem
    )


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


SAME_RESULTS = {
    "ours": (
        TableSource.OURS,
        "id,generation,status,reason,feasible,front,seconds,camber,ribs,mat,drag,lift\n"
        "1,0,ok,,true,true,1.5,0.1,3,alu,0.012,1.1\n2,0,failed,mesh,false,false,,0.25,4,cfrp,,\n"
        "3,1,running,,false,false,,0.5,4,cfrp,,\n",
    ),
    "dakota": (
        TableSource.DAKOTA,
        "%eval_id interface camber   ribs  mat   drag    lift  \n1        NO_ID     0.1      3     alu   0.012  1.1  \n"
        "2        NO_ID     0.25     4     cfrp  999  999 \n3        NO_ID     0.1      3     alu   0.012  1.1  \n",
    ),
    "dakota 6.0": (
        TableSource.DAKOTA,
        "%eval_id camber ribs mat drag lift\n1 0.1 3 alu 0.012 1.1\n2 0.25 4 cfrp nan -inf\n",
    ),
    "optuna": (
        TableSource.OPTUNA,
        ",number,values_drag,values_lift,datetime_start,duration,params_camber,params_mat,params_ribs,state\n"
        "0,0,0.012,1.1,2027-01-02 07:10:47.861829,0 days 00:00:00.000067,0.1,alu,3.0,COMPLETE\n"
        "1,1,,,2027-01-02 07:10:47.861940,0 days 00:00:00.000063,0.25,cfrp,4.0,FAIL\n"
        "2,2,,,2027-01-02 07:10:47.861940,0 days 00:00:00.000063,0.3,,,FAIL\n"
        "3,3,0.5,0.5,2027-01-02 07:10:47.861940,0 days 00:00:00.000063,0.4,alu,4.0,PRUNED\n",
    ),
    "optuna's dashboard": (
        TableSource.OPTUNA,
        "Number,State,Objective 0,Objective 1,Param camber,Param mat,Param ribs,UserAttribute why\n"
        "0,COMPLETE,0.012,1.1,0.1,alu,3,ok\n1,COMPLETE,inf,1,0.25,cfrp,4,\n2,RUNNING,,,0.3,alu,4,\n",
    ),
    "German spreadsheet": (
        TableSource.SPREADSHEET,
        "\ufeffFlügel, März;;;;;\r\n;;;;;\r\nFall;LIFT;Drag;Camber (m);Ribs;Mat\r\nA;1,1;0,012;0,1;3;Alu\r\n"
        "B;diverged;#DIV/0!;0,25;4;CFRP\r\nC;;;0,3;4;alu\r\nMean;1,1;0,012;0,2;3,7;\r\n",
    ),
    "ax": (
        TableSource.SPREADSHEET,
        ",trial_index,arm_name,trial_status,drag,lift,camber,ribs,mat\n0,0,0_0,COMPLETED,0.012,1.1,0.1,3,alu\n"
        "1,1,1_0,FAILED,0.0,9,0.25,4,cfrp\n2,2,2_0,ABANDONED,0,9,0.3,4,alu\n3,3,3_0,EARLY_STOPPED,0.0,9,0.4,4,alu\n",
    ),
    "workbench": (
        TableSource.SPREADSHEET,
        "# \n# 01/02/2027 10:00:00\n# ,P1 - camber [m],P2 - ribs,P12 - mat,P4 - drag,P5 - lift [N]\n# \n"
        "Name,P1,P2,P12,P4,P5\nDP 0,0.1,3,alu,0.012,1.1\nDP 1,0.25,4,cfrp,Error,\n",
    ),
    "r": (
        TableSource.SPREADSHEET,
        '"camber" "ribs" "mat" "drag" "lift"\n"1" 0.1 3 "alu" 0.012 1.1\n"4" 0.25 4 "cfrp" NaN NA\n',
    ),
    "excel's plain csv": (
        TableSource.SPREADSHEET,
        'T [°C];"Camber\n(m)";ribs;mat;drag;lift;Converged\n20;0,1;3;alu;0,012;1,1;Yes\n21;0,25;4;cfrp;0;9;No\n'.encode(
            "cp1252"
        ),
    ),
    "excel's unicode text": (
        TableSource.SPREADSHEET,
        "camber\tribs\tmat\tdrag\tlift\texit code\n0.1\t3\talu\t0.012\t1.1\t0\n0.25\t4\tcfrp\t0\t9\t139\n".encode(
            "utf-16"
        ),
    ),
    "xlsx": (
        TableSource.SPREADSHEET,
        workbook(
            notes=[["Mach", 0.2], ["Re", 5e6]],
            runs=[
                ["Wing study"],
                [],
                [None, "camber", "ribs", "mat", "drag", "lift"],
                [None, "m", "-", "-", "-", "-"],
                [None, 0.1, 3, "alu", 0.012, 1.1],
                [None, 0.25, 4, "cfrp", "#N/A", None],
            ],
        ),
    ),
}


@pytest.mark.parametrize("name", SAME_RESULTS)
def test_each_tool_s_table_gives_the_same_results(name):
    source, content = SAME_RESULTS[name]
    columns = find_columns(content.encode() if isinstance(content, str) else content, WING)
    results = read_results(columns, WING)
    assert columns.source is source
    assert results.points.tolist() == [[0.1, 3, 0], [0.25, 4, 1]]
    np.testing.assert_array_equal(results.values, [[0.012, 1.1], [math.nan, math.nan]])
    assert [bool(reason) for reason in results.reasons] == [False, True]


def test_the_preview_says_what_was_left_out_and_what_lies_outside():
    notes = read(CLEAN + "0.1,3,alu,0.5,0.5\n0.2,3,alu,,\n1.5,3,alu,1,1\n").notes
    assert notes[:2] == [
        "Left out 1 row without a result (first at line 4).",
        "Left out 1 row repeating a design (first at line 3).",
    ]
    assert notes[2].startswith("Outside the bounds of camber: 1 design")


def test_names_that_differ_in_case_or_match_optunas_own_keep_their_columns():
    variables = [{"name": name, "lower": 0, "upper": 9} for name in ("T", "t", "duration")]
    problem = Problem.from_dict(
        {"variables": [*variables, {"name": "g", "lower": 7, "upper": 7}], "objectives": [{"name": "f"}]}
    )
    text = "number,value,duration,params_duration,params_t,params_T,state\n0,4,0 days,3,2,1,COMPLETE\n"
    results = read(text, problem)
    assert (results.points.tolist(), results.values.tolist()) == ([[1, 2, 3, 7]], [[4]])


def test_a_column_with_another_name_can_be_chosen():
    assert read(CLEAN.replace("drag", "Cd"), chosen={"drag": "Cd"}).values.tolist() == [[0.012, 1.1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("drag", "Cd"), "has no column for drag. Unused columns: Cd"),
        (CLEAN.replace("camber", "chamber"), r"no column for camber \(is it 'chamber'\?\)"),
        (CLEAN.replace("camber", "camber [mm]"), "is not in m"),
        (CLEAN.replace("lift\n", "lift\nmm,-,,N,N\n"), "column 'camber' is not in m"),
        (CLEAN.replace("lift\n", "lift\nfurlong,,,counts,\n"), "column 'camber' is not in m"),
        ('{"trials": []}', "is JSON, but not"),
        (CLEAN.replace("lift\n", "lift\n[mm]\n"), "column 'camber' is not in m"),
        (CLEAN.replace("lift", "lift,lift").replace("1.1", "1.1,1.2"), "cannot tell whether lift"),
        (CLEAN.replace(",3,", ",3.5,"), "line 2, column 'ribs': '3.5' is not a whole number"),
        (CLEAN.replace("alu", "wood"), "'wood' is not one of"),
        (CLEAN.replace("0.1,", ","), r"Left out 1 row with no value for camber \(first at line 2\)"),
        (CLEAN.replace("1.1", "(1.1)"), "is not a number"),
        (CLEAN.replace("1.1", "1.1.1"), "'1.1.1' is not a number"),
        (CLEAN.replace("0.012,1.1", ","), "holds no finished result"),
        ("camber,ribs,mat,drag,lift\n", "holds no finished result"),
        ("0.1 3 alu 0.012 1.1\n", "has no header"),
    ],
)
def test_a_table_that_does_not_fit_the_problem_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_the_export_has_the_documented_columns_and_escapes_only_text():
    rows = [
        ResultRow(1, 0, "ok", "", True, True, 1.5, [0.12345678901234568, 3, 1], [-0.5, 1e-300]),
        ResultRow(2, None, "failed", '=HYPERLINK("x")', False, False, None, [0.0, 4, 0], None),
    ]
    assert "".join(write_csv(WING, rows)).splitlines() == [
        "id,generation,status,reason,feasible,front,seconds,camber,ribs,mat,drag,lift",
        "1,0,ok,,true,true,1.5,0.12345678901234568,3,cfrp,-0.5,1e-300",
        '2,,failed,"\'=HYPERLINK(""x"")",false,false,,0.0,4,alu,,',
    ]


numbers = st.floats(allow_nan=False, allow_infinity=False)
words = st.text("ab1 ,;|\"'=+-@#%é翼.()", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.data(),
    st.lists(words, min_size=3, max_size=3, unique=True),
    st.lists(words, min_size=1, max_size=3, unique=True),
)
def test_an_export_is_imported_with_every_bit(data, names, choices):
    problem = Problem.from_dict(
        {
            "variables": [
                {"name": names[0], "lower": 0, "upper": 1},
                {"name": names[1], "type": "choice", "choices": choices},
            ],
            "objectives": [{"name": names[2]}],
        }
    )
    reasons = st.just("") | st.text("a1 ,;\t\n\"'=#", min_size=1).map(str.strip).filter(bool)
    designs = st.tuples(numbers.map(lambda x: x + 0.0), st.integers(0, len(choices) - 1))
    entries = st.tuples(designs, numbers, reasons)
    # Designs that differ from a bound only by rounding are one design.
    drawn = data.draw(st.lists(entries, min_size=1, max_size=5, unique_by=lambda row: (round(row[0][0], 6), row[0][1])))
    rows = [
        ResultRow(n, 0, "failed" if reason else "ok", reason, False, False, 0.5, point, None if reason else [value])
        for n, (point, value, reason) in enumerate(drawn, 1)
    ]
    results = read("".join(write_csv(problem, rows)), problem)
    assert results.points.tobytes() == np.array([row.point for row in rows], dtype=float).tobytes()
    assert results.reasons == [row.reason for row in rows]
    assert [value.hex() for value in results.values[:, 0]] == [(row.values or [math.nan])[0].hex() for row in rows]


@pytest.mark.parametrize(
    "units", ["m,-,,kN/m^2,N·m", "(m),,,[counts]", "m,,,kg/m³,1/s", "-,-,,$,°C", "metre,pcs,,counts,kgf"]
)
def test_a_row_of_units_under_the_header_changes_nothing(units):
    found = read(CLEAN.replace("lift\n", f"lift\n{units}\n"))
    assert (found.points.tolist(), found.values.tolist(), found.notes) == ([[0.1, 3, 0]], [[0.012, 1.1]], [])


def test_a_unit_that_is_part_of_a_name_is_held_against_the_heading():
    problem = Problem.from_dict(
        {"variables": [{"name": "span (m)", "lower": 0, "upper": 9}], "objectives": [{"name": "f"}]}
    )
    assert read("Span [m],f\n2,1\n", problem).points.tolist() == [[2]]
    with pytest.raises(InputError, match="is not in m"):
        read("span (mm),f\n2,1\n", problem)


@pytest.mark.parametrize(("choices", "cell"), [(["alu", "7075", 7075], "7075"), (["alu", True, "true"], "true")])
def test_a_cell_that_two_choices_would_write_is_not_taken_for_the_first(choices, cell):
    problem = WING.replace(variables=[{"name": "mat", "type": "choice", "choices": choices}])
    with pytest.raises(InputError, match="line 3, column 'mat': could be the choice"):
        read(f"mat,drag,lift\nalu,1,2\n{cell},3,4\n", problem)


@pytest.mark.parametrize("label", ["Std Dev", "St. dev.", "Standard deviation:", "SD", "Minimum", "Avg"])
def test_closing_statistics_are_no_results(label):
    rows = f"a,0.1,3,alu,0.012,1.1\nb,0.3,5,alu,0.014,1.2\nMean,0.2,4,alu,0.013,1.15\n{label},0.1,1,alu,0.001,0.05\n"
    assert read("case,camber,ribs,mat,drag,lift\n" + rows).values.tolist() == [[0.012, 1.1], [0.014, 1.2]]


@pytest.mark.parametrize(("heading", "cause"), [("-power", "no column for power"), ("power (mW)", "is not in MW")])
def test_a_column_of_another_sign_or_prefix_is_not_taken(heading, cause):
    problem = WING.replace(objectives=[{"name": "power", "unit": "MW"}])
    assert read("camber,ribs,mat,POWER (mw)\n0.1,3,alu,2\n", problem).values.tolist() == [[2]]
    with pytest.raises(InputError, match=cause):
        read(f"camber,ribs,mat,{heading}\n0.1,3,alu,2\n", problem)


@pytest.mark.parametrize(
    ("declared", "heading", "fits"),
    [
        *(("kg", f"Weight{unit}", False) for unit in (" (g)", " [lb]", " in g", " / g", "_g", ", g")),
        *(("kg", f"Weight{unit}", True) for unit in ("", " (KG)", "_kg", "_total", " in service")),
        ("kg/m³", "Rho [kg m^-3]", True),
        ("kg/m³", "Rho [kg m^-2]", False),
        ("MPa", "Stress (N/mm²)", True),
        ("MPa", "Stress_Pa", False),
        ("°", "Angle [degree]", True),
        ("N·m", "Torque (Nm)", True),
        ("kg", "Weight (1000 kg)", False),
    ],
)
def test_a_chosen_column_must_be_in_the_declared_unit(declared, heading, fits):
    problem = WING.replace(objectives=[{"name": "f", "unit": declared}])
    columns = find_columns(f"camber;ribs;mat;{heading}\n0.1;3;alu;2\n".encode(), problem, {"f": heading})
    assert (not columns.doubts) is fits


def test_workbench_s_units_hold_for_a_column_chosen_by_its_number():
    with pytest.raises(InputError, match="is not in m, the unit of camber, but in mm"):
        read("# ,P1 - rise [mm]\nP1,ribs,mat,drag,lift\n0.1,3,alu,1,2\n", chosen={"camber": "P1"})


def test_a_mistyped_heading_leaves_the_other_columns_matched():
    columns = find_columns(CLEAN.replace("drag", "Cd").encode(), WING, {"drag": "Cx"})
    assert (list(columns.doubts), len(columns.found)) == (["drag"], 4)


def test_an_empty_choice_is_none_and_any_other_gap_costs_only_its_row():
    problem = WING.replace(variables=[WING.variables[0], {"name": "mat", "type": "choice", "choices": ["alu", "None"]}])
    found = read("camber,mat,drag,lift,owner\n0.1,,1,2,Ada\n,alu,3,4,Ada\n", problem)
    assert found.points.tolist() == [[0.1, 1]]
    assert found.notes == ["Left out 1 row with no value for camber (first at line 3).", "Unused columns: owner."]


@pytest.mark.parametrize(("saved", "value"), [("", None), ("0", None), ("2.2", 2.2)])
def test_a_formula_counts_only_with_a_saved_value(saved, value):
    rows = [line.split(",") for line in CLEAN.split()]
    written = zipfile.ZipFile(io.BytesIO(workbook(runs=[rows[0], [*rows[1][:4], "=2*1.1"]])))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as changed:
        for name in written.namelist():
            changed.writestr(name, re.sub("<v ?/>|<v></v>", f"<v>{saved}</v>", written.read(name).decode()))
    if value:
        assert read(file.getvalue()).values.tolist() == [[0.012, value]]
    else:
        with pytest.raises(InputError, match="row 2, column 'lift': is a formula with no saved value"):
            read(file.getvalue())


def test_further_columns_of_numbers_are_kept_under_their_units():
    found = read("Run,camber,ribs,mat,drag,lift,mass,user_attrs_cost,owner\n,m,,,,,g,,\n1,0.1,3,alu,1,2,350,4.5,Ada\n")
    assert {name: column.tolist() for name, column in found.other_outputs.items()} == {"mass (g)": [350], "cost": [4.5]}
    assert found.notes == ["Kept as further outputs: mass (g), cost.", "Unused columns: Run, owner."]


def test_a_noisy_plan_without_an_objective_keeps_each_other_measurement_of_a_design():
    table = b"x,stress,status\n0.5,1.5,ok\n0.5,1.7,ok\n0.5,1.5,ok\n"
    run = {"algorithm": "lhs", "noisy": True}
    plan = Problem.from_dict({"variables": [{"name": "x", "lower": 0, "upper": 1}], "run": run})
    assert read_results(find_columns(table, plan), plan).other_outputs["stress"].tolist() == [1.5, 1.7]


@pytest.mark.parametrize("objectives", [[], [{"name": "mass", "formula": "2 * x"}]])
def test_a_plan_that_reads_no_output_asks_for_a_status_column(objectives):
    variables = [{"name": "x", "lower": 0, "upper": 1}]
    plan = Problem.from_dict({"variables": variables, "objectives": objectives, "run": {"algorithm": "lhs"}})
    with pytest.raises(InputError, match="has no status column"):
        read("x,stress\n0.5,1.5\n", plan)
    found = read("x,stress,status\n0.5,1.5,ok\n0.6,,failed\n", plan)
    assert (len(found), found.failed) == (2, 1)


def test_a_saved_dataframe_is_an_export_whose_cheap_results_do_not_pass_for_the_truth():
    problem = Problem.from_dict({"variables": [{"name": "x", "lower": 0, "upper": 1}], "objectives": [{"name": "f"}]})
    table = b"id,status,reason,feasible,front,x,f,fidelity\n"
    table += b"1,ok,,False,False,0.5,-1.5,coarse\n2,ok,,True,True,0.5,2.5,fine\n"
    with pytest.raises(InputError, match="has results of several fidelities"):
        read_results(find_columns(table, problem), problem)
    assert read_results(find_columns(table, problem), problem, "fine").values.tolist() == [[2.5]]


def test_a_heading_that_is_merged_over_two_columns_is_not_read_from_the_first():
    rows = [["camber", "ribs", "mat", "drag", None, "lift"], [None] * 3 + ["count", "mean"], [0.1, 3, "alu", 2, 0.5, 1]]
    with pytest.raises(InputError, match="'drag' heads both 'count' and 'mean'"):
        read(workbook(means=rows))
    rows[1][3:] = ["N", "lbf"]
    assert read(workbook(means=rows)).values.tolist() == [[2, 1]]


def test_the_statistics_of_pandas_describe_are_no_results():
    labels = ["count", "mean", "std", "min", "25%", "50%", "75%", "max"]
    rows = "".join(f"{label},0.{k}5,3,alu,0.001,2\n" for k, label in enumerate(labels))
    header = ",camber,ribs,mat,drag,lift\n0,0.1,3,alu,0.012,1.1\n"
    assert read(header + rows).values.tolist() == [[0.012, 1.1]]
    assert len(read(header + "50%,0.2,3,alu,0.013,1.2\n")) == 2


@pytest.mark.parametrize("parts", [("n", "mean"), ("N", "Mean"), ("0°", "45°"), (7, 28)])
def test_the_parts_of_a_merged_heading_may_look_like_units_or_results(parts):
    rows = [["camber", "ribs", "mat", "drag", None, "lift"], [None] * 3 + list(parts), [0.1, 3, "alu", 2, 0.5, 1]]
    with pytest.raises(InputError, match=f"'drag' heads both '{parts[0]}' and '{parts[1]}'"):
        read(workbook(means=rows))
