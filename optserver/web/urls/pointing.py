from django.urls import path

from optserver.web.views import pointing

urlpatterns = [
    path("teams/<uuid:team_id>/projects/from-deck/", pointing.create_from_deck, name="project-from-deck"),
    path("projects/<uuid:project_id>/deck/", pointing.mark_deck, name="project-deck"),
    path("projects/<uuid:project_id>/outputs/", pointing.choose_outputs, name="project-outputs"),
    path("projects/<uuid:project_id>/outputs/sample", pointing.show_sample, name="outputs-sample"),
    path("projects/<uuid:project_id>/outputs/suggestion", pointing.suggest_rule, name="outputs-suggestion"),
    path("projects/<uuid:project_id>/outputs/preview", pointing.preview_outputs, name="outputs-preview"),
]
