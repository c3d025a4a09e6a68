import re

from optserver.core.problem import Problem
from optserver.runs import lifecycle, projects
from tests.making import problem_dict


def options(client, address):
    return re.findall(r'<option value="([\da-f-]{36})"[^>]*>(Run \d+[^<]*) ·', client.get(address).text)


def test_menus_offer_every_run_that_will_do_under_a_name_of_its_own(client, make_project, owner):
    project = make_project()
    first, *alike = [lifecycle.start(project, None, name="again") for _ in range(53)]
    changed = projects.update(
        project, Problem.from_dict(problem_dict(objectives=[{"name": "f", "goal": "maximize"}])), None, None
    )
    unlike = lifecycle.start(changed, None)
    client.force_login(owner)
    assert options(client, f"/compare/?runs={first.pk}") == [(str(r.pk), f"Run {r.number}: again") for r in alike[::-1]]
    assert [key for key, _ in options(client, f"/runs/{first.pk}/map/")] == [str(r.pk) for r in [unlike, *alike[::-1]]]
    listed = re.findall(r'data-goals="([^"]*)"', client.get(project.get_absolute_url()).text)
    assert listed[:2] == ["maximize f", "minimize f"]
    assert "again (run 2)" in client.get(f"/compare/?runs={first.pk},{alike[0].pk}").text
    assert options(client, f"/compare/?runs={','.join(str(run.pk) for run in alike[:8])}") == []
