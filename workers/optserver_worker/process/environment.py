"""The environment that a solver sees."""

import os
import sys
from pathlib import Path

from optserver_worker.allocation import SlotPlace

SECRETS = ("OPTSERVER_", "DATABASE_URL", "REDIS_URL", "SECRET_KEY", "DJANGO_", "CELERY_", "PGPASS", "POSTGRES_")
# With these, a solver that uses MPI itself would take itself for a rank of the worker's job, and fail in MPI_Init.
MPI_JOB = (
    "PMI_",
    "PMIX_",
    "HYDI_",
    "MPI_LOCAL",
    "MPIR_CVAR_CH3_INTERFACE_HOSTNAME",
    "OMPI_COMM_WORLD_",
    "OMPI_UNIVERSE_SIZE",
    "OMPI_APP_CTX_",
    "OMPI_MCA_ess",
    "OMPI_MCA_orte",
    "OMPI_MCA_pmix",
    "OMPI_MCA_hwloc_base_binding_policy",
    "OMPI_MCA_initial_wdir",
    "PRTE_",
)
# With these, a solver's mpiexec takes the worker's allocation for its own: it aborts, hangs or goes elsewhere.
ALLOCATION = (
    "SLURM_",
    "SLURMD_",
    "SRUN_",
    "PBS_",
    "LSB_",
    "HYDRA_BOOTSTRAP",
    "HYDRA_LAUNCHER",
    "I_MPI_HYDRA_BOOTSTRAP",
    "OMPI_MCA_plm",
)
HARMLESS = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_SUBMIT_DIR", "SLURM_TMPDIR", "PBS_O_WORKDIR")
# Each Open MPI job binds its ranks from core 0 upwards, so two on one machine would share those cores.
UNBOUND = dict.fromkeys(("OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"), "none")
# Slots that each start a thread for every core slow one another a hundredfold.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def without(prefixes: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name in HARMLESS or not name.startswith(prefixes)}


def search_path() -> str:
    """PATH with the worker's own Python first."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])


def solver_environment(place: SlotPlace, gpus: int) -> dict[str, str]:
    inherited = without(SECRETS + MPI_JOB + (() if place.is_batch_job else ALLOCATION))
    own = {"PATH": search_path(), "OPTSERVER_SLOT": str(place.index)} | place.choose_gpus(gpus)
    # Unbuffered, a script's output can be followed while it runs and is not lost when it times out.
    return {"PYTHONUNBUFFERED": "1"} | UNBOUND | inherited | own
