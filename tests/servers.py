"""The real commands, as child processes on a data folder of their own."""

import json
import os
import re
import subprocess
import sys
import tempfile
import textwrap
import time
from functools import cache, cached_property
from pathlib import Path

COMMAND = [sys.executable, "-m", "optserver"]
MIGRATE = "from django import db; from optserver.cli import startup; startup.open_data(None); db.connection.close()"

# One interpreter runs all of a server's snippets, since Django takes a second to load.
CONSOLE = """
import contextlib, io, json, sys, traceback
import django
django.setup()
for line in sys.stdin:
    printed, error = io.StringIO(), ""
    try:
        with contextlib.redirect_stdout(printed):
            exec(json.loads(line), {})
    except Exception:
        error = traceback.format_exc()
    django.db.connections.close_all()
    print(json.dumps([printed.getvalue(), error]), flush=True)
"""


def environment(data, **extra):
    return os.environ | {"OPTSERVER_DATA": str(data), "DJANGO_SETTINGS_MODULE": "optserver.settings"} | extra


@cache
def _migrate_once():
    with tempfile.TemporaryDirectory() as data:
        subprocess.run([sys.executable, "-c", MIGRATE], env=environment(data), check=True)
        return Path(data, "optserver.sqlite3").read_bytes()


def prepare_data(env):
    """Gives a new data folder a migrated database, which saves a second. The tests of installs start from nothing."""
    folder = Path(env["OPTSERVER_DATA"])
    if COMMAND[0] == sys.executable and "DATABASE_URL" not in env and not folder.exists():
        folder.mkdir(mode=0o700, parents=True)
        (folder / "optserver.sqlite3").write_bytes(_migrate_once())
    return env


def optserver(*arguments, data, env=None, **options):
    """Runs a command to its end."""
    if arguments and arguments[0] in ("run", "study", "import"):
        prepare_data(environment(data, **env or {}))
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=environment(data, **env or {}), capture_output=True, text=True, **options)


def wait_for(condition, seconds=90):
    """The condition's first true value. A costly condition is asked less often, to leave the cores to the product."""
    deadline = time.monotonic() + seconds
    while True:
        asked_at = time.monotonic()
        if value := condition():
            return value
        assert asked_at < deadline, "waited in vain"
        time.sleep(min(0.05 + 8 * (time.monotonic() - asked_at), 0.4))


class Server:
    def __init__(self, folder, workers=2, port=0, **env):
        self.data, self.log = folder / "data", folder / "server.log"
        self.env, self._workers, self.port = environment(self.data, **env), workers, port
        self._console = None
        folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        """Starts it; after a stop, again on the same port."""
        command = [*COMMAND, "serve", "--port", str(self.port), "--workers", str(self._workers)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=prepare_data(self.env), stdout=log, stderr=subprocess.STDOUT)
        link = wait_for(self._printed_link)
        self.login_link, self.url, self.port = link[0], link[1], self.port or int(link[2])
        return self

    def _printed_link(self):
        assert self.process.poll() is None, self.log.read_text()
        return re.search(r"(https?://(?:127\.0\.0\.1|localhost):(\d+))/\S+(?=\n)", self.log.read_text())

    def __exit__(self, *error):
        self.process.terminate()
        if self._console is not None:
            self._console.kill()
            self._console.communicate()
            self._console = None
        self.process.wait(60)

    def python(self, code):
        """Runs code with Django set up on the server's data, and returns what it printed."""
        if self._console is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._console = subprocess.Popen([sys.executable, "-c", CONSOLE], env=self.env, text=True, **pipes)
        print(json.dumps(textwrap.dedent(code)), file=self._console.stdin, flush=True)
        printed, error = json.loads(self._console.stdout.readline())
        assert not error, error
        return printed.strip()

    @cached_property
    def admin_session(self):
        return self.python("""
            from django.contrib.auth.models import User
            from django.test import Client
            client = Client()
            client.force_login(User.objects.filter(is_superuser=True).earliest("pk"))
            print(client.cookies["sessionid"].value)
        """)

    @cached_property
    def admin_token(self):
        """For the API."""
        return self.python("""
            from optserver.teams import accounts, models
            print(models.ApiToken.issue(user=accounts.first_user(), name="test")[1])
        """)
