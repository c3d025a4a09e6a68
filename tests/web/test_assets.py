import re
from importlib.resources import files
from pathlib import Path

import httpx
import pytest

from optserver.web.linking import linked_script, linked_style

STATIC = Path(str(files("optserver_frontend"))) / "static"


def test_a_script_comes_compressed_and_is_not_sent_twice(server):
    address = f"{server.url}/static/js/run/store.js"
    first = httpx.get(address)
    assert first.num_bytes_downloaded < len(first.content) / 2
    assert "javascript" in first.headers["content-type"]
    assert httpx.get(address, headers={"if-none-match": first.headers["etag"]}).status_code == 304
    assert httpx.get(address, headers={"accept-encoding": "identity"}).num_bytes_downloaded == len(first.content)


def test_nothing_beside_the_assets_is_served(server):
    for path in ("..%2Ftemplates%2Fbase.html", "js/missing.js", "js"):
        assert httpx.get(f"{server.url}/static/{path}").status_code == 404


def test_no_script_or_style_needs_a_second_request(server):
    with httpx.Client(base_url=f"{server.url}/static/") as client:
        for path in STATIC.rglob("*.*"):
            answer = client.get(path.relative_to(STATIC).as_posix()).raise_for_status()
            assert not re.search(r"^@?import\b", answer.text, re.MULTILINE), path


def test_an_imported_style_keeps_its_place_in_the_cascade():
    sheets = {"/a/one.css": '@import "../two.css";\np { top: 1px }', "/two.css": "p { top: 2px }"}
    assert linked_style("/a/one.css", sheets.get) == "p { top: 2px }\np { top: 1px }"


def test_linked_modules_keep_their_scopes_and_run_once(server, page):
    modules = {
        "/m/count.js": "let own = 0;\nexport const next = () => ++own;\nexport const [A, B] = [10, 20];",
        "/m/a/later.js": 'import { next } from "../count.js";\nconst own = next();\nexport const seen = () => own;',
        "/m/a/load.js": 'export async function load() { return (await import("./later.js")).seen() }',
        "/m/first.js": 'import { B, next } from "./count.js";\nimport { load } from "./a/load.js";\n'
        "const own = next();\nexport const found = [own, await load(), B];",
    }

    def answer(route):
        address = route.request.url.removeprefix(server.url)
        route.fulfill(body=linked_script(address, modules.get), content_type="text/javascript")

    page.route("**/m/**", answer)
    page.goto(f"{server.url}/healthz")
    assert page.evaluate("import('/m/first.js').then((module) => module.found)") == [1, 2, 20]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ('import { gone } from "./b.js";', "/b.js does not export gone"),
        ('import * as b from "./b.js";', "cannot link `import"),
        ("export let changing = 1;", "cannot link `export let"),
    ],
)
def test_a_script_that_linking_would_change_is_refused(source, cause):
    with pytest.raises(SyntaxError, match=cause):
        linked_script("/a.js", {"/a.js": source, "/b.js": "export const here = 1;"}.get)
