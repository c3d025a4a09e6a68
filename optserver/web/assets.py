"""The scripts and styles: linked, compressed, and from memory. Django's handler would start a thread for each."""

import gzip
import hashlib
import mimetypes
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings

from optserver.web.linking import linked_script, linked_style
from optserver.web.policy import Application

_KINDS = mimetypes.MimeTypes()  # Python's own table: some systems' say that a script is plain text


@dataclass(frozen=True)
class _Asset:
    plain: bytes
    compressed: bytes
    tag: bytes
    kind: bytes


@cache
def _paths() -> dict[str, Path]:
    """By address."""
    folder = Path(settings.STATICFILES_DIRS[0])
    return {f"{settings.STATIC_URL}{path.relative_to(folder).as_posix()}": path for path in folder.rglob("*.*")}


@cache
def _source(address: str) -> str:
    return _paths()[address].read_text("utf-8")


@cache
def _asset(address: str) -> _Asset:
    link = {".js": linked_script, ".css": linked_style}.get(_paths()[address].suffix)
    plain = link(address, _source).encode() if link else _paths()[address].read_bytes()
    kind = _KINDS.guess_type(address)[0] or "application/octet-stream"
    tag = f'W/"{hashlib.sha256(plain).hexdigest()[:16]}"'
    return _Asset(plain, gzip.compress(plain, 6), tag.encode(), f"{kind}; charset=utf-8".encode())


def with_assets(otherwise: Application) -> Application:
    """Answers for the files that the package has at the start, and leaves any other address to `otherwise`."""

    async def serve(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["path"] not in _paths() or scope["method"] not in ("GET", "HEAD"):
            return await otherwise(scope, receive, send)
        asset, asked = _asset(scope["path"]), dict(scope["headers"])
        # Browsers ask each time whether a file has changed, so after an upgrade no page mixes old and new modules.
        headers = [(b"etag", asset.tag), (b"cache-control", b"no-cache"), (b"vary", b"accept-encoding")]
        status, body = 304, b""
        if asked.get(b"if-none-match") != asset.tag:
            status, body = 200, asset.plain
            if b"gzip" in asked.get(b"accept-encoding", b""):
                body = asset.compressed
                headers.append((b"content-encoding", b"gzip"))
            headers += [(b"content-type", asset.kind), (b"content-length", b"%d" % len(body))]
            headers.append((b"x-content-type-options", b"nosniff"))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    return serve
