"""Which process takes which turn. The tests of `optserver serve` run the real processes."""

import queue
import threading
import uuid
from types import SimpleNamespace

import pytest

from optserver.coordinator import parallel_turns
from optserver.coordinator.parallel_turns import ParallelTurns
from optserver.runs import lifecycle
from tests.servers import wait_for


class Runs:
    """A heavy run's turn lasts until the test ends."""

    def __init__(self, most_processes):
        self.turns, self.taken, self.ended = ParallelTurns(most_processes), queue.Queue(), threading.Event()
        self.heavy, self.fatal, self.always_fatal = set(), set(), set()

    def start_process(self):
        def take_turn(order):
            self.taken.put((process, order))
            if order.run_id in self.fatal | self.always_fatal:
                self.fatal.clear()
                raise EOFError
            if order.run_id in self.heavy:
                self.ended.wait()

        process = SimpleNamespace(wait_until_ready=lambda: None, take_turn=take_turn, close=lambda: None, id=object())
        return process

    def give(self, run_id):
        """The process that takes the turn, and whether it may use what it remembers of the run."""
        self.turns.offer(run_id, object(), 1)
        process, order = self.taken.get(timeout=60)
        assert order.run_id == run_id
        return process.id, run_id in order.kept


@pytest.fixture
def runs(monkeypatch):
    made = Runs(most_processes=2)
    monkeypatch.setattr(parallel_turns, "StepProcess", made.start_process)
    yield made
    made.ended.set()


def test_a_run_behind_a_long_step_moves_once_and_forgets_nothing_after_that(runs):
    first, second, heavy = uuid.uuid4(), uuid.uuid4(), uuid.uuid4()
    runs.heavy.add(heavy)
    (one, _), (other, _) = runs.give(first), runs.give(second)
    assert one is not other
    assert runs.give(heavy) == (one, False)
    runs.turns.offer(heavy, "news", 1)  # it never has two turns at once
    assert [runs.give(first), runs.give(first), runs.give(second)] == [(other, False), (other, True), (other, True)]


def test_a_run_that_was_let_go_is_read_afresh(runs):
    run = uuid.uuid4()
    assert [runs.give(run)[1], runs.give(run)[1]] == [False, True]
    runs.turns.keep_only(())
    assert not runs.give(run)[1]


def test_a_dead_process_is_replaced(runs, monkeypatch):
    monkeypatch.setattr(parallel_turns.wakeups, "PATIENCE", 0)
    runs.fatal.add(run := uuid.uuid4())
    dead, _ = runs.give(run)
    while runs.taken.empty():  # as a coordinator asks again at each look
        runs.turns.offer(run, "the same", 1)
        runs.ended.wait(0.01)
    process, order = runs.taken.get()
    assert process.id is not dead and not order.kept


def test_a_run_whose_step_ends_every_process_pauses_and_says_so(runs, make_project, monkeypatch):
    monkeypatch.setattr(parallel_turns.wakeups, "PATIENCE", 0)
    run = lifecycle.start(make_project(), None)

    def is_paused():
        runs.turns.give({run: 1})
        run.refresh_from_db()
        return run.state == "paused"

    runs.always_fatal.add(run.pk)
    wait_for(is_paused)
    assert "lack of memory" in run.message
