import pytest

from optserver.coordinator.file_runs import ProblemFile
from optserver.core.errors import InputError
from optserver.formats import snapshot

pytestmark = pytest.mark.django_db

PROBLEM = """
variables = [{{ name = "x", lower = 0, upper = 1 }}]
objectives = [{{ name = "f" }}]
solver = {{ command = "solve", protocol = "{protocol}", values = {{ {values} }} }}
"""


def problem_file(folder, protocol, values):
    (path := folder / "case" / "problem.toml").parent.mkdir(exist_ok=True)
    path.write_text(PROBLEM.format(protocol=protocol, values=values))
    return ProblemFile(path, {})


@pytest.mark.parametrize(
    ("protocol", "values", "change"),
    [
        ("easy", "alpha = 5.0, mach = 2.0", "the order of the values changed"),
        ("dakota", "alpha = 5.0, mach = 2.0", "the order of the values changed"),
        ("dakota", "mach = 2, alpha = 5.0", "the type of mach changed"),
        ("json", "mach = 2, alpha = 5.0", "the type of mach changed"),
    ],
)
def test_a_run_does_not_go_on_if_its_solver_would_get_equal_values_in_another_way(tmp_path, protocol, values, change):
    run = problem_file(tmp_path, protocol, "mach = 2.0, alpha = 5.0").new_run()
    assert problem_file(tmp_path, protocol, "mach = 2.0, alpha = 5.0").last_run() == run
    with pytest.raises(InputError, match=f"{change}.*--new"):
        problem_file(tmp_path, protocol, values).last_run()


def test_values_may_be_reordered_for_a_solver_that_goes_by_name(tmp_path):
    run = problem_file(tmp_path, "json", "mach = 2.0, alpha = 5.0").new_run()
    assert problem_file(tmp_path, "json", "alpha = 5.0, mach = 2.0").last_run() == run


@pytest.mark.parametrize("keys", ["", "algorithm,exact_share,population,mutation_rate,crossover_rate,"])
@pytest.mark.parametrize("was_stored", [False, True])
def test_a_run_goes_on_after_a_study_has_written_its_export_again(tmp_path, monkeypatch, keys, was_stored):
    (export := tmp_path / "case" / "study.csv").parent.mkdir()
    export.write_text(header := f"{keys}evaluations,runs,median,lower_quartile,upper_quartile\r\n")
    with monkeypatch.context() as earlier_release:
        if was_stored:
            earlier_release.setattr(snapshot, "is_export", lambda path: False)
        run = problem_file(tmp_path, "json", "").new_run()
    assert ("study.csv" in run.files) == was_stored
    export.write_text(f"{header}1,2,3,3,3\r\n")
    assert problem_file(tmp_path, "json", "").last_run() == run
