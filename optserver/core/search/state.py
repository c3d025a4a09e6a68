"""An algorithm's state as bytes: JSON and arrays with a format version, never a pickle."""

import base64
import json
import zlib
from typing import Any

import numpy as np

from optserver.core.errors import InputError
from optserver.core.search.algorithm import State

FORMAT = 2


def dump_state(state: State) -> bytes:
    return zlib.compress(json.dumps({"format": FORMAT, "state": state}, default=_encode).encode(), 1)


def load_state(data: bytes) -> State:
    document = json.loads(zlib.decompress(data), object_hook=_decode)
    if document["format"] > FORMAT:
        raise InputError("this run was saved by a newer version of optserver; upgrade to go on with it")
    state: State = document["state"]
    if document["format"] == 1 and "learner" in state["algorithm"]:
        state["algorithm"] = _migrate_auto(state["algorithm"])
    return state


def _migrate_auto(old: State) -> State:
    """From format 1. Hyperparameters are fitted afresh, and the designs under way earn no credit."""
    credit = old["attempt"]["credit"]
    proposers = {
        "trust region": {"zoom": credit["zoom"]},
        "evolution strategy": {"latest": credit["latest_wide"].tolist()},
        "additive model": {"log_weights": old["learner"]["additive"]},
    }
    credits = dict(zip(proposers, credit["success"].tolist(), strict=True))
    return {
        "kept": old["archive"],
        "seen": old["seen"],
        "refitted": old["studied"],
        "started": old["attempt"]["started"],
        "hyperparameters": {},
        "portfolio": {"proposers": proposers, "credits": credits, "under_way": []},
    }


def _encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return {"array": base64.b64encode(value.tobytes()).decode(), "dtype": value.dtype.str, "shape": value.shape}
    raise TypeError(f"a state cannot hold {type(value).__name__}")


def _decode(table: dict[str, Any]) -> Any:
    if table.keys() != {"array", "dtype", "shape"}:
        return table
    return np.frombuffer(base64.b64decode(table["array"]), table["dtype"]).reshape(table["shape"]).copy()
