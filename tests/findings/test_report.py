import base64
import re
from xml.etree import ElementTree

import pytest

from optserver.findings import report
from optserver.findings.solved_parts import estimate_share
from optserver.runs import lifecycle, notes, steering
from optserver.web.templatetags.figures import percent
from tests.making import drive

SCRIPT = {"solver": {"command": "true"}}


def figure_texts(html):
    figures = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', html)
    return ["".join(ElementTree.fromstring(base64.b64decode(figure)).itertext()) for figure in figures]


def test_a_report_stands_alone_and_keeps_text_as_text(make_project, owner):
    name = "<script>$\\bad$ 抗力"
    objectives = [{"name": name, "unit": "N"}, {"name": "mass"}]
    variables = [{"name": "x1", "lower": 0, "upper": 1, "baseline": 0.5}, {"name": "x2", "lower": 0, "upper": 1}]

    def solve(design):
        if design["x2"] > 0.7:
            return {"error": "<b>mesh</b> failed"}
        return {name: design["x1"], "mass": 1 - design["x1"] + design["x2"], "cp": [design["x1"], 0, 1]}

    project = make_project(objectives=objectives, variables=variables, **SCRIPT)
    run = drive(lifecycle.start(project, None, {"budget": 50, "population": 50}), solve)
    notes.add(run, owner, "Ask <Maria>")
    notes.set_shortlisted(run, 1, True, owner)
    html = report.as_html(run)
    assert not re.search(r"<script|<b>|<link|href=|src=\"(?!data:)", html)
    assert all(
        part in html for part in ("&lt;b&gt;mesh&lt;/b&gt; failed", "had x2 &gt; 0.", "Ask &lt;Maria&gt;", "Shortlist")
    )
    front, hypervolume, curve, *importance = figure_texts(html)
    assert f"{name} (N)" in front
    assert "Hypervolume" in hypervolume
    assert "Baseline" in curve
    assert len(importance) == 2
    assert "Maria" not in report.as_html(run, for_member=False)


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([], "No evaluation has succeeded."),
        ([(1, 3), (1, 0.1), (1, 2)], "None feasible yet. Evaluation 2 comes closest"),
        ([(1, 5), (2, 0)], "<p>Evaluation 2.</p>"),
        ([(1.7e308, 0), (-1.7e308, 0)], "<p>Evaluation 2.</p>"),
    ],
)
def test_a_report_names_the_right_design(make_project, results, expected):
    run = lifecycle.start(make_project(constraints=[{"name": "g", "max": 0}], **SCRIPT), None)
    earlier = [steering.EarlierResult({"x1": k / 10, "x2": 0}, {"f": f, "g": g}) for k, (f, g) in enumerate(results)]
    steering.add_earlier(run, earlier)
    assert expected in report.as_html(run)


def test_no_change_is_measured_from_a_baseline_that_is_excluded(make_project, client, owner):
    run = lifecycle.start(
        make_project(variables=[{"name": "x", "lower": 0, "upper": 1, "baseline": 0.5}], **SCRIPT), None
    )
    steering.add_earlier(run, [steering.EarlierResult({"x": x}, {"f": f}) for x, f in [(0.5, 80), (0.2, 7)]])
    client.force_login(owner)
    for is_excluded in (False, True):
        steering.set_excluded(run, 1, is_excluded)
        pages = report.as_html(run), client.get(run.evaluations.get(number=2).get_absolute_url()).text
        assert ["91.25%" in page for page in pages] == [not is_excluded] * 2


def test_a_report_counts_its_own_failures_and_does_not_deny_a_success_outside_the_bounds(make_project):
    run = lifecycle.start(make_project(), None)
    earlier = [steering.EarlierResult({"x1": 2, "x2": 0}, {"f": 1}), steering.EarlierResult({"x1": 0, "x2": 0}, None)]
    steering.add_earlier(run, earlier)
    html = report.as_html(run)
    assert "<dd>0 of 20</dd>" in html and "<dt>Failed</dt><dd>0</dd>" in html
    assert "outside the bounds" in html and "No evaluation has succeeded" not in html


def test_an_excluded_design_on_the_shortlist_is_not_drawn_with_the_front(make_project, owner):
    run = lifecycle.start(make_project(objectives=[{"name": "a"}, {"name": "b"}], **SCRIPT), None)
    results = [steering.EarlierResult({"x1": k / 4, "x2": 0}, {"a": k, "b": -k, "cp": [k, 0, 1]}) for k in range(3)]
    steering.add_earlier(run, results)
    notes.set_shortlisted(run, 2, True, owner)
    steering.set_excluded(run, 2, True)
    assert re.findall(r"Evaluation (\d)\b", figure_texts(report.as_html(run))[2]) == ["1", "3"]


def test_a_fall_to_nearly_nothing_is_not_reported_as_one_of_100_percent(make_project):
    variables = [{"name": "x1", "lower": 0, "upper": 1, "baseline": 1}]
    project = make_project(variables=variables, run={"algorithm": "grid"}, **SCRIPT)
    run = drive(lifecycle.start(project, None), lambda design: {"f": max(design["x1"], 4e-6)})
    assert ">-99.9996%<" in report.as_html(run)


def test_a_report_has_the_best_design_s_cases_and_marks_what_the_baseline_violates(make_project):
    variables = [{"name": "x1", "lower": 0, "upper": 1, "baseline": 0.25}]
    cases = [{"name": "cruise", "values": {"mach": 0.8}}, {"name": "climb", "values": {"mach": 0.5}}]
    aims = {"objectives": [{"name": "cruise.f"}], "constraints": [{"name": "g", "min": 0.5}]}
    project = make_project(variables=variables, cases=cases, run={"algorithm": "grid", "budget": 4}, **aims, **SCRIPT)
    run = drive(lifecycle.start(project, None), lambda d: {"f": d["x1"] * d["mach"], "g": d["x1"]})
    html = report.as_html(run)
    text = " ".join(re.sub(r"<[^>]+>", " ", html).split())
    assert "Evaluations 4 of 4" in text and "Case cruise climb mach 0.8 0.5 f 0.4 0.25" in text
    assert "case climb mach = 0.5" in text and 'The baseline violates this constraint">0.25<' in html


def test_nearly_all_parts_are_not_reported_as_all():
    assert list(map(percent, estimate_share(255, 256))) == ["99.6%", "97.8%", "over 99.9%"]
    assert list(map(percent, estimate_share(1, 256))) == ["0.4%", "under 0.1%", "2.2%"]
    assert {(estimate_share(0, count)[1], estimate_share(count, count)[2]) for count in range(1, 1001)} == {(0, 1)}
