"""The study that a problem file stands for: the same file and grid find the same study again."""

from django.db import transaction

from optserver.coordinator import studies
from optserver.coordinator.file_runs import ProblemFile, take_over
from optserver.core import study_grid
from optserver.runs.models import Study
from optserver.storage import files


class StudyFile:
    def __init__(self, file: ProblemFile, plan: studies.StudySettings) -> None:
        self._file, self._plan = file, plan
        self._problem = plan.restore_budget(file.problem, file.asked.run.budget)
        self._variants = study_grid.variants(self._problem, plan.grid, plan.seeds)

    def last_study(self) -> Study | None:
        """The study to go on with, if there is one. Refuses if the problem has changed since."""
        candidates = Study.objects.filter(project__in=self._file.known_projects(), created_by=None, deleted_at=None)
        for study in candidates:
            same_grid = len(study.variants) == len(self._variants) and all(v in study.variants for v in self._variants)
            if same_grid and (run := studies.runs_of(study).first()):
                wanted = self._problem.with_settings(study.settings_at(run.place))
                if wanted.run.algorithm == run.problem.run.algorithm:
                    self._file.require_unchanged(run, wanted)
                    return study
        return None

    def new_study(self) -> Study:
        """Without runs, so that a server on the same data folder has none to take before its command owns it."""
        return studies.create(self._file.project(), None, self._plan, self._variants)

    def go_on(self, study: Study) -> None:
        """Adds the runs of further seeds, takes over the keys that may change, and resumes. Call it as its owner."""
        with transaction.atomic():
            for run in studies.runs_of(study):
                if take_over(run, self._problem.with_settings(study.settings_at(run.place))):
                    studies.enqueue(study.runs.filter(pk=run.pk))
            first = studies.runs_of(study).first()  # files that have appeared since take no part in later seeds either
            studies.fill(
                study, self._problem, files.manifest(first.files) if first else self._file.files, self._plan.seeds
            )
            study.runs.update(owned=True)
            studies.resume(study)
