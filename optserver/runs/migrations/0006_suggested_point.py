from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0005_move_doubted_outputs"),
    ]

    operations = [
        migrations.AddField(
            model_name="evaluation",
            name="suggested",
            field=models.BinaryField(help_text="The point before people changed it, in a manual run", null=True),
        ),
    ]
