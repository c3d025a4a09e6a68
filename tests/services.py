"""Real PostgreSQL, Redis and Caddy servers on loopback, each with a folder and a port of its own."""

import os
import pwd
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.servers import wait_for

CADDYFILE = Path(__file__).parent.parent / "deploy" / "Caddyfile"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _program(name):
    """Debian keeps PostgreSQL's programs off the PATH."""
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    found = shutil.which(name, path=os.pathsep.join(folders))
    assert found, f"{name} is not installed; `make test` installs it or says how"
    return found


class _Service:
    def __enter__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="optserver-service-")), free_port()
        self._prepare()
        self.start()
        return self

    def __exit__(self, *error):
        self.crash()
        shutil.rmtree(self.folder)

    def crash(self):
        self.process.kill()
        self.process.wait()

    def _prepare(self):
        pass

    def _launch(self, command, **options):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, **options)
        wait_for(self._is_up)

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            self._connect().close()
        except (psycopg.OperationalError, redis.RedisError, OSError):
            return False
        return True


class Redis(_Service):
    """Keeps nothing on disk, so a restart loses every message."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        self._launch([_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""])

    def _connect(self):
        client = redis.Redis.from_url(self.url, retry=None)
        client.ping()
        return client


class Postgres(_Service):
    """With PostgreSQL's default durability. It refuses to run as root, so root runs it as nobody."""

    @property
    def url(self):
        return f"postgresql://optserver@127.0.0.1:{self.port}/postgres"

    def new_database(self, name):
        """Its URL."""
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url.rpartition('/')[0]}/{name}"

    def start(self):
        settings = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self._launch([_program("postgres"), "-D", "data", *settings], **self._account)

    def crash(self):
        """An immediate shutdown, with no checkpoint: the next start recovers from the write-ahead log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def _prepare(self):
        self._account = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        options = ["--username=optserver", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        command = [_program("initdb"), "data", *options]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self._account)

    def _connect(self):
        return psycopg.connect(self.url, autocommit=True, connect_timeout=5)


class Caddy(_Service):
    """The proxy of deploy/Caddyfile, with a certificate authority of its own that nothing but its callers trusts."""

    def __init__(self, *upstream_ports):
        self._upstreams = " ".join(f"127.0.0.1:{port}" for port in upstream_ports)

    @property
    def url(self):
        return f"https://localhost:{self.port}"

    @property
    def authority(self):
        return self.folder / "caddy/pki/authorities/local/root.crt"

    def start(self):
        options = "admin off\n skip_install_trust\n auto_https disable_redirects\n default_bind 127.0.0.1"
        (self.folder / "Caddyfile").write_text(f'{{\n {options}\n}}\nimport "{CADDYFILE}"\n')
        homes = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(self.folder))
        self._launch([_program("caddy"), "run"], env=homes | {"DOMAIN": self.url, "UPSTREAMS": self._upstreams})

    def _connect(self):
        context = ssl.create_default_context(cafile=self.authority)
        return context.wrap_socket(socket.create_connection(("127.0.0.1", self.port)), server_hostname="localhost")
