"""The pages' addresses, one module an area."""

from django.urls import include, path

from optserver.web.views import health

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("", include("optserver.web.urls.accounts")),
    path("", include("optserver.web.urls.projects")),
    path("", include("optserver.web.urls.pointing")),
    path("", include("optserver.web.urls.run_page")),
    path("", include("optserver.web.urls.explore")),
    path("", include("optserver.web.urls.teams")),
    path("", include("optserver.web.urls.notifications")),
    path("", include("optserver.web.urls.studies")),
    path("", include("optserver.web.urls.workers")),
    path("", include("optserver.web.urls.maps")),
    path("", include("optserver.web.urls.transfer")),
]
