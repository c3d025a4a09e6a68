import pytest

from tests.test_manual import blocks


def test_the_manuals_example_predicts_and_reaches_the_share_that_it_asks_for(capsys):
    ((_, program),) = blocks("docs/explore.md", "python")
    exec(program, {})
    mean, std, before, after = map(float, capsys.readouterr().out.split())
    assert mean == pytest.approx(600 / 32, abs=max(2 * std, 1e-3))
    assert before > 0.4
    assert after >= 0.99
