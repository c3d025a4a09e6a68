"""Any sequence of steering, restarts and the bin, against a model that knows only what the user asked for and saw."""

import csv
import io
import os
import uuid
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from optserver.access import bin
from optserver.coordinator.loop import Coordinator
from optserver.dispatch import leases
from optserver.findings import run_summaries
from optserver.formats.result_table import EXCLUDED
from optserver.runs import continuing, lifecycle, steering
from optserver.runs.models import Attempt, Evaluation, Run
from optserver.web.live import messages
from optserver.web.views.steering import ACTIONS
from tests.making import FakeSlots, sphere
from tests.web.run_page.test_updates import unframed

EXAMPLES = int(os.environ.get("OPTSERVER_STEERING_EXAMPLES", 4))
SETTINGS = [
    {"algorithm": "ga", "population": 4, "seed": 1},
    {"algorithm": "ga", "population": 4, "seed": 1, "steady": True, "batch": 3},
    {"algorithm": "ga", "population": 3, "seed": 2, "stop_when_stalled": 2},
]
OF_THE_RUN = ["pause", "resume", "stop", "cancel"]
OF_AN_EVALUATION = ["retry", "cancel-evaluation", "exclude", "include", "try-again"]
ON_THE_RECORD_ONLY = ["shortlist", "unlist", "add-note", "remove-note"]
STARTING_ANOTHER_RUN = ["solve-parts", "keep-share"]
picks = st.integers(0, 30)


class Steering(RuleBasedStateMachine):
    def __init__(self, client, make_project):
        super().__init__()
        self.client, self.project = client, make_project()
        self.name = uuid.uuid4()
        self.coordinator, self.slots = Coordinator(name=self.name), FakeSlots(slots=2)
        self.jobs, self.calls, self.trials = [], 0, []

    @initialize(chosen=st.sampled_from(SETTINGS), rounds=st.integers(0, 4))
    def start(self, chosen, rounds):
        self.follow(lifecycle.start(self.project, None, chosen | {"budget": 8}))
        for _ in range(rounds):
            self.work([True, False])

    def follow(self, run):
        self.run, self.budget, self.may_search = run, run.problem.run.budget, True
        self.asked, self.held, self.stopped = set(), set(), set()  # numbers of evaluations
        self.settled = {}
        self.note_earlier_results()

    def note_earlier_results(self):
        for number, (status, reason, value) in self.read_export().items():
            if status in ("ok", "failed"):
                self.settled.setdefault(number, (status, reason, value))

    def teardown(self):
        if hasattr(self, "run") and not self.is_binned:
            self.compare_with_the_report()
        self.project.delete()
        self.slots.token.delete()

    @property
    def is_binned(self):
        return self.run.deleted_at is not None

    def steer(self, action, **form):
        """The answer, or None if it was refused."""
        response = self.client.post(f"{self.run.get_absolute_url()}steer/{action}", form)
        assert response.status_code in ((404,) if self.is_binned else (200, 400))
        return response.json() if response.status_code == 200 else None

    def read_export(self):
        text = self.client.get(f"{self.run.get_absolute_url()}export.csv").getvalue().decode("utf-8-sig")
        rows = csv.DictReader(io.StringIO(text))
        return {int(r["id"]): (r["status"], r["reason"].removeprefix(EXCLUDED).strip(), r["f"]) for r in rows}

    # What the user does

    @rule(action=st.sampled_from(OF_THE_RUN))
    def steer_the_run(self, action):
        had_ended = Run.objects.get(pk=self.run.pk).has_ended
        if self.steer(action):
            self.note_request(action, had_ended)

    def note_request(self, action, had_ended=False):
        self.may_search = action == "resume"
        if action == "resume":
            self.asked, self.held = self.asked | self.held, set()
        elif action == "pause" and not had_ended:
            self.asked, self.held = set(), self.asked | self.held
        elif action == "cancel":  # a resume takes up what it cancelled, but not a retry
            self.asked, self.held = set(), (self.asked | self.held) - self.settled.keys()

    @rule(action=st.sampled_from(OF_AN_EVALUATION), pick=picks)
    def steer_an_evaluation(self, action, pick):
        number = 1 + pick % max(self.run.evaluations.count(), 1)
        was_open = self.run.evaluations.filter(number=number, status__in=Evaluation.OPEN).exists()
        answer = self.steer(action, evaluation=number)
        if answer and action == "retry" and answer["result"]:
            self.ask_for({number})
        elif answer and action == "cancel-evaluation" and was_open:
            self.asked, self.held, self.stopped = self.asked - {number}, self.held - {number}, self.stopped | {number}
        elif answer and action == "try-again":
            self.trials.append(self.project.runs.filter(is_trial=True).latest("number").pk)

    def ask_for(self, numbers):
        self.asked, self.stopped = self.asked | numbers, self.stopped - numbers

    @rule()
    def retry_all(self):
        failed = set(self.run.evaluations.filter(status="failed", excluded=False).values_list("number", flat=True))
        if self.steer("retry"):
            self.ask_for(failed)

    @rule(x=st.sampled_from([0.1, 0.2, 0.3]))
    def add_a_design(self, x):
        if answer := self.steer("add-design", **{"design.x1": x, "design.x2": x}):
            self.ask_for({answer["result"]})
            self.budget = max(self.budget, lifecycle.spent(self.run))

    @rule(action=st.sampled_from(["extend", "adjust"]), budget=st.integers(4, 16))
    def change_the_budget(self, action, budget):
        if self.steer(action, budget=budget):
            assert action == "adjust" or budget > self.budget
            self.budget = budget
            if action == "extend":
                self.note_request("resume")

    @rule(value=st.sampled_from(["", "0.5", "9"]))
    def change_a_stopping_rule(self, value):
        self.steer("adjust", stop_at_value=value)

    @rule(x=st.sampled_from([0.3, 0.4]), outputs=st.sampled_from([None, {"f": 3.0}]))
    def import_a_result(self, x, outputs):
        if not self.is_binned:
            steering.add_earlier(self.run, [steering.EarlierResult({"x1": x, "x2": x}, outputs, "it diverged")])
            self.note_earlier_results()

    @rule()
    def continue_as_a_new_run(self):
        if not self.is_binned:
            self.steer("cancel")
            self.jobs, before = [], Counter(self.settled.values())
            self.follow(continuing.continue_as_new(self.run, self.run.problem, None))
            assert Counter(self.settled.values()) == before

    @rule(stay=st.booleans())
    def use_the_bin(self, stay):
        if not self.is_binned:
            bin.discard(self.run, None)
            self.note_request("cancel")
            if stay:
                return
        bin.restore(self.run, None)

    # What the server and its workers do

    @rule(loses_jobs=st.booleans())
    def restart(self, loses_jobs):
        self.coordinator = Coordinator(name=self.name)
        if loses_jobs:
            for job in self.jobs:
                leases.take_back(job.lease, Attempt.State.RELEASED)
            self.jobs = []

    @rule(outcomes=st.lists(st.booleans(), max_size=3))
    def work(self, outcomes):
        """Some solvers end, each with a success or a failure, and free slots are filled."""
        for job, succeeds in zip(list(self.jobs), outcomes, strict=False):
            self.finish(job, succeeds)
        self.coordinator.tick()
        self.jobs = [job for job in self.jobs if Attempt.objects.get(pk=job.lease).state == Attempt.State.LEASED]
        for job in self.slots.claim(2 - len(self.jobs)):
            self.check_that_it_was_asked_for(job)
            self.jobs.append(job)

    def finish(self, job, succeeds):
        self.jobs.remove(job)
        self.calls += 1
        is_wanted = Attempt.objects.get(pk=job.lease).state == Attempt.State.LEASED
        if succeeds:
            self.slots.report(job, sphere(job.design))
        elif is_wanted:  # a solver that was ended reports no failure
            self.slots.report(job, None, reason=f"call {self.calls} failed")
        if job.run != self.run.pk or not (succeeds or is_wanted):
            return
        value = repr(sphere(job.design)["f"])
        self.settled[job.number] = ("ok", "", value) if succeeds else ("failed", f"call {self.calls} failed", "")
        self.asked, self.held = self.asked - {job.number}, self.held - {job.number}

    def check_that_it_was_asked_for(self, job):
        if job.run != self.run.pk:
            assert (job.run in self.trials, job.number) == (True, 1)
        elif job.number not in self.asked:
            assert self.may_search and job.number not in self.settled.keys() | self.stopped
        assert lifecycle.spent(self.run) <= self.budget

    # What always holds

    @invariant()
    def no_result_or_reason_is_lost_and_every_count_agrees(self):
        if self.is_binned:
            return
        exported = self.read_export()
        for number, (status, reason, value) in self.settled.items():
            is_retried = number in self.asked | self.held and exported[number][0] in ("queued", "running")
            assert exported[number][1:] == (reason, value) and (is_retried or exported[number][0] == status)
        page = unframed(messages.snapshot(self.run.pk))
        statuses = [Evaluation.Status.values[code] for code in page["evaluations"]["status"]]
        assert statuses == [status for status, _, _ in exported.values()]
        assert page["run"]["settings"]["budget"] == self.budget
        summary = run_summaries.of(self.run)
        assert (summary.finished, summary.failed) == self.count_calls(exported)
        if page["run"]["message"] == lifecycle.BUDGET_USED:
            assert summary.finished + len(self.asked) >= self.budget

    def count_calls(self, exported):
        """Those that have used up their place in the budget, and the failures among them."""
        own = [exported[number] for number in self.run.evaluations.own().values_list("number", flat=True)]
        ended = [status for status, reason, _ in own if status == "ok" or (reason and status not in Evaluation.OPEN)]
        return len(ended), ended.count("failed")

    def compare_with_the_report(self):
        report = self.client.get(f"{self.run.get_absolute_url()}report").getvalue().decode()
        calls, failed = self.count_calls(self.read_export())
        assert f"<dd>{calls} of {self.budget}</dd>" in report and f"<dt>Failed</dt><dd>{failed}</dd>" in report


def test_the_model_knows_every_steering_action():
    modelled = {*OF_THE_RUN, *OF_AN_EVALUATION, "extend", "adjust", "add-design"}
    assert set(ACTIONS) == {*modelled, *ON_THE_RECORD_ONLY, *STARTING_ANOTHER_RUN}


def test_no_steering_spends_a_call_unasked_loses_a_result_or_makes_counts_disagree(client, owner, make_project):
    client.force_login(owner)
    limits = settings(max_examples=EXAMPLES, stateful_step_count=25)
    run_state_machine_as_test(lambda: Steering(client, make_project), settings=limits)
