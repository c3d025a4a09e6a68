"""Which way a token takes to its server. Servers and proxies here are sockets on loopback."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from optserver.client import Client
from optserver_worker.http_client import open_http_client


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        """A proxy is asked for the whole address, and a server for the path alone."""
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.path.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def port(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{server.server_port}")
        yield server.server_port
        server.shutdown()


def test_a_server_on_this_machine_is_reached_without_the_proxy(port, caplog):
    assert Client(f"http://127.0.0.1:{port}", "token").request("GET", "me").text == "/api/v1/me"
    assert not caplog.records


def test_another_server_is_reached_through_the_proxy_with_a_warning_of_plain_http(port, monkeypatch, caplog):
    monkeypatch.setenv("NO_PROXY", "[::1],localhost")
    monkeypatch.setenv("ALL_PROXY", f"socks4://127.0.0.1:{port}")
    assert open_http_client("http://opt.invalid", "/", "token").get("me").text == "http://opt.invalid/me"
    assert "unencrypted" in caplog.text


def test_a_proxy_that_cannot_be_used_is_named_only_where_it_applies(port, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"socks4://127.0.0.1:{port}")
    with pytest.raises(ValueError, match="HTTP_PROXY or ALL_PROXY should be"):
        open_http_client("http://opt.invalid", "/", "token")
    addresses = [entry.address for card in psutil.net_if_addrs().values() for entry in card if "." in entry.address]
    monkeypatch.setenv("NO_PROXY", ".invalid")
    for host in ("opt.invalid", *addresses):
        open_http_client(f"http://{host}", "/", "token").close()
