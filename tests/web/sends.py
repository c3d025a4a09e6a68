"""How to send each form so that it acts. test_every_form_twice.py fails on a form that is not here.

A key is a page's URL name, followed by the action for "run-steer". A send goes to the address of that route's rule in
rules/, with the fields that the page there shows, then the rule's body, then its own `fields`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from optserver.runs import lifecycle, notes, steering
from optserver.runs.models import Evaluation, Run, Worker
from optserver.transfer import archive_export

PASSWORD = "correct horse battery"
NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}
FIRST = {"evaluation": "1"}
SCATTERED = {"at": "0.5,0.5", "scatter.x1": "1%"}
PROBLEM_FILE = b"""
name = "new"
variables = [{name = "x", lower = 0, upper = 1}]
objectives = [{name = "f"}]
solver = {builtin = "rastrigin"}
"""


@dataclass(frozen=True)
class Send:
    fields: dict = field(default_factory=dict)
    visitor: str = "administrator"
    prepare: Callable = lambda world: None
    """Changes the world first. If it returns a dictionary, those are more fields."""
    page: str = ""
    """Whose fields it starts from, if not those at its own address."""
    as_shown: bool = False
    """Leaves out the rule's body."""
    shows_secret: bool = False


def set_password(world):
    world.owner.set_password(PASSWORD)
    world.owner.save()


def start_running(world):
    lifecycle.extend(world.run, 50)


def pause(world):
    start_running(world)
    lifecycle.pause(world.run)


def fail_the_first(world):
    world.run.evaluations.filter(number=1).update(status="failed", reason="Diverged")


def queue_a_design(world):
    return {"evaluation": steering.add_design(world.run, {"x1": 0.123, "x2": 0.5}).number}


def limit_a_variable(world):
    world.run.problem = world.run.problem.replace(constraints=[{"name": "x1", "max": 1}])
    world.run.save()


def pack_archive(world):
    return {"archive": b"".join(archive_export.download(world.project))}


def choose_the_other_team(world):
    Run.objects.update(state=Run.State.FINISHED)
    Evaluation.objects.filter(status="running").update(status="cancelled")
    return {"team": world.users["outsider"].memberships.get().team_id}


def set_worker_aside(world):
    Worker.objects.update(set_aside={str(world.run.pk): "No licence"})


CHANGING_NOTHING = {"pasted-variables", "outputs-preview", "run-map-settling", "dataset-settling"}
SENDS = {
    "run-steer pause": Send(prepare=start_running),
    "run-steer resume": Send(prepare=pause),
    "run-steer cancel": Send(prepare=start_running),
    "run-steer stop": Send(prepare=start_running),
    "run-steer cancel-evaluation": Send(prepare=queue_a_design),
    "run-steer try-again": Send(FIRST),
    "run-steer extend": Send({"budget": "30"}),
    "run-steer adjust": Send({"budget": "30"}),
    "run-steer add-design": Send({"design.x1": "0.123", "design.x2": "0.5"}, prepare=start_running),
    "run-steer retry": Send(FIRST, prepare=fail_the_first),
    "run-steer exclude": Send(FIRST),
    "run-steer include": Send(FIRST, prepare=lambda world: steering.set_excluded(world.run, 1, True, None)),
    "run-steer shortlist": Send(FIRST),
    "run-steer unlist": Send(FIRST, prepare=lambda world: notes.set_shortlisted(world.run, 1, True, world.owner)),
    "run-steer solve-parts": Send(SCATTERED | {"parts": "2"}, prepare=limit_a_variable),
    "run-steer keep-share": Send(SCATTERED | {"percent": "99", "budget": "5"}, prepare=limit_a_variable),
    "run-steer add-note": Send(FIRST | {"text": "Thin"}),
    "run-steer remove-note": Send(prepare=lambda world: {"note": notes.add(world.run, world.owner, "Thin").pk}),
    "login": Send({"username": "owner", "password": PASSWORD}, "nobody", set_password),
    "logout": Send(),
    "password-reset": Send(NEW_PASSWORD, "nobody"),
    "invitation": Send({"username": "ada", "password1": PASSWORD, "password2": PASSWORD}, "nobody"),
    "account": Send(NEW_PASSWORD),
    "token-revoke": Send(visitor="viewer"),
    **dict.fromkeys(("token-create", "invite", "person-reset", "worker-token-create"), Send(shows_secret=True)),
    "run-share": Send(shows_secret=True),
    **dict.fromkeys(("team-create", "team-rename", "uninvite", "member-role", "member-remove"), Send()),
    **dict.fromkeys(("person-code", "person-active", "person-administrator"), Send()),
    **dict.fromkeys(("bin-restore", "project-delete", "run-delete", "dataset-delete"), Send()),
    **dict.fromkeys(("share-revoke", "worker-token-revoke", "study-steer", "example-add"), Send()),
    **dict.fromkeys(("project-start", "project-try", "project-edit", "run-continue", "run-rename"), Send()),
    **dict.fromkeys(("file", "file-upload", "file-change", "run-import", "import-results"), Send()),
    **dict.fromkeys(("destinations", "destination-remove", "destination-test"), Send()),
    **dict.fromkeys(("project-notifications", "run-notifications"), Send()),
    "run-optimize": Send(),
    "bin-erase": Send(as_shown=True),
    "project-create": Send(page="/projects/{project_id}/edit/"),
    "project-from-file": Send({"listing": f'[["problem.toml", {len(PROBLEM_FILE)}]]', "bundle": PROBLEM_FILE}),
    "run-experiments": Send({"2.output.f": "0.5"}),
    "result-correct": Send({"1.output.f": "0.5"}),
    "result-take-back": Send(),
    "sheet-upload": Send(),
    "project-from-deck": Send(),
    "project-deck": Send({"commands": "python solve.py again"}),
    "project-outputs": Send({"outputs.name": "twice", "outputs.formula": "2 * f"}, page="/projects/{project_id}/edit/"),
    "project-move": Send(prepare=choose_the_other_team),
    "import-project": Send(prepare=pack_archive),
    "study-new": Send({"algorithm": "ga", "seeds": "1"}),
    "maps": Send({"file": b"a,b\n1,2\n3,5\n4,1\n", "distances": ""}),
    "licence-set": Send(),
    "worker-let-back": Send(prepare=set_worker_aside),
}
