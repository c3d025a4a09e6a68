"""What is predicted of one design."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from optserver.core import blas
from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.core.prediction.predictor import Predictor


@dataclass(frozen=True)
class Prediction:
    """About 95% of true values lie within two `std` of the `mean`."""

    mean: float
    std: float


class _UnknownOutput(InputError, KeyError):
    __str__ = InputError.__str__  # a KeyError would put its message in quotes


class Predictions(Mapping[str, Prediction]):
    """By the name of each numeric output. An output's model is fitted when it is first looked up."""

    def __init__(self, predictor: Predictor, point: Floats) -> None:
        self._predictor, self._query = predictor, predictor.query(point[None])

    def __getitem__(self, name: str) -> Prediction:
        try:
            with blas.one_thread():
                return Prediction(*self._predictor.predict(name, self._query)[:, 0].tolist())
        except InputError as error:
            raise _UnknownOutput(str(error)) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._predictor.names)

    def __len__(self) -> int:
        return len(self._predictor.names)

    def __repr__(self) -> str:
        return repr(dict(self))

    @property
    def chance_feasible(self) -> float:
        """That it keeps every constraint, if the solver succeeds."""
        return float(self._predictor.predict_feasibility(self._query)[0])

    @property
    def chance_of_failure(self) -> float:
        return float(self._predictor.predict_failure(self._query)[0])
