from tests.making import FakeSlots
from tests.web.rules import EDITOR, OWNER, USER, VIEWER, Rule

TOKEN = {"token_id": "{worker_token_id}"}

RULES = {
    "workers": USER,
    "workers-table": USER,
    "worker-token-create": Rule(OWNER, body={"name": "cluster"}),
    "worker-token-revoke": Rule(OWNER, arguments=TOKEN),
    "licence-set": Rule(OWNER, body={"name": "ansys", "seats": 2}),
    "GET /api/v1/teams/{team_id}/licences": VIEWER,
    "POST /api/v1/teams/{team_id}/licences": Rule(OWNER, body={"name": "ansys", "seats": 2}),
    "worker-let-back": EDITOR,
    "GET /api/v1/workers": USER,
    "POST /api/v1/runs/{run_id}/workers/{worker_id}/let-back": EDITOR,
    "GET /api/v1/teams/{team_id}/worker-tokens": OWNER,
    "POST /api/v1/teams/{team_id}/worker-tokens": Rule(OWNER, body={"name": "cluster"}),
    "DELETE /api/v1/teams/{team_id}/worker-tokens/{token_id}": Rule(OWNER, arguments=TOKEN),
}


def arguments(world):
    slots = FakeSlots(world.team)
    return {"worker_token_id": slots.token.pk, "worker_id": slots.info.id}
