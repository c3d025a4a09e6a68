import uuid

from playwright.sync_api import expect

from optserver.client import Client
from optserver_worker.job import REVISION


def test_workers_and_tokens_stay_current_while_a_button_has_the_focus(page, server):
    api = Client(server.url, server.admin_token)
    team = next(api.items("teams"))["id"]
    token = api.request("POST", f"teams/{team}/worker-tokens", json={"name": "basement"}).json()
    page.goto("/workers/")
    row = page.locator(f"#token-{token['id']}")
    row.get_by_role("button", name="Revoke").focus()

    claim = {"worker": {"id": str(uuid.uuid4()), "name": "node-17", "revision": REVISION}, "free": 0}
    Client(server.url, token["token"]).request("POST", "worker/claim", json=claim)
    expect(page.locator("#worker-list")).to_contain_text("node-17", timeout=30_000)
    expect(row.locator("[data-label='Connected workers']")).to_have_text("1")
    expect(row.get_by_role("button", name="Revoke")).to_be_focused()
    api.request("DELETE", f"teams/{team}/worker-tokens/{token['id']}")
    expect(row).to_have_count(0, timeout=30_000)
