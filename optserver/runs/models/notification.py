from django.conf import settings
from django.db import models
from django.utils import timezone

from optserver.runs.models.project import Project
from optserver.runs.models.run import Run
from optserver.teams.models import Team


class Occasion(models.TextChoices):
    ENDS = "ends", "Ends"
    FAILS = "fails", "Fails"
    STALLS = "stalls", "Stalls"
    WAITS = "waits", "Waits for a worker"


class Destination(models.Model):
    """A mailbox, a chat or a webhook that an administrator has given a team."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="destinations")
    name = models.CharField(max_length=200)
    service = models.CharField(max_length=200, help_text="As Apprise calls it")
    encrypted_url = models.TextField(help_text="It holds passwords; see notifications/destinations.py")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    tried_at = models.DateTimeField(null=True)
    failure = models.TextField(blank=True, help_text="Why the last try failed, in our own words")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="destination_name")]

    def __str__(self) -> str:
        return self.name


class Subscription(models.Model):
    """A destination is told of one occasion: of one run, or else of every run of the project."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="subscriptions")
    project = models.ForeignKey(Project, models.CASCADE, related_name="subscriptions")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="subscriptions")
    occasion = models.CharField(max_length=10, choices=Occasion)
    origin = models.TextField(help_text="Where its maker reached the server, for links without OPTSERVER_URL")

    def __str__(self) -> str:
        return f"{self.occasion} to {self.destination}"


class Notification(models.Model):
    """A message to one destination. It stays for a while after it was sent, so that nothing is said twice."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="notifications")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+", help_text="None for a test")
    scope = models.UUIDField(null=True, db_index=True, help_text="The run or the study, as Run.scope")
    occasion = models.CharField(max_length=10, choices=Occasion, blank=True)
    finished = models.PositiveIntegerField(default=0, help_text="Evaluations of the scope by then")
    title = models.TextField()
    link = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True, help_text="None once it is over")
    tries = models.PositiveSmallIntegerField(default=0)

    def __str__(self) -> str:
        return self.title
