"""Both wheels work outside the checkout, in environments that hold only what they declare."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement

from optserver.client import Client
from tests import servers
from tests.servers import Server

pytestmark = pytest.mark.waits

ROOT = Path(__file__).parent.parent
PACKAGED = ("optserver", "workers", "frontend", "examples")


def needed(distribution, extras=()):
    for requirement in map(Requirement, distribution.requires or ()):
        if not requirement.marker or any(requirement.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield (found := metadata.distribution(requirement.name))
            yield from needed(found, requirement.extras)


def install(source, folder):
    """Returns its `bin`. Libraries are linked from this environment, so that no network is needed."""
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder / "dist", source]
    subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
    venv.create(folder)
    (wheel,) = (folder / "dist").iterdir()
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", "--no-deps", "-p", folder, wheel], check=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (installed,) = metadata.distributions(path=[str(site)])
    libraries = {library.name: library for library in needed(installed)}.values()
    for path in {library.locate_file(file.parts[0]) for library in libraries for file in library.files}:
        if path.name not in ("..", "__pycache__"):
            (site / path.name).symlink_to(path)
    return folder / "bin"


def test_an_installed_server_and_a_worker_without_django_solve_the_first_example(tmp_path, monkeypatch):
    source = tmp_path / "source"
    for name in PACKAGED:
        shutil.copytree(
            ROOT / name, source / name, ignore=shutil.ignore_patterns("build", "*.egg-info", "node_modules")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    everything, alone = install(source, tmp_path / "everything"), install(source / "workers", tmp_path / "alone")
    shutil.rmtree(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(servers, "COMMAND", [everything / "optserver"])
    assert subprocess.run([alone / "python", "-c", "import django"], capture_output=True).returncode

    with Server(tmp_path, workers=0) as server, httpx.Client(base_url=server.url, trust_env=False) as browser:
        client = Client(server.url, server.admin_token)
        team = f"teams/{client.team_id()}"
        token = client.request("POST", f"{team}/worker-tokens", json={"name": "node"}).json()["token"]
        project = client.request("POST", f"{team}/examples/naca4412").json()["id"]
        run = client.request("POST", f"projects/{project}/runs", json={"settings": {"budget": 4}}).json()["id"]
        join = [alone / "optserver-worker", "--server", server.url, "--dir", tmp_path / "node", "--follow-stdin"]
        with subprocess.Popen(join, env=os.environ | {"OPTSERVER_TOKEN": token}, stdin=subprocess.PIPE):
            servers.wait_for(lambda: client.request("GET", f"runs/{run}").json()["state"] == "finished")
        assert client.request("GET", f"runs/{run}").json()["counts"]["ok"]

        browser.cookies["sessionid"] = server.admin_session
        page = browser.get(f"/runs/{run}/").text
        assets = {part.partition('"')[0] for part in page.split('"/static/')[1:]}
        assert assets and {browser.get(f"/static/{asset}").status_code for asset in assets} == {200}
