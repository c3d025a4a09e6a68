"""A download that is sent as it is made, for pages and the API alike."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from asgiref.sync import sync_to_async
from django.http import Http404, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from optserver.formats.zip_file import file_chunks
from optserver.storage import connections, files

CONTENT_TYPES = {
    ".csv": "text/csv; charset=utf-8",
    ".json": "application/json",
    ".zip": "application/zip",
}


class Download(StreamingHttpResponse):
    def __init__(self, chunks: Iterable[str] | Iterable[bytes], name: str) -> None:
        super().__init__(chunks, content_type=CONTENT_TYPES.get(PurePosixPath(name).suffix, "application/octet-stream"))
        self["Content-Disposition"] = content_disposition_header(True, name) or "attachment"

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """Under ASGI, Django would otherwise gather the whole content in memory before it sends any."""
        chunks = iter(self)
        while (chunk := await sync_to_async(_make_next)(chunks)) is not None:
            yield chunk


def _make_next(chunks: Iterator[bytes]) -> bytes | None:
    chunk = next(chunks, None)
    connections.return_to_pool()  # the client may take any time to read it
    return chunk


def stored_file(listed: Mapping[str, Any], path: str) -> Download:
    """One of a model's `files` or `kept`."""
    if path not in listed:
        raise Http404
    return Download(file_chunks(files.path_of(listed[path]["digest"]).open("rb")), PurePosixPath(path).name)


def file_name(title: str, suffix: str) -> str:
    return f"{slugify(title, allow_unicode=True)[:80] or 'optserver'}{suffix}"
