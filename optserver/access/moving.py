"""Moving a project, with its files, runs and studies, to another team."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from optserver.access import sharing
from optserver.core.errors import InputError
from optserver.runs import projects
from optserver.runs.models import Evaluation, Project, Run, ShareLink
from optserver.storage import wakeups
from optserver.teams import audit_log
from optserver.teams.models import Role, Team


def find_destinations(project: Project, user: User) -> QuerySet[Team]:
    """The teams to which this user may move the project."""
    if project.team.role_of(user) != Role.OWNER:
        return Team.objects.none()
    return Team.objects.with_role(user, Role.EDITOR).exclude(pk=project.team_id)


@transaction.atomic
def move_project(project: Project, team: Team, user: User) -> None:
    """For an owner of its team who is at least an editor of the other."""
    stored = projects.locked(project)
    if stored.team_id == team.pk:
        return
    _require_permission_for_its_code(stored, user)
    _require_rest(stored)
    for link in ShareLink.objects.filter(run__project=project).select_related("run", "created_by"):
        if link.created_by is None or team.role_of(link.created_by) is None:
            sharing.revoke(link, user)
    stored.subscriptions.all().delete()  # their destinations are the old team's
    audit_log.add(user, f"moved the project to {team}", stored)
    audit_log.unlink([stored, *stored.runs.all(), *stored.studies.all()], stored.team)
    project.team = team
    project.save(update_fields=["team"])
    audit_log.add(user, f"moved the project here from {stored.team}", project)
    wakeups.notify(wakeups.ACCESS)


def _require_permission_for_its_code(project: Project, user: User) -> None:
    """The other team's workers would run it. A run keeps its own solver, and can be resumed."""
    for problem in (project.problem, *(run.problem for run in project.runs.all())):
        projects.require_permission(user, None, problem, files_changed=True)


def _require_rest(project: Project) -> None:
    """A worker of the old team could no longer report what it is solving."""
    solving = Evaluation.objects.filter(run__project=project, status=Evaluation.Status.RUNNING)
    if busy := project.runs.filter(Q(state=Run.State.RUNNING) | Q(pk__in=solving.values("run"))).first():
        raise InputError(f"{busy} is under way; pause it and let its solvers finish, then move the project")
