from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("teams", "0003_name_token_makers")]

    operations = [
        migrations.RenameModel("Action", "AuditEntry"),
        migrations.AlterModelOptions("AuditEntry", {"ordering": ["-pk"], "verbose_name_plural": "audit entries"}),
        migrations.AlterField(
            "AuditEntry", "team", models.ForeignKey(on_delete=models.CASCADE, related_name="audit_log", to="teams.team")
        ),
    ]
