import re

from playwright.sync_api import expect

from tests.web.run_page.watching import start_run, state, visit, wait_for_chart

PROBLEM = """
variables = [{ name = "span", lower = 1, upper = 3 }, { name = "chord", lower = 1, upper = 3 }]
objectives = [{ name = "mass", formula = "span + chord" }]
constraints = [{ name = "lift", min = 4 }]
solver = { python = "solve:solve" }
"""
SOLVER = "def solve(design):\n    return {'lift': design['span'] * design['chord']}\n"


def test_a_design_is_predicted_improved_solved_and_scattered(page, server, tmp_path):
    (tmp_path / "wing.toml").write_text(PROBLEM)
    (tmp_path / "solve.py").write_text(SOLVER)
    visit(page, start_run(server, tmp_path / "wing.toml", budget=12, algorithm="lhs", seed=1))
    expect(state(page)).to_have_text("Finished")
    page.get_by_role("link", name="Explore").click()
    lift = page.locator("[data-output=lift]")
    expect(lift).to_contain_text("Good fit")
    expect(page.locator("#solve")).to_be_disabled()

    page.get_by_label("Slider of span").fill("150")
    page.get_by_role("spinbutton", name="chord").fill("1.2")
    page.keyboard.press("Tab")
    expect(lift).to_contain_text(re.compile(r"≈ (3|2\.99)"))
    expect(lift.locator(".solved")).to_have_count(0)
    expect(page.locator("#verdict")).to_contain_text("Likely to break lift")
    page.wait_for_url("**at=2.5,1.2")
    page.reload()
    page.get_by_label("Hold span").click()
    page.get_by_role("button", name="Find the best mass").click()
    expect(page.locator("[data-output=mass]")).to_contain_text(re.compile(r"= 4\.(1|09)"))
    assert wait_for_chart(page, "#plane", "chart.plane && chart.targets().length") == 12

    page.get_by_role("button", name="Solve this design").click()
    expect(page.locator("#check")).to_contain_text(re.compile(r"lift ● (4|3\.99)"))
    expect(page.locator("#verdict")).to_contain_text("This design is evaluation 13")

    page.get_by_label("Scatter of all").fill("2%")
    page.keyboard.press("Tab")
    expect(page.locator("#tolerances .share strong")).to_contain_text(re.compile("≈ (49|50)"))
    page.locator("[name=parts]").fill("2")
    page.get_by_role("button", name="Confirm by solving").click()
    expect(page.locator(".solved-parts")).to_contain_text("of 2 feasible")
    expect(page.locator(".solved-parts")).to_contain_text(re.compile(r"of all parts \(.*\d\.\d%"))  # 99.6% is not 100%


def test_the_contours_tell_the_prediction_of_the_very_design_that_they_name(page, server, tmp_path):
    stepped = PROBLEM.replace("upper = 3 },", 'upper = 12, type = "integer" },').replace("3 }]", "3, step = 1 }]")
    (tmp_path / "wing.toml").write_text(stepped.replace("span + chord", "span + chord + 0 * sqrt(11 - span)"))
    (tmp_path / "solve.py").write_text(SOLVER)
    visit(page, start_run(server, tmp_path / "wing.toml", budget=4, algorithm="lhs", seed=1))
    expect(state(page)).to_have_text("Finished")
    page.get_by_role("link", name="Explore").click()
    pointed = "[100, 117, 135, 150, 175].map((at) => chart.targetAt(at, at).lines.join())"
    told = wait_for_chart(page, "#plane", f"chart.plane && chart.targets().length && {pointed}")
    numbers = [re.findall(r"[\d.]+", text) for text in told if text.startswith("mass ≈")]
    assert len(numbers) > 2
    assert all(float(mass) == float(span) + float(chord) for mass, _, span, chord in numbers)
    assert wait_for_chart(page, "#plane", "chart.targetAt(chart.width - 11, 100).lines[0]").startswith("mass ≈ –")
