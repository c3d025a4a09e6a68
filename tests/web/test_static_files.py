import re

import httpx
from playwright.sync_api import expect

from optserver.web import static_files


def test_scripts_are_kept_for_good_and_nothing_beside_them_is_served(server):
    base = re.search(r'"(/static/\w+/)js/theme.js"', httpx.get(f"{server.url}/login/").text)[1]
    with httpx.Client(base_url=server.url) as client:
        headers = client.get(f"{base}js/run/store.js").raise_for_status().headers
        assert "javascript" in headers["content-type"] and "immutable" in headers["cache-control"]
        for path in (f"{base}..%2Ftemplates%2Fbase.html", f"{base}js/missing.js", f"{base}js", "/static/0/js/dom.js"):
            assert client.get(path).status_code == 404


def test_a_change_in_one_file_gives_every_file_a_new_address(tmp_path, monkeypatch):
    monkeypatch.setattr(static_files, "FOLDER", tmp_path)
    monkeypatch.setattr(static_files, "_base_url", static_files._base_url.__wrapped__)
    addresses = []
    for text in ("old", "new", "old"):
        (tmp_path / "imported.js").write_text(text)
        addresses.append(static_files.VersionedStorage().url("page.js"))
    assert addresses[0] == addresses[2] != addresses[1]


def test_a_page_names_all_its_modules_at_once_and_links_to_the_api_reference(page):
    page.goto("/")
    loaded = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    named = page.evaluate("[...document.querySelectorAll('script, link')].map((tag) => tag.src || tag.href)")
    scripts = {name for name in loaded if name.endswith(".js")}
    assert any(name.endswith("requests.js") for name in scripts) and scripts <= set(named)

    refusals = []
    page.on("console", lambda message: refusals.append(message.text) if message.type == "error" else None)
    page.locator(".topbar summary").click()
    page.get_by_role("link", name="API reference").click()
    page.locator('[data-path="/api/v1/projects"]').first.click()
    expect(page.get_by_role("button", name="Try it out")).to_be_visible(timeout=60_000)
    assert "script-src 'self'" in page.request.get(page.url).headers["content-security-policy"]
    assert refusals == []
