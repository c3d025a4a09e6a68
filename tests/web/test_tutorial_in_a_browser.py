"""The tutorial's first part, click by click, with the real ngspice."""

import re
import tomllib

import pytest
from playwright.sync_api import expect

from tests.servers import wait_for
from tests.test_manual import ROOT, blocks

expect.set_options(timeout=60_000)


def pick(page, line, index=0):
    """Clicks a number in the line that holds a text, and returns the card that comes of it."""
    count = page.locator(".pick").count()
    page.locator(".text-line", has_text=line).first.get_by_role("button").nth(index).click()
    expect(page.locator(".pick")).to_have_count(count + 1)
    return page.locator(".pick").last


def test_a_newcomer_attaches_ngspice_by_pointing_and_finds_the_coil(page, server):
    page.goto("/")
    page.get_by_text("New project", exact=True).first.click()
    page.get_by_role("link", name="From an input deck").first.click()
    texts = blocks("docs/tutorial.md", "text")
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in texts if name]
    page.get_by_label("Files", exact=True).set_input_files(chosen)

    ranges = re.findall(
        r"^\| `(\w+)` \| `\d+` \| (\d+) \| (\d+) \| (\w+) \|", (ROOT / "docs/tutorial.md").read_text(), re.M
    )
    for name, lower, upper, unit in ranges:
        card = pick(page, f"{name} ", -1)
        expect(card.get_by_label("Name")).to_have_value(name)
        card.get_by_label("Lower").fill(lower)
        card.get_by_label("Upper").fill(upper)
        card.get_by_label("Unit").fill(unit)
        card.get_by_label("Values").select_option(label="Log scale")
    expect(page.get_by_label("Command")).to_have_value("ngspice -b coil.cir")
    page.get_by_role("button", name="Solve it once").click()

    expect(page.get_by_role("tab", name="What it printed")).to_be_visible()
    curve = pick(page, "1.000000e+04", 2)
    curve.get_by_label("Name").fill("impedance")
    curve.get_by_label("What to read").select_option(label="A curve against frequency")
    expect(curve).to_contain_text("A curve of 13 points")
    expect(page.locator("[data-picked]")).to_have_count(26)
    curve.get_by_label("Fit it to the curve in").select_option("impedance.csv")
    curve.get_by_label("What to read").select_option(index=0)
    expect(curve.get_by_label("Goal")).to_be_visible()
    curve.get_by_label("What to read").select_option(label="A curve against frequency")
    expect(curve.get_by_label("Fit it to the curve in")).to_have_value("impedance.csv")
    peak = pick(page, "peak ")
    expect(peak).to_contain_text("78.3481")
    peak.get_by_label("Rule").fill('after = "Peak ="')
    expect(peak).to_contain_text("not there, but 'peak")
    peak.get_by_label("Rule").fill('after = "peak ="')
    page.get_by_role("button", name="Save the outputs").click()

    expect(page.get_by_text("The outputs are saved")).to_be_visible()
    made = tomllib.loads(page.request.get(f"{page.url}problem.toml").text())
    example = tomllib.loads((ROOT / "examples/coil/problem.toml").read_text())
    assert made["variables"] == example["variables"] and made["run"] == {"budget": 60}
    for key in ("objectives", "outputs"):
        assert made[key] == [{name: value for name, value in entry.items() if name != "unit"} for entry in example[key]]
    deck = page.request.get(f"{page.url}files/download/coil.cir").text()
    assert deck == (ROOT / "examples/coil/coil.cir").read_text()

    page.get_by_label("Budget in").fill("40")
    page.get_by_label("Seed").fill("1")
    page.get_by_role("button", name="Start").click()
    page.wait_for_url("**/runs/*/")
    run = f"/api/v1/runs/{page.url.split('/')[-2]}"
    headers = {"Authorization": f"Bearer {server.admin_token}"}
    wait_for(lambda: page.request.get(run, headers=headers).json()["state"] == "finished", 180)
    (best,) = page.request.get(f"{run}/front", headers=headers).json()["items"]
    assert best["design"] == pytest.approx({"Rwire": 47, "Lcoil": 6.8, "Cstray": 220}, rel=0.02)
