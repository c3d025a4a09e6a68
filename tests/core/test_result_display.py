import numpy as np
import pytest
from bs4 import BeautifulSoup

from optserver import Optimizer, Problem, minimize
from optserver.formats.earlier_results import read_results
from optserver.formats.result_columns import find_columns

X = {"name": "x", "lower": 0, "upper": 4, "unit": "mm"}
PLAIN = Problem.from_dict({"variables": [X], "objectives": [{"name": "loss"}]})
LIMITED = PLAIN.replace(name="<b>beam", constraints=[{"name": "stress", "max": 5}])


@pytest.fixture
def told():
    optimizer = Optimizer(LIMITED)
    optimizer.tell({"x": 1}, {"loss": 3, "stress": 2, "mass": np.float32(7), "x": 9, "note": "fine"})
    optimizer.tell({"x": 2}, {"loss": 1, "stress": 6})
    optimizer.tell({"x": 3}, {"error": "<script>mesh"})
    return optimizer


@pytest.mark.parametrize("number", [2, 2.0, np.float32(2), np.array([2.0])])
def test_a_bare_number_is_the_one_output_that_is_needed(number):
    doubled = PLAIN.replace(objectives=[{"name": "loss", "formula": "2 * drag"}])
    assert minimize(lambda design: number, doubled, budget=1).front()[0].outputs == {"drag": 2, "loss": 4}


@pytest.mark.parametrize(("problem", "returned"), [(LIMITED, 2.0), (PLAIN, True), (PLAIN, [1, 2]), (PLAIN, np.nan)])
def test_nothing_else_passes_for_one(problem, returned):
    assert minimize(lambda design: returned, problem, budget=1).results()[0].reason


def test_each_case_may_give_a_bare_number():
    cases = [{"name": "low", "values": {"load": 1}}, {"name": "high", "values": {"load": 3}}]
    problem = PLAIN.replace(cases=cases, objectives=[{"name": "loss", "formula": "sum(sag)"}])
    assert minimize(lambda item: item["load"], problem, budget=1).front()[0].outputs["loss"] == 4


def test_the_dataframe_has_a_row_for_each_result(told):
    assert told.to_dataframe().to_csv(lineterminator="\n").splitlines() == [
        "id,status,reason,feasible,front,x,loss,stress,mass,output.x",
        "1,ok,,True,True,1.0,3.0,2.0,7.0,9.0",
        "2,ok,,False,False,2.0,1.0,6.0,,",
        "3,failed,<script>mesh,False,False,3.0,,,,",
    ]
    assert Optimizer(PLAIN).to_dataframe().empty


def test_a_notebook_shows_the_best_design_and_keeps_text_as_text(told):
    page = BeautifulSoup(told._repr_html_(), "html.parser")
    assert [row.get_text(" ") for row in page.select("tr")] == ["loss 3", "stress 2", "x (mm) 1"]
    assert "<b>beam" in page.text and "1 failed with: <script>mesh" in page.text
    assert repr(told) == "<Optimizer: 3 results, 1 failed, best loss 3>"


def test_the_progress_bar_stays_out_of_logs_unless_asked_for(capsys):
    minimize(lambda design: 1.5, PLAIN, budget=3)
    assert not capsys.readouterr().err
    minimize(lambda design: 1.5, PLAIN, budget=3, progress=True)
    assert "3/3" in (shown := capsys.readouterr().err) and "best loss 1.5" in shown


@pytest.mark.parametrize("cases", [[], [{"name": "a", "values": {"load": 1}}, {"name": "b", "values": {"load": 2}}]])
def test_a_saved_dataframe_has_the_worst_element_of_a_list_and_can_be_imported(cases):
    problem = LIMITED.replace(cases=cases, objectives=[{"name": "size", "formula": "x"}])
    table = minimize(lambda item: {"stress": np.array([-1, 6, 2])}, problem, budget=1).to_dataframe()
    assert table[["stress", "min(stress)", "max(stress)"]].values.tolist() == [[6, -1, 6]]
    assert read_results(find_columns(table.to_csv().encode(), problem), problem).values.tolist() == [[6]]
