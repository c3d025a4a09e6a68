"""The form that starts a study."""

from typing import Any, get_args

from django import forms

from optserver.coordinator.studies import StudySettings
from optserver.core import limits
from optserver.core.settings import SEEDED_BATCH, STUDY_SEEDS, AlgorithmName, RunSettings
from optserver.core.study_grid import read_grid

VARIED = {
    "exact_share": "σ, the share solved exactly; ipe",
    "neighbours": "T, the size of a network; ipe",
    "exact_generations": "Before screening starts; ipe",
    "population": "ga and ipe",
    "crossover": "ga and ipe",
    "mutation": "For each bit; ga and ipe",
    "tournament": "ga and ipe",
    "bits": "ga and ipe",
    "niching": "none, sharing or crowding; ga and ipe",
    "sharing_radius": "ga and ipe",
    "batch": "Evaluations under way at once",
}


class StudyForm(forms.Form):
    name = forms.CharField(max_length=200, required=False, help_text="Optional")
    seeds = forms.IntegerField(min_value=1, max_value=limits.STUDY_RUNS, help_text="Runs of each variant")
    budget = forms.IntegerField(min_value=1, max_value=limits.EVALUATIONS, help_text="Solver calls of each run")
    algorithm = forms.MultipleChoiceField(
        choices=[(name, name) for name in get_args(AlgorithmName) if name != "table"],  # which needs a table's designs
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )

    def __init__(self, data: Any, settings: RunSettings) -> None:
        super().__init__(
            data, initial={"seeds": STUDY_SEEDS, "budget": settings.budget, "algorithm": [settings.algorithm]}
        )
        for key, hint in VARIED.items():
            present = getattr(settings, key)
            widget = forms.TextInput({"placeholder": str(SEEDED_BATCH if present is None else present)})
            self.fields[key] = forms.CharField(
                label=key, help_text=hint, widget=widget, required=False, max_length=1000
            )

    def general(self) -> list[forms.BoundField]:
        return [self[key] for key in ("name", "seeds", "budget")]

    def varied(self) -> list[forms.BoundField]:
        return [self[key] for key in VARIED]

    def plan(self) -> StudySettings:
        given = self.cleaned_data
        grid = {"algorithm": given["algorithm"]} | read_grid(f"{key}={given[key]}" for key in VARIED if given[key])
        settings = {"budget": given["budget"]}
        return StudySettings.from_dict(
            {"name": given["name"], "seeds": given["seeds"], "grid": grid, "settings": settings}
        )
