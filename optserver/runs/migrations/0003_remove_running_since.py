from django.db import migrations


class Migration(migrations.Migration):
    """Apart from the last, since PostgreSQL alters no table in the transaction that changed its rows."""

    dependencies = [("runs", "0002_requests_and_running_time")]

    operations = [migrations.RemoveField("run", "running_since")]
