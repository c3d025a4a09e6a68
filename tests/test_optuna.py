import pickle

import optuna
import pytest
from optuna.testing import pytest_samplers

from optserver.optuna import Sampler

optuna.logging.set_verbosity(optuna.logging.ERROR)


class TestOptunasOwnCases(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: Sampler(seed=1)


def bowl(trial):
    return (trial.suggest_float("x", -5, 5) - 2) ** 2 + (trial.suggest_float("id", -5, 5) + 1) ** 2


def run(objective, count, direction="minimize", **settings):
    study = optuna.create_study(sampler=Sampler(seed=1, **settings), direction=direction)
    study.optimize(objective, n_trials=count, catch=(RuntimeError,))
    return study


def test_it_finds_a_maximum_on_a_constraint_in_few_trials():
    def objective(trial):
        value = -bowl(trial)
        trial.set_constraint("x at most 1", trial.params["x"] - 1)
        return value

    assert run(objective, 18, "maximize", budget=18).best_value == pytest.approx(-1, abs=0.02)


def test_a_seed_repeats_a_study_which_may_be_pickled_and_go_on_past_its_budget():
    first, second = run(bowl, 7, budget=5), run(bowl, 7, budget=5)
    assert [trial.params for trial in first.trials] == [trial.params for trial in second.trials]
    loaded = pickle.loads(pickle.dumps(first))
    loaded.optimize(bowl, n_trials=9)
    assert loaded.best_value < 0.01


def test_a_value_belongs_to_the_parameters_that_were_really_used():
    """Each trial has `x` fixed, so a sampler that credited its own proposals would learn nonsense."""
    study = run(bowl, 1, budget=16)
    for x in (-4, 4, -3, 3, -2, 0):
        study.enqueue_trial({"x": x})
    study.optimize(bowl, n_trials=15)
    assert study.best_value < 0.01


def test_failed_pruned_and_infinite_trials_do_not_end_the_search():
    def objective(trial):
        x = trial.suggest_float("x", -5, 5)
        if not -3 < x < 4:
            raise RuntimeError if x < 0 else optuna.TrialPruned
        return value if (value := bowl(trial)) < 25 else float("inf")

    study = run(objective, 1, budget=24)
    for params in ({"x": 0, "id": 0}, {"x": -4}, {"x": 4.5}, {"x": -2, "id": 4}):
        study.enqueue_trial(params)
    study.optimize(objective, n_trials=23, catch=(RuntimeError,))
    assert study.best_value < 0.05


def test_two_processes_with_one_seed_propose_different_trials():
    storage = optuna.storages.InMemoryStorage()
    studies = [
        optuna.create_study(storage=storage, study_name="s", sampler=Sampler(seed=1), load_if_exists=True) for _ in "ab"
    ]
    studies[0].optimize(bowl, n_trials=1)
    assert len({bowl(study.ask()) for study in studies * 2}) == 4


def test_a_trial_that_sets_no_constraint_is_feasible():
    def objective(trial):
        value = bowl(trial)
        if trial.params["x"] < -1:
            trial.set_constraint("x at least -1", -1 - trial.params["x"])
        return value

    study = run(objective, 1, budget=16)
    study.enqueue_trial({"x": -4})
    study.optimize(objective, n_trials=15)
    assert study.best_value < 0.01
