from optserver.coordinator.loop import Coordinator
from optserver.runs import lifecycle
from tests.making import FakeSlots
from tests.web.rules import PUBLIC, WORKER

RULES = {
    "api-root": frozenset(),  # django-ninja's own, which answers 404
    "openapi-json": PUBLIC,
    "GET /api/v1/worker/leases/{lease}/files/{digest}": WORKER,
    "PUT /api/v1/worker/leases/{lease}/kept/{path}": WORKER,
}


def arguments(world):
    Coordinator(only={lifecycle.start(world.project, None).pk}).tick()
    job = FakeSlots(world.team).claim(1)[0]
    return {"lease": job.lease, "digest": world.project.files["solve.py"]["digest"]}
