"""Energy C beside scikit-learn's t-SNE and MDS and umap-learn: the same data, one thread, a process each.

Every method first maps smaller data, untimed, so that no figure includes imports or compilation. Peak memory is the
process's so far, with the input. Times are processor seconds: on one thread, what an idle machine takes.
"""

import argparse
import os
import resource
import signal
import subprocess
import sys
import time
import warnings

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.maps.clusters import COARSE, RANDOMIZED, clusters, whole
from optserver import layout
from optserver.core.arrays import Floats, Ints
from optserver.core.diversity import measures
from optserver.core.diversity.distances import PointSet

METHODS = ("C", "t-SNE", "UMAP", "MDS")
PAPER_SIZES = np.array([25, 25, 50, 100, 200, 600])
CASES = ("iris", "coarse-1000", "randomized-1000", "digits", "rows-10000", "randomized-10000", "blobs-10000")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def case(name: str) -> tuple[Floats, Ints | None]:
    """Distances (or, for "rows", the rows of "blobs"), and the clusters that a map should keep whole."""
    from sklearn import datasets

    kind, _, size = name.partition("-")
    if kind in ("iris", "digits"):
        rows = getattr(datasets, f"load_{kind}")().data
        return cdist(rows, rows), None
    sizes = PAPER_SIZES * int(size) // 1000
    if kind in ("blobs", "rows"):
        rows, labels = datasets.make_blobs(list(sizes), n_features=20, random_state=0)
        return rows if kind == "rows" else cdist(rows, rows), labels
    return clusters(sizes, *(COARSE if kind == "coarse" else RANDOMIZED))


def embed(method: str, given: Floats) -> Floats:
    """Each with its defaults, as far as it takes a matrix with them."""
    is_matrix = given.shape[0] == given.shape[1]
    metric = "precomputed" if is_matrix else "euclidean"
    if method == "C":
        return layout(given if is_matrix else PointSet(given, "euclidean").distances()).points
    if method == "UMAP":
        from umap import UMAP

        return UMAP(metric=metric).fit_transform(given)
    from sklearn.manifold import MDS, TSNE

    if method == "MDS":
        return MDS(metric=metric, init="random", n_init=1, random_state=0).fit_transform(given)
    return TSNE(metric=metric, init="random" if is_matrix else "pca", random_state=0).fit_transform(given)


def measure(method: str, name: str) -> list[str]:
    # From 4,096 rows on, UMAP takes another path, which has to be compiled too.
    embed(method, case(f"rows-{4200 if method == 'UMAP' else 400}" if name.startswith("rows") else "blobs-250")[0])
    given, labels = case(name)
    started = time.process_time()
    points = embed(method, given)
    seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    distances = PointSet(given, "euclidean" if name.startswith("rows") else "given").distances()
    return [
        f"{seconds:.3g}",
        f"{peak:,}",
        "" if labels is None else f"{whole(points, labels).sum()} of {labels.max() + 1}",
        f"{measures.trustworthiness(distances, points):.3f}",
        f"{measures.rank_correlation(distances, points):.3f}",
    ]


def compare(cases: list[str], methods: list[str], patience: int) -> None:
    print("| Data | Method | Seconds | Peak MB | Whole | Trustworthiness | Rank correlation |")
    print("|---|---|--:|--:|--:|--:|--:|", flush=True)
    for method in methods:
        command = [sys.executable, "-m", __spec__.name, "--alone", method, f"--patience={patience}", "--cases", *cases]
        status = subprocess.run(command, env=os.environ | ONE_THREAD, check=False).returncode
        if status:
            cause = f"took more than {patience} s" if status == -signal.SIGPROF else "failed"
            print(f"| the next | {method} | {cause} | | | | |", flush=True)


def measure_alone(method: str, cases: list[str], patience: int) -> None:
    for name in cases:
        signal.setitimer(signal.ITIMER_PROF, patience)
        print("|", " | ".join([name, method, *measure(method, name)]), "|", flush=True)


def unseen_sizes(count: int) -> None:
    """Clusters that C keeps whole among 1,000 points, cut into 2 to 25 clusters of random sizes from 2 up."""
    for kind, intervals in {"coarse": COARSE, "randomized": RANDOMIZED}.items():
        verdicts, seconds = [], []
        for seed in range(3000, 3000 + count):
            rng = np.random.default_rng(seed)
            parts = rng.integers(2, 26)
            sizes = 2 + rng.multinomial(1000 - 2 * parts, rng.dirichlet(np.full(parts, 0.4)))
            distances, labels = clusters(sizes, *intervals, seed=seed)
            started = time.process_time()
            points = layout(distances).points
            seconds.append(time.process_time() - started)
            verdicts += zip(sizes.tolist(), whole(points, labels), strict=True)
        broken = [size for size, is_whole in verdicts if not is_whole]
        print(f"{kind}: {len(verdicts) - len(broken)} of {len(verdicts)} clusters whole in {count} maps", end=", ")
        print(f"median {np.median(seconds):.3f} s; sizes of the broken: {broken}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=CASES)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--patience", type=int, default=120, help="seconds on one case after which a method is stopped")
    parser.add_argument("--unseen", type=int, metavar="MAPS", help="instead, try C on random cluster sizes")
    parser.add_argument("--alone", help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.alone:
        measure_alone(options.alone, options.cases, options.patience)
    elif options.unseen:
        unseen_sizes(options.unseen)
    else:
        compare(options.cases, options.methods, options.patience)


if __name__ == "__main__":
    main()
