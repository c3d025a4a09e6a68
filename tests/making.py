"""Problems, and a worker that takes its turn inside the test's own process."""

import textwrap
import uuid

import tomli_w


def problem_dict(**keys):
    """Two variables and the built-in Rastrigin, unless keys say otherwise."""
    return {
        "name": "test",
        "variables": [{"name": "x1", "lower": 0, "upper": 1}, {"name": "x2", "lower": 0, "upper": 1}],
        "objectives": [{"name": "f"}],
        "solver": {"builtin": "rastrigin"},
        "run": {"algorithm": "ga", "budget": 20, "population": 10, "seed": 1},
    } | keys


def write_problem(folder, script=None, **keys):
    """A problem file. `script` is the body of a json solver: it has the design as `p`, and sets `r`."""
    folder.mkdir(parents=True, exist_ok=True)
    if script is not None:
        head = "import json, os, sys, time\np = json.load(open('params.json'))\n"
        (folder / "solve.py").write_text(f"{head}{textwrap.dedent(script)}\njson.dump(r, open('results.json', 'w'))\n")
        keys["solver"] = {"command": "python -S solve.py"} | keys.get("solver", {})
    (folder / "problem.toml").write_text(tomli_w.dumps(problem_dict(**keys)))
    return folder / "problem.toml"


def sphere(design):
    return {"f": sum(value**2 for value in design.values())}


class FakeSlots:
    """Speaks the lease protocol to the server's own functions, with no HTTP and no solver process."""

    def __init__(self, team=None, slots=8, only_run=None, **info):
        from optserver.teams.models import WorkerToken
        from optserver_worker.job import REVISION, WorkerInfo

        self.token, self.secret = WorkerToken.issue(name="test", team=team, only_run=only_run)
        self.info = WorkerInfo(id=uuid.uuid4(), name="test", slots=slots, revision=REVISION, **info)
        self.claim(0)

    def claim(self, free=None):
        from optserver.dispatch import claims, eligibility

        worker = eligibility.check_in(self.token, self.info)
        return claims.claim(worker, self.info.slots if free is None else free, claims.waiting())

    def claim_when_due(self, free=None):
        """As if every wait before another attempt had passed."""
        from optserver.runs.models import Evaluation

        Evaluation.objects.exclude(not_before=None).update(not_before=None)
        return self.claim(free)

    def report(self, job, outputs=None, **fields):
        from optserver.dispatch import reports
        from optserver_worker.job import Report

        reports.store(self.token, [Report(lease=job.lease, outputs=outputs, **fields)])


def drive(run, solve=sphere, rounds=10_000, slots=None):
    """Advances a run until it and its requests are done, or for some rounds of claims. Returns it, refreshed."""
    from optserver.coordinator.loop import Coordinator

    coordinator, slots = Coordinator(only={run.pk}), slots or FakeSlots()
    for _ in range(rounds):
        coordinator.tick()
        run.refresh_from_db()
        jobs = slots.claim_when_due()
        if run.state != run.State.RUNNING and not jobs:
            break
        for job in jobs:
            slots.report(job, solve(job.design), seconds=0.5)
    return run
