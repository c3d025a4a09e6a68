"""Filling in and sending a page's form as a browser would, without one."""

import json
from collections import defaultdict
from html.parser import HTMLParser

from django.core.files.uploadedfile import SimpleUploadedFile


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self._open, self._in_template = defaultdict(list), None, False

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self._in_template |= tag == "template"
        if self._in_template:
            return
        if tag in ("input", "select", "textarea") and "name" in attributes:
            value = attributes.get("value", "")
            if attributes.get("type") != "hidden":  # a one-line field drops line breaks
                value = value.replace("\r", "").replace("\n", "")
            self.values[attributes["name"]].append(value if tag != "select" else None)
            self._open = None if tag == "input" else (tag, self.values[attributes["name"]])
        elif tag == "option" and self._open and (self._open[1][-1] is None or "selected" in attributes):
            self._open[1][-1] = attributes["value"]

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self._open[1][-1] = text.replace("\r\n", "\n").removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self._in_template &= tag != "template"
        if tag in ("select", "textarea"):
            self._open = None


def read_fields(html):
    """For each name on the page, the values of its fields."""
    parser = _Fields()
    parser.feed(html)
    return dict(parser.values)


def fields_at(client, path):
    return read_fields(client.get(path).text)


def send(client, path, fields, files=None):
    """The JSON answer. `files` are contents by path."""
    if files:
        listing = json.dumps([[name, len(content)] for name, content in files.items()])
        fields = fields | {"listing": listing, "bundle": SimpleUploadedFile("blob", b"".join(files.values()))}
    return client.post(path, fields, headers={"accept": "application/json"}).json()


def submit(client, path, changes=None, files=None):
    """Opens the form and sends it. A key of `changes` is a name, or a name and a row."""
    fields = fields_at(client, path)
    for key, value in (changes or {}).items():
        if isinstance(key, tuple):
            fields[key[0]][key[1]] = value
        else:
            fields[key] = value
    return send(client, path, fields, files)
