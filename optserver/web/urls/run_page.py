"""static/js/run/ builds the addresses below a run's and an evaluation's own."""

from django.urls import URLPattern, URLResolver, include, path

from optserver.web.views import compare, evaluation, experiments, run, solver_output, steering

_evaluation = [
    path("", evaluation.page, name="evaluation"),
    path("outputs", evaluation.outputs, name="evaluation-outputs"),
    path("log", evaluation.log, name="evaluation-log"),
    path("input", evaluation.solver_input, name="evaluation-input"),
    path("airfoil", evaluation.selig, name="evaluation-airfoil"),
    path("pictures", solver_output.list_pictures, name="evaluation-pictures"),
    path("pictures/<uuid:attempt_id>/<path:path>", solver_output.show_picture, name="evaluation-picture"),
    path("correct/", experiments.correct_result, name="result-correct"),
    path("take-back/", experiments.take_back_result, name="result-take-back"),
    path("attempts/<uuid:attempt_id>/<path:path>", evaluation.kept_file, name="evaluation-file"),
]
_run: list[URLPattern | URLResolver] = [
    path("", run.page, name="run"),
    path("snapshot", run.snapshot, name="run-snapshot"),
    path("findings/<slug:name>", run.finding, name="run-finding"),
    path("progress", solver_output.progress, name="run-progress"),
    path("notes", run.notes_and_shortlist, name="run-notes"),
    path("report", run.download_report, name="run-report"),
    path("steer/<slug:action>", steering.steer, name="run-steer"),
    path("experiments/", experiments.page, name="run-experiments"),
    path("experiments/sheet.csv", experiments.download_sheet, {"suffix": ".csv"}, name="sheet-csv"),
    path("experiments/sheet.xlsx", experiments.download_sheet, {"suffix": ".xlsx"}, name="sheet-xlsx"),
    path("experiments/upload/", experiments.upload_sheet, name="sheet-upload"),
    path("evaluations/<int:number>/", include(_evaluation)),
]
urlpatterns = [
    path("runs/<uuid:run_id>/", include(_run)),
    path("compare/", compare.page, name="compare"),
]
