from django.urls import path

from optserver.web.views import explore

urlpatterns = [
    path("runs/<uuid:run_id>/explore/", explore.page, name="run-explore"),
    path("runs/<uuid:run_id>/explore/<slug:question>", explore.answer, name="run-explore-answer"),
]
