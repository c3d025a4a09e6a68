import moocore
import numpy as np
import pytest

from optserver.core.search.auto.hypervolume import MARGIN, Hypervolume


@pytest.mark.parametrize(("objectives", "tolerance"), [(2, 0.01), (3, 0.1)])
def test_a_gain_is_in_proportion_to_the_exact_hypervolume(objectives, tolerance):
    rng = np.random.default_rng(0)
    front, candidate = np.eye(objectives), np.full(objectives, 0.3)
    volume = Hypervolume(front, rng)
    cover = volume.cover(candidate[None, None])
    alone = volume.gain(cover)
    volume.add(front[:, None])

    def exact(points):
        return moocore.hypervolume(points, ref=np.full(objectives, 1 + MARGIN))

    share = (exact([*front, candidate]) - exact(front)) / exact([candidate])
    assert volume.gain(cover) / alone == pytest.approx(share, rel=tolerance)
