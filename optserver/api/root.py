"""The HTTP API, for users and workers."""

from optserver.api import (
    accounts,
    analysis,
    evaluations,
    experiments,
    exploring,
    maps,
    notifications,
    projects,
    runs,
    sharing,
    studies,
    teams,
    transfer,
    worker_status,
    workers,
)
from optserver.api.base import make_api

api = make_api()
for area in (
    projects,
    runs,
    evaluations,
    experiments,
    analysis,
    exploring,
    maps,
    transfer,
    sharing,
    notifications,
    worker_status,
    studies,
    teams,
    accounts,
):
    api.add_router("", area.router)
api.add_router("worker", workers.router)
