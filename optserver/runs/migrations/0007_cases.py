from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('runs', '0006_suggested_point'),
    ]

    operations = [
        migrations.AddField(
            model_name='attempt',
            name='case',
            field=models.CharField(blank=True, help_text='The name of the one case that it solves', max_length=200),
        ),
        migrations.AddField(
            model_name='evaluation',
            name='cases',
            field=models.JSONField(help_text='How each case stands, by its name; see runs/solves.py', null=True),
        ),
        migrations.AddField(
            model_name='evaluation',
            name='has_waiting_case',
            field=models.BooleanField(default=False, help_text='While it is running: a case needs a slot'),
        ),
        migrations.AlterField(
            model_name='evaluation',
            name='outputs',
            field=models.JSONField(help_text='All that the solver returned; with cases, as case.name', null=True),
        ),
        migrations.AlterField(
            model_name='run',
            name='definition',
            field=models.TextField(help_text="The run's own copy of the problem as JSON, with targets read"),
        ),
    ]
