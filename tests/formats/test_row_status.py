import pytest

from optserver.core.errors import InputError
from optserver.core.problem import Problem
from tests.formats.test_earlier_results import read, workbook


def problem(*outputs):
    variables = [{"name": "a", "lower": 0, "upper": 9}]
    return Problem.from_dict({"variables": variables, "objectives": [{"name": name} for name in outputs]})


def failures(text, outputs="f", **chosen):
    return [bool(reason) for reason in read(text, problem(*outputs), chosen).reasons]


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [
        ("Design Status", "INFEASIBLE", "ERROR"),
        ("Status", "Succeeded", "Not succeeded"),
        ("state", "TrialState.COMPLETE", "TrialState.FAIL"),
        ("solver_status", "ok", "Error: no mesh"),
        ("Converged", "TRUE", "FALSE"),
        ("success", "1", "0"),
        ("failed", "0", "1"),
        ("not converged", "no", "yes"),
        ("error", "", "no mesh"),
        ("returncode", "0", "-9"),
        ("Remark", "error bars are small", "diverged"),
        ("Remark", "", "non-converged"),
        ("converged", "1.000000e+00", "0.000000e+00"),
        ("exit code", "0.00", "1.00"),
        ("converged (y/n)", "y", "n"),
        ("Status [-]", "ok", "failed: no mesh"),
        ("user_attrs_valid", "True", "False"),
        ("error_flag", "0", "1"),
        ("error", "0", "2"),
        ("error", "nan", "no mesh"),
        ("error", "No error", "no mesh"),
        ("solver_unconverged", "0", "1"),
        ("Non-converged", "no", "yes"),
        ("isUnsuccessful", "no", "yes"),
        ("run_converged", "yes", "no"),
        ("Converged Y/N", "Y", "N"),
        ("valid", "ok", "x"),
        ("valid", "✓", "X"),
        ("error", "0.0", "2.0"),
        ("cause of failure", "", "no mesh"),
    ],
)
def test_a_row_that_its_table_calls_failed_is_no_result(heading, good, bad):
    assert failures(f"a,f,{heading}\n1,2.5,{good}\n2,0.5,{bad}\n") == [False, True]


@pytest.mark.parametrize("heading", ["error", "convergence", "feasible"])
def test_a_measurement_is_no_status(heading):
    assert failures(f"a,f,{heading}\n1,2.5,0\n2,0.5,0.001\n") == [False, False]


@pytest.mark.parametrize("cell", ["nan", "-1"])
def test_a_row_that_is_not_said_to_have_converged_is_left_out(cell):
    assert failures(f"a,f,converged\n1,2.5,1\n2,0.5,0\n3,0.25,{cell}\n") == [False, True]


@pytest.mark.parametrize("heading", ["error (%)", "cycles to failure"])
def test_other_whole_numbers_are_no_codes(heading):
    assert failures(f"a,f,{heading}\n1,2.5,0\n2,0.5,7\n") == [False, False]


def test_the_user_can_name_the_status_column_and_its_value_for_success():
    text = "a,f,Lauf,status\n1,2.5,gut,0\n2,0.5,schlecht,1\n"
    with pytest.raises(InputError, match="status '0'; if that means success, choose it"):
        failures(text)
    assert failures(text, status="Lauf:gut") == [False, True]
    assert failures(text, status="status:1") == [True, False]
    assert failures(text, status="") == [False, False]


@pytest.mark.parametrize(
    ("rows", "failed"),
    [
        (["-1 -1", "3.5 120.5", "-1 -1", "7.25 98.1"], [0, 2]),
        (["3.5 120.5", "-1 -1", "7.25 98.1"], [1]),
        (["0 0", "3.5 120.5", "0 0"], [0, 2]),
        (["-1", "3.5", "-1", "7.25"], [0, 2]),
        (["2.5", "-999", "3"], [1]),
        (["350.5", "-999", "4000"], [1]),
        (["2.5", "1e30", "3"], [1]),
        (["1000", "2.5", "1000"], [0, 2]),
        (["2", "-1000", "-3"], []),
        (["0", "1000", "0", "0"], []),
        (["0", "2.5", "0"], []),
        (["1 1", "2 3", "1 1"], []),
    ],
)
def test_stand_ins_are_told_from_results_that_are_only_far_out(rows, failed):
    outputs = "fg"[: len(rows[0].split())]
    text = f"%eval_id a {' '.join(outputs)}\n" + "".join(f"{k + 1} {k} {row}\n" for k, row in enumerate(rows))
    assert [k for k, is_failed in enumerate(failures(text, outputs)) if is_failed] == failed
    assert not any(failures(text, outputs, status=""))


@pytest.mark.parametrize(("heading", "cell"), [("mode of failure", "buckling"), ("cycles_to_failure", "runout")])
def test_how_a_specimen_broke_is_no_status(heading, cell):
    assert failures(f"a,f,{heading}\n1,2.5,{cell}\n2,0.5,\n") == [False, False]


def test_a_status_may_be_headed_in_the_upper_of_two_rows():
    assert failures(workbook(runs=[["In", "Out", "Converged"], ["a", "f"], [1, 2.5, 1], [2, 0.5, 0]])) == [False, True]
    optunas = "number,state,values,params\n,,f,a\n0,COMPLETE,2.5,1.5\n1,PRUNED,0.1,2.5\n"
    assert failures(optunas) == [False]
