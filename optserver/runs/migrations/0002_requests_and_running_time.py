from typing import Any

from django.db import migrations, models
from django.db.models import Max


def bring_runs_along(apps: Any, schema_editor: Any) -> None:
    """A run that was running has done so until its last result, at least.

    Any gain still resets its stall, and every result is still believed.
    """
    for run in apps.get_model("runs", "Run").objects.iterator(chunk_size=20):
        last_result = run.evaluations.aggregate(at=Max("finished_at"))["at"]
        if run.running_since and last_result and last_result > run.running_since:
            run.seconds += (last_result - run.running_since).total_seconds()
        run.seconds = max(run.seconds, 0)
        run.definition["run"] = run.definition.get("run", {}) | {"stall_tolerance": 0.0, "noisy": False}
        run.save(update_fields=["seconds", "definition"])


def note_run_numbers(apps: Any, schema_editor: Any) -> None:
    projects = apps.get_model("runs", "Project").objects
    for project, last in list(projects.values_list("pk").annotate(last=Max("runs__number", default=0))):
        projects.filter(pk=project).update(last_run_number=last)


class Migration(migrations.Migration):
    dependencies = [("runs", "0001_initial")]

    operations = [
        migrations.RenameField("run", "earlier_seconds", "seconds"),
        migrations.AlterField(
            "run", "seconds", models.FloatField(default=0, help_text="Running time, without pauses and downtime")
        ),
        migrations.AddField(
            "evaluation",
            "requested",
            models.BooleanField(default=False, help_text="By a user, so it is solved even if the search is over"),
        ),
        migrations.AddField(
            "evaluation",
            "held",
            models.BooleanField(default=False, help_text="A request that was open when its run was paused"),
        ),
        migrations.AddField(
            "project",
            "last_run_number",
            models.PositiveIntegerField(default=0, help_text="So that an erased run's is not used again"),
        ),
        migrations.RunPython(bring_runs_along),
        migrations.RunPython(note_run_numbers),
    ]
