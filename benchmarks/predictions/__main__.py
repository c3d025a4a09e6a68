"""The figures of docs/benchmarks/predictions.md: `python -m benchmarks.predictions accuracy|truss|redraw`."""

import argparse
import subprocess
from pathlib import Path

from benchmarks.predictions import peers
from benchmarks.predictions.accuracy import report_accuracy
from benchmarks.predictions.redraw import report_redraw
from benchmarks.predictions.studies import store_studies
from benchmarks.predictions.truss import report_truss

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("figure", choices=["accuracy", "truss", "redraw"])
parser.add_argument("--seeds", type=int, nargs="+", default=[1])
parser.add_argument("--folder", type=Path, default=Path(".tools/predictions"), help="keeps results and peers' answers")
parser.add_argument("--peers", help="a Python that has scikit-learn and SMT; without one, ours is measured alone")
options = parser.parse_args()

if options.figure == "accuracy":
    paths = store_studies(options.folder, options.seeds)
    if options.peers:
        subprocess.run([options.peers, peers.__file__, *paths], check=True)
    report_accuracy(paths, list(peers.PEERS) if options.peers else [])
elif options.figure == "truss":
    report_truss(options.seeds)
else:
    report_redraw()
