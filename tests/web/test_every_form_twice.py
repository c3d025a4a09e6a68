"""Sends every form twice, as a double click does, and reloads its answer. The sends are in sends.py."""

import copy
import re
from importlib.resources import files
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.urls import resolve

from optserver.web.views.steering import ACTIONS
from tests.web.forms import fields_at
from tests.web.sends import CHANGING_NOTHING, SENDS
from tests.web.walking import HTTP_ROUTES, RULES, address, fill, make_world, undone

PAGES = {route.key: route for route in HTTP_ROUTES if not route.path.startswith("/api/")}
SECRET = re.compile(r'id="secret".* value="(.+)"')


@pytest.fixture
def world(team, owner, monkeypatch):
    monkeypatch.setattr("optserver.maps.children.compute", lambda function, *arguments: function(*arguments))
    return make_world(team, owner)


def open_browser(world, visitor):
    client = Client(enforce_csrf_checks=True)
    client.cookies.load(world.visitors[visitor].cookie)
    return client


def find_forms(world):
    """The names of the routes that take only a POST, or that a form on some page posts to."""
    for route in PAGES.values():
        path = address(route, world.arguments)
        with undone():
            page = open_browser(world, "administrator").get(path)
        if page.status_code == 405:
            assert "Go to the projects" in page.text
            yield route.key
        elif not page.streaming and page["Content-Type"].startswith("text/html"):
            for tag in re.findall(r'<form [^>]*method="post"[^>]*>|<button [^>]*formaction=[^>]*>', page.text):
                action = re.search(r'action="([^"]+)"', tag)
                yield resolve(urlsplit(action[1] if action else path).path).url_name


def find_forms_in_templates():
    """Those that pages show only in some state, too."""
    for template in files("optserver_frontend").joinpath("templates").rglob("*.html"):
        yield from re.findall(r"""<form [^>]*method="post" action="{% url '([\w-]+)'""", template.read_text())


def test_every_form_has_a_send_and_every_send_a_form(world):
    forms = {*find_forms(world), *find_forms_in_templates()} - {"run-steer"} | {
        f"run-steer {action}" for action in ACTIONS
    }
    assert forms == SENDS.keys() | CHANGING_NOTHING


def test_scripts_post_only_with_a_key():
    scripts = files("optserver_frontend").joinpath("static/js").rglob("*.js")
    posting = {script.name for script in scripts if 'method: "POST"' in script.read_text()}
    assert posting == {"requests.js", "feed.js", "outputs_page.js"}  # settling and previews change nothing


def read_refusal(response):
    """What the answer says of why nothing was done."""
    return re.findall(r'class="(?:lines|field-error|notice error)[^>]*>([^<]+)', response.text) or response.text[:200]


def fill_in(browser, path, name, send, world):
    more = send.prepare(world)
    fields = fields_at(browser, fill(send.page, world.arguments) or path)
    if not send.as_shown:
        fields |= RULES[name].body or {}
    key = fields_at(browser, "/login/")["csrfmiddlewaretoken"][0]
    return fields | send.fields | (more if isinstance(more, dict) else {}) | {"csrfmiddlewaretoken": key}


def send_twice_and_reload(world, key, send):
    name, _, action = key.partition(" ")
    path = address(PAGES[name], world.arguments)
    path = f"{path.rpartition('/')[0]}/{action}" if action else path
    browser = open_browser(world, send.visitor)
    fields = fill_in(browser, path, name, send, world)
    cookies_before = copy.deepcopy(browser.cookies)

    with undone() as writes:
        first = browser.post(path, fill(fields, world.arguments))
        assert first.status_code in (200, 302) and (writes or name == "logout"), read_refusal(first)
        writes.clear()
        for cookies in (browser.cookies, cookies_before):  # the browser may or may not have heard the first answer
            browser.cookies = cookies
            second = browser.post(path, fill(fields, world.arguments))
            assert (second.status_code, second.get("Location")) == (first.status_code, first.get("Location"))
            assert second.content == first.content
            assert {n: c.value for n, c in second.cookies.items()} == {n: c.value for n, c in first.cookies.items()}
        if not action:
            assert second.status_code == 302, "reloading its answer would send it again"
            shown, reloaded = (browser.get(second["Location"], follow=True) for _ in range(2))
            assert shown.status_code == reloaded.status_code == 200
            assert bool(SECRET.search(shown.text)) == send.shows_secret and not SECRET.search(reloaded.text)
        assert not writes


def test_no_form_acts_twice(world):
    wrong = []
    for key, send in SENDS.items():
        try:
            with undone():
                send_twice_and_reload(world, key, send)
        except AssertionError as error:
            wrong.append(f"{key}: {error}")
    assert not wrong, "\n".join(wrong)
