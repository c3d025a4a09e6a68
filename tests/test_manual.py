"""The manual's examples run as they are printed, and its links lead somewhere."""

import csv
import io
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from optserver.cli.main import app
from optserver.core.outputs import DeclaredOutput
from optserver.web.forms import cells
from optserver_worker.reading.outputs import OutputReader
from tests.servers import environment

pytestmark = pytest.mark.waits

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    """(file name or "", text) of each fenced block."""
    return re.findall(rf'^```{language}(?: title="(.+?)")?\n(.*?)^```', (ROOT / page).read_text(), re.M | re.S)


def shell(script, folder, data):
    env = environment(data, PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tutorial_ends_near_the_optimum_that_it_states(tmp_path):
    folder = tmp_path / "tube"
    folder.mkdir()
    for name, text in blocks("docs/tutorial.md", "(?:python|toml)"):
        (folder / name).write_text(text)
    for _, script in blocks("docs/tutorial.md", "sh"):
        shell(script, folder, tmp_path / "data")

    with (folder / "tube.csv").open() as file:
        rows = list(csv.DictReader(file))
    (best,) = (row for row in rows if row["front"] == "true")
    # By hand: the wall at the buckling limit, and the radius at which the deflection is at its own.
    inner = 1 - 1 / 40
    radius = (1000 * 2.0**3 / (3 * 70e9 * 0.02) / (math.pi / 4 * (1 - inner**4))) ** 0.25
    optimum = 2700 * math.pi * radius**2 * (1 - inner**2) * 2.0
    assert (len(rows), best["material"]) == (80, "aluminium")
    assert optimum <= float(best["mass"]) < 1.1 * optimum
    assert f"{float(rows[0]['mass']):.1f} kg" in (tutorial := (ROOT / "docs/tutorial.md").read_text())
    assert f"{optimum:.2f} kg" in tutorial


def test_the_rules_in_the_manual_read_what_it_says():
    page = (ROOT / "docs/decks.md").read_text()
    table = blocks("docs/decks.md", "text")[0][1]
    rows = re.findall(r"^\|(?: `([^`]+)` \|)? `(\w+ = [\"'].*)` \| ([-\d\[{].*) \|$", page, re.M)
    assert len(rows) == 12
    for text, keys, value in rows:
        rule = DeclaredOutput.from_dict({"name": "f"} | cells.read_rule(keys)).rule
        assert OutputReader(io.BytesIO((text or table).encode())).read(rule) == json.loads(value)


def test_the_readme_examples_run(tmp_path):
    ((_, program),) = blocks("README.md", "python")
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert float(printed.split()[-1]) < 1e-3
    (command,) = (script for _, script in blocks("README.md", "sh") if "optserver run" in script)
    assert "Best: evaluation" in shell(command.replace(".venv/bin/", ""), ROOT, tmp_path)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_that_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def list_anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_sections_that_exist(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#([^)]+)\)", page.read_text())
    assert [(file, name) for file, name in links if name not in list_anchors(page.parent / (file or page.name))] == []


def test_every_command_and_option_is_described():
    words = set(re.findall(r"[\w-]+", (ROOT / "docs/cli.md").read_text()))
    commands = typer.main.get_command(app).commands
    options = {
        name
        for command in commands.values()
        for option in command.params
        if option.param_type_name == "option" and not option.hidden
        for name in option.opts
    }
    assert "--budget" in options
    assert (set(commands) | options) - words == set()


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []
