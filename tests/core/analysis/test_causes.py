from optserver.core.analysis.causes import group


def test_reasons_that_differ_in_numbers_or_paths_are_one_cause():
    reasons = [
        "timeout",
        "residual 1.5e+03 at step 41 in /scratch/job-1/case",
        "residual -2.0D-01 at step 7 in /scratch/job-22/case",
    ]
    assert group(reasons) == {"residual # at step # in #": [1, 2], "timeout": [0]}


def test_names_and_exit_statuses_keep_causes_apart():
    reasons = ["f1 is not finite", "f2 is not finite", "exit status 1", "exit status 139"]
    assert list(group(reasons)) == reasons


def test_a_reason_that_never_varies_keeps_its_numbers():
    assert list(group(["its worker was lost 3 times"] * 2)) == ["its worker was lost 3 times"]


def test_a_number_that_recurs_keeps_causes_apart_and_one_that_varies_does_not():
    reasons = [f"No convergence at CL {lift} after {40 + k} steps" for k, lift in enumerate([0.3, 0.7, 0.7, 0.3, 0.7])]
    assert group(reasons) == {
        "No convergence at CL 0.7 after # steps": [1, 2, 4],
        "No convergence at CL 0.3 after # steps": [0, 3],
    }
    assert list(group([f"diverged at step {k % 9}" for k in range(90)])) == ["diverged at step #"]
