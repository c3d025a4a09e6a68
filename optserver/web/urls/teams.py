from django.urls import path

from optserver.web.views import bin, moving, people, sharing, teams

urlpatterns = [
    path("teams/", teams.teams, name="teams"),
    path("teams/new/", teams.create, name="team-create"),
    path("teams/<uuid:team_id>/", teams.page, name="team"),
    path("teams/<uuid:team_id>/rename/", teams.rename, name="team-rename"),
    path("teams/<uuid:team_id>/record/", teams.list_audit_log, name="team-audit-log"),
    path("teams/<uuid:team_id>/invitations/", teams.invite, name="invite"),
    path("teams/<uuid:team_id>/invitations/<int:invitation_id>/revoke/", teams.revoke_invitation, name="uninvite"),
    path("teams/<uuid:team_id>/members/<int:user_id>/role/", teams.set_role, name="member-role"),
    path("teams/<uuid:team_id>/members/<int:user_id>/remove/", teams.remove, name="member-remove"),
    path("join/<slug:secret>/", teams.invitation, name="invitation"),
    path("teams/<uuid:team_id>/bin/", bin.page, name="team-bin"),
    path("teams/<uuid:team_id>/bin/<uuid:thing_id>/restore/", bin.restore, name="bin-restore"),
    path("teams/<uuid:team_id>/bin/erase/", bin.erase, name="bin-erase"),
    path("projects/<uuid:project_id>/delete/", bin.discard_project, name="project-delete"),
    path("projects/<uuid:project_id>/move/", moving.move_project, name="project-move"),
    path("runs/<uuid:run_id>/delete/", bin.discard_run, name="run-delete"),
    path("runs/<uuid:run_id>/share/", sharing.page, name="run-share"),
    path("runs/<uuid:run_id>/share/<int:link_id>/revoke/", sharing.revoke, name="share-revoke"),
    path("shared/<slug:secret>/", sharing.open_link, name="share-link"),
    path("people/", people.page, name="people"),
    path("people/<int:user_id>/code/", people.set_code_permission, name="person-code"),
    path("people/<int:user_id>/active/", people.set_active, name="person-active"),
    path("people/<int:user_id>/administrator/", people.set_administrator, name="person-administrator"),
    path("people/<int:user_id>/reset/", people.reset_link, name="person-reset"),
]
