import uuid

from optserver.coordinator.loop import Coordinator
from optserver.runs import lifecycle
from tests.making import FakeSlots
from tests.web.rules import ANY_WORKER, PUBLIC, WORKER, Rule

NEWCOMER = {"worker": {"id": "{new_worker}", "name": "node"}}

RULES = {
    "api-root": frozenset(),  # django-ninja's own, which answers 404
    "openapi-json": PUBLIC,
    "GET /api/v1/worker/leases/{lease}/files/{digest}": WORKER,
    "PUT /api/v1/worker/leases/{lease}/kept/{path}": WORKER,
    "PUT /api/v1/worker/leases/{lease}/parts/{digest}": WORKER,
    "POST /api/v1/worker/leases/{lease}/report": Rule(WORKER, query="parts={digest}"),
    "POST /api/v1/worker/claim": Rule(ANY_WORKER, body=NEWCOMER),
    "POST /api/v1/worker/heartbeat": Rule(ANY_WORKER, body=NEWCOMER),
    "POST /api/v1/worker/report": Rule(WORKER, body={"reports": [{"lease": "{lease}"}]}),
}


def arguments(world):
    Coordinator(only={lifecycle.start(world.project, None).pk}).tick()
    job = FakeSlots(world.team).claim(1)[0]
    return {"lease": job.lease, "new_worker": uuid.uuid4(), "digest": world.project.files["solve.py"]["digest"]}
