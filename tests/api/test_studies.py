def test_a_study_is_started_followed_and_steered(api, make_project):
    project = make_project()
    plan = {"seeds": 2, "grid": {"algorithm": ["ga", "ipe"], "neighbours": [5]}, "settings": {"budget": 7}}
    study = api(f"POST projects/{project.pk}/studies", plan, status=201)
    assert study["variants"] == [{"algorithm": "ga"}, {"algorithm": "ipe", "neighbours": 5}]
    found = api(f"GET studies/{study['id']}/findings")
    assert (found["state"], found["budget"]) == ("running", 28)
    run = api(f"GET runs/{found['variants'][1]['runs'][1]['id']}")
    assert run["problem"]["run"] == {"algorithm": "ipe", "budget": 7, "population": 10, "seed": 2, "neighbours": 5}
    states = [api(f"POST studies/{study['id']}/{action}")["state"] for action in ("pause", "resume", "cancel")]
    assert states == ["paused", "running", "cancelled"]
    api(f"DELETE studies/{study['id']}")
    assert api(f"GET projects/{project.pk}/studies")["items"] == []


def test_a_run_is_busy_while_it_waits_for_its_turn(api, make_project):
    study = api(f"POST projects/{make_project().pk}/studies", {"seeds": 1})
    changes = f"GET runs/{api('GET runs')['items'][0]['id']}/changes"
    assert api(changes)["run"].items() >= {"state": "paused", "busy": True}.items()
    api(f"POST studies/{study['id']}/pause")
    assert not api(changes)["run"]["busy"]


def test_a_misspelt_key_is_named(api, make_project):
    answer = api(f"POST projects/{make_project().pk}/studies", {"grid": {"mutaton": [0.1]}}, status=422)
    assert "did you mean 'mutation'" in answer["detail"]


def test_a_study_takes_its_runs_and_their_share_links_to_the_bin_and_back(api, make_project, team, client):
    study = api(f"POST projects/{make_project().pk}/studies", {"seeds": 1})
    run = api("GET runs")["items"][0]
    link = api(f"POST runs/{run['id']}/share-links", {})["url"]
    assert client.get(link, follow=True).status_code == 200
    api(f"DELETE studies/{study['id']}")
    api(f"POST runs/{run['id']}/resume", status=404)
    assert (api("GET runs")["count"], client.get(link).status_code) == (0, 404)
    assert client.get(f"/runs/{run['id']}/").status_code != 200
    api(f"POST teams/{team.pk}/bin/{study['id']}/restore")
    assert client.get(f"/runs/{run['id']}/").status_code == 200


def test_the_size_of_a_projects_grid_is_not_the_budget_of_its_variants(api, make_project):
    project = make_project(run={"algorithm": "grid", "budget": 30})
    for grid, budget in (({"algorithm": ["grid", "ga"]}, 60), ({"levels": [2, 4]}, 60), ({}, 9)):
        study = api(f"POST projects/{project.pk}/studies", {"seeds": 1, "grid": grid})
        assert api(f"GET studies/{study['id']}/findings")["budget"] == budget
