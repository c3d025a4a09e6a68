from optserver.core.experiment import Experiment
from optserver.core.problem import Problem
from optserver.runs import experiments, lifecycle, projects
from tests.laboratory import suggest
from tests.making import problem_dict
from tests.web.rules import EDITOR, VIEWER, Rule

RUN = "/api/v1/runs/{run_id}"
MANUAL = {"run_id": "{manual_run_id}"}
READ, WRITE = Rule(VIEWER, arguments=MANUAL), Rule(EDITOR, arguments=MANUAL)

RULES = {
    "run-experiments": Rule(VIEWER, post=EDITOR, arguments=MANUAL),
    "sheet-csv": READ,
    "sheet-xlsx": READ,
    "sheet-upload": Rule(EDITOR, body={"sheet": b"id,f\n2,0.5\n"}, arguments=MANUAL),
    "result-correct": WRITE,
    "result-take-back": WRITE,
    f"GET {RUN}/suggestions": READ,
    f"GET {RUN}/sheet.csv": READ,
    f"GET {RUN}/sheet.xlsx": READ,
    f"POST {RUN}/sheet": WRITE,
    f"POST {RUN}/results": Rule(EDITOR, body={"results": [{"id": 2, "outputs": {"f": 0.5}}]}, arguments=MANUAL),
    f"DELETE {RUN}/results/{{number}}": WRITE,
}


def arguments(world):
    problem = Problem.from_dict(problem_dict(name=world.project.name, solver={"manual": True}))
    suggest(run := lifecycle.start(projects.create(world.team, problem, {}, None), None))
    experiments.enter_results(run, [Experiment(1, outputs={"f": 1.0})], None)
    return {"manual_run_id": run.pk}
