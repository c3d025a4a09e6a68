"""The limits on what a worker uploads with a lease."""

import pytest

from optserver.api import workers
from optserver.coordinator.loop import Coordinator
from optserver.runs import lifecycle
from tests.making import FakeSlots


@pytest.fixture
def put(client, make_project, team, settings, tmp_path):
    settings.DATA_FOLDER = tmp_path
    run = lifecycle.start(make_project(), None)
    Coordinator(only={run.pk}).tick()
    (job,) = (slots := FakeSlots(team)).claim(1)
    headers = {"Authorization": f"Bearer {slots.secret}"}
    return lambda path, body: client.put(f"/api/v1/worker/leases/{job.lease}/{path}", body, headers=headers)


def test_too_many_kept_files_and_a_part_far_past_the_limit_are_refused_with_the_limit(put, monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "KEPT_FILES", 2)
    assert [put(f"kept/{name}", b"text").status_code for name in "aba"] == [204] * 3
    assert "may keep 2 files and 100 MB" in put("kept/c", b"text").json()["detail"]
    assert "200 MB at once" in put(f"parts/{'0' * 64}?offset={2**70}", b"text").json()["detail"]
    assert not list(tmp_path.glob("parts/*"))
