from tests.web.rules import ADMINISTRATOR, EDITOR, VIEWER, Rule

DESTINATIONS = "/api/v1/teams/{team_id}/destinations"
NEW = {"name": "Hook", "url": "json://127.0.0.1/hook"}  # nothing sends in these tests

RULES = {
    "destinations": Rule(VIEWER, post=ADMINISTRATOR, body=NEW),
    "destination-remove": ADMINISTRATOR,
    "destination-test": ADMINISTRATOR,
    f"GET {DESTINATIONS}": VIEWER,
    f"POST {DESTINATIONS}": Rule(ADMINISTRATOR, body=NEW),
    f"DELETE {DESTINATIONS}/{{destination_id}}": ADMINISTRATOR,
    f"POST {DESTINATIONS}/{{destination_id}}/test": ADMINISTRATOR,
}
for kind in ("project", "run"):
    RULES |= {
        f"{kind}-notifications": Rule(VIEWER, post=EDITOR, body={"notify": "{destination_id} ends"}),
        f"GET /api/v1/{kind}s/{{{kind}_id}}/notifications": VIEWER,
        f"PUT /api/v1/{kind}s/{{{kind}_id}}/notifications": Rule(EDITOR, body={"notify": []}),
    }


def arguments(world):
    return {"destination_id": world.team.destinations.create(name="Chat", service="Slack").pk}
