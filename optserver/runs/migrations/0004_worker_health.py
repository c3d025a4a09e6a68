import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_remove_running_since")]

    operations = [
        migrations.RenameModel("Standing", "WorkerHealth"),
        migrations.AlterField(
            "workerhealth",
            "run",
            models.ForeignKey("runs.run", django.db.models.deletion.CASCADE, "worker_health", db_index=False),
        ),
        migrations.AlterField(
            "workerhealth", "worker", models.ForeignKey("runs.worker", django.db.models.deletion.CASCADE, "health")
        ),
        migrations.AlterField(
            "attempt", "renewed_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)
        ),
        migrations.AddField(
            "attempt",
            "doubted_outputs",
            models.JSONField(help_text="Of a failure that may be its worker's fault, until it counts", null=True),
        ),
    ]
