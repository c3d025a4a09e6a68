"""The cores and GPUs that this process may use, and one slot's share of them."""

import contextlib
import os
from dataclasses import dataclass

GPU_LISTS = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK")
MOST_DEFAULT_SLOTS = 8  # on a machine that is not ours alone


@dataclass(frozen=True)
class SlotPlace:
    """Which of a machine's slots one is."""

    index: int = 0
    count: int = 1
    is_batch_job: bool = False  # then the whole allocation is its solver's

    def choose_gpus(self, wanted: int) -> dict[str, str]:
        """`wanted` GPUs, or else an even share. Slots take turns where there are too few."""
        chosen = {}
        for name in GPU_LISTS:
            if len(devices := os.environ.get(name, "").split(",")) > 1 and not self.is_batch_job:
                share = min(wanted or max(len(devices) // self.count, 1), len(devices))
                chosen[name] = ",".join(devices[(self.index * share + k) % len(devices)] for k in range(share))
        return chosen


def is_in_allocation() -> bool:
    return any(name in os.environ for name in ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"))


def count_default_slots(backend: str = "local", cores_each: int = 1) -> int:
    """As many solvers as fit the allocation, or else the cores that this process may use."""
    if backend == "slurm":
        return MOST_DEFAULT_SLOTS
    if backend == "mpi" and (tasks := _read_count("SLURM_NTASKS")):
        return max((tasks - 1) // max(cores_each // (_read_count("SLURM_CPUS_PER_TASK") or 1), 1), 1)
    if allocated := _read_count("SLURM_CPUS_ON_NODE"):
        return max(allocated // cores_each, 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(cores // cores_each, 1), MOST_DEFAULT_SLOTS)


def undo_default_binding() -> None:
    """Open MPI binds a rank to one core unless told otherwise, and all the rank's solvers would inherit that."""
    is_chosen = any("binding_policy" in name for name in os.environ)
    if "OMPI_COMM_WORLD_SIZE" in os.environ and not is_chosen:
        with contextlib.suppress(AttributeError, OSError):
            os.sched_setaffinity(0, os.sched_getaffinity(os.getppid()))


def _read_count(name: str) -> int:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else 0
