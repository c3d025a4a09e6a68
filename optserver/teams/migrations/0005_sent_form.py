import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('teams', '0004_audit_entry'),
    ]

    operations = [
        migrations.CreateModel(
            name='SentForm',
            fields=[
                ('digest', models.CharField(help_text="Of the form's key and all that it holds", max_length=64, primary_key=True, serialize=False)),
                ('key_digest', models.CharField(db_index=True, help_text="Of the key, which a page's forms share", max_length=64)),
                ('answer', models.BinaryField(help_text='Encrypted, so that only the same send can read it', null=True)),
                ('at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
    ]
