from django.db import models
from django.utils import timezone


class SentForm(models.Model):
    """A form that is being answered, or was lately. web/send_once.py gives a second send the same answer."""

    digest = models.CharField(max_length=64, primary_key=True, help_text="Of the form's key and all that it holds")
    key_digest = models.CharField(max_length=64, db_index=True, help_text="Of the key, which a page's forms share")
    answer = models.BinaryField(null=True, help_text="Encrypted, so that only the same send can read it")
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.digest
