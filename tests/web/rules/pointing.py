from optserver.runs import steering
from optserver.runs.models import Evaluation
from optserver.storage import files
from tests.web.rules import CODER, Rule

MARK = {"path": "deck.inp", "start": "0", "end": "1", "name": "x", "lower": "0", "upper": "2"}
DECK = {"name": "new", "commands": "solve", "listing": '[["deck.inp", 1]]', "bundle": b"1"}

RULES = {
    "project-from-deck": Rule(CODER, body=DECK | {f"marks.{key}": text for key, text in MARK.items()}),
    "project-deck": CODER,
    "project-outputs": CODER,
    "outputs-sample": Rule(CODER, query="path=log.txt"),
    "outputs-suggestion": Rule(CODER, query="path=log.txt&line=0&character=4"),
    "outputs-preview": CODER,
}


def arguments(world):
    trial = steering.try_design(world.project, {"x1": 0.5, "x2": 0.5}, None)
    trial.attempts.create(state="ok", kept=files.as_stored({"log.txt": files.store([b"f = 1\n"])}))
    Evaluation.objects.filter(pk=trial.pk).update(status=Evaluation.Status.CANCELLED)
    return {}
