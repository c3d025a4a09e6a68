"""The map as a user meets it: on a run's page, beside another, from an upload, and streamed from outside."""

import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.spatial.distance import cdist
from scipy.special import expit

from optserver.client import Client
from optserver.map_stream import MapStream
from tests.making import write_problem

EXAMPLES = files("optserver_examples")
PATIENT = {"timeout": 60_000}
FAILS_ON_THE_RIGHT = "r = {'error': 'no mesh'} if p['x1'] > 0.7 else {'f': p['x1'] + p['x2']}"


@pytest.fixture(scope="module")
def token(server):
    return server.admin_token


@pytest.fixture(scope="module")
def client(server, token):
    with Client(server.url, token) as client:
        yield client


@pytest.fixture(scope="module")
def team_id(client):
    return next(client.items("teams"))["id"]


@pytest.fixture(scope="module")
def run(client, team_id, tmp_path_factory):
    run = client.submit(write_problem(tmp_path_factory.mktemp("problem"), FAILS_ON_THE_RIGHT), team=team_id)
    run.wait()
    return run


def view(page, expression, index=0):
    """Waits until an expression on a map's `view` is true, and returns it."""
    script = f"(view => {expression})(document.querySelectorAll('[data-map]')[{index}].mapView)"
    for _ in range(1200):
        if value := page.evaluate(f"document.querySelectorAll('[data-map]')[{index}]?.mapView && {script}"):
            return value
        page.wait_for_timeout(50)
    raise AssertionError(expression)


def click(page, member):
    """Once the points have stopped gliding."""
    page.locator("[data-plot] canvas").scroll_into_view_if_needed()
    view(page, "view.frame?.points.every((at, k) => Math.abs(at - view.plot.points[k]) < 1e-5) && view.plot.inView")
    x, y = view(page, f"(view.plot.draw(), [...view.plot.pixels.slice({2 * member}, {2 * member + 2})])")
    page.locator("[data-plot] canvas").click(position={"x": x, "y": y})


def test_a_click_on_a_runs_map_fades_by_equation_9_and_opens_the_design(page, client, run):
    first = [row for row in client.items(f"runs/{run.id}/evaluations") if row["generation"] == 1]
    unit = [list(row["design"].values()) for row in first]
    distances = cdist(unit, unit, "cityblock")
    page.goto(f"/runs/{run.id}/")
    view(page, "view.feed.frames.length > 1")
    page.get_by_role("slider", name="Generation").fill("0")
    click(page, 2)
    page.get_by_label("Fade α").fill("40")
    intensities = view(page, "view.plot.look.intensities && [...view.plot.look.intensities]")
    assert intensities == pytest.approx(expit(40 * (0.5 - distances[2] / distances.max())), abs=1e-4)
    crossed = [shape == "cross" for shape in view(page, "view.plot.look.shapes")]
    assert any(crossed)
    assert crossed == [row["status"] == "failed" for row in first]
    assert view(page, "view.subject.store.selection") == [3]

    page.get_by_label("Distance").select_option("objectives")
    view(page, f"view.frame.ids.length === {crossed.count(False)}")
    page.get_by_label("Distance").select_option("weighted")
    page.get_by_role("link", name="Open the evaluation").click()
    page.wait_for_url(f"**/runs/{run.id}/evaluations/3/")


def test_a_share_link_shows_the_map_and_lets_it_settle_with_new_constants(new_page, client, run):
    page = new_page(logged_in=False)
    page.goto(client.request("POST", f"runs/{run.id}/share-links", json={}).json()["url"])
    page.get_by_role("link", name="Enlarge").click()
    page.wait_for_url("**/map/")
    page.get_by_role("button", name="Settle").click()
    with page.expect_response(lambda response: '"d0":10' in (response.request.post_data or "")) as changed:
        page.get_by_label("Energy").select_option("A")
        page.get_by_role("slider", name="d0").fill("1")
    assert changed.value.request.post_data_json["start"]
    expect(page.locator("[data-progress]")).to_contain_text("evaluations", **PATIENT)


def test_two_maps_move_through_their_generations_together(page, run):
    page.goto(f"/runs/{run.id}/map/?beside={run.id}")
    for index in (0, 1):
        view(page, "view.frame?.generation > 1", index)
    page.get_by_role("slider", name="Generation").first.fill("0")
    view(page, "view.frame.generation === 1", 1)
    page.get_by_role("button", name="Play the generations").first.click()
    view(page, "view.frame.generation > 1", 1)

    page.get_by_role("button", name="3-D").first.click()
    stack = page.locator("[data-stack] canvas").first
    before = view(page, "view.stack.width && view.stack.canvas.toDataURL()")
    stack.drag_to(stack, source_position={"x": 100, "y": 100}, target_position={"x": 200, "y": 100})
    assert view(page, "(view.stack.draw(), view.stack.canvas.toDataURL())") != before


def test_a_continued_runs_map_shows_designs_outside_its_new_bounds(page, server, run):
    path = server.python(f"""
        from optserver.runs import continuing
        from optserver.runs.models import Run
        run = Run.objects.get(pk="{run.id}")
        narrower = run.problem.replace(variables=[{{"name": name, "lower": 0, "upper": 0.3}} for name in ("x1", "x2")])
        print(continuing.continue_as_new(run, narrower, None).get_absolute_url())
    """)
    page.goto(f"{path}map/")
    view(page, "view.frame")
    page.get_by_label("All designs").check()
    page.get_by_label("Colour").select_option("status")
    view(page, "view.frame.generation === 0 && view.plot.look?.colouring.keys.some(k => k.label === 'not allowed')")


def test_save_gives_only_the_view_that_is_shown(page, run):
    page.goto(f"/runs/{run.id}/map/")
    saved = []
    page.on("download", lambda download: saved.append(download.suggested_filename))
    page.get_by_role("button", name="3-D").click()
    view(page, "view.stack.width")
    for mode in ("Map", "3-D"):
        page.get_by_role("button", name=mode, exact=True).click()
        with page.expect_download():
            page.get_by_role("button", name="Save").click()
    assert saved == ["Diversity map.png", "Generations stacked in three dimensions.png"]


def test_fading_recovers_from_a_lost_request(page, run):
    page.route("**/sketch/*", lambda route: route.abort(), times=1)
    page.goto(f"/runs/{run.id}/map/")
    click(page, 2)
    view(page, "view.plot.look.intensities")


def test_an_uploaded_table_is_mapped_and_a_bad_one_is_explained(page):
    page.goto("/maps/")
    page.get_by_label("File").set_input_files(EXAMPLES / "iris" / "iris.csv")
    page.get_by_label("It is a distance matrix").check()
    page.get_by_role("button", name="Upload and map").click()
    expect(page.locator(".field-error")).to_contain_text("iris.csv: the matrix must be square")
    page.get_by_label("File").set_input_files(EXAMPLES / "iris" / "iris.csv")
    page.get_by_label("It is a distance matrix").uncheck()
    page.get_by_role("button", name="Upload and map").click()
    expect(page.locator("[data-facts]")).to_contain_text("150 points", **PATIENT)
    assert view(page, "new Set(view.plot.look.colours).size") == 3
    view(page, "view.plot.pixels.length")
    page.locator("[data-plot] canvas").press("ArrowRight")
    expect(page.locator("[data-plot] .chart-tip")).to_contain_text("species: ")


def test_a_matrix_has_its_names_drawn_and_shift_selects_several(page):
    matrix = b",Brno,Graz,Linz\nBrno,0,2,3\nGraz,2,0,4\nLinz,3,4,0\n"
    page.add_init_script(
        "window.written = new Set(); CanvasRenderingContext2D.prototype.fillText = (t) => written.add(t)"
    )
    page.goto("/maps/")
    page.get_by_label("File").set_input_files({"name": "towns.csv", "mimeType": "text/csv", "buffer": matrix})
    page.get_by_label("It is a distance matrix").check()
    page.get_by_role("button", name="Upload and map").click()
    click(page, 0)
    page.keyboard.down("Shift")
    click(page, 2)
    assert view(page, "view.plot.look.chosen") == [True, False, True]
    assert {"Brno", "Graz", "Linz"} <= set(page.evaluate("[...written]"))


def test_a_streamed_population_appears_live_and_its_twins_can_each_be_clicked(page, client, team_id):
    stream = MapStream(client, "<b>mine</b>", team_id)
    page.goto(stream.url)
    expect(page.locator("[data-plot]")).to_contain_text("Waiting for the first population", **PATIENT)
    page.get_by_label("Energy").select_option("B")
    rows = np.array([[0, 0], [0, 0], [0, 0], [3, 0], [0, 4], [1, 1]])
    stream.send(distances=cdist(rows, rows), ids=range(6), fitness=[1, 1, 1, 2, np.nan, 3])
    for twin in range(3):
        click(page, twin)
        assert view(page, "view.subject.selection") == [str(twin)]
    click(page, 3)
    wanted = expit(15 * (0.5 - cdist(rows, rows)[3] / 5)).tolist()
    view(page, f"view.plot.look.intensities?.every((value, k) => Math.abs(value - {wanted}[k]) < 1e-5)")
    stream.send(rows / 100)
    expect(page.locator("[data-news]")).to_have_text("Collapsed since generation 2", **PATIENT)


def test_neat_starts_as_one_cloud_and_splits_into_species(server, client, token, team_id):
    command = [sys.executable, EXAMPLES / "neat_xor" / "evolve.py", "--server", server.url, "--generations=20"]
    environment = server.env | {"OPTSERVER_API_TOKEN": token}
    printed = subprocess.check_output([*command, f"--team={team_id}"], env=environment, text=True)
    frames = client.request("GET", printed.split()[3].removeprefix(server.url).strip("/")).json()["frames"]
    species = [len(set(frame["species"]) - {-1}) for frame in frames]
    assert (len(frames), species[0]) == (20, 1)
    assert species[-1] > 2
