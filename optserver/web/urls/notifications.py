from django.urls import path

from optserver.web.views import notifications

DESTINATION = "teams/<uuid:team_id>/destinations/<int:destination_id>"

urlpatterns = [
    path("teams/<uuid:team_id>/destinations/", notifications.list_destinations, name="destinations"),
    path(f"{DESTINATION}/remove/", notifications.remove_destination, name="destination-remove"),
    path(f"{DESTINATION}/test/", notifications.send_test, name="destination-test"),
    path("projects/<uuid:project_id>/notifications/", notifications.choose_for_project, name="project-notifications"),
    path("runs/<uuid:run_id>/notifications/", notifications.choose_for_run, name="run-notifications"),
]
