"""Scripts and styles, served by ServeStatic from where they are installed, so there is no collectstatic step.

Their addresses hold a digest of them all. A browser may therefore keep them for ever, and after an upgrade no page
mixes old modules with new ones.
"""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from wsgiref.headers import Headers

import ninja
from django.conf import settings
from django.contrib.staticfiles.storage import StaticFilesStorage
from servestatic import ServeStaticASGI

from optserver.web.policy import Application

FOLDER = Path(str(files("optserver_frontend"))) / "static"
_NINJA_FOLDER = Path(str(files("ninja"))) / "static"  # of the API's reference page


@cache
def _base_url() -> str:
    digest = hashlib.sha256(ninja.__version__.encode())
    for path in sorted(FOLDER.rglob("*.*")):
        digest.update(path.relative_to(FOLDER).as_posix().encode() + path.read_bytes())
    return f"{settings.STATIC_URL}{digest.hexdigest()[:12]}/"


class VersionedStorage(StaticFilesStorage):
    """Gives the tag `static` its addresses."""

    def __init__(self) -> None:
        super().__init__(base_url=_base_url())


def with_static_files(otherwise: Application) -> Application:
    server = ServeStaticASGI(
        otherwise,
        allow_all_origins=False,
        immutable_file_test=lambda path, url: True,
        add_headers_function=_forbid_sniffing,
        allow_unsafe_symlinks=True,  # some installers link a package's files to a store of their own
    )
    for folder in (FOLDER, _NINJA_FOLDER):
        server.add_files(folder, _base_url())
    return server


def _forbid_sniffing(headers: Headers, path: str, url: str) -> None:
    headers["X-Content-Type-Options"] = "nosniff"
