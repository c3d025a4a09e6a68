from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest

from tests.cluster import Cluster
from tests.servers import wait_for

pytestmark = pytest.mark.waits


def test_eight_slots_store_every_result_while_pages_load_and_a_download_stalls(tmp_path):
    with Cluster(tmp_path) as cluster, ThreadPoolExecutor() as threads:
        server, done = cluster.server, Event()
        run = cluster.start(cluster.project(), budget=200, population=40)
        cookies = {"sessionid": server.admin_session}

        def load_pages():
            statuses = set()
            with httpx.Client(base_url=server.url, cookies=cookies, timeout=90, trust_env=False) as browser:
                while not done.wait(0.2) or not statuses:
                    statuses |= {browser.get(f"/runs/{run}/{part}").status_code for part in ("", "snapshot")}
            return statuses

        wait_for(lambda: cluster.evaluation(run)["status"])
        pages = [threads.submit(load_pages) for _ in range(3)]
        try:
            with cluster.http.stream("GET", f"runs/{run}/export.csv") as download:  # open, and unread to the end
                for _ in range(2):
                    cluster.add_worker(slots=4)
                rows = cluster.finish(run)
                assert download.read().count(b"\n") == 1 + 40
        finally:
            done.set()
        assert [page.result() for page in pages] == 3 * [{200}]
        assert [row["status"] for row in rows] == 200 * ["ok"]
        assert "locked" not in server.log.read_text()
