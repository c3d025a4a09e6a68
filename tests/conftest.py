"""Fixtures for every test: users and projects in the test database, real servers, and Chromium."""

import gc

import pytest
from hypothesis import settings as hypothesis_settings

from optserver.cli.main import GC_THRESHOLD
from tests.chromium import launch
from tests.making import problem_dict
from tests.servers import Server

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis_settings.load_profile("seeded")
gc.set_threshold(GC_THRESHOLD)


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    """A file stays in one process, and so do all the files that use `server`, which then starts only once.

    Those and the files marked `waits` go first. At the end, their waiting would leave cores idle.
    """
    with_server = {item.path for item in items if "server" in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("server" if item.path in with_server else item.module.__name__))
    items.sort(key=lambda item: (item.path not in with_server, item.get_closest_marker("waits") is None))
    gc.freeze()


@pytest.fixture
def team(db):
    from optserver.teams.models import Team

    return Team.objects.create(name="Aero")


@pytest.fixture
def owner(team, django_user_model):
    from optserver.teams.models import Role

    user = django_user_model.objects.create_user("owner")
    team.memberships.create(user=user, role=Role.OWNER)
    return user


@pytest.fixture
def make_project(team):
    """make_project(**keys): a project of `problem_dict(**keys)`."""
    from optserver.core.problem import Problem
    from optserver.runs import projects

    return lambda **keys: projects.create(team, Problem.from_dict(problem_dict(**keys)), {}, None)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real `optserver serve` with two slots, shared by all tests: make projects of your own on it."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def new_page(browser, server):
    """new_page(logged_in=True): a page in a browser profile of its own. A script error or a foreign request fails."""
    contexts, faults = [], []

    def open_page(logged_in=True, **options):
        context = browser.new_context(base_url=server.url, **{"viewport": {"width": 1440, "height": 900}} | options)
        contexts.append(context)
        context.set_default_timeout(60_000)
        if logged_in:
            context.add_cookies([{"name": "sessionid", "value": server.admin_session, "url": server.url}])
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack or str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or faults.append(r.url))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    """Logged in to `server` as its administrator. Playwright forbids ORM calls: use `server.python` instead."""
    return new_page()
