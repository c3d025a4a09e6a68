from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0007_cases")]

    operations = [
        migrations.AddField(
            model_name="evaluation",
            name="other_outputs",
            field=models.JSONField(help_text="Its numbers that are not in values; quick to load", null=True),
        ),
    ]
