from importlib import import_module

from django.apps import apps

from optserver.api.evaluations import described
from optserver.runs import lifecycle
from tests.making import drive, sphere


def test_results_from_before_the_columns_get_them_by_migration(make_project):
    def solve(design):
        return sphere(design) | {"mass": design["x1"] / 3, "cells": 10**400, "cp": [1.5], "meshed": True}

    run = drive(lifecycle.start(make_project(), None, {"budget": 3}), solve)
    before = described(run, [1, 2, 3])
    assert [entry["other_outputs"] for entry in before] == [{"mass": entry["design"]["x1"] / 3} for entry in before]
    run.evaluations.update(other_outputs=None)
    import_module("optserver.runs.migrations.0009_fill_other_outputs").fill_other_outputs(apps, None)
    assert described(run, [1, 2, 3]) == before
