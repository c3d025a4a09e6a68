"""Walks every page, API operation and websocket as every kind of visitor. The rules are in rules/."""

import importlib
import json
import pkgutil
import re
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone
from ninja.operation import PathView

from optserver.access import sharing
from optserver.api.root import api
from optserver.asgi import application
from optserver.core.problem import Problem
from optserver.runs import lifecycle, projects
from optserver.storage import files
from optserver.teams import people
from optserver.teams.models import ApiToken, Role, Team, WorkerToken
from optserver.web.sockets import socket_patterns
from tests.making import drive, problem_dict
from tests.web import rules

AREAS = [importlib.import_module(f"{rules.__name__}.{module.name}") for module in pkgutil.iter_modules(rules.__path__)]
RULES = {
    key: rule if isinstance(rule, rules.Rule) else rules.Rule(rule)
    for area in AREAS
    for key, rule in area.RULES.items()
}
PRIVATE = "Private-wing"  # the project's name, which no refusal may hold
BOOKKEEPING = ("django_session", 'teams_apitoken" SET "used_at')


@dataclass(frozen=True)
class Route:
    key: str
    path: str
    methods: tuple[str, ...]


def placeholders(pattern):
    return re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", f"/{pattern}")


def http_routes(patterns, prefix=""):
    for entry in patterns:
        pattern = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from http_routes(entry.url_patterns, pattern)
        elif operations := operations_of(entry.callback):
            for method in (method for operation in operations for method in operation.methods):
                yield Route(f"{method} {placeholders(pattern)}", placeholders(pattern), (method,))
        else:
            yield Route(entry.name or pattern, placeholders(pattern), ("GET", "POST"))


def operations_of(view):
    cells = [cell.cell_contents for cell in getattr(view, "__closure__", None) or ()]
    return next((cell.operations for cell in cells if isinstance(cell, PathView)), None)


HTTP_ROUTES = list(dict.fromkeys(http_routes(get_resolver().url_patterns)))
SOCKETS = [Route(f"ws {entry.pattern}", placeholders(entry.pattern), ("WS",)) for entry in socket_patterns]


class Visitor:
    """A person has a session for pages and a token for the API; a worker shows its token everywhere."""

    def __init__(self, user=None, token=None, link=None):
        client = Client()
        if user:
            client.force_login(user)
        if link:
            client.get(link)
        self.cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
        self.token = token or (user and ApiToken.issue(user=user, name="walk")[1])
        self.is_person = user is not None

    def headers(self, path):
        if self.token and (path.startswith("/api/") or not self.is_person):
            return {"authorization": f"Bearer {self.token}"}
        return {"cookie": self.cookie}


@pytest.fixture
def world(team, owner):
    other_team = Team.objects.create(name="Rivals")
    users = {"owner": owner, "administrator": User.objects.create_superuser("administrator")}
    for name, its_team, role in (
        ("coder", team, Role.EDITOR),
        ("editor", team, Role.EDITOR),
        ("viewer", team, Role.VIEWER),
        ("outsider", other_team, Role.OWNER),
    ):
        users[name] = its_team.memberships.create(user=User.objects.create_user(name), role=role).user
    for name in ("owner", "coder", "outsider"):
        users[name].user_permissions.add(people.code_permission())
    problem = Problem.from_dict(problem_dict(name=PRIVATE, solver={"command": "python solve.py"}))
    project = projects.create(team, problem, {"solve.py": files.store([b"print()"])}, None)
    run, other_run = (drive(lifecycle.start(project, None)) for _ in range(2))
    expired, expired_path = sharing.share(run, "", 1, owner)
    world = SimpleNamespace(team=team, owner=owner, users=users, project=project, run=run, other_run=other_run)
    world.visitors = {name: Visitor(user) for name, user in users.items()} | {
        "nobody": Visitor(),
        "share link": Visitor(link=sharing.share(run, "", None, owner)[1]),
        "link to another run": Visitor(link=sharing.share(other_run, "", None, owner)[1]),
        "expired link": Visitor(link=expired_path),
        "worker": Visitor(token=WorkerToken.issue(name="walk", team=team)[1]),
        "outsider's worker": Visitor(token=WorkerToken.issue(name="walk", team=other_team)[1]),
    }
    expired.expires_at = timezone.now() - timedelta(seconds=1)
    expired.save()
    world.arguments = {"team_id": team.pk, "project_id": project.pk, "run_id": run.pk, "number": 1, "path": "solve.py"}
    for area in AREAS:
        world.arguments |= getattr(area, "arguments", lambda world: {})(world)
    return world


def fill(value, arguments):
    if isinstance(value, dict):
        return {key: fill(item, arguments) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, arguments) for item in value]
    if isinstance(value, bytes):
        return SimpleUploadedFile("upload.csv", value)
    return re.sub(r"\{(\w+)\}", lambda match: str(arguments[match[1]]), value) if isinstance(value, str) else value


@contextmanager
def undone():
    """Yields the statements that changed something, and takes them all back."""
    writes = []

    def note(execute, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and not any(part in sql for part in BOOKKEEPING):
            writes.append(sql)
        return execute(sql, *rest)

    with transaction.atomic(), connection.execute_wrapper(note):
        yield writes
        transaction.set_rollback(True)


@async_to_sync
async def socket_opens(path, headers, origin="http://testserver"):
    headers = {"host": "testserver", "origin": origin} | headers
    socket = WebsocketCommunicator(application, path, [(k.encode(), v.encode()) for k, v in headers.items() if v])
    opened, _ = await socket.connect(timeout=30)
    if opened:  # accepting and then closing with a code would refuse too
        opened = (await socket.receive_output(30))["type"] != "websocket.close"
    await socket.disconnect(timeout=30)
    return opened


def address(route, arguments):
    rule = RULES[route.key]
    return fill(f"{route.path}?{rule.query}".rstrip("?"), arguments | fill(rule.arguments, arguments))


def outcome(client, route, method, visitor, arguments):
    """'let in', 'refused', 'no such method', or what else happened."""
    rule, path, headers = RULES[route.key], address(route, arguments), visitor.headers(route.path)
    if method == "WS":
        return "let in" if socket_opens(path, headers) else "refused"
    body = fill(rule.body, arguments)
    client.cookies.clear()
    with undone() as writes:
        if method == "POST" and (rule.multipart or not path.startswith("/api/")):
            response = client.post(path, body, headers=headers)
        else:
            content = "" if body is None or method == "GET" else json.dumps(body)
            response = client.generic(method, path, content, "application/json", headers=headers)
    sent_to_login = response.get("Location", "").startswith("/login/") and route.key != "logout"
    if response.status_code in (401, 403, 404) or sent_to_login:
        leaked = PRIVATE.encode() in response.content
        return f"refused after {writes[0]}" if writes else "refused with a leak" if leaked else "refused"
    return {405: "no such method", 500: "a server error"}.get(response.status_code, "let in")


def test_every_route_has_a_rule_and_every_rule_a_route():
    assert {route.key for route in HTTP_ROUTES + SOCKETS} == set(RULES)


def test_the_walk_finds_every_operation_that_the_api_describes():
    paths = api.get_openapi_schema()["paths"]
    described = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert described <= {route.key for route in HTTP_ROUTES}


def check(routes, world):
    client, wrong = Client(raise_request_exception=False), []
    assert world.visitors.keys() == rules.PUBLIC
    for route in routes:
        rule, answered = RULES[route.key], False
        for method in route.methods:
            allowed = rule.post if method == "POST" and rule.post is not None else rule.allowed
            for name, visitor in world.visitors.items():
                if (found := outcome(client, route, method, visitor, world.arguments)) == "no such method":
                    break
                answered = True
                if found != ("let in" if name in allowed else "refused"):
                    wrong.append(f"{route.key} ({method}), {name}: {found}")
        assert answered, route.key
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("area", AREAS, ids=lambda area: area.__name__.rpartition(".")[2])
def test_each_visitor_gets_in_exactly_where_the_rules_say(world, area):
    check([route for route in HTTP_ROUTES if route.key in area.RULES], world)


@pytest.mark.django_db(transaction=True)  # consumers read on threads of their own
def test_websockets_follow_their_rules_and_open_only_from_our_own_pages(world):
    check(SOCKETS, world)
    sockets, headers = [address(route, world.arguments) for route in SOCKETS], world.visitors["owner"].headers("/")
    assert sockets
    for origin in ("http://testserver:8001", "http://elsewhere.example", "null", ""):
        assert not any(socket_opens(path, headers, origin) for path in sockets)
