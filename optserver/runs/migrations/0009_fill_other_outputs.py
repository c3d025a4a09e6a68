import json
import sys
from typing import Any

from django.db import migrations

CHUNK_ROWS = 50  # each may hold megabytes of curves


def fill_other_outputs(apps: Any, schema_editor: Any) -> None:
    evaluations = apps.get_model("runs", "Evaluation").objects
    for key, definition in apps.get_model("runs", "Run").objects.values_list("pk", "definition"):
        problem = json.loads(definition)
        declared = {entry["name"] for section in ("objectives", "constraints") for entry in problem.get(section, ())}
        results = evaluations.filter(run=key, status="ok").order_by("number")
        last = 0
        while chunk := list(results.filter(number__gt=last).values_list("number", "outputs")[:CHUNK_ROWS]):
            for last, outputs in chunk:
                numbers = {
                    name: float(value)
                    for name, value in (outputs or {}).items()
                    if type(value) in (int, float) and name not in declared and abs(value) <= sys.float_info.max
                }
                if numbers:
                    results.filter(number=last).update(other_outputs=numbers)


class Migration(migrations.Migration):
    dependencies = [("runs", "0008_other_outputs")]

    operations = [migrations.RunPython(fill_other_outputs, migrations.RunPython.noop)]
