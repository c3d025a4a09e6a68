"""Walks every page, API operation and websocket as every kind of visitor. The rules are in rules/."""

import json

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.test import Client

from optserver.api.root import api
from optserver.asgi import application
from tests.web import rules
from tests.web.walking import AREAS, HTTP_ROUTES, PRIVATE, RULES, SOCKETS, address, fill, make_world, undone


@pytest.fixture
def world(team, owner):
    return make_world(team, owner)


@async_to_sync
async def socket_opens(path, headers, origin="http://testserver"):
    headers = {"host": "testserver", "origin": origin} | headers
    socket = WebsocketCommunicator(application, path, [(k.encode(), v.encode()) for k, v in headers.items() if v])
    opened, _ = await socket.connect(timeout=30)
    if opened:  # accepting and then closing with a code would refuse too
        opened = (await socket.receive_output(30))["type"] != "websocket.close"
    await socket.disconnect(timeout=30)
    return opened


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
