from django.urls import path

from optserver.web.views import home, problem_forms, project, project_files

urlpatterns = [
    path("", home.home, name="home"),
    path("teams/<uuid:team_id>/examples/", home.list_examples, name="examples"),
    path("teams/<uuid:team_id>/examples/<slug:example>/", home.add_example, name="example-add"),
    path("teams/<uuid:team_id>/projects/new/", problem_forms.create, name="project-create"),
    path("teams/<uuid:team_id>/projects/from-file/", problem_forms.create_from_file, name="project-from-file"),
    path("projects/pasted-variables/", problem_forms.pasted_variables, name="pasted-variables"),
    path("projects/<uuid:project_id>/", project.page, name="project"),
    path("projects/<uuid:project_id>/edit/", problem_forms.edit, name="project-edit"),
    path("projects/<uuid:project_id>/start/", project.start, name="project-start"),
    path("projects/<uuid:project_id>/try/", project.try_design, name="project-try"),
    path("projects/<uuid:project_id>/problem.toml", project.problem_file, name="project-problem"),
    path("projects/<uuid:project_id>/files/", project_files.page, name="project-files"),
    path("projects/<uuid:project_id>/files/upload/", project_files.upload, name="file-upload"),
    path("projects/<uuid:project_id>/files/change/", project_files.change, name="file-change"),
    path("projects/<uuid:project_id>/files/text/", project_files.editor, name="file"),
    path("projects/<uuid:project_id>/files/download/<path:path>", project_files.download, name="file-download"),
    path("runs/<uuid:run_id>/continue/", problem_forms.continue_run, name="run-continue"),
    path("runs/<uuid:run_id>/optimize/", problem_forms.optimize_plan, name="run-optimize"),
    path("runs/<uuid:run_id>/rename/", project.rename_run, name="run-rename"),
]
