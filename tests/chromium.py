"""The system's Chromium, kept from calling home."""

import os
import shutil

PROGRAMS = [
    "chromium-headless-shell",
    "chromium",
    "google-chrome",
]  # the quickest first
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


def launch(playwright):
    path = os.environ.get("OPTSERVER_BROWSER") or next(filter(None, map(shutil.which, PROGRAMS)), None)
    return playwright.chromium.launch(executable_path=path, args=FLAGS)
