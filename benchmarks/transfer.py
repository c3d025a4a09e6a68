"""CPU time of import, export and backup on SQLite, beside Optuna's equivalents. See docs/benchmarks/transfer.md.

python benchmarks/transfer.py [--optuna PYTHON] [ROWS...], where PYTHON has optuna and pandas.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

VARIABLES = [f"x{k}" for k in range(14)]
OPTUNA_MOST_ROWS = 1_000  # at 10,000 it takes minutes

# Each step is a process of its own, so that its peak memory is its own. Imports are not timed.
MEASURE = """
import resource, time
start = time.process_time()
{step}
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
OURS = f"""
from pathlib import Path
from optserver.cli import startup, transfer
startup.open_data(Path("data"))
from optserver.cli.earlier import read_tables
from optserver.core.problem import Problem
from optserver.transfer import archive_export, archive_import, backup, imports
from optserver.coordinator import file_runs
from optserver.runs import projects
from optserver.runs.models import Run
problem = Problem.from_dict(dict(
    variables=[dict(name=name, lower=0, upper=1) for name in {VARIABLES}],
    objectives=[dict(name="f1"), dict(name="f2")], solver=dict(builtin="zdt1"),
))
team, run = file_runs.command_line_team(), Run.objects.last()
"""
OUR_STEPS = {
    "Import a CSV": "imports.start_from(projects.create(team, problem, {}, None), "
    "read_tables([Path('table.csv')], [], problem, '')[0].results, None)",
    "Export CSV": "transfer.save_run(Path('out.csv'), run)",
    "Export JSON": "transfer.save_run(Path('out.json'), run)",
    "Back up": "transfer.save(Path('backup.zip'), backup.write_backup())",
    "Export the project": "transfer.save(Path('project.zip'), archive_export.write_archive(run.project))",
    "Import the project": "archive_import.read_archive(open('project.zip', 'rb'), team, None)",
}
OPTUNA = f"""
import optuna, pandas
optuna.logging.set_verbosity(optuna.logging.ERROR)
study = optuna.create_study(study_name="s", storage="sqlite:///o.db", directions=["minimize"] * 2, load_if_exists=True)
space = dict.fromkeys({VARIABLES}, optuna.distributions.FloatDistribution(0, 1))
"""
OPTUNA_STEPS = {
    "Import a CSV": "study.add_trials(optuna.create_trial(values=[row.pop('f1'), row.pop('f2')], params=row, "
    "distributions=space) for row in pandas.read_csv('table.csv').to_dict('records'))",
    "Export CSV": "study.trials_dataframe().to_csv('optuna.csv')",
}


def measure(python: str, setup: str, step: str, folder: str) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
    printed = subprocess.check_output([python, "-c", setup + MEASURE.format(step=step)], cwd=folder, env=environment)
    seconds, megabytes = map(float, printed.split())
    return f"{seconds:.2f} s, {megabytes:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[1_000, 10_000, 100_000])
    parser.add_argument("--optuna", metavar="PYTHON")
    options = parser.parse_args()
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            numbers, header = np.random.default_rng(rows).random((rows, 16)), ",".join([*VARIABLES, "f1", "f2"])
            np.savetxt(Path(folder, "table.csv"), numbers, "%.17g", ",", header=header, comments="")
            for name, step in OUR_STEPS.items():
                line = f"{rows:>7,}  {name:<20}{measure(sys.executable, OURS, step, folder):<20}"
                if options.optuna and name in OPTUNA_STEPS and rows <= OPTUNA_MOST_ROWS:
                    line += f"Optuna: {measure(options.optuna, OPTUNA, OPTUNA_STEPS[name], folder)}"
                print(line, flush=True)


if __name__ == "__main__":
    main()
