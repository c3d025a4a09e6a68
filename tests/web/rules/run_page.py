from optserver.runs.models import Attempt
from optserver.storage import files
from tests.web.rules import EDITOR, SHARED, VIEWER, Rule

RULES = {
    "run": SHARED,
    "run-snapshot": SHARED,
    "run-finding": Rule(SHARED, arguments={"name": "failures"}),
    "run-progress": SHARED,
    "run-notes": SHARED,
    "run-report": SHARED,
    "run-steer": Rule(EDITOR, body={"evaluation": "1"}, arguments={"action": "exclude"}),
    "ws runs/<uuid:run_id>/live": SHARED,
    "evaluation": SHARED,
    "evaluation-outputs": SHARED,
    "evaluation-log": SHARED,
    "evaluation-airfoil": SHARED,
    "evaluation-input": VIEWER,
    "evaluation-file": Rule(VIEWER, arguments={"attempt_id": "{kept_by}", "path": "mesh.su2"}),
    "evaluation-pictures": VIEWER,
    "evaluation-picture": Rule(VIEWER, arguments={"attempt_id": "{kept_by}", "path": "mach.png"}),
    "compare": Rule(VIEWER, query="runs={run_id}"),
}


def arguments(world):
    diamond = {"x": [1, 0.5, 0.1, 0, 0.1, 0.5, 1], "y": [0, 0.06, 0.04, 0, -0.04, -0.06, 0]}
    world.run.evaluations.filter(number=1).update(outputs={"f": 1.0, "shape": diamond})
    attempts = Attempt.objects.filter(evaluation__run=world.run, evaluation__number=1)
    attempts.update(kept=files.as_stored({"mesh.su2": files.store([b"NDIME= 2"]), "mach.png": files.store([b"PNG"])}))
    return {"kept_by": attempts.get().pk}
