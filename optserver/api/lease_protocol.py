"""Claim, heartbeat and report. The messages are in optserver_worker/job.py."""

import time

from django.http import HttpRequest, HttpResponse
from ninja import Router
from ninja.security import HttpBearer

from optserver.api.lease_handler import run_queries
from optserver.dispatch import celery_notification, claims, eligibility, leases, reports
from optserver.runs.models import Worker
from optserver.storage import wakeups
from optserver.teams.models import WorkerToken
from optserver_worker.job import Claim, Claimed, Heartbeat, HeartbeatAnswer, Job, Message, Reports


class WorkerRequest(HttpRequest):
    auth: WorkerToken


class LeaseAuth(HttpBearer):
    async def authenticate(self, request: HttpRequest, token: str) -> WorkerToken | None:
        return await run_queries(request, WorkerToken.find, token)


router = Router(auth=LeaseAuth(), tags=["worker"])


@router.post("claim", response=Claimed)
async def claim_jobs(request: WorkerRequest, claim: Claim) -> HttpResponse:
    """Stores the reports that come with it, and leases evaluations. If there are none, it waits for some."""
    deadline = time.monotonic() + claim.wait
    with wakeups.alarm(wakeups.WORK) as alarm:
        worker, jobs = await run_queries(request, _report_and_claim, request.auth, claim)
        while not jobs and (left := deadline - time.monotonic()) > 0:
            await alarm.wait(min(left, wakeups.PATIENCE))
            jobs = await run_queries(request, claims.claim_after_waiting, worker.pk, claim.free, time.monotonic())
    claimed = Claimed(
        jobs=jobs,
        stored=[report.lease for report in claim.reports],
        heartbeat_seconds=leases.heartbeat_seconds(),
        queue=celery_notification.queue_of(request.auth),
    )
    return _answer(claimed)


@router.post("heartbeat", response=HeartbeatAnswer)
async def renew_leases(request: WorkerRequest, heartbeat: Heartbeat) -> HttpResponse:
    """Renews the worker's leases, and names those whose solvers should end."""
    return _answer(HeartbeatAnswer(cancel=await run_queries(request, leases.heartbeat, request.auth, heartbeat)))


@router.post("report", response={204: None})
async def report_results(request: WorkerRequest, batch: Reports) -> None:
    """Answers once all are stored durably. A report may be sent any number of times."""
    await run_queries(request, reports.store, request.auth, batch.reports)


def _report_and_claim(token: WorkerToken, claim: Claim) -> tuple[Worker, list[Job]]:
    worker = eligibility.check_in(token, claim.worker)
    reports.store(token, claim.reports)
    return worker, claims.claim(worker, claim.free, claims.waiting())


def _answer(message: Message) -> HttpResponse:
    """Ninja would validate it a second time, and a job lists up to 10,000 files."""
    return HttpResponse(message.model_dump_json(), content_type="application/json")
