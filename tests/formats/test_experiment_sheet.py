import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.formats import experiment_sheet
from tests.laboratory import reaction_dict

PROBLEM = Problem.from_dict(reaction_dict())
STAMP = "Run 1 from 02 Jan 2027 at 09.30.00"
HEADER = "id,temperature [°C],catalyst,yield [%],status,reason,note,sheet of\n"


def read(text):
    found, _ = experiment_sheet.read_sheet(text.encode(), PROBLEM, STAMP)
    return [(each.number, dict(each.design), dict(each.outputs), each.failure, each.note) for each in found]


@given(st.floats(20, 80), st.sampled_from(["Pd", "Ni", "=Pt"]), st.floats(-1e9, 1e9), st.booleans())
def test_a_sheet_comes_back_as_it_was_filled_in(temperature, catalyst, measured, as_workbook):
    design, measured = {"temperature": round(temperature, 2), "catalyst": catalyst}, float(f"{measured:.12g}")
    rows = experiment_sheet.lay_out(PROBLEM, [(7, design), (8, design)], STAMP)
    rows[1][3] = measured
    content = (experiment_sheet.write_workbook if as_workbook else experiment_sheet.write_csv)(rows)
    [found], _ = experiment_sheet.read_sheet(content, PROBLEM, STAMP)
    assert (found.number, found.design, found.outputs) == (7, design, {"yield": measured})


def test_no_cell_of_a_sheet_is_a_formula():
    rows = experiment_sheet.lay_out(PROBLEM, [(1, {"temperature": 20, "catalyst": "=Pt"})], STAMP)
    assert openpyxl.load_workbook(io.BytesIO(experiment_sheet.write_workbook(rows))).active["C2"].data_type == "s"
    assert experiment_sheet.write_csv(rows).decode("utf-8-sig").splitlines() == [
        HEADER.strip(),
        f"1,20,'=Pt,,,,,{STAMP}",
    ]


def test_a_sheet_in_which_every_point_was_replaced_by_a_comma_is_still_the_runs_own():
    text = f"{HEADER}1,20.5,Pd,70.25,,,,{STAMP}\n".replace(",", ";").replace(".", ",")
    assert read(text) == [(1, {"temperature": 20.5, "catalyst": "Pd"}, {"yield": 70.25}, "", "")]


def test_failures_are_read_wherever_people_write_them():
    rows = (
        "1,20,Pd,,Failed,,,\n2,20,Pd,failed,,,,\n3,20,Pd,,,Flask broke,,\n4,20,Pd,3,failed,Leak,,\n5,20,Pd,,,,Later,\n"
    )
    reasons = ["marked as failed", "marked as failed", "Flask broke", "Leak"]
    assert [row[3] for row in read(HEADER + rows)] == reasons


def test_a_european_sheet_with_a_title_more_columns_and_a_design_of_ones_own():
    text = "Week 3\n\nID;Catalyst;Temperature;Yield;pH;Who\n1;ni;20,5;71,25;6,5;Vera\n;Pd;33;12;;\n"
    assert read(text) == [
        (1, {"temperature": 20.5, "catalyst": "Ni"}, {"yield": 71.25, "pH": 6.5}, "", "Who: Vera"),
        (None, {"temperature": 33, "catalyst": "Pd"}, {"yield": 12}, "", ""),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER}1,20,Pd,7l,,,,\n", "line 2, column 'yield.*'7l' is not a number"),
        (f"{HEADER}1,20,Pd,70,maybe,,,\n", "'maybe' is not understood"),
        (f"{HEADER}1.5,20,Pd,70,,,,\n", "should be an evaluation's number"),
        (f"{HEADER}1,20,Pd,70,,,,Run 2 from 03 Jan 2027 at 10.00.00\n", "is the sheet of Run 2"),
        ("id,temp,catalyst,yield\n1,20,Pd,70\n", "no column for temperature"),
        ("id,temperature [K],catalyst,yield\n1,293,Pd,70\n", "not in °C"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_spreadsheet_s_error_is_not_taken_for_the_suggested_value():
    with pytest.raises(InputError, match="'#N/A' is not a finite number"):
        read(f"{HEADER}1,#N/A,Pd,50,,,,\n")


@pytest.mark.parametrize(
    ("heading", "unit", "form", "read_as"),
    [
        ("yield [%]", "%", "0%", 57),
        ("yield", "%", "0.0%", 57),
        ("yield", "", "0%", 0.57),
        ("yield", "%", '0.00"%"', 0.57),
    ],
)
def test_what_a_workbook_shows_as_a_percentage_is_one_where_the_unit_says_so(heading, unit, form, read_as):
    sheet = (workbook := openpyxl.Workbook()).active
    for row in ([None, "id", heading, "purity [%]"], [None, 1, 0.57, 0.9], [None, 2, 60, 80]):
        sheet.append(row)
    sheet["C2"].number_format, sheet["D2"].number_format = form, "0%"  # as Excel does when one types 57%
    workbook.save(file := io.BytesIO())
    problem = PROBLEM.replace(objectives=[{"name": "yield"} | ({"unit": unit} if unit else {})])
    found, _ = experiment_sheet.read_sheet(file.getvalue(), problem, STAMP)
    assert [list(each.outputs.values()) for each in found] == [[read_as, 90], [60, 80]]


def test_numbers_of_an_experiment_that_has_not_finished_are_no_result():
    text = f"{HEADER}1,20,Pd,31,running,,,\n2,20,Pd,12,cancelled,,,\n3,20,Pd,70,done,,,\n4,20,Pd,,running,,,\n"
    found, notes = experiment_sheet.read_sheet(text.encode(), PROBLEM, STAMP)
    assert [each.number for each in found] == [3]
    assert len(notes) == 2
    assert "line 2, with 'running' under status" in notes[0]


def test_a_reason_does_not_make_a_failure_of_an_experiment_that_has_not_finished():
    assert read(f"{HEADER}1,20,Pd,,running,Needs two days,,\n2,20,Pd,,cancelled,Out of stock,,\n") == []


def test_an_added_column_may_have_the_name_of_one_of_an_export():
    assert read("id,yield,seconds\n1,70,44\n") == [(1, {}, {"yield": 70, "seconds": 44}, "", "")]


def test_an_empty_cell_gives_no_value_to_a_variable_that_a_change_makes_active():
    temperature, catalyst = reaction_dict()["variables"]
    problem = PROBLEM.replace(variables=[temperature | {"active_if": "catalyst == 'Ni'"}, catalyst])
    [found], _ = experiment_sheet.read_sheet(f"{HEADER}1,,Ni,70,,,,\n".encode(), problem, STAMP)
    with pytest.raises(InputError, match="no value for temperature"):
        Space(problem).point({"temperature": 50, "catalyst": "Pd"} | dict(found.design))
