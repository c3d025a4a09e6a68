"""Every route, and a team with one of everything, for the tests that walk all routes."""

import importlib
import pkgutil
import re
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from types import SimpleNamespace

from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone
from ninja.operation import PathView

from optserver.access import sharing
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
BOOKKEEPING = ("django_session", "teams_sentform", 'teams_apitoken" SET "used_at')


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


def make_world(team, owner):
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


def address(route, arguments):
    rule = RULES[route.key]
    return fill(f"{route.path}?{rule.query}".rstrip("?"), arguments | fill(rule.arguments, arguments))
