"""scikit-learn's and SMT's Gaussian processes on stored studies: `python benchmarks/predictions/peers.py STUDY...`.

It needs only those two libraries, and writes each one's predictions beside the study.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np


def predict_by_scikit_learn(unit: np.ndarray, values: np.ndarray, tested: np.ndarray, is_noisy: bool) -> tuple:
    """Matérn 5/2 with a length scale for each variable, and fitted noise, from three starts."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    kernel = ConstantKernel() * Matern(np.ones(unit.shape[1]), (1e-2, 1e3), nu=2.5) + WhiteKernel(1e-3, (1e-10, 1))
    model = GaussianProcessRegressor(kernel, normalize_y=True, n_restarts_optimizer=2, random_state=0).fit(unit, values)
    mean, std = model.predict(tested, return_std=True)
    noise = model.kernel_.k2.noise_level * values.var() * is_noisy  # the true values have none
    return mean, np.sqrt(np.maximum(std**2 - noise, 0))


def predict_by_smt(unit: np.ndarray, values: np.ndarray, tested: np.ndarray, is_noisy: bool) -> tuple:
    """Kriging with its defaults, from three starts, and fitted noise where there is noise."""
    from smt.surrogate_models import KRG

    model = KRG(print_global=False, eval_noise=is_noisy, n_start=3)
    model.set_training_values(unit, values)
    model.train()
    return model.predict_values(tested)[:, 0], np.sqrt(model.predict_variances(tested)[:, 0])


PEERS = {"scikit-learn": predict_by_scikit_learn, "SMT": predict_by_smt}


def predict_study(study: dict, peer: str) -> dict:
    """For each output, the means and standard deviations at all tested designs in their order."""
    results = [result for result in study["results"] if result["outputs"]]
    unit = np.array([result["unit"] for result in results])
    tested = np.array([test["unit"] for tests in study["tests"].values() for test in tests])
    found = {}
    for name in results[0]["outputs"]:
        values = np.array([result["outputs"][name] for result in results])
        found[name] = np.array(PEERS[peer](unit, values, tested, study["problem"]["run"]["noisy"])).tolist()
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for path in map(Path, sys.argv[1:]):
        for peer in PEERS:
            if not (answer := path.with_suffix(f".{peer}")).exists():
                answer.write_text(json.dumps(predict_study(json.loads(path.read_text()), peer)))
