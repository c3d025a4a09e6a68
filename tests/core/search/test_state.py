import sqlite3
from contextlib import closing
from pathlib import Path

import tests.stored
from optserver.core.search.engine import Search
from optserver.core.search.state import load_state
from tests.core.small_problems import problem_of, reals

DATABASE = Path(tests.stored.__file__).parent / "format-1/data/optserver.sqlite3"


def test_autos_state_of_format_1_keeps_its_results_and_what_its_proposers_learned():
    with closing(sqlite3.connect(f"file:{DATABASE}?immutable=1", uri=True)) as database:
        states = [state for (state,) in database.execute("select state from runs_checkpoint")]
    [saved] = [state for state in states if "kept" in load_state(state)["algorithm"]]
    problem = problem_of(reals(2))
    search = Search(problem, problem.run)
    search.restore(saved)
    migrated, resumed = load_state(saved)["algorithm"], load_state(search.save())["algorithm"]
    assert resumed["kept"].tolist() == list(range(resumed["seen"])) != []
    assert migrated["portfolio"]["credits"].items() < resumed["portfolio"]["credits"].items()
    before, after = (state["portfolio"]["proposers"]["trust region"] for state in (migrated, resumed))
    assert after["zoom"] == before["zoom"]
