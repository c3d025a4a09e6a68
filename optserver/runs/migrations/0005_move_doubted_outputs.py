from typing import Any

from django.db import migrations, models


def move_doubted_outputs(apps: Any, schema_editor: Any) -> None:
    attempts = apps.get_model("runs", "Attempt").objects
    for doubts in apps.get_model("runs", "WorkerHealth").objects.values_list("doubts", flat=True):
        attempts.filter(pk__in=doubts.values()).update(doubted_outputs=models.F("late_outputs"), late_outputs=None)


class Migration(migrations.Migration):
    dependencies = [("runs", "0004_worker_health")]

    operations = [migrations.RunPython(move_doubted_outputs, migrations.RunPython.noop)]
