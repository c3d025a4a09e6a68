from django.db import models

from optserver.runs.models.evaluation import Attempt
from optserver.teams.models import Team


class Licence(models.Model):
    """How many seats of a licensed program a team's runs may hold together."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="licences", db_index=False)
    name = models.CharField(max_length=200)
    seats = models.PositiveIntegerField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="licence_once")]

    def __str__(self) -> str:
        return self.name


class HeldSeats(models.Model):
    """An attempt's seats of one licence, until its solver is known to have ended. See dispatch/seats.py."""

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="held_seats")
    licence = models.ForeignKey(Licence, models.CASCADE, related_name="held")
    count = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.count} of {self.licence}"
