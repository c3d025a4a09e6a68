"""Uploading a table or a distance matrix to map."""

from pathlib import PurePath
from typing import Any

from django import forms
from django.db.models import QuerySet

from optserver.core import limits
from optserver.core.errors import naming
from optserver.formats import map_table, matrix_file
from optserver.maps import children
from optserver.teams.models import Team


class UploadForm(forms.Form):
    file = forms.FileField(help_text=f"CSV or xlsx, with a row for each of up to {limits.MAP_POINTS:,} points.")
    distances = forms.BooleanField(required=False, label="It is a distance matrix")
    scale = forms.BooleanField(required=False, initial=True, label="Scale each column to its range")
    labels = forms.CharField(
        required=False,
        label="Numeric columns to colour by, not to measure",
        help_text="Their names, with commas between. Columns of text are always kept apart.",
    )
    team = forms.ModelChoiceField(Team.objects.none(), empty_label=None)

    def __init__(self, teams: QuerySet[Team], *data: Any) -> None:
        super().__init__(*data)
        self.fields["team"].queryset = teams  # type: ignore[attr-defined]

    @property
    def name(self) -> str:
        return PurePath(self.cleaned_data["file"].name).stem

    def table(self) -> map_table.MapTable:
        given = self.cleaned_data
        content = given["file"].read(limits.TABLE_BYTES + 1)
        with naming(given["file"].name):
            labels = [name.strip() for name in given["labels"].split(",") if name.strip()]
            if given["distances"]:
                return children.compute(matrix_file.read_distances, content, labels)
            return children.compute(map_table.read_rows, content, labels, given["scale"])
