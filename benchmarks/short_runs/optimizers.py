"""optserver and its peers behind one interface. Each peer has its defaults, and starts from 8 designs."""

import logging
from typing import Any

import numpy as np

from benchmarks.short_runs.case import BUDGET, Case, Outputs

STARTING_DESIGNS = 8


class Auto:
    """It is told the problem and nothing else: neither the reference point nor whether there is noise."""

    def __init__(self, case: Case, batch: int, seed: int) -> None:
        from optserver import Optimizer, Problem

        self._optimizer = Optimizer(Problem.from_dict(case.problem()), budget=BUDGET, batch=batch, seed=seed)

    def ask(self, count: int) -> list[tuple[Any, dict]]:
        return [(design, design) for design in self._optimizer.ask(count)]

    def tell(self, design: dict, outputs: Outputs) -> None:
        self._optimizer.tell(design, outputs)

    def best(self) -> dict:
        return self._optimizer.front()[0].design


class Ax:
    """The centre, Sobol, then qLogNEI or qLogNEHVI. It is given the reference point."""

    def __init__(self, case: Case, batch: int, seed: int) -> None:
        from ax.api.client import Client

        logging.disable(logging.WARNING)
        self._client = client = Client(random_seed=seed)
        client.configure_experiment(parameters=[self._parameter(variable) for variable in case.variables])
        limits = dict(zip(case.objectives, case.reference or (), strict=False)) | case.constraints
        client.configure_optimization(
            objective=", ".join(f"-{name}" for name in case.objectives),
            outcome_constraints=[f"{name} <= {most}" for name, most in limits.items()],
        )
        client.configure_generation_strategy(initialization_budget=STARTING_DESIGNS, initialization_random_seed=seed)

    @staticmethod
    def _parameter(v: dict) -> Any:
        from ax.api.configs import ChoiceParameterConfig, RangeParameterConfig

        if "choices" in v:
            return ChoiceParameterConfig(v["name"], v["choices"], "str", is_ordered=False)
        kind, scaling = "int" if v.get("type") == "integer" else "float", "log" if v.get("log") else None
        return RangeParameterConfig(v["name"], (v["lower"], v["upper"]), kind, scaling=scaling)

    def ask(self, count: int) -> list[tuple[Any, dict]]:
        return list(self._client.get_next_trials(count).items())

    def tell(self, trial: int, outputs: Outputs) -> None:
        if outputs is None:
            self._client.mark_trial_abandoned(trial)  # a trial that is marked as failed may be proposed again
        else:
            self._client.complete_trial(trial, outputs)

    def best(self) -> dict:
        return self._client.get_best_parameterization()[0]


class OptunaGP:
    """GPSampler, which is told whether there is noise. A failure is told as infinity, or it would return there."""

    def __init__(self, case: Case, batch: int, seed: int) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        settings = {"n_startup_trials": STARTING_DESIGNS, "deterministic_objective": not case.noise}
        sampler = optuna.samplers.GPSampler(seed=seed, **settings)
        self._study = optuna.create_study(sampler=sampler, directions=["minimize"] * len(case.objectives))
        self._case, self._space = case, {variable["name"]: self._distribution(variable) for variable in case.variables}

    @staticmethod
    def _distribution(v: dict) -> Any:
        from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

        if "choices" in v:
            return CategoricalDistribution(v["choices"])
        if v.get("type") == "integer":
            return IntDistribution(v["lower"], v["upper"])
        return FloatDistribution(v["lower"], v["upper"], log=v["log"])

    def ask(self, count: int) -> list[tuple[Any, dict]]:
        return [(trial, trial.params) for trial in [self._study.ask(self._space) for _ in range(count)]]

    def tell(self, trial: Any, outputs: Outputs) -> None:
        for name, most in self._case.constraints.items():
            trial.set_constraint(name, outputs[name] - most if outputs else np.inf)
        self._study.tell(trial, [outputs[name] if outputs else np.inf for name in self._case.objectives])

    def best(self) -> dict:
        return self._study.best_params


class Hebo:
    """It takes one objective, no constraints and no failures."""

    def __init__(self, case: Case, batch: int, seed: int) -> None:
        import torch
        from hebo.design_space.design_space import DesignSpace
        from hebo.optimizers.hebo import HEBO

        torch.manual_seed(seed)
        np.random.seed(seed)
        space = DesignSpace().parse([self._parameter(variable) for variable in case.variables])
        self._hebo = HEBO(space, rand_sample=STARTING_DESIGNS, scramble_seed=seed)

    @staticmethod
    def _parameter(v: dict) -> dict:
        if "choices" in v:
            return {"name": v["name"], "type": "cat", "categories": v["choices"]}
        kind = "int" if v.get("type") == "integer" else "pow" if v["log"] else "num"
        return {"name": v["name"], "type": kind, "lb": v["lower"], "ub": v["upper"]}

    def ask(self, count: int) -> list[tuple[Any, dict]]:
        rows = self._hebo.suggest(count)
        return [(rows.iloc[[k]], rows.iloc[k].to_dict()) for k in range(len(rows))]

    def tell(self, row: Any, outputs: Outputs) -> None:
        self._hebo.observe(row, np.array([[outputs["f"]]]))

    def best(self) -> dict:
        return self._hebo.best_x.iloc[0].to_dict()


PEERS = {"ax": Ax, "hebo": Hebo, "optuna-gp": OptunaGP}
OPTIMIZERS = {"auto": Auto} | PEERS


def can_run(optimizer: str, case: Case) -> bool:
    return optimizer != "hebo" or not (case.reference or case.constraints or case.can_fail)
