import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from optserver.client import Client, ServerError
from optserver.core.errors import InputError
from tests.laboratory import REACTION
from tests.making import write_problem
from tests.services import free_port

SOLVER = "r = {'f': p['x1'] + float(open('data/offset #1.txt').read())} if p['x2'] < 0.7 else {'error': 'mesh'}"


@pytest.fixture(scope="module")
def token(server):
    return server.python("""
        from django.contrib.auth.models import Permission, User
        from optserver.teams.models import ApiToken, Role, Team
        user = User.objects.create_user("scripter")
        user.user_permissions.add(Permission.objects.get(codename="set_up_code"))
        Team.objects.create(name="Scripts").memberships.create(user=user, role=Role.EDITOR)
        print(ApiToken.issue(user=user, name="test")[1])
    """)


@pytest.fixture
def problem(tmp_path):
    path = write_problem(tmp_path / "case", SOLVER)
    (path.parent / "data").mkdir()
    (path.parent / "data/offset #1.txt").write_text("10")
    return path


def test_a_folder_is_submitted_followed_and_fetched(server, token, problem, tmp_path, caplog):
    (tmp_path / "old.csv").write_text("x1,x2,f\n0.5,0.5,99\n,0.5,1\n")
    with Client(server.url, token) as client:
        run = client.submit(problem, budget=np.int64(8), earlier=tmp_path / "old.csv")
        assert "old.csv: Left out 1 row" in caplog.text
        followed = sorted(run.follow(timeout=120), key=lambda entry: entry["id"])
        assert [entry["id"] for entry in followed] == list(range(1, 10))
        assert [entry["values"] for entry in run.evaluations()] == [entry["values"] for entry in followed]
        best = min(entry["design"]["x1"] for entry in followed[1:] if entry["design"]["x2"] < 0.7) + 10
        assert [entry["values"] for entry in run.front()] == [{"f": best}]
        assert list(client.items(f"runs/{run.id}/evaluations?status=pruned")) == []
        run.export(tmp_path / "out.csv")
        assert f",{best!r}\n" in (tmp_path / "out.csv").read_text()

        (problem.parent / "data/offset #1.txt").write_text("20")
        again = client.submit(problem, project=run.status()["project_id"], budget=4)
        assert again.wait(timeout=120)["number"] == 2
        assert again.front()[0]["values"]["f"] >= 20


def test_the_manual_s_example_runs(server, token, problem):
    manual = (Path(__file__).parents[1] / "docs/api.md").read_text()
    example = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1].replace("http://127.0.0.1:8000", server.url)
    script = example.replace("wing.toml", problem.name).replace("budget=200", "budget=4")
    script += "import sys; assert 'django' not in sys.modules"
    environment = server.env | {"OPTSERVER_API_TOKEN": token}
    subprocess.run([sys.executable, "-c", script], cwd=problem.parent, env=environment, check=True)
    assert len((problem.parent / "results.csv").read_text().splitlines()) == 5


def test_a_refusal_names_its_cause(server, token, problem):
    with Client(server.url, token) as client, pytest.raises(InputError, match="did you mean 'budget'"):
        client.submit(problem, budjet=5)
    with Client(server.url, "wrong") as client, pytest.raises(ServerError, match="valid token"):
        client.submit(problem)
    with Client(f"http://127.0.0.1:{free_port()}", token) as client, pytest.raises(ServerError, match="be reached"):
        client.submit(problem)


def test_a_keyword_makes_a_plan_of_a_problem_with_no_objective(server, token, tmp_path):
    file = write_problem(tmp_path, objectives=[], outputs=[{"name": "f"}], solver={"manual": True}, run={})
    with Client(server.url, token) as client:
        assert client.submit(file, algorithm="grid").status()["budget"] == 9


def test_a_corrected_result_is_followed_too(server, token, tmp_path):
    with Client(server.url, token) as client:
        run = client.submit(write_problem(tmp_path, **REACTION), algorithm="lhs", budget=2)
        run.enter_result(number := run.suggestions()[0]["id"], {"yield": 710})
        followed = run.follow(timeout=5)
        assert next(followed)["values"] == {"yield": 710}
        run.enter_result(number, {"yield": 71}, correct=True)
        assert next(followed)["values"] == {"yield": 71}
