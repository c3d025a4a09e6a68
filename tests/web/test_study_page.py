from playwright.sync_api import expect


def test_a_study_is_started_in_the_form_and_followed_to_its_end(server, page):
    path = server.python("""
        from optserver.core.problem import Problem
        from optserver.runs import projects
        from optserver.teams.models import Team
        from tests.making import problem_dict
        print(projects.create(Team.objects.first(), Problem.from_dict(problem_dict()), {}, None).get_absolute_url())
    """)
    page.goto(path)
    page.get_by_role("link", name="New study").click()
    page.get_by_label("Name", exact=True).fill("<b>σ</b>")
    page.get_by_label("Seeds").fill("2")
    page.get_by_label("Budget").fill("6")
    page.get_by_label("exact_share").fill("0.2, 0.5")
    page.get_by_role("button", name="Start the study").click()
    expect(page.get_by_role("alert")).to_contain_text("exact_share has no effect")
    page.get_by_role("checkbox", name="ipe").check()
    page.get_by_role("button", name="Start the study").click()

    expect(page.locator("h1")).to_have_text("<b>σ</b> Finished", timeout=90_000)
    expect(page.locator("#variants tbody tr", has_text="2 of 2")).to_have_count(3)
    expect(page.locator("#convergence .chart-message")).to_be_empty()
    for label in ("ga", "ipe, exact_share 0.2", "ipe, exact_share 0.5"):
        page.get_by_role("checkbox", name=label, exact=True).uncheck()
    expect(page.locator("#convergence")).to_contain_text("Tick a variant")
    assert page.request.get(page.locator("#export").get_attribute("href")).text().count("\n") == 1 + 3 * 6
    page.get_by_role("link", name="Seed 2, finished").first.click()
    expect(page.locator("h1")).to_contain_text("seed 2")
    page.go_back()
    expect(page.locator("#convergence")).to_contain_text("Tick a variant")
