"""Jobs for a slot, with no server."""

import hashlib
import uuid

from optserver_worker.evaluate import evaluate_once
from optserver_worker.job import FileEntry, Job, SolverSpec

# One variable of each kind, declared in an order that Dakota would regroup.
WING = {
    "design": {"mat": "alu", "camber": 0.1, "skin": 0.5, "spars": 4, "ribs": 3, "twist": -2.5e-7},
    "kinds": {
        "mat": "choice",
        "camber": "real",
        "skin": "stepped",
        "spars": "choice",
        "ribs": "integer",
        "twist": "real",
    },
    "choice_types": {"mat": "string", "spars": "integer"},
    "objectives": ["drag", "lift"],
    "constraints": ["thick"],
}


def job(solver, files=(), **fields):
    """A job, and the `fetch` of its files, which are texts by name."""
    contents = {name: text.encode() for name, text in dict(files).items()}
    entries = {
        name: FileEntry(digest=hashlib.sha256(content).hexdigest(), size=len(content), executable=True)
        for name, content in contents.items()
    }
    fields = {"design": {"x": 0.5}, "objectives": ["f"], "constraints": []} | fields
    fields.setdefault("kinds", dict.fromkeys(fields["design"], "real"))
    made = Job(lease=uuid.uuid4(), run=uuid.uuid4(), number=1, solver=SolverSpec(**solver), files=entries, **fields)
    by_digest = {entries[name].digest: content for name, content in contents.items()}
    return made, lambda digest, offset: by_digest[digest][offset:]


def evaluate(folder, solver, files=(), **fields):
    return evaluate_once(*job(solver, files, **fields), folder)
