"""The model of an output: exact, fitted, a formula of others, or one for each case. An output may be a list."""

import threading
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.linalg import hadamard

from optserver.core.arrays import Floats
from optserver.core.prediction.column import ColumnModel, calibrate
from optserver.core.prediction.training import TrainingResults, compute_features
from optserver.core.space import Space
from optserver_worker.formula import Formula


class Query:
    """Designs to predict. An output that several others use is predicted once."""

    def __init__(self, space: Space, points: Floats, with_std: bool = True) -> None:
        self.points, self.with_std = points, with_std
        self.features = compute_features(space, points)
        self._answers: dict[OutputModel, Floats] = {}

    def ask(self, model: "OutputModel") -> Floats:
        """(2, n, elements): means and standard deviations."""
        if model not in self._answers:
            self._answers[model] = model.predict(self)
        return self._answers[model]


class OutputModel(ABC):
    """Making one is cheap: it is fitted when it is first used."""

    solved: Floats
    """(n, elements): the training results; NaN where one lacks it."""
    processes: int
    """How many Gaussian processes it takes."""

    @property
    @abstractmethod
    def held_out(self) -> Floats:
        """(2, n, elements): each training result as predicted without its group; NaN if none could be held out."""

    @abstractmethod
    def predict(self, query: Query) -> Floats:
        """As `Query.ask`."""

    def list_fitted(self) -> list[Floats]:
        """(n,) for each process behind it: the results that it is fitted to."""
        return list(self.solved.T) if self.processes else []


class ExactOutput(OutputModel):
    """A variable, or a formula of variables only."""

    def __init__(self, training: TrainingResults, name: str) -> None:
        self._known, self._name = training.space.known, name
        self.solved, self.processes = self._known.compute([name], training.points)[0], 0

    @property
    def held_out(self) -> Floats:
        return np.array([self.solved, np.zeros(self.solved.shape)])

    def predict(self, query: Query) -> Floats:
        values = self._known.compute([self._name], query.points)[0]
        return np.array([values, np.zeros(values.shape)])


class FittedOutput(OutputModel):
    """Each element has a process. Elements are smooth where the worst of them has kinks."""

    def __init__(self, training: TrainingResults, solved: Floats) -> None:
        self._training, self.solved, self.processes = training, solved, solved.shape[1]
        self._fitted: list[ColumnModel] = []
        self._lock = threading.Lock()  # viewers who ask at once share one fit

    @property
    def _columns(self) -> list[ColumnModel]:
        with self._lock:
            self._fitted = self._fitted or [ColumnModel(self._training, column) for column in self.solved.T]
            return self._fitted

    @property
    def held_out(self) -> Floats:
        return np.stack([column.held_out for column in self._columns], axis=-1)

    def predict(self, query: Query) -> Floats:
        return np.stack([column.predict(query.features, query.with_std) for column in self._columns], axis=-1)


class OutputOverCases(OutputModel):
    def __init__(self, by_case: list[OutputModel]) -> None:
        self._by_case = by_case
        self.solved, self.processes = np.hstack([m.solved for m in by_case]), sum(m.processes for m in by_case)

    @property
    def held_out(self) -> Floats:
        return np.concatenate([model.held_out for model in self._by_case], axis=-1)

    def predict(self, query: Query) -> Floats:
        return np.concatenate([query.ask(model) for model in self._by_case], axis=-1)

    def list_fitted(self) -> list[Floats]:
        return [column for model in self._by_case for column in model.list_fitted()]


class ComputedOutput(OutputModel):
    """A formula of predictions, so that lift / drag is the lift that is shown divided by the drag that is shown."""

    def __init__(self, training: TrainingResults, formula: Formula, inputs: dict[str, OutputModel]) -> None:
        """Raises `FormulaError` if the inputs do not suit the formula."""
        self._training, self._formula, self._inputs = training, formula, inputs
        self.solved = self._compute(training.points, [model.solved for model in inputs.values()])
        self.processes = sum(model.processes for model in inputs.values())

    @cached_property
    def _tested(self) -> tuple[Floats, Floats]:
        """The inputs' errors may add up or cancel, which the factor on each element's standard deviation takes in."""
        held_out = self._propagate(self._training.points, [model.held_out for model in self._inputs.values()])
        columns = zip(self.solved.T, held_out.transpose(2, 0, 1), strict=True)
        factors = np.array([calibrate(values, predicted, self._training.weights) for values, predicted in columns])
        return np.array([held_out[0], held_out[1] * factors]), factors

    @property
    def held_out(self) -> Floats:
        return self._tested[0]

    def predict(self, query: Query) -> Floats:
        answers = [query.ask(model) for model in self._inputs.values()]
        if not query.with_std:
            mean = self._compute(query.points, [answer[0] for answer in answers])
            return np.array([mean, np.zeros(mean.shape)])
        mean, std = self._propagate(query.points, answers)
        return np.array([mean, std * self._tested[1]])

    def list_fitted(self) -> list[Floats]:
        return [column for model in self._inputs.values() for column in model.list_fitted()]

    def _propagate(self, points: Floats, answers: list[Floats]) -> Floats:
        """Moves all inputs by a standard deviation, with signs that are orthogonal. For a sum, that is exact."""
        means, stds = np.concatenate(answers, axis=-1)
        count, width = means.shape
        signs = hadamard(2 ** width.bit_length())[:, 1 : width + 1]
        moved = (means + np.vstack([np.zeros(width), signs])[:, None] * stds).reshape(-1, width)
        columns = np.split(moved, np.cumsum([answer.shape[-1] for answer in answers])[:-1], axis=1)
        mean, *others = self._compute(np.tile(points, (len(signs) + 1, 1)), columns).reshape(len(signs) + 1, count, -1)
        has_value = ~np.isnan(changes := others - mean)
        with np.errstate(invalid="ignore", over="ignore"):
            return np.array([mean, np.sqrt(np.nansum(changes**2, axis=0) / has_value.sum(axis=0))])

    def _compute(self, points: Floats, columns: list[Floats]) -> Floats:
        known = self._training.space.known
        given = zip(self._inputs, columns, strict=True)
        found = {name: column if column.shape[1] > 1 else column[:, 0] for name, column in given}
        return known.evaluate(self._formula, points, found).reshape(len(points), -1)
