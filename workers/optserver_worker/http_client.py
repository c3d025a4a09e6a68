"""How a worker and the Python client reach a server: with a token, and through the site's proxy where one applies."""

import ipaddress
import logging
import socket
import urllib.request
from contextlib import suppress
from typing import Any

import httpx
import psutil

log = logging.getLogger(__name__)


def open_http_client(server: str, path: str, token: str, **options: Any) -> httpx.Client:
    """A client for the routes below `path`. Raises `ValueError` with a message for the user."""
    url = _parse_address(server)
    if not (token.isascii() and token.isprintable()):
        raise ValueError("the token holds characters that no token has")
    is_local = _is_this_machine(url.host)
    if url.scheme == "http" and not is_local:
        log.warning("%s is plain HTTP, so the token and all files travel unencrypted. Use https://.", server)
    return httpx.Client(
        base_url=f"{server.rstrip('/')}{path}",
        headers={"Authorization": f"Bearer {token}"},
        proxy=None if is_local else _find_proxy(url),
        trust_env=False,  # httpx would read every proxy variable, and stop at one that does not even apply
        verify=url.scheme == "https" and httpx.create_ssl_context(),  # certificates are slow to load
        **options,
    )


def _parse_address(server: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(server)
        if url.scheme in ("http", "https") and url.host:
            return url
    raise ValueError(f"the server's address should be one such as https://opt.example.org, not '{server}'")


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        if ipaddress.ip_address(host).is_loopback:
            return True
    own_addresses = {entry.address for interface in psutil.net_if_addrs().values() for entry in interface}
    return host in {"localhost", socket.gethostname().lower(), *own_addresses}


def _find_proxy(url: httpx.URL) -> httpx.Proxy | None:
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or urllib.request.proxy_bypass(url.netloc.decode()):
        return None
    try:
        return httpx.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):
        raise ValueError(
            f"{url.scheme.upper()}_PROXY or ALL_PROXY should be an http://, https:// or socks5:// address; "
            f"to do without a proxy, add {url.host} to NO_PROXY"
        ) from None
