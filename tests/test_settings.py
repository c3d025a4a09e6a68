import subprocess
import sys
from pathlib import Path

from tests.servers import environment

MANAGE = [sys.executable, Path(__file__).parent.parent / "manage.py"]
TEAM_SET_UP = {
    "OPTSERVER_URL": "https://opt.example.org",
    "DATABASE_URL": "postgresql://optserver@127.0.0.1/optserver",  # the check connects to neither
    "REDIS_URL": "redis://127.0.0.1/0",
}


def manage(*arguments, env):
    done = subprocess.run([*MANAGE, *arguments], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_djangos_deployment_check_is_clean_in_the_team_set_up(tmp_path):
    assert "no issues (2 silenced)" in manage("check", "--deploy", env=environment(tmp_path, **TEAM_SET_UP))


def test_every_model_change_has_its_migration(tmp_path):
    assert "No changes" in manage("makemigrations", "--check", "--dry-run", env=environment(tmp_path))
