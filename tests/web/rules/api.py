from optserver.runs import notes
from optserver.runs.models import Attempt
from optserver.storage import files
from tests.making import problem_dict
from tests.web.rules import ADMINISTRATOR, CODER, EDITOR, OWNER, PUBLIC, USER, VIEWER, Rule

TEAM, PROJECT, RUN = "/api/v1/teams/{team_id}", "/api/v1/projects/{project_id}", "/api/v1/runs/{run_id}"
EVALUATION = f"{RUN}/evaluations/{{number}}"
CODE = problem_dict(solver={"command": "python other.py"})
NAMED, DESIGN = {"name": "Crash"}, {"design": {"x1": 0.5, "x2": 0.5}}
OF_A_RUN = (
    *("evaluations", "front", "changes", "generations", "notes", "shortlist", "export.csv", "export.json"),
    *("failures", "importance", "fit", "accuracy", "fidelities", "progress", "report"),
)

RULES = {
    "openapi-view": PUBLIC,
    "GET /api/v1/me": USER,
    "GET /api/v1/tokens": USER,
    "POST /api/v1/tokens": Rule(USER, body=NAMED),
    "DELETE /api/v1/tokens/{token_id}": Rule(frozenset({"viewer"}), arguments={"token_id": "{viewers_token_id}"}),
    "GET /api/v1/people": ADMINISTRATOR,
    "PATCH /api/v1/people/{user_id}": Rule(ADMINISTRATOR, body={"may_set_up_code": True}),
    "POST /api/v1/people/{user_id}/reset-link": ADMINISTRATOR,
    "GET /api/v1/teams": USER,
    "POST /api/v1/teams": Rule(ADMINISTRATOR, body=NAMED),
    f"PATCH {TEAM}": Rule(OWNER, body=NAMED),
    f"GET {TEAM}/members": VIEWER,
    f"PUT {TEAM}/members/{{user_id}}": Rule(OWNER, body={"role": "owner"}),
    f"DELETE {TEAM}/members/{{user_id}}": OWNER,
    f"GET {TEAM}/invitations": OWNER,
    f"POST {TEAM}/invitations": Rule(OWNER, body={"role": "owner"}),
    f"DELETE {TEAM}/invitations/{{invitation_id}}": OWNER,
    f"GET {TEAM}/record": VIEWER,
    f"GET {TEAM}/bin": OWNER,
    f"POST {TEAM}/bin/{{thing_id}}/restore": OWNER,
    f"DELETE {TEAM}/bin/{{thing_id}}": OWNER,
    f"POST {TEAM}/projects": Rule(CODER, body=CODE),
    f"POST {TEAM}/archives": CODER,
    f"POST {TEAM}/examples/{{example}}": Rule(EDITOR, arguments={"example": "zdt1"}),
    "GET /api/v1/examples": USER,
    "GET /api/v1/projects": USER,
    f"GET {PROJECT}": VIEWER,
    f"DELETE {PROJECT}": EDITOR,
    f"PUT {PROJECT}/team": Rule(OWNER, body={"team_id": "{team_id}"}),
    f"PUT {PROJECT}/problem": Rule(CODER, body=CODE),
    f"GET {PROJECT}/files/{{path}}": VIEWER,
    f"PUT {PROJECT}/files/{{path}}": CODER,
    f"DELETE {PROJECT}/files/{{path}}": CODER,
    f"GET {PROJECT}/archive": VIEWER,
    f"POST {PROJECT}/runs": Rule(EDITOR, body={}),
    f"POST {PROJECT}/trials": Rule(EDITOR, body=DESIGN),
    "GET /api/v1/runs": USER,
    "GET /api/v1/comparison": Rule(VIEWER, query="run={run_id}"),
    f"GET {RUN}": VIEWER,
    f"PATCH {RUN}": Rule(EDITOR, body=NAMED),
    f"DELETE {RUN}": EDITOR,
    **{f"GET {RUN}/{part}": VIEWER for part in OF_A_RUN},
    **{
        f"POST {RUN}/{verb}": Rule(EDITOR, body={})
        for verb in ("pause", "resume", "stop", "cancel", "retry", "earlier-results")
    },
    f"POST {RUN}/continue": Rule(CODER, body=CODE),
    f"POST {RUN}/evaluations": Rule(EDITOR, body=DESIGN),
    f"GET {EVALUATION}": VIEWER,
    f"PATCH {EVALUATION}": Rule(EDITOR, body={"excluded": True}),
    f"POST {EVALUATION}/cancel": EDITOR,
    f"GET {EVALUATION}/input": VIEWER,
    f"GET {EVALUATION}/airfoil": VIEWER,
    f"GET {EVALUATION}/kept/{{path}}": Rule(VIEWER, arguments={"number": 2}),
    f"POST {RUN}/notes": Rule(EDITOR, body={"text": "Good"}),
    f"DELETE {RUN}/notes/{{note_id}}": Rule(OWNER, arguments={"note_id": "{owners_note_id}"}),
    f"PUT {RUN}/shortlist/{{number}}": EDITOR,
    f"DELETE {RUN}/shortlist/{{number}}": EDITOR,
    f"GET {RUN}/share-links": EDITOR,
    f"POST {RUN}/share-links": Rule(EDITOR, body={}),
    f"DELETE {RUN}/share-links/{{link_id}}": EDITOR,
}


def arguments(world):
    kept = files.as_stored({"solve.py": files.store([b"kept"])})
    Attempt.objects.filter(evaluation__run=world.run, evaluation__number=2).update(kept=kept)
    return {"owners_note_id": notes.add(world.run, world.owner, "Mine").pk}
