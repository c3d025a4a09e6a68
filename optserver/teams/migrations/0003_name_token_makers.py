from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations


def name_makers(apps: Apps, _: object) -> None:
    """The audit log says who made each token, in the entry written just after it."""
    actions = apps.get_model("teams", "Action").objects  # type: ignore[misc]  # its name at the time
    users = apps.get_model(settings.AUTH_USER_MODEL).objects
    for token in apps.get_model("teams", "WorkerToken").objects.exclude(team=None):
        lines = actions.filter(team=token.team_id, what=f"made the worker token {token.name}", at__gte=token.created_at)
        token.created_by = users.filter(username=lines.order_by("pk").values_list("who", flat=True).first()).first()
        token.save(update_fields=["created_by"])


class Migration(migrations.Migration):
    dependencies = [("teams", "0002_worker_token_maker")]

    operations = [migrations.RunPython(name_makers, migrations.RunPython.noop)]
